"""Hosts in C, C++ and Fortran, built against an installed copy."""

import hashlib
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from host_tools import (
    FOREIGN_DIRECTORY,
    HOSTS_DIRECTORY,
    LANDAU,
    MPIRUN,
    PREFIX,
    ROOT,
    assert_linear_rate_printed,
    build_program,
    query_pkg_config,
    read_listings,
    run,
    run_unchecked,
    write_file,
)

ENGINES = ["table", "ort"]
WAVE_MODELS = ["damping", "travelling"]
STATIC_LIBRARIES = [PREFIX / "lib/liblandau.a", "-lstdc++", "-ldl", "-lpthread"]
VALGRIND = [
    "valgrind",
    "-q",
    "--error-exitcode=9",
    "--leak-check=full",
    f"--suppressions={HOSTS_DIRECTORY}/valgrind.supp",
]
SUFFIXES = {"c": ".c", "cpp": ".cpp", "fortran": ".f90"}


@pytest.fixture(scope="module")
def invariants_program(tmp_path_factory):
    directory = tmp_path_factory.mktemp("invariants")
    return build_program(
        HOSTS_DIRECTORY / "host_invariants.c", directory, HOSTS_DIRECTORY / "allocation_counter.c"
    )


@pytest.fixture(scope="module")
def call_programs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("calls")
    helper = directory / "fp_environment.o"
    run("cc", "-Wall", "-Werror", "-c", HOSTS_DIRECTORY / "fp_environment.c", "-o", helper)
    fortran = build_program(HOSTS_DIRECTORY / "calls.f90", directory, helper, HOSTS_DIRECTORY / "checks.f90")
    return [
        build_program(HOSTS_DIRECTORY / "calls.c", directory, helper),
        build_program(HOSTS_DIRECTORY / "calls.cpp", directory, helper),
        fortran,
    ]


@pytest.fixture(scope="module")
def expected_results(call_programs):
    return read_results(call_programs[0], "single-mode")


def read_results(program, model, fp_environment="default"):
    output = run(program, model, env={"FP_ENVIRONMENT": fp_environment}).stdout
    return np.array(output.split(), dtype=np.int64).view(np.float64)


@pytest.mark.parametrize("model", WAVE_MODELS)
@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("check", ["traps", "threads", "runtimes", "batches"])
def test_host_invariants_hold_with_no_output(invariants_program, check, engine, model):
    result = run(invariants_program, check, engine, model)
    assert result.stdout + result.stderr == ""


@pytest.mark.parametrize("model", WAVE_MODELS)
@pytest.mark.parametrize("check", ["allocation", "continuity"])
def test_table_engine_invariants_hold(invariants_program, check, model):
    run(invariants_program, check, "table", model)


def test_invalid_arguments_are_rejected_cleanly(tmp_path):
    result = run(*VALGRIND, build_program(HOSTS_DIRECTORY / "invalid_arguments.c", tmp_path, "-pthread"))
    assert result.stdout + result.stderr == ""


# -ffast-math, as Gkeyll uses it, makes the whole process flush subnormal numbers to zero.
@pytest.mark.parametrize("flags", [[], ["-ffast-math"]])
def test_threads_share_a_model(tmp_path, flags):
    program = build_program(HOSTS_DIRECTORY / "openmp.c", tmp_path, "-fopenmp", *flags)
    for engine in ENGINES:
        run(program, engine)


def test_fortran_passes_interleaved_state_without_copies(tmp_path):
    # With -fcheck=all, a copy of any array section would print a warning.
    result = run(build_program(HOSTS_DIRECTORY / "blocks.f90", tmp_path, HOSTS_DIRECTORY / "checks.f90"))
    assert result.stdout + result.stderr == ""


def test_results_are_bitwise_independent_of_rank_count(tmp_path):
    program, model = (
        build_program(HOSTS_DIRECTORY / "ranks.c", tmp_path, compiler="mpicc"),
        ROOT / "models/damping.onnx",
    )
    outputs = set()
    for ranks in [1, 2, 4]:
        out = tmp_path / f"{ranks}.bin"
        hashes = run(*MPIRUN, "-n", ranks, program, model, out).stdout.split()
        assert hashes == [hashlib.sha256(model.read_bytes()).hexdigest()] * ranks
        outputs.add(out.read_bytes())
    assert len(outputs) == 1
    assert np.mean(np.frombuffer(outputs.pop())[1::6] > 0) > 0.98


def test_calls_cover_subnormal_and_nan_results(expected_results):
    assert len(expected_results) == 37 + 5 * 17 and np.count_nonzero(expected_results[:37]) >= 32
    assert np.isnan(expected_results[-1])
    assert np.count_nonzero((expected_results > 0) & (expected_results < np.finfo(float).tiny)) >= 3


