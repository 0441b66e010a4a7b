"""The line closure in C, C++ and Fortran, its MPI example, and its manual's listings."""

import numpy as np
import pytest
from host_tools import (
    HOSTS_DIRECTORY,
    MPIRUN,
    ROOT,
    build_program,
    parse_numbers,
    read_listings,
    run,
    write_file,
)


def read_bits(*command, **options):
    # The timeout turns a deadlock between ranks into a failure.
    return np.array(run(*command, timeout=60, **options).stdout.split(), dtype=np.int64)


@pytest.fixture(scope="module")
def rust_bits():
    output = run("cargo", "run", "--release", "--locked", "--example", "line_calls", cwd=ROOT).stdout
    return np.array(output.split(), dtype=np.int64)


@pytest.fixture(scope="module")
def call_programs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("line_calls")
    sources = [HOSTS_DIRECTORY / name for name in ["fp_environment.c", "allocation_counter.c"]]
    run("cc", "-Wall", "-Werror", "-c", *sources, cwd=directory)
    options = ["-fopenmp", "fp_environment.o", "allocation_counter.o"]
    return [
        build_program(HOSTS_DIRECTORY / "line_calls.c", directory, *options),
        build_program(HOSTS_DIRECTORY / "line_calls.cpp", directory, *options),
        build_program(
            HOSTS_DIRECTORY / "line_calls.f90", directory, *options, HOSTS_DIRECTORY / "checks.f90"
        ),
    ]


@pytest.mark.parametrize("environment", ["default", "traps", "upward", "toward-zero", "flush-to-zero"])
def test_every_language_gives_the_bits_of_rust(call_programs, rust_bits, environment):
    """Each program also checks that warm calls do not allocate, and that invalid arguments write nothing."""
    assert len(np.unique(rust_bits)) > 1000
    for program in call_programs:
        actual = read_bits(program, env={"FP_ENVIRONMENT": environment, "OMP_WAIT_POLICY": "passive"})
        np.testing.assert_array_equal(actual, rust_bits, program.name)


def test_mpi_example_matches_the_serial_run(tmp_path):
    program = build_program(ROOT / "cpp/examples/split_line.cpp", tmp_path, compiler="mpicxx")
    for boundary, rank_counts in [("wall", [1, 2, 3]), ("periodic", [1, 3]), ("open", [1, 2])]:
        serial, *split = [
            parse_numbers(run(*MPIRUN, "-n", rank_count, program, boundary, timeout=120).stdout)
            for rank_count in rank_counts
        ]
        # The temperature pulse starts at 0.02, and has spread.
        temperature = serial / (1 + 0.5 * np.cos(2 * np.pi * (np.arange(200) + 0.5) / 200))
        assert 0.001 < temperature.max() - 1 < 0.012
        for pressure in split:
            np.testing.assert_allclose(pressure, serial, rtol=1e-12)


@pytest.mark.parametrize(
    ("language", "suffix", "expected"),
    [
        # Free streaming, at k s t = 2.
        ("cpp", ".cpp", [np.exp(-2)] * 2),
        # ∂t q = −3 p ∂x T gives ∂x q = 3 k² δT t at first.
        ("c", ".c", [3 * 0.005 * 0.001]),
        # Each line ends isothermal, with its own energy.
        ("fortran", ".f90", [1.01, 1.02, 1.03]),
    ],
)
def test_manual_listing_prints_the_result_of_theory(tmp_path, language, suffix, expected):
    (listing,) = read_listings(language, "line-closure.md")
    output = run(build_program(write_file(tmp_path / f"host{suffix}", listing), tmp_path)).stdout
    np.testing.assert_allclose(parse_numbers(output), expected, rtol=0.01 if language != "fortran" else 1e-6)
