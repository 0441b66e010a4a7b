"""Runs programs, and builds them against the copy of landau that is installed in LANDAU_PREFIX."""

import os
import re
import shlex
import subprocess
from pathlib import Path

HOSTS_DIRECTORY = Path(__file__).resolve().parent
ROOT = HOSTS_DIRECTORY.parents[1]
PREFIX = Path(os.environ["LANDAU_PREFIX"])
LANDAU = PREFIX / "bin/landau"
FOREIGN_DIRECTORY = ROOT / "tests/data/foreign"
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe"]

WARNINGS = ["-O2", "-g", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
COMPILERS = {
    ".c": ["cc", "-std=c99", "-Wshadow"],
    ".cpp": ["c++", "-std=c++17", "-Wshadow"],
    ".f90": ["gfortran", "-std=f2008", "-fcheck=all", "-ffpe-trap=invalid,zero,overflow"],
}
# Without ORT_DYLIB_PATH, so that the installed copy must find its own runtime.
ENVIRONMENT = {
    name: value for name, value in os.environ.items() if not name.startswith(("ORT_DYLIB", "MAKE"))
}
ENVIRONMENT |= {"PKG_CONFIG_PATH": str(PREFIX / "lib/pkgconfig"), "ORT_DISABLE_TELEMETRY": "1"}


def run_unchecked(*command, env=None, **options):
    arguments = [str(word) for word in command]
    environment = ENVIRONMENT | {name: str(value) for name, value in (env or {}).items()}
    return subprocess.run(arguments, env=environment, text=True, capture_output=True, check=False, **options)


def run(*command, **options):
    result = run_unchecked(*command, **options)
    assert result.returncode == 0, f"{command} gave {result.returncode}\n{result.stdout}\n{result.stderr}"
    return result


def run_failing(*command, **options):
    """Runs a command that must fail without a panic, and returns its standard error."""
    result = run_unchecked(*command, timeout=60, **options)
    assert result.returncode in (1, 2) and "panicked" not in result.stderr, result
    return result.stderr


def query_pkg_config(*flags):
    return shlex.split(run("pkg-config", *flags, "landau").stdout)


def build_program(source, directory, *extra, libraries=None, compiler=None):
    default, *flags = COMPILERS[source.suffix]
    if source.suffix == ".f90":
        flags += query_pkg_config("--variable=fortran_source")
    program = directory / source.name.replace(".", "_")
    libraries = [*(libraries or query_pkg_config("--libs")), "-lm"]
    flags += [*WARNINGS, *query_pkg_config("--cflags"), *extra]
    run(compiler or default, *flags, source, *libraries, "-o", program, cwd=directory)
    return program


def read_listings(language, page="embedding.md"):
    """The blocks of code in this language, on one page of the manual."""
    return re.findall(
        rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.MULTILINE | re.DOTALL
    )


def write_file(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def assert_linear_rate_printed(output):
    """Each language's first listing prints the linear damping rate at k = 0.5, which is 0.15336."""
    assert re.search(r"0?\.15336", output), output


def parse_numbers(text):
    return [float(word) for word in text.split()]
