"""The tensor closure in C, C++ and Fortran, its Gkeyll adapter, its FFTW example and its manual's listings."""

import numpy as np
import pytest
from host_tools import (
    HOSTS_DIRECTORY,
    MPIRUN,
    ROOT,
    build_program,
    parse_numbers,
    query_pkg_config,
    read_listings,
    run,
    write_file,
)

# These programs run for milliseconds, so optimisation would only lengthen their builds.
UNOPTIMIZED = ["-O0", "-g0"]


def test_every_language_gives_the_same_bits(tmp_path):
    """Each host has its own layout and threads, and checks that an invalid cell is rejected by index."""
    run("cc", "-c", HOSTS_DIRECTORY / "fp_environment.c", cwd=tmp_path)
    options = [*UNOPTIMIZED, "-fopenmp", "fp_environment.o"]
    programs = [
        build_program(HOSTS_DIRECTORY / "tensor_calls.c", tmp_path, *options),
        build_program(HOSTS_DIRECTORY / "tensor_calls.cpp", tmp_path, *options),
        build_program(
            HOSTS_DIRECTORY / "tensor_calls.f90", tmp_path, *options, HOSTS_DIRECTORY / "checks.f90"
        ),
    ]
    expected = np.array(run(programs[0]).stdout.split(), dtype=np.int64)
    assert len(np.unique(expected)) > 1000
    for environment in ["default", "traps", "upward"]:
        variables = {"FP_ENVIRONMENT": environment, "OMP_WAIT_POLICY": "passive"}
        for program in programs:
            actual = run(program, env=variables, timeout=60).stdout.split()
            np.testing.assert_array_equal(np.array(actual, dtype=np.int64), expected, program.name)


def test_fftw_example_matches_the_serial_run(tmp_path):
    libraries = [*query_pkg_config("--libs"), "-lfftw3_mpi", "-lfftw3"]
    source = ROOT / "cpp/examples/split_grid.cpp"
    program = build_program(source, tmp_path, *UNOPTIMIZED, libraries=libraries, compiler="mpicxx")
    for rank_count in [1, 2, 4]:
        change, difference = parse_numbers(run(*MPIRUN, "-n", rank_count, program, timeout=120).stdout)
        assert change > 0.01 and difference < 1e-12


@pytest.mark.parametrize(("language", "suffix"), [("cpp", ".cpp"), ("c", ".c"), ("fortran", ".f90")])
def test_manual_listing_prints_the_result_of_free_streaming(tmp_path, language, suffix):
    (listing,) = read_listings(language, "tensor-closure.md")
    program = build_program(write_file(tmp_path / f"host{suffix}", listing), tmp_path, *UNOPTIMIZED)
    # T⊥ decays as exp(−(k s t)²/2), and k s t = √2.
    np.testing.assert_allclose(parse_numbers(run(program).stdout), [np.exp(-1)], rtol=0.005)
