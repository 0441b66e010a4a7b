"""Calibrates the line closure's NONLINEAR flag against kinetic runs, and tests the library's flag on other runs.

The threshold on |q|/(p s) is the smallest peak of a calibration run with an error above `MAX_ERROR`,
rounded down to one significant digit. It is MAX_LINEAR_HEAT_FLUX in src/heat_flux/shared_flags.rs.
"""

import argparse
import math
import random
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from line_accuracy import MAX_ERROR
from line_cases import FAMILIES, Runner, compute_error, create_case, print_table, sample_log_uniform

NONLINEAR = 1
CALIBRATION_SEED = 1
TEST_SEED = 2
REFERENCE_TOLERANCE = 3e-3
AMPLITUDE_RANGE = (0.002, 0.06)


class Sample(NamedTuple):
    peak_heat_flux: float  # |q|/(p s)
    error: float
    is_flagged: bool


def measure_samples(runner: Runner, seed: int, cases_per_family: int) -> list[Sample]:
    rng = random.Random(seed)
    samples = []
    for family in FAMILIES * cases_per_family:
        case = create_case(family, rng, sample_log_uniform(rng, *AMPLITUDE_RANGE), runner.directory)
        run = runner.run_fluid(case, "--closure=line")
        density, _, pressure, heat_flux = run.moments
        peak = float(np.max(np.abs(heat_flux) / (pressure * np.sqrt(pressure / density))))
        error = compute_error(case, run, runner.solve_kinetic(case, run.x, REFERENCE_TOLERANCE))
        samples.append(Sample(peak, error, run.flags & NONLINEAR != 0))
        print(seed, family, f"k = {case.wavenumber:.3f}", samples[-1], file=sys.stderr)
    return samples


def calibrate_threshold(samples: list[Sample]) -> float:
    peak = min(sample.peak_heat_flux for sample in samples if sample.error > MAX_ERROR)
    unit = 10.0 ** math.floor(math.log10(peak))
    return math.floor(peak / unit) * unit


def format_row(label: str, errors: list[float]) -> list[str]:
    accurate_count = sum(error <= MAX_ERROR for error in errors)
    counts = [accurate_count, len(errors) - accurate_count]
    return [label, *map(str, counts), f"{max(errors, default=0):.2g}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("landau")
    parser.add_argument("fluid")
    parser.add_argument("--stage", choices=["calibrate", "test", "both"], default="both")
    parser.add_argument("--cases-per-family", type=int, default=16)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        runner = Runner(options.landau, options.fluid, Path(directory), output_step=0.25)
        if options.stage != "test":
            samples = measure_samples(runner, CALIBRATION_SEED, options.cases_per_family)
            print(f"{len(samples)} calibration runs give a threshold of {calibrate_threshold(samples):g}.\n")
        if options.stage != "calibrate":
            samples = measure_samples(runner, TEST_SEED, options.cases_per_family)
            rows = [
                format_row(label, [sample.error for sample in samples if sample.is_flagged == is_flagged])
                for label, is_flagged in [("not flagged", False), ("flagged", True)]
            ]
            print_table(["runs", f"error within {MAX_ERROR}", "above it", "worst error"], rows)


if __name__ == "__main__":
    main()
