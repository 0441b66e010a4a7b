"""The calls' time from Python. Usage: query.py reuse|allocate CELLS

compare.py describes the cells and what is printed. Calls on arrays compute the same outputs as the C program:
`reuse` passes them as `out`, and `allocate` names them in `outputs`. A single cell is given as floats, and gets
every output. Python has no ripple closure, so the last time is NaN.
"""

import contextlib
import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

import landau

MIN_CELL_COUNT = 1_000_000
FIELD_COUNT = 10
INPUT_RANGES = [(0.9, 1.1), (0.9, 1.1), (0.25, 0.85), (0, 0.2), (0, 55)]
QUERY_OUTPUTS = ["damping_rate", "frequency", "wave_energy", "heating_rate", "field_energy_density"]
TIME_STEP = 20.0


@contextlib.contextmanager
def print_time(cell_count: int) -> Iterator[None]:
    start = time.process_time()
    yield
    print(1e9 * (time.process_time() - start) / cell_count)


def time_query(model: landau.Model, fields: NDArray[np.float64], batch: int, is_reusing: bool) -> None:
    generator = np.random.default_rng(1)
    cell_count = fields.shape[1]
    fields[:] = 0
    for field, (low, high) in zip(fields, INPUT_RANGES, strict=False):
        field[:] = generator.uniform(low, high, cell_count)
    if batch == 1:
        cells = zip(*fields[:5].tolist(), strict=True)
        with print_time(cell_count):
            for density, temperature, wavenumber, amplitude, age in cells:
                model.damping(density, temperature, wavenumber, amplitude, age)
        return
    calls: list[tuple[Any, Any]] = [
        (list(part[:5]), {"out": landau.Damping(*part[5:])} if is_reusing else {"outputs": QUERY_OUTPUTS})
        for part in np.split(fields, cell_count // batch, axis=1)
    ]
    with print_time(cell_count):
        for arguments, keywords in calls:
            model.damping(*arguments, **keywords)


def time_advance(model: landau.Model, fields: NDArray[np.float64], batch: int, is_reusing: bool) -> None:
    cell_count = fields.shape[1]
    density, temperature, wavenumber, amplitude, age = fields[:5]
    fields[7] = model.damping(
        density, temperature, wavenumber, amplitude, age, outputs="wave_energy"
    ).wave_energy
    fields[8:] = 0
    if batch == 1:
        cells = zip(*fields[:3].tolist(), list(fields[7:].T), strict=True)
        with print_time(cell_count):
            for density, temperature, wavenumber, state in cells:
                model.advance(TIME_STEP, density, temperature, wavenumber, state)
        return
    calls: list[tuple[Any, Any]] = [
        ([*part[:3], part[7:].T], {"out": landau.Advanced(part[5])} if is_reusing else {"outputs": "heat"})
        for part in np.split(fields, cell_count // batch, axis=1)
    ]
    with print_time(cell_count):
        for arguments, keywords in calls:
            model.advance(TIME_STEP, *arguments, **keywords)


def main(mode: str, batch: int) -> None:
    model = landau.Model()
    is_reusing = {"reuse": True, "allocate": False}[mode]
    values = np.empty(FIELD_COUNT * max(batch, MIN_CELL_COUNT))
    time_query(model, values.reshape(-1, FIELD_COUNT).T, batch, is_reusing)
    time_query(model, values.reshape(FIELD_COUNT, -1), batch, is_reusing)
    time_advance(model, values.reshape(FIELD_COUNT, -1), batch, is_reusing)
    print(np.nan)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
