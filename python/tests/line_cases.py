"""Seeded inputs for the tests of `LineClosure`."""

from pathlib import Path

import numpy as np

import landau

ROOT = Path(__file__).resolve().parents[2]
CELL_COUNT = 24
RESULT_ARRAYS = [
    "heat_flux_divergence",
    "heat_flux",
    "perpendicular_heat_flux_divergence",
    "perpendicular_heat_flux",
    "state_rate",
]
CELL_WIDTHS = np.linspace(0.2, 0.3, CELL_COUNT)


def create_closure():
    """A closure on which every option differs from its default."""
    return landau.LineClosure(CELL_COUNT, CELL_WIDTHS, ("wall", "open"), is_magnetized=True)


def create_arguments(line_count=None):
    """Every array argument of a call of `create_closure()`, by name."""
    generator = np.random.default_rng(1)
    shape = (CELL_COUNT,) if line_count is None else (line_count, CELL_COUNT)
    names = ["mass_density", "pressure", "perpendicular_pressure", "magnetic_field", "collision_rate", "area"]
    arguments = {name: generator.uniform(0.9, 1.1, shape) for name in names}
    arguments["velocity"] = generator.uniform(-0.1, 0.1, shape)
    arguments["state"] = generator.normal(0, 1e-3, create_closure().create_state(line_count).shape)
    return arguments


def assert_same_bits(actual, expected):
    assert actual.shape == expected.shape
    assert actual.tobytes() == expected.tobytes()


def assert_same_result(actual, expected):
    assert (actual.max_rate, actual.flags) == (expected.max_rate, expected.flags)
    for name in RESULT_ARRAYS:
        assert_same_bits(getattr(actual, name), getattr(expected, name))
