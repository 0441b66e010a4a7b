"""Seeded inputs for the tests of `TensorClosure`."""

import numpy as np

DIAGONAL = [4, 7, 9]


def create_moments(shape, amplitude=0.01):
    """Unit density and pressure, with random noise of `amplitude` in all ten moments."""
    moments = np.random.default_rng(1).uniform(-amplitude, amplitude, (*shape, 10))
    moments[..., [0, *DIAGONAL]] += 1
    return moments
