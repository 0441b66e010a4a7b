"""Prints the time of `TensorClosure.advance` beside SciPy's FFT pairs of six fields, on one core."""

import math
import os
from typing import Literal

import numpy as np
import scipy.fft
from timing import CORES, measure_min_time

import landau

SHAPES = [(64, 64), (128, 128), (256, 256), (512, 512), (1024, 1024), (2048, 2048), (128, 128, 128)]
# Each timing repeats its call until it has covered this many cells, and at least twice.
MIN_CELL_UPDATE_COUNT = 4_000_000


def measure_cell_times(
    shape: tuple[int, ...], boundary: Literal["periodic", "wall"] = "periodic", is_column_major: bool = False
) -> tuple[float, float]:
    """Returns the minimum CPU nanoseconds a cell of `advance` and of the FFT pairs."""
    cell_count = math.prod(shape)
    repeat_count = max(2, MIN_CELL_UPDATE_COUNT // cell_count)
    generator = np.random.default_rng(1)
    moments = generator.uniform(-0.01, 0.01, (*shape, 10))
    moments += [1, 0.1, 0.2, 0.3, 1.2, 0, 0, 1.1, 0, 1]
    if is_column_major:
        moments = np.asfortranarray(moments)
    closure = landau.TensorClosure(shape, shape, boundary, is_column_major=is_column_major)
    state = closure.create_state()
    fields = generator.random((6, *shape))

    def transform_fields() -> None:
        for field in fields:
            scipy.fft.irfftn(scipy.fft.rfftn(field), shape)

    # The first call allocates the scratch memory, and faults in the state's pages.
    closure.advance(0.1, moments, state)
    advance_time = measure_min_time(repeat_count, closure.advance, 0.1, moments, state).cpu
    transform_time = measure_min_time(repeat_count, transform_fields).cpu
    return 1e9 * advance_time / cell_count, 1e9 * transform_time / cell_count


def print_row(shape: tuple[int, ...], note: str, times: tuple[float, float]) -> None:
    grid = f"{shape[0]:,}{'²' if len(shape) == 2 else '³'}{note}"
    print(f"| {grid} | {times[0]:.0f} | {times[1]:.0f} | {times[0] / times[1]:.2f} |", flush=True)


def main() -> None:
    os.sched_setaffinity(0, CORES[:1])
    print(f"| grid | `advance`, ns a cell | SciPy {scipy.__version__}'s six FFT pairs, ns a cell | ratio |")
    print("| --- | --- | --- | --- |")
    for shape in SHAPES:
        print_row(shape, "", measure_cell_times(shape))
    print_row((256, 256), " in Fortran blocks", measure_cell_times((256, 256), is_column_major=True))
    print_row((256, 256), " with walls on both axes", measure_cell_times((256, 256), "wall"))
    print_row((251, 251), " (prime)", measure_cell_times((251, 251)))


if __name__ == "__main__":
    main()
