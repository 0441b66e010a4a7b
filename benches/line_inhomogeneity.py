"""Calibrates the line closure's INHOMOGENEOUS flag against kinetic runs, and tests the library's flag on other runs.

The threshold is the largest peak inhomogeneity of a calibration run with an error within `MAX_ERROR`, times
`MARGIN` and rounded up to one significant digit. It is MAX_INHOMOGENEITY in src/heat_flux/line/flags.rs.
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
from line_cases import (
    CELLS_PER_WAVELENGTH,
    T_END,
    Array,
    Case,
    FluidRun,
    Runner,
    compute_error,
    create_case,
    print_table,
    sample_log_uniform,
    write_profile,
)
from line_flag import CALIBRATION_SEED, REFERENCE_TOLERANCE, TEST_SEED, format_row

INHOMOGENEOUS = 8
AMPLITUDE = 3e-4
COARSE_TOLERANCE = 3e-2
HARMONICS = (1, 2, 3, 6)
PACKET_COUNT = 2
ROUND_COUNT = 3
MARGIN = 1.2  # for peaks between the output times, and for phases that the calibration runs lack
# As in src/heat_flux/line/inhomogeneity.rs.
MAX_RELATIVE_WAVE_POWER = 0.01
MIN_HEAT_FLUX_FRACTION = 0.05


class Sample(NamedTuple):
    peak_inhomogeneity: float
    error: float
    is_flagged: bool


def create_mode_case(rng: random.Random, harmonic: int, is_ion: bool, directory: Path) -> Case:
    """A weak mode with `harmonic` wavelengths in one period of a cosine background."""
    k = rng.uniform(0.1, 0.4) if is_ion else rng.uniform(0.25, 0.45)
    cell_count = 2 ** math.ceil(math.log2(CELLS_PER_WAVELENGTH * (harmonic + 1)))
    length = harmonic * math.tau / k
    case = Case(f"harmonic {harmonic}", k, length, [f"--t-end={T_END}"], [f"--cells={cell_count}"])
    case.background_amplitude = sample_log_uniform(rng, 0.02, 0.7)
    if is_ion:
        case.flags += ["--species=ion", f"--temperature-ratio={sample_log_uniform(rng, 1, 10)}"]
    x = (np.arange(cell_count) + 0.5) * length / cell_count
    shape = AMPLITUDE * np.cos(k * x + rng.uniform(0, math.tau))
    shape -= np.average(shape, weights=case.compute_background(x))
    write_profile(case, directory / "profile.csv", x, [shape, 0 * x, 0 * x])
    return case


def compute_peak_inhomogeneity(run: FluidRun) -> float:
    """The library's measure on a periodic line of equal cells at T ≈ 1, at its maximum over the output times."""
    density, _, pressure, heat_flux = run.moments[:, 1:]
    temperature = pressure / density

    def compute_difference(values: Array) -> Array:
        return np.roll(values, -1, axis=-1) - values

    def compute_mean(values: Array) -> Array:
        return np.asarray(np.average(values, axis=-1, weights=density), dtype=np.float64)

    reference = (temperature.min(axis=1, keepdims=True) + temperature.max(axis=1, keepdims=True)) / 2
    levels = np.array([temperature - reference, heat_flux / (density * np.sqrt(3 * temperature))])
    power = np.sum(levels**2, axis=0)
    slope = compute_difference(np.log(density))
    curvature = np.maximum(np.abs(slope - np.roll(slope, 1, axis=-1)), slope**2 / 2)
    wave_gradient = compute_mean(np.sum(compute_difference(levels) ** 2, axis=0))
    has_heat_flux = compute_mean(levels[1] ** 2) > MIN_HEAT_FLUX_FRACTION * compute_mean(power)
    has_background = wave_gradient < MAX_RELATIVE_WAVE_POWER * compute_mean(slope**2)
    inhomogeneity = compute_mean(power * curvature) / wave_gradient
    return float(np.max(inhomogeneity, where=has_heat_flux & has_background, initial=0))


def measure_case(runner: Runner, case: Case) -> Sample:
    run = runner.run_fluid(case, "--closure=line")
    # The solver converges slowly where many particles bounce, and the error there needs no fine reference.
    error = compute_error(case, run, runner.solve_kinetic(case, run.x, COARSE_TOLERANCE))
    if error < 3 * COARSE_TOLERANCE:
        error = compute_error(case, run, runner.solve_kinetic(case, run.x, REFERENCE_TOLERANCE))
    sample = Sample(compute_peak_inhomogeneity(run), error, run.flags & INHOMOGENEOUS != 0)
    print(case.family, f"contrast = {case.background_amplitude:.3f}", sample, file=sys.stderr)
    return sample


def measure_samples(runner: Runner, seed: int) -> list[Sample]:
    """Each round has both species at each of `HARMONICS`. `PACKET_COUNT` packets for each round follow."""
    rng = random.Random(seed)
    samples = [
        measure_case(runner, create_mode_case(rng, harmonic, is_ion, runner.directory))
        for harmonic in HARMONICS * ROUND_COUNT
        for is_ion in (False, True)
    ]
    return samples + [
        measure_case(runner, create_case("packet", rng, AMPLITUDE, runner.directory))
        for _ in range(PACKET_COUNT * ROUND_COUNT)
    ]


def calibrate_threshold(samples: list[Sample]) -> float:
    peak = MARGIN * max(sample.peak_inhomogeneity for sample in samples if sample.error <= MAX_ERROR)
    unit = 10.0 ** math.floor(math.log10(peak))
    return math.ceil(peak / unit) * unit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("landau")
    parser.add_argument("fluid")
    parser.add_argument("--stage", choices=["calibrate", "test", "both"], default="both")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        runner = Runner(options.landau, options.fluid, Path(directory))
        if options.stage != "test":
            samples = measure_samples(runner, CALIBRATION_SEED)
            print(f"{len(samples)} calibration runs give a threshold of {calibrate_threshold(samples):g}.\n")
        if options.stage != "calibrate":
            samples = measure_samples(runner, TEST_SEED)
            rows = [
                format_row(label, [sample.error for sample in samples if sample.is_flagged == is_flagged])
                for label, is_flagged in [("not flagged", False), ("flagged", True)]
            ]
            print_table(["runs", f"error within {MAX_ERROR}", "above it", "worst error"], rows)


if __name__ == "__main__":
    main()
