"""No output of `landau` or `landau-fluid` overwrites an input, another output or an earlier result."""

import os
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import onnx
import pytest

ROOT = Path(__file__).parents[2]
FLUID = str(ROOT / "build/landau-fluid")
FLUID_CASE = "--closure adiabatic --mode 0.35:0.01 --t-end 1"
SOLVE = "landau solve --mode 0.5:0.01 --t-end 1"
IMPORT = "landau import pairwise-f64.onnx --recipe recipe.toml"
TABLE_COMMANDS = ["landau dispersion --wavenumber 0.5", f"landau-fluid {FLUID_CASE}"]


@pytest.fixture(autouse=True)
def working_directory(landau, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    directories = [Path(landau.path).parent, Path(FLUID).parent]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, directories)), prepend=os.pathsep)
    for name in ["pairwise-f64.onnx", "pairwise-f64.onnx.data"]:
        shutil.copy(ROOT / "tests/data/foreign" / name, name)
    shutil.copy(landau.models / "single-mode.toml", "recipe.toml")
    shutil.copy(landau.models / "single-mode.onnx", "model.onnx")
    shutil.copy(landau.models / "closure.onnx", "closure.onnx")
    Path("cells.csv").write_text("density,temperature,wavenumber\n1,1,0.5\n")
    Path("earlier.txt").write_text("earlier\n")


def run_shell(script):
    return subprocess.run(["bash", "-ec", script], capture_output=True, text=True, check=False, timeout=120)


def run_successfully(script):
    result = run_shell(script)
    assert result.returncode == 0, result.stderr
    return result.stdout


def snapshot_files():
    return {
        path: path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()
        for path in Path().rglob("*")
    }


def assert_rejected(script, message):
    before = snapshot_files()
    result = run_shell(script)
    assert result.returncode == 1 and message in result.stderr, result
    assert snapshot_files() == before


@pytest.mark.parametrize(
    ("command", "input_name"),
    [
        ("landau train recipe.toml --data earlier.txt", "earlier.txt"),
        ("landau train recipe.toml", "recipe.toml"),
        ("landau generate recipe.toml", "recipe.toml"),
        ("landau check model.onnx", "model.onnx"),
        ("landau check --curve cells.csv --mode 0.5:0.01", "cells.csv"),
        ("landau info model.onnx", "model.onnx"),
        ("landau predict model.onnx --t-end 1", "model.onnx"),
        ("landau query cells.csv", "cells.csv"),
        ("landau query cells.csv --model model.onnx", "model.onnx"),
        ("landau query - <cells.csv", "cells.csv"),
        ("landau query /dev/stdin <cells.csv", "cells.csv"),
        (IMPORT, "pairwise-f64.onnx"),
        (IMPORT, "pairwise-f64.onnx.data"),
        (IMPORT, "recipe.toml"),
        (f"landau-fluid {FLUID_CASE} --closure learned --model closure.onnx", "closure.onnx"),
    ],
)
def test_output_that_is_an_input_is_rejected(command, input_name):
    os.link(input_name, "hard-link")
    os.symlink(input_name, "symlink")
    os.symlink(".", "here")
    for spelling in [input_name, f"$PWD/here/{input_name}", "hard-link", "symlink"]:
        assert_rejected(f"{command} --out {spelling}", "must not overwrite an input")


def test_side_file_of_a_trained_model_is_an_input():
    model = onnx.load("closure.onnx")
    onnx.save(model, "split.onnx", save_as_external_data=True, location="weights" * 20)
    for command in ["landau info", f"landau-fluid {FLUID_CASE} --closure learned --model"]:
        assert_rejected(f"{command} split.onnx --out {'weights' * 20}", "must not overwrite an input")


@pytest.mark.parametrize("flags", ["", "--out /dev/stdout"])
def test_standard_output_redirected_to_an_input_is_rejected(flags):
    assert_rejected(f"landau query cells.csv {flags} >>cells.csv", "must not overwrite an input")
    fluid = f"landau-fluid {FLUID_CASE} --closure learned --model closure.onnx"
    assert_rejected(f"{fluid} {flags} >>closure.onnx", "must not overwrite an input")


@pytest.mark.parametrize(
    "script",
    [
        f"{SOLVE} --out new.svg --plot new.svg",
        f"{SOLVE} --plot new.svg --phase-space directory/../new.svg",
        f"{SOLVE} --out dangling --phase-space new.svg",
        f"{SOLVE} --out earlier.txt --plot hard-link.svg",
        f"{SOLVE} --plot hard-link.svg >>earlier.txt",
        "landau dispersion --out new.svg --plot ./new.svg",
        "landau train recipe.toml --out new.svg --plot new.svg",
    ],
)
def test_outputs_that_are_one_file_are_rejected(script):
    os.mkdir("directory")
    os.symlink("new.svg", "dangling")
    os.link("earlier.txt", "hard-link.svg")
    assert_rejected(script, "must not overwrite another output")


