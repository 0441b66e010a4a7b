"""The line closure's time beside its peers, and from each language. Usage: compare.py RUST C C++ FORTRAN

Each program takes cell counts. After a header line it prints a row for each: the count, then the ns for each
cell of `evaluate` and of `advance` at the CFL step, then any times that only it measures. The line is periodic,
with cells of width 1 and a wave of 16 cells on a flow. A time is the least CPU time of batches of at least
4,096 cells, over a million cells and at least three batches.
"""

import math
import subprocess
import sys
import time
from collections.abc import Callable

import numpy as np
import scipy.fft

import landau

CELL_COUNTS = [16, 64, 256, 1024, 4096, 65_536, 1_000_000]
CFL_STEP = 1 / (0.11 + math.sqrt(3))


def measure_time(cell_count: int, call: Callable[[], object]) -> float:
    call_count = max(1, 4096 // cell_count)
    min_time = math.inf
    for _ in range(max(3, 1_000_000 // (call_count * cell_count))):
        start = time.thread_time_ns()
        for _ in range(call_count):
            call()
        min_time = min(min_time, time.thread_time_ns() - start)
    return min_time / (call_count * cell_count)


def measure_python_times(cell_count: int) -> list[float]:
    """`evaluate`, `advance`, SciPy's real FFT pair, and Hammett-Perkins with that pair."""
    angles = math.tau * np.arange(cell_count) / 16
    density, velocity, initial_pressure = (
        mean + 0.01 * np.sin(angles + phase) for phase, mean in enumerate([1, 0.1, 1])
    )
    pressure = initial_pressure.copy()
    closure = landau.LineClosure(cell_count, 1.0)
    state = closure.create_state()
    multipliers = math.sqrt(8 / math.pi) * math.tau * scipy.fft.rfftfreq(cell_count)

    def advance_closure() -> None:
        pressure[:] = initial_pressure
        closure.advance(CFL_STEP, density, velocity, pressure, state)

    advance_time = measure_time(cell_count, advance_closure)
    return [
        measure_time(cell_count, lambda: closure.evaluate(density, velocity, pressure, state)),
        advance_time,
        measure_time(cell_count, lambda: scipy.fft.irfft(scipy.fft.rfft(pressure))),
        measure_time(cell_count, lambda: scipy.fft.irfft(multipliers * scipy.fft.rfft(pressure - density))),
    ]


def measure_program_times(program: str, cell_count: int) -> list[float]:
    row = subprocess.check_output([program, str(cell_count)], text=True).splitlines()[1]
    return list(map(float, row.split()[1:]))


def print_table(title: str, header: list[str], rows: list[list[str]]) -> None:
    print(f"{title}\n")
    counted_rows = [[f"{count:,}", *row] for count, row in zip(CELL_COUNTS, rows, strict=True)]
    for row in [["cells", *header], ["---"] * (len(header) + 1), *counted_rows]:
        print(f"| {' | '.join(row)} |")
    print()


def format_time(nanoseconds: float) -> str:
    return f"{nanoseconds:,.{1 if nanoseconds < 20 else 0}f}"


def main(programs: list[str]) -> None:
    peer_rows, ratio_rows, language_rows = [], [], []
    for count in CELL_COUNTS:
        rust, c, cpp, fortran = (measure_program_times(program, count) for program in programs)
        python = measure_python_times(count)
        peer_rows.append(list(map(format_time, [*rust, *python[2:], *cpp[2:]])))
        ratios = [rust[0] / python[2], rust[1] / rust[0], max(rust[2:]) / rust[0]]
        ratio_rows.append([f"{ratio:.2g}" for ratio in ratios])
        language_rows.append(
            ["; ".join(map(format_time, times[:2])) for times in (rust, c, cpp, fortran, python)]
        )
    line_columns = ["`evaluate`", "`advance`, CFL step", "`advance`, any dt", "the same, with collisions"]
    peer_columns = ["SciPy's real FFT pair", "Hammett-Perkins", "relaxation", "conduction"]
    print_table("ns for each cell:", line_columns + peer_columns, peer_rows)
    ratio_columns = ["`evaluate` / FFT pair", "CFL step / `evaluate`", "any dt / `evaluate`"]
    print_table("Ratios:", ratio_columns, ratio_rows)
    print_table(
        "`evaluate`; `advance`, in ns for each cell:",
        ["Rust", "C", "C++", "Fortran", "Python"],
        language_rows,
    )


if __name__ == "__main__":
    main(sys.argv[1:])
