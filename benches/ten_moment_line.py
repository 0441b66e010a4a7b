"""A spectral ten-moment host for electrons on a periodic line, and its error on temperature profiles."""

import subprocess
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

import landau

Array = NDArray[np.float64]
MAX_STEP = 0.05
# The dt/dx up to which the third-order Runge-Kutta step is stable, for T up to 2.
MAX_COURANT_NUMBER = 0.2


def solve_fluid(
    length: float, background: Array, initial: Array, times: Array
) -> tuple[Array, landau.TensorFlags]:
    """Returns n, u and p∥ at `times` and the union of the flags, from the `initial` n, u and isotropic p."""
    cell_count = len(background)
    closure = landau.TensorClosure(cell_count, length)
    state = closure.create_state()
    ik = 2j * np.pi / length * np.arange(cell_count // 2 + 1)

    def differentiate(values: Array) -> Array:
        return np.fft.irfft(ik * np.fft.rfft(values))

    # The kinetic solver holds the background with this acceleration.
    static_acceleration = differentiate(np.log(background))

    def compute_rate(values: Array) -> Array:
        mass, momentum, stress = values[[0, 1, 4]]
        velocity = momentum / mass
        pressure = stress - momentum * velocity
        field = np.fft.irfft(np.append(0, np.fft.rfft(background - mass)[1:] / ik[1:]))
        acceleration = static_acceleration - field
        flux = velocity * values
        flux[1] += pressure
        flux[4] += 2 * velocity * pressure
        rate = -differentiate(flux)
        rate[1] += mass * acceleration
        rate[4] += 2 * momentum * acceleration
        return rate

    density, velocity, pressure = initial
    moments = np.zeros((10, cell_count))
    moments[[0, 1, 4, 7, 9]] = [
        density,
        density * velocity,
        pressure + density * velocity**2,
        pressure,
        pressure,
    ]
    history = [moments.copy()]
    flags = landau.TensorFlags(0)
    for interval in np.diff(times):
        step_count = int(np.ceil(interval / min(MAX_STEP, MAX_COURANT_NUMBER * length / cell_count)))
        dt = interval / step_count
        for _ in range(step_count):
            flags |= closure.advance(dt / 2, moments.T, state)
            stage = moments
            for fraction in [1 / 3, 1 / 2, 1]:
                stage = moments + fraction * dt * compute_rate(stage)
            moments = stage
            flags |= closure.advance(dt / 2, moments.T, state)
        history.append(moments.copy())
    mass, momentum, stress = np.moveaxis(np.array(history), 1, 0)[[0, 1, 4]]
    return np.array([mass, momentum / mass, stress - momentum**2 / mass]), flags


def measure_profile_error(
    command: str | Path,
    directory: Path,
    wavenumber: float,
    temperature_contrast: float,
    density_contrast: float,
    phase: float = np.pi,
) -> tuple[float, landau.TensorFlags]:
    """Returns the error in (n, u, T∥) against `landau solve` to k s t = 5, and the flags.

    ln T and ln n are sinusoids, the second shifted by `phase`. The initial n is also the background.
    """
    length = 2 * np.pi / wavenumber

    def compute_profile(x: Array) -> Array:
        density = density_contrast ** (0.5 * np.cos(wavenumber * x + phase))
        return np.array([density, 0 * x, temperature_contrast ** (0.5 * np.cos(wavenumber * x))])

    x = length * (np.arange(32) + 0.5) / 32
    profile = compute_profile(x)
    header = "x,density,velocity,temperature,background_density"
    table = np.transpose([x, *profile, profile[0]])
    np.savetxt(directory / "profile.csv", table, delimiter=",", header=header, comments="")
    arguments = [f"--profile={directory}/profile.csv", f"--moments={directory}/moments.h5", "--threads=1"]
    arguments += [f"--t-end={5 / wavenumber}", "--output-step=0.25", "--tolerance=1e-3"]
    subprocess.run([command, "solve", *arguments], capture_output=True, check=True)
    with h5py.File(directory / "moments.h5") as file:
        expected = np.array([file[name][:] for name in ["density", "velocity", "pressure"]])
        initial = compute_profile(file["x"][:])
        initial[2] *= initial[0]
        actual, flags = solve_fluid(length, initial[0], initial, file["t"][:])
    for moments in [actual, expected]:
        moments[2] /= moments[0]
    # The perturbation is from the background density, and from the mean u and T over x.
    perturbation = expected - expected.mean(axis=2, keepdims=True)
    perturbation[0] = expected[0] - initial[0]
    error_norm, norm = (
        np.dot([2, 1, 0.5], (values**2).sum(axis=(1, 2))) for values in [actual - expected, perturbation]
    )
    return float(np.sqrt(error_norm / norm)), flags