def test_distinct_files_are_not_rejected():
    run_successfully("for _ in 1 2; do landau info damping --out damping; done")
    run_successfully(f"for _ in 1 2; do landau-fluid {FLUID_CASE} --closure learned --out closure; done")
    run_successfully(f"ln -s /dev/null null.svg; {SOLVE} --out /dev/null --plot null.svg")
    assert "single-mode" in run_successfully("landau info <(cat model.onnx)")


@pytest.mark.parametrize("command", TABLE_COMMANDS)
@pytest.mark.parametrize(
    "flags",
    [
        "/dev/stdout >>earlier.txt",
        "/dev/stderr 2>>earlier.txt",
        "/dev/fd/7 7>>earlier.txt",
        "/dev/fd/7 7<>earlier.txt",
        "/proc/self/fd/1 >>earlier.txt",
        "/proc/thread-self/fd/1 >>earlier.txt",
        "/proc/$$/fd/8",
        "stdout-link >>earlier.txt",
    ],
)
def test_descriptor_path_is_appended_to(command, flags):
    os.symlink("/dev/stdout", "stdout-link")
    run_successfully(f"exec 8>>earlier.txt; {command} --out {flags}; echo later >>earlier.txt")
    assert Path("earlier.txt").read_text() == f"earlier\n{run_successfully(command)}later\n"


@pytest.mark.parametrize("command", TABLE_COMMANDS)
def test_descriptor_offset_is_shared_with_the_shell(command):
    run_successfully(f"{{ echo first; {command} --out /dev/stdout; echo last; }} >log")
    assert Path("log").read_text() == f"first\n{run_successfully(command)}last\n"


@pytest.mark.parametrize("command", TABLE_COMMANDS)
def test_symlinks_are_followed_and_permissions_kept(command):
    os.mkdir("directory")
    os.symlink("directory/second", "first")
    os.symlink("../table.csv", "directory/second")
    run_successfully(f"{command} --out first; chmod 600 table.csv; {command} --out first")
    assert Path("first").is_symlink() and Path("directory/second").is_symlink()
    assert Path("table.csv").read_text() == run_successfully(command)
    assert Path("table.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("command", TABLE_COMMANDS)
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("read-only.csv", "read-only"),
        ("/dev/stdin <earlier.txt", "read-only"),
        ("/dev/fd/3 3>&-", "/dev/fd/3"),
        ("loop", "symbolic links"),
        ("missing/table.csv", "No such file"),
        ("missing/", "directory"),
        (".", "a directory"),
        ("/dev/full", "No space left"),
    ],
)
def test_unwritable_output_is_rejected(command, flags, message):
    run_successfully("echo earlier >read-only.csv; chmod 444 read-only.csv; ln -s loop loop")
    assert_rejected(f"{command} --out {flags}", message)


@pytest.mark.parametrize("command", ["generate", "train"])
def test_resumable_output_must_be_a_regular_file(command):
    assert_rejected(f"landau {command} recipe.toml --out /dev/stdout >>earlier.txt", "must be a regular file")


def test_failed_fluid_run_keeps_the_earlier_file():
    assert_rejected(
        "landau-fluid --closure adiabatic --mode 0.35:0.6 --t-end 100 --out earlier.txt", "error:"
    )


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGTERM])
def test_interrupted_fluid_run_keeps_the_earlier_file(stop_signal):
    before = snapshot_files()
    command = [FLUID, *shlex.split(FLUID_CASE), "--t-end", "1e6", "--out", "earlier.txt"]
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(stop_signal, signal.SIG_DFL)) as process:  # noqa: PLW1509
        while not any(path.stat().st_size for path in Path().glob(".landau-*")):
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(stop_signal)
        assert process.wait() == -stop_signal
    assert snapshot_files() == before


@pytest.mark.parametrize("name", ["index.html", "tables.csv", "figure-8.png", "five-mode.h5"])
def test_reproduce_refuses_a_users_file(name):
    Path(name).write_text("<title>My own work</title>")
    assert_rejected("landau reproduce --quick --out .", f"{name}: would be overwritten")


def test_reproduce_resumes_in_its_own_directory(landau):
    command = [landau.path, "reproduce", "--quick", "--out", "paper"]
    for _ in range(2):
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            assert any(line.startswith("five-mode runs") for line in process.stderr)
            process.terminate()
        assert Path("paper/single-mode.h5").exists()
    assert_rejected("landau reproduce --quick --out paper >>paper/index.html", "another output")
    Path("paper/index.html").write_text("<title>My own work</title>")
    assert_rejected("landau reproduce --quick --out paper", "index.html: would be overwritten")