@pytest.mark.parametrize(
    "environment", ["default", "traps", "upward", "downward", "toward-zero", "flush-to-zero"]
)
def test_every_language_and_fp_environment_gives_the_same_bits(call_programs, expected_results, environment):
    for program in call_programs:
        actual = read_results(program, "single-mode", environment)
        np.testing.assert_array_equal(actual.view(np.int64), expected_results.view(np.int64), program.name)


@pytest.mark.parametrize("flag", ["-D_GLIBCXX_DEBUG", "-D_GLIBCXX_USE_CXX11_ABI=0"])
def test_cpp_host_may_use_another_container_layout(tmp_path, expected_results, flag):
    actual = read_results(build_program(HOSTS_DIRECTORY / "calls.cpp", tmp_path, flag), "single-mode")
    np.testing.assert_array_equal(actual, expected_results)


@pytest.mark.parametrize("flag", ["-fdefault-real-8", "-fdefault-integer-8"])
def test_fortran_listing_compiles_with_promoted_kinds(tmp_path, flag):
    source = write_file(tmp_path / "host.f90", read_listings("fortran")[0])
    assert_linear_rate_printed(run(build_program(source, tmp_path, flag)).stdout)


def test_documented_nvcc_command_builds(tmp_path):
    toolkit = ROOT / ".tools/nvcc/nvidia/cu13"
    for name in ["device_cells.cu", "device_array.hpp"]:
        shutil.copy(ROOT / "cpp/examples" / name, tmp_path)
    command = re.search(r"^// +(nvcc .*)", (tmp_path / "device_cells.cu").read_text(), re.MULTILINE)[1]
    assert command in (ROOT / "docs/embedding.md").read_text()
    environment = {"PATH": f"{toolkit}/bin:{os.environ['PATH']}", "LIBRARY_PATH": toolkit / "lib"}
    run("sh", "-c", command, cwd=tmp_path, env=environment)
    assert str(PREFIX / "lib/liblandau.so") in run("ldd", tmp_path / "a.out").stdout


def test_every_language_runs_an_imported_model(call_programs, tmp_path):
    model = tmp_path / "imported.onnx"
    recipe = ROOT / "models/single-mode.toml"
    run(LANDAU, "import", FOREIGN_DIRECTORY / "pairwise-f64.onnx", "--recipe", recipe, "--out", model)
    table = np.loadtxt(FOREIGN_DIRECTORY / "pairwise-f64.csv", delimiter=",", skiprows=1)
    expected = [w for temperature, t, w in table if temperature != 1 and t in (0, 8, 20)]
    for program in call_programs:
        np.testing.assert_allclose(read_results(program, model)[13:19], expected, rtol=1e-5)
    # An imported model runs in ONNX Runtime.
    default = read_results(call_programs[0], model)
    for environment in ["traps", "upward", "flush-to-zero"]:
        np.testing.assert_array_equal(read_results(call_programs[0], model, environment), default)


def test_examples_run_clean_under_valgrind(tmp_path):
    example = (ROOT / "cpp/examples/million_cells.cpp").read_text()
    reduced_example, replacement_count = re.subn(r"count = 1000000;", "count = 500;", example)
    assert replacement_count == 1
    kinetic = tmp_path / "kinetic.csv"
    run(LANDAU, "solve", "--mode", "0.4:0.15", "--t-end", 60, "--out", kinetic)
    sources = [write_file(tmp_path / "example.cpp", reduced_example)]
    for language in ["c", "cpp"]:
        sources += [
            write_file(tmp_path / f"{i}.{language}", code) for i, code in enumerate(read_listings(language))
        ]
    # Valgrind emulates fused multiply-adds, so building a model's tables is slow in it.
    with ThreadPoolExecutor(2) as pool:
        list(
            pool.map(
                lambda source: run(*VALGRIND, build_program(source, tmp_path), kinetic, 0.4, 0.15), sources
            )
        )


@pytest.mark.parametrize("language", SUFFIXES)
def test_static_library_links(tmp_path, language):
    source = write_file(tmp_path / f"first{SUFFIXES[language]}", read_listings(language)[0])
    flags = [flag.replace("-llandau", "-l:liblandau.a") for flag in query_pkg_config("--static", "--libs")]
    program = build_program(source, tmp_path, libraries=flags)
    assert "liblandau" not in run("readelf", "-d", program).stdout
    assert_linear_rate_printed(run(program).stdout)


