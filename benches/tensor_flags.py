"""Calibrates the tensor closure's DENSITY_CONTRAST flag, and tests its NONLINEAR flag, against kinetic runs.

The threshold on the density contrast is the largest in `DENSITY_CONTRASTS` up to which every error is within
`MAX_PROFILE_ERROR`. It is MAX_DENSITY_CONTRAST in src/heat_flux/tensor/flags.rs.
"""

import argparse
import itertools
import math
import random
import sys
import tempfile
from pathlib import Path

import numpy as np
from line_accuracy import MAX_ERROR
from line_cases import (
    CELLS_PER_WAVELENGTH,
    T_END,
    FluidRun,
    Runner,
    compute_error,
    create_case,
    print_table,
    sample_log_uniform,
)
from line_flag import AMPLITUDE_RANGE, REFERENCE_TOLERANCE, TEST_SEED, format_row
from ten_moment_line import measure_profile_error, solve_fluid

import landau

MAX_PROFILE_ERROR = 0.15
DENSITY_CONTRASTS = [1, 1.2, 1.3, 1.4, 1.5, 1.6, 2]
FAMILIES = ["standing", "travelling", "temperature ripple", "packet on a ±70% density profile"]
CASES_PER_FAMILY = 8


def calibrate_density_contrast(runner: Runner) -> None:
    """The wavenumbers differ from those of the tests."""
    max_errors = {
        temperature_contrast: [
            max(
                measure_profile_error(
                    runner.landau, runner.directory, wavenumber, temperature_contrast, contrast, phase
                )[0]
                for wavenumber, phase in [(0.3, math.pi), (0.4, math.pi / 2), (0.6, 0)]
            )
            for contrast in DENSITY_CONTRASTS
        ]
        for temperature_contrast in [1.02, 2]
    }
    rows = [
        [f"temperature contrast {key}", *(f"{error:.2g}" for error in row)] for key, row in max_errors.items()
    ]
    print_table(["density contrast", *map(str, DENSITY_CONTRASTS)], rows)
    pairs = zip(DENSITY_CONTRASTS, np.max(list(max_errors.values()), axis=0), strict=True)
    *_, (threshold, _) = itertools.takewhile(lambda pair: pair[1] <= MAX_PROFILE_ERROR, pairs)
    print(f"The threshold is {threshold}.\n")


def check_nonlinear_flag(runner: Runner) -> None:
    rng = random.Random(TEST_SEED)
    times = np.linspace(0, T_END, round(T_END / runner.output_step) + 1)
    errors: dict[bool, list[float]] = {False: [], True: []}
    for family in FAMILIES * CASES_PER_FAMILY:
        case = create_case(family, rng, sample_log_uniform(rng, *AMPLITUDE_RANGE), runner.directory)
        cell_count = round(CELLS_PER_WAVELENGTH / 2 * case.length * case.wavenumber / math.tau)
        x = np.linspace(0, case.length, cell_count, endpoint=False)
        expected = runner.solve_kinetic(case, x, REFERENCE_TOLERANCE)
        moments, flags = solve_fluid(case.length, case.compute_background(x), expected[:, 0], times)
        error = compute_error(case, FluidRun(x, moments, flags), expected)
        print(family, f"{error:.4f}", repr(flags), file=sys.stderr)
        errors[landau.TensorFlags.NONLINEAR in flags].append(error)
    rows = [format_row("not flagged", errors[False]), format_row("flagged", errors[True])]
    print_table(["runs", f"error within {MAX_ERROR}", "above it", "worst error"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("landau")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        runner = Runner(options.landau, fluid="", directory=Path(directory))
        calibrate_density_contrast(runner)
        check_nonlinear_flag(runner)


if __name__ == "__main__":
    main()
