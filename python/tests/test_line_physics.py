"""Fluid codes in NumPy against kinetic theory."""

import re

import numpy as np
import pytest
from line_cases import ROOT

import landau


def test_manual_listing_reproduces_landau_rate():
    listing = re.search(r"```python\n(.*?)```", (ROOT / "docs/line-closure.md").read_text(), re.DOTALL)[1]
    variables = {}
    exec(listing, variables)  # noqa: S102
    # The least damped root of the kinetic dispersion relation at kλ_D = 0.5.
    assert variables["frequency"] == pytest.approx(1.41566, rel=0.003)
    assert variables["damping_rate"] == pytest.approx(0.15336, rel=0.01)


def test_advance_reproduces_free_streaming():
    cell_count, dt, amplitude = 64, 0.02, 1e-4
    cell_width = 2 * np.pi / cell_count
    closure = landau.LineClosure(cell_count, cell_width)
    state = closure.create_state()
    ripple = amplitude * np.cos(cell_width * np.arange(cell_count))
    fluid = np.array([1 + ripple, 0 * ripple, 1 + ripple])
    ik = 1j * np.arange(cell_count // 2 + 1)

    def compute_linear_rate(values):
        _, velocity_slope, pressure_slope = np.fft.irfft(ik * np.fft.rfft(values))
        return -np.array([velocity_slope, pressure_slope, 3 * velocity_slope])

    for step in range(1, 201):
        closure.advance(dt / 2, *fluid, state)
        fluid += dt * compute_linear_rate(fluid + dt / 2 * compute_linear_rate(fluid))
        closure.advance(dt / 2, *fluid, state)
        expected = ripple * np.exp(-((step * dt) ** 2) / 2)
        np.testing.assert_allclose(fluid[0] - 1, expected, atol=0.01 * amplitude)


def test_each_flag_has_its_documented_cause():
    closure = landau.LineClosure(16, 1.0)
    assert closure.advance(1, 1, 0, np.ones(16), closure.create_state()).flags is landau.LineFlags(0)
    flags = closure.advance(1, 1, 100, np.ones(16), closure.create_state()).flags
    assert flags is landau.LineFlags.ADVECTION_LIMITED
    state = np.random.default_rng(1).uniform(-1, 1, closure.state_len)
    assert closure.evaluate(1, 0, 1, 0.1 * state).flags is landau.LineFlags.NONLINEAR
    assert landau.LineFlags.LIMITED in closure.evaluate(1, 0, 1, 100 * state).flags
