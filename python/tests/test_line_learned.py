"""The learned line closure from Python, and its ONNX file without the library."""

import pickle
from pathlib import Path

import numpy as np
import onnxruntime

import landau

MODEL_PATH = Path(__file__).parents[2] / "models/line-closure.onnx"
CELL_COUNT = 256
CHAIN_LEN, FIELD_COUNT, ABSORBER_COUNT = 8, 24, 4
WAVENUMBERS = np.arange(CELL_COUNT // 2 + 1)[:, None]


def apply_symbol(symbol, values):
    return np.fft.irfft(symbol * np.fft.rfft(values, axis=0), axis=0)


def create_line():
    """Returns a closure on a line of length 2 pi, its density, velocity and pressure as columns, and its state."""
    closure = landau.LineClosure(CELL_COUNT, 2 * np.pi / CELL_COUNT, model="line-closure")
    x = 2 * np.pi * np.arange(CELL_COUNT)[:, None] / CELL_COUNT
    phases = np.random.default_rng(1).uniform(0, 2 * np.pi, (2, 3 + FIELD_COUNT))
    waves = 0.15 * np.cos(x + phases[0]) + 0.05 * np.cos(2 * x + phases[1])
    state = closure.create_state()
    state.reshape(CELL_COUNT, -1)[:, CHAIN_LEN:-2] = waves[:, 3:]
    return closure, waves[:, :3] + [1, 0, 1], state


def test_onnx_runtime_gives_the_rates_of_evaluate():
    closure, fluid, state = create_line()
    fields = state.reshape(CELL_COUNT, -1)[:, CHAIN_LEN:-2]
    density, velocity, pressure = np.hsplit(fluid, 3)
    speed = np.sqrt(pressure / density)
    field_gradients = apply_symbol(1j * WAVENUMBERS, fields)
    slopes = apply_symbol(1j * WAVENUMBERS, np.hstack([density, velocity, speed]))
    inputs = {
        "fields": np.float32(fields),
        "field_gradients": np.float32(field_gradients),
        "fluid_gradients": np.float32(slopes / np.hstack([density, speed, speed])),
        "transformed_outflows": np.zeros((CELL_COUNT, ABSORBER_COUNT), np.float32),
    }
    session = onnxruntime.InferenceSession(MODEL_PATH)
    (outflows,) = session.run(["outflows"], inputs)
    inputs["transformed_outflows"] = np.float32(apply_symbol(-1j * np.sign(WAVENUMBERS), outflows))
    (losses,) = session.run(["losses"], inputs)
    expected = -speed * losses - velocity * field_gradients

    result = closure.evaluate(*fluid.T, state)
    actual = result.state_rate.reshape(CELL_COUNT, -1)[:, CHAIN_LEN:-2]
    assert not result.flags
    # The library's Hilbert transform is accurate to about 1e-3.
    assert np.linalg.norm(actual - expected) < 1e-3 * np.linalg.norm(expected)
    divergence = apply_symbol(1j * WAVENUMBERS, np.sqrt(6) * fields[:, :1] * pressure * speed)[:, 0]
    assert np.abs(result.heat_flux_divergence - divergence).max() < 1e-4 * np.abs(divergence).max()


def test_pickle_keeps_the_model():
    closure, fluid, state = create_line()
    copy = pickle.loads(pickle.dumps(closure))
    assert "model='line-closure'" in repr(copy)
    assert np.array_equal(
        copy.evaluate(*fluid.T, state).state_rate, closure.evaluate(*fluid.T, state).state_rate
    )


def test_step_beyond_the_substep_limit_is_flagged():
    closure, fluid, state = create_line()
    density, velocity, pressure = fluid.T.copy()
    assert landau.LineFlags.EXTRAPOLATED in closure.advance(1e3, density, velocity, pressure, state).flags