@pytest.mark.parametrize("lto", ["off", "fat"])
def test_static_library_links_with_another_rust_library(tmp_path, lto):
    code = """#[no_mangle] pub extern "C" fn other() -> i32 {
        std::panic::catch_unwind(|| std::panic::resume_unwind(Box::new(()))).map_or(0, |_: ()| 1)
    }"""
    other = tmp_path / "libother.a"
    run(
        "rustc",
        "--crate-type=staticlib",
        f"-Clto={lto}",
        write_file(tmp_path / "other.rs", code),
        "-o",
        other,
    )
    host = "int other(void);\n" + read_listings("c")[0].replace("return 0;", "return other();")
    for libraries in [[other, *STATIC_LIBRARIES], [STATIC_LIBRARIES[0], other, *STATIC_LIBRARIES[1:]]]:
        program = build_program(write_file(tmp_path / "both.c", host), tmp_path, libraries=libraries)
        assert_linear_rate_printed(run(program).stdout)


@pytest.mark.parametrize(
    ("library", "table"), [("liblandau.so", "--dynamic"), ("liblandau.a", "--extern-only")]
)
def test_only_api_symbols_are_exported(library, table):
    symbols = run("nm", table, "--defined-only", "--demangle", "--just-symbols", PREFIX / "lib" / library)
    names = {name for name in symbols.stdout.splitlines() if name and not name.endswith(".o:")}
    header = (PREFIX / "include/landau.h").read_text()
    functions = set(re.findall(r"^(?!static)\w[\w *]*\b(landau_\w+)\(", header, re.MULTILINE))
    assert "landau_query_damping" in functions and functions <= names
    cpp_names = names - functions
    assert {name.split("(")[0] for name in cpp_names} == {
        name.replace("landau_", "landau::bridge::") for name in functions
    }
    assert not [name for name in cpp_names if "std::" in name]


def test_shared_library_depends_only_on_system_libraries():
    dynamic = run("readelf", "-d", PREFIX / "lib/liblandau.so").stdout
    assert re.search(r"soname: \[liblandau\.so\.\d+\]", dynamic)
    needed = set(re.findall(r"Shared library: \[lib(.*?)\.so", dynamic))
    assert "c" in needed and needed <= {"c", "m", "dl", "pthread", "gcc_s", "stdc++"}


def test_abi_mismatch_is_detected(tmp_path):
    header = (PREFIX / "include/landau.h").read_text()
    write_file(tmp_path / "old/landau.h", re.sub(r"#define LANDAU_ABI \d+", "#define LANDAU_ABI 0", header))
    source = write_file(tmp_path / "old/first.c", read_listings("c")[0].replace("<landau.h>", '"landau.h"'))
    result = run_unchecked(build_program(source, tmp_path))
    assert result.returncode == 1 and "the header has ABI 0" in result.stderr


def test_fortran_has_the_constants_of_c(tmp_path):
    constants = dict(re.findall(r"(LANDAU_\w+)(?: =)? (\d+)", (PREFIX / "include/landau.h").read_text()))
    assert len(constants) >= 17
    statements = "".join(f"print *, modulo(int({name}), 256)\n" for name in constants)
    program = build_program(
        write_file(tmp_path / "constants.f90", f"use landau\n{statements}end\n"), tmp_path
    )
    assert run(program).stdout.split() == list(constants.values())


@pytest.mark.parametrize("static", ["OFF", "ON"])
def test_find_package_from_a_moved_copy(tmp_path, static):
    moved = shutil.copytree(PREFIX, tmp_path / "a prefix", symlinks=True)
    write_file(tmp_path / "CMakeLists.txt", read_listings("cmake")[0])
    for language, suffix in SUFFIXES.items():
        write_file(tmp_path / f"host{suffix}", read_listings(language)[0])
    options = [f"-DCMAKE_PREFIX_PATH={moved}", f"-Dlandau_USE_STATIC_LIBS={static}"]
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", *options)
    run("cmake", "--build", tmp_path / "build", "-j2")
    for language in SUFFIXES:
        program = tmp_path / f"build/{language}_host"
        assert (str(moved) in run("ldd", program).stdout) == (static == "OFF")
        assert_linear_rate_printed(run(program).stdout)


def test_programs_are_installed():
    assert run(LANDAU, "--version").stdout.split()[-1] == query_pkg_config("--modversion")[0]
    run(PREFIX / "bin/landau-fluid", "--help")


def test_global_codes_listing_prints_the_linear_steady_state(tmp_path):
    (listing,) = read_listings("fortran", "global-codes.md")
    output = run(build_program(write_file(tmp_path / "host.f90", listing), tmp_path)).stdout
    heat_fraction, wave_fraction = map(float, output.split())
    # A steady drive holds U = P/2γ. The listing has kλ_D = 0.31539, ω_p = 1.2615e5 /s and dt = 0.1 s.
    root = run(LANDAU, "dispersion", "--wavenumber", 0.31539).stdout
    damping_rate = 1.2615e5 * float(root.split(",")[-1])
    assert wave_fraction == pytest.approx(1 / (2 * damping_rate * 0.1), abs=1e-4)
    assert heat_fraction + wave_fraction == pytest.approx(1, abs=1e-4)
