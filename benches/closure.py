"""Measures the closures in landau-fluid against the kinetic solver: accuracy, then stability."""

import argparse
import math
import random
import statistics
import subprocess
from collections import Counter, defaultdict
from collections.abc import Callable

import numpy as np

Mode = tuple[float, float, float]
Table = list[list[float]]

CLOSURES = ["hammett-perkins", "linear", "learned"]
FIVE_MODES: list[Mode] = [(0.4, 0.1, 0), (0.35, 0.05, 0), (0.25, 0.025, 0), (0.5, 0.25, 0), (0.7, 0.5, 0)]
EXTRAPOLATED, DRIFT, TRAVELLING, DRIVEN, LARGE_AMPLITUDE, LIMITED = 1, 4, 8, 16, 32, 64

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("landau")
parser.add_argument("fluid")
parser.add_argument("--model", default="closure")
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--accuracy-states", type=int, default=100)
parser.add_argument("--linear-states", type=int, default=100)
parser.add_argument("--stability-states", type=int, default=1000)
options = parser.parse_args()


def read_table(command: list[str]) -> Table:
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rows = [[float(value) for value in row.split(",")] for row in text.splitlines()[1:]]
    # max() would skip a NaN.
    if not all(math.isfinite(value) for row in rows for value in row):
        raise ValueError(f"{command} printed a value that is not finite")
    return rows


def format_mode_flags(modes: list[Mode]) -> list[str]:
    return [f"--mode={k!r}:{amplitude!r}:{phase!r}" for k, amplitude, phase in modes]


def run_kinetic(case: list[str], t_end: float = 40, tolerance: float = 3e-4) -> Table:
    return read_table([options.landau, "solve", *case, f"--t-end={t_end}", f"--tolerance={tolerance}"])


def run_fluid(closure: str, case: list[str], t_end: float = 40) -> Table:
    """Rows of t, W, total energy and flags."""
    settings = [f"--closure={closure}", f"--model={options.model}", f"--t-end={t_end}", "--diagnostics"]
    return read_table([options.fluid, *settings, *case])


def compute_error(actual: Table, reference: Table) -> float:
    energy = [row[1] for row in reference]
    return math.dist([row[1] for row in actual], energy) / math.hypot(*energy)


def sample_modes(
    rng: random.Random, count: int, band: tuple[float, float], amplitude: Callable[[], float], limit: float
) -> list[Mode]:
    """Waves in a random box, with the sum of A/k under `limit`. One state in five has a harmonic pair."""
    paired = count > 1 and rng.random() < 0.2
    while True:
        spacing = rng.uniform(0.035, 0.1)
        harmonics = range(math.ceil(band[0] / spacing), math.floor(band[1] / spacing) + 1)
        chosen = rng.sample(harmonics, count)
        if paired and chosen[1] != 2 * chosen[0]:
            continue
        modes = [(m * spacing, amplitude(), rng.uniform(0, math.tau)) for m in chosen]
        if sum(a / k for k, a, _ in modes) <= limit and sum(a for _, a, _ in modes) < 0.95:
            return modes


def print_summary(name: str, errors: list[float]) -> None:
    print(f"  {name:16} mean {statistics.mean(errors):.4f}  worst {np.max(errors):.4f}")


def measure_accuracy(rng: random.Random) -> None:
    print(f"Accuracy, {options.accuracy_states} states of one to four waves")
    errors: dict[str, list[float]] = {closure: [] for closure in CLOSURES}
    flagged: list[bool] = []
    for index in range(options.accuracy_states):
        case = format_mode_flags(
            sample_modes(rng, 1 + index % 4, (0.2, 0.7), lambda: rng.uniform(0.01, 0.16), 0.9)
        )
        reference = run_kinetic(case)
        runs = {closure: run_fluid(closure, case) for closure in CLOSURES}
        for closure, run in runs.items():
            errors[closure].append(compute_error(run, reference))
        flagged += [row[3] != 0 for row in runs["learned"]]
    for closure in CLOSURES:
        print_summary(closure, errors[closure])
    print(f"  steps that learned flagged: {statistics.mean(flagged):.2%}")


