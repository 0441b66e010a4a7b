"""Measures the line closure and three peers on weak waves, against the kinetic solver. Fails above the target."""

import argparse
import math
import random
import sys
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
from line_cases import (
    FAMILIES,
    Array,
    Case,
    Runner,
    compute_error,
    create_case,
    print_table,
    sample_log_uniform,
)

MAX_MEAN_ERROR = 0.005
MAX_ERROR = 0.015
REFERENCE_TOLERANCE = 3e-4
# Each peer's constant equals Hammett and Perkins' at one wavenumber if it is sqrt(8/pi) times this power of k.
PEER_EXPONENTS = {"hammett-perkins": 0, "relaxation": 1, "conduction": -1}
COLUMNS = ["`evaluate`", "`advance`", "Hammett-Perkins", "the same, tuned", "relaxation", "conduction"]


def find_min_error(compute_trial_error: Callable[[float], float], initial_coefficient: float) -> float:
    """A pattern search in log C, within a factor of 32 of `initial_coefficient` and to a factor of 2^(1/8)."""
    get_error = cache(lambda exponent: compute_trial_error(initial_coefficient * 2**exponent))
    exponent = 0.0
    for step in (1, 0.5, 0.25, 0.125):
        for direction in (step, -step):
            while abs(exponent + direction) <= 5 and get_error(exponent + direction) < get_error(exponent):
                exponent += direction
    return float(get_error(exponent))


def measure_case(runner: Runner, case: Case) -> list[float]:
    """Returns the error for each of `COLUMNS`."""
    line_run = runner.run_fluid(case, "--closure=line")
    reference = runner.solve_kinetic(case, line_run.x, REFERENCE_TOLERANCE)

    def measure_error(*closure_flags: str) -> float:
        return compute_error(case, runner.run_fluid(case, *closure_flags), reference)

    def measure_peer_error(name: str, coefficient: float) -> float:
        return measure_error(f"--closure={name}", f"--coefficient={coefficient}")

    tuned_errors = [
        find_min_error(partial(measure_peer_error, name), math.sqrt(8 / math.pi) * case.wavenumber**exponent)
        for name, exponent in PEER_EXPONENTS.items()
    ]
    return [
        compute_error(case, line_run, reference),
        measure_error("--closure=line", "--split"),
        measure_error("--closure=hammett-perkins"),
        *tuned_errors,
    ]


def format_row(label: str, errors: Array) -> list[str]:
    return [label, *(f"{column.mean():.2g}; {column.max():.2g}" for column in errors.T)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("landau")
    parser.add_argument("fluid")
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--cases-per-family", type=int, default=4)
    options = parser.parse_args()
    rng = random.Random(options.seed)
    errors = np.zeros((len(FAMILIES), options.cases_per_family, len(COLUMNS)))
    with tempfile.TemporaryDirectory() as directory:
        runner = Runner(options.landau, options.fluid, Path(directory))
        for family, family_errors in zip(FAMILIES, errors, strict=True):
            for case_errors in family_errors:
                case = create_case(family, rng, sample_log_uniform(rng, 1e-4, 1e-3), runner.directory)
                case_errors[:] = measure_case(runner, case)
                print(family, f"k = {case.wavenumber:.3f}", case_errors.round(4), file=sys.stderr)
    all_errors = errors.reshape(-1, len(COLUMNS))
    rows = [format_row(*pair) for pair in zip(FAMILIES, errors, strict=True)]
    print_table(["mean; worst", *COLUMNS], [*rows, format_row(f"all {len(all_errors)} cases", all_errors)])
    line_errors = all_errors[:, :2]
    if line_errors.mean(axis=0).max() > MAX_MEAN_ERROR or line_errors.max() > MAX_ERROR:
        sys.exit(f"the line closure is above a mean error of {MAX_MEAN_ERROR} or a worst of {MAX_ERROR}")


if __name__ == "__main__":
    main()
