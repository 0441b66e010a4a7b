"""Seeded inputs and comparisons for the tests of `Model` and the solver."""

import dataclasses
import functools
import subprocess
import sys

import numpy as np
from line_cases import assert_same_bits

import landau

INPUT_RANGES = {
    "density": (0.5, 2),
    "temperature": (0.5, 2),
    "wavenumber": (-1, 1),
    "amplitude": (0, 0.4),
    "age": (0, 100),
}

open_model = functools.cache(landau.Model)


def create_cells(shape):
    """Every input of `Model.damping`, by name. Some cells are outside the trained range."""
    generator = np.random.default_rng(1)
    return {name: generator.uniform(*bounds, shape) for name, bounds in INPUT_RANGES.items()}


def get_fields(result):
    return {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}


def assert_same_fields(actual, expected):
    for name, values in get_fields(expected).items():
        assert_same_bits(np.asarray(getattr(actual, name)), np.asarray(values))


def run_program(program, *arguments, **options):
    """Runs Python source in a new interpreter, and returns its standard output."""
    command = [sys.executable, "-c", program, *arguments]
    return subprocess.run(
        command, stdout=subprocess.PIPE, text=True, check=True, timeout=120, **options
    ).stdout