def measure_reference_cases() -> None:
    for temperature in [0.5, 1, 1.5]:
        case = [*format_mode_flags(FIVE_MODES), f"--temperature={temperature}"]
        reference = run_kinetic(case)
        actual = [
            f"{closure} {compute_error(run_fluid(closure, case), reference):.4f}" for closure in CLOSURES
        ]
        print(f"Five modes, T = {temperature}:", ", ".join(actual))
    case = ["--mode=0.35:0.1"]
    reference, actual = run_kinetic(case), []
    for closure in CLOSURES:
        ratios = [math.log10(a[1] / b[1]) for a, b in zip(run_fluid(closure, case), reference, strict=True)]
        actual.append(f"{closure} {math.hypot(*ratios) / math.sqrt(len(ratios)):.3f}")
    print("k = 0.35, A = 0.1, rms error in log10 W:", ", ".join(actual))


def measure_linear_flag(rng: random.Random) -> None:
    """Prints the error of `linear` until its first flag, and over the whole of the runs that it flags."""
    print(f"Flags of linear to t = 100, {options.linear_states} states of one or two waves")
    errors: defaultdict[str, list[float]] = defaultdict(list)
    for index in range(options.linear_states):
        case = format_mode_flags(
            sample_modes(rng, 1 + index % 2, (0.2, 0.6), lambda: 10 ** rng.uniform(-3, -1), 0.9)
        )
        run, reference = run_fluid("linear", case, 100), run_kinetic(case, 100, 3e-3)
        unflagged_count = next((row for row, values in enumerate(run) if values[3] != 0), len(run))
        if unflagged_count == len(run):
            errors["never flagged"].append(compute_error(run, reference))
            continue
        errors["flagged"].append(compute_error(run, reference))
        if unflagged_count > 1:
            errors["before the flag"].append(
                compute_error(run[:unflagged_count], reference[:unflagged_count])
            )
    for name, values in errors.items():
        print_summary(f"{name} ({len(values)})", values)


def sample_stability_case(rng: random.Random, index: int) -> tuple[list[str], int]:
    """A state's flags for landau-fluid, and the closure's flag that it must raise."""
    count = rng.randint(1, 5)
    modes = sample_modes(rng, count, (0.15, 1), lambda: 0.5 * rng.random() ** 1.5, 2.5)
    if index % 3 != 0:
        return format_mode_flags(modes), 0
    k = modes[0][0]
    match index // 3 % 5:
        case 0:
            return [*format_mode_flags(modes), f"--drift={rng.uniform(0.1, 2)}"], DRIFT
        case 1:
            return [
                *format_mode_flags([(k, a / 2, phase) for k, a, phase in modes]),
                "--travelling",
            ], TRAVELLING
        case 2:
            drive = f"--drive={k!r}:{rng.uniform(0.01, 0.03)}:{math.sqrt(1 + 3.5 * k * k)}"
            return [*format_mode_flags([(k, a / 10, phase) for k, a, phase in modes]), drive], DRIVEN
        case 3:
            return format_mode_flags([(k, rng.uniform(min(0.5, 2.5 * k) * 1.02, 0.9), 0)]), LARGE_AMPLITUDE
        case _:
            k = rng.choice([rng.uniform(0.05, 0.14), rng.uniform(1.05, 3)])
            return format_mode_flags([(k, rng.uniform(0.01, min(0.5, 2 * k)), 0)]), EXTRAPOLATED


def try_run_fluid(closure: str, case: list[str]) -> Table | None:
    """The run, unless its density or pressure stopped being positive."""
    try:
        return run_fluid(closure, [*case, "--output-step=1"], 200)
    except subprocess.CalledProcessError as failure:
        if "at t = " not in failure.stderr:
            raise
        return None


def measure_stability(rng: random.Random) -> None:
    print(f"Stability of learned to t = 200, {options.stability_states} states")
    counts: Counter[str] = Counter()
    for index in range(options.stability_states):
        case, flag = sample_stability_case(rng, index)
        run = try_run_fluid("learned", case)
        if run is None:
            baseline_survived = try_run_fluid("hammett-perkins", case) is not None
            counts["broke down alone" if baseline_survived else "broke down, as did hammett-perkins"] += 1
            if baseline_survived:
                print("  broke down alone:", *case)
            continue
        counts["survived"] += 1
        counts["limited"] += any(int(row[3]) & LIMITED for row in run)
        if flag != 0:
            counts[
                "out of range, flagged" if any(int(row[3]) & flag for row in run) else "out of range, missed"
            ] += 1
    for name, count in sorted(counts.items()):
        print(f"  {name}: {count}")


if options.accuracy_states > 0:
    measure_accuracy(random.Random(options.seed))
    measure_reference_cases()
measure_linear_flag(random.Random(options.seed + 1))
measure_stability(random.Random(options.seed + 2))
