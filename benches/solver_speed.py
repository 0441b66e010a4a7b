"""The solver's time to a given error on one core, beside spectrax's and Gkeyll's.

Errors are measured against Gkeyll's converged curves. landau is timed as a whole process that picks its
own grid. spectrax gets the cheapest of the settings below that meets the error, with compilation left out.
"""

import contextlib
import io
import os
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from timing import CORES, ROOT, measure_min_time, run_landau

ERRORS = [1e-2, 1e-3, 1e-4]


class Case(NamedTuple):
    name: str
    modes: list[tuple[float, float]]
    fundamental: float
    t_end: float
    # Gkeyll's seconds for each error, from tests/data/gkeyll/README.md.
    gkeyll: list[float]
    # spectrax's Fourier modes and Hermite modes, and the rates of its artificial collisions.
    grids: list[tuple[int, int]]
    collisions: list[float]


FIVE_MODES = [(0.4, 0.1), (0.35, 0.05), (0.25, 0.025), (0.5, 0.25), (0.7, 0.5)]
CASES = [
    Case(
        "single-mode",
        [(0.35, 0.05)],
        0.35,
        20,
        [0.0068, 0.019, 0.062],
        [(7, 20), (7, 32), (9, 48)],
        [0, 0.3, 1, 3],
    ),
    Case("five-mode", FIVE_MODES, 0.05, 40, [0.106, 0.82, 2.28], [(63, 80), (99, 80), (135, 128)], [4]),
]


def compute_error(energy: NDArray[np.float64], reference: NDArray[np.float64]) -> float:
    return float(np.linalg.norm(energy - reference) / np.linalg.norm(reference))


def time_landau(case: Case, tolerance: float, reference: NDArray[np.float64]) -> tuple[float, float]:
    """CPU seconds and error."""
    modes = [f"--mode={k}:{amplitude}" for k, amplitude in case.modes]
    command = ["solve", *modes, "--t-end", case.t_end, "--tolerance", tolerance, "--threads", 1]
    energy = np.loadtxt(io.StringIO(run_landau(*command)), delimiter=",", skiprows=1)[:, 1]
    return measure_min_time(20, run_landau, *command).cpu, compute_error(energy, reference)


def time_spectrax(case: Case, reference: NDArray[np.float64]) -> list[tuple[float, float]]:
    """CPU seconds and error of every setting."""
    os.environ["JAX_PLATFORMS"] = "cpu"
    from spectrax import simulation

    length, alpha = 2 * np.pi / case.fundamental, np.sqrt(2)

    def run(nx: int, hermite: int, nu: float, tolerance: float, errors: list[float]) -> None:
        coefficients, fields = np.zeros((hermite, 1, nx, 1), complex), np.zeros((6, 1, nx, 1), complex)
        coefficients[0, 0, nx // 2] = 1 / alpha**3
        for k, amplitude in case.modes:
            for signed in (k, -k):
                index = nx // 2 + round(signed / case.fundamental)
                coefficients[0, 0, index] = amplitude / 2 / alpha**3
                fields[0, 0, index] = 0.5j * amplitude / signed
        electrons = {
            "qs": -np.ones(1),
            "alpha_s": np.full(3, alpha),
            "u_s": np.zeros(3),
            "Omega_cs": np.ones(1),
        }
        start = {"Lx": length, "Ck_0": coefficients, "Fk_0": fields, "t_max": float(case.t_end)}
        parameters = {**electrons, **start, "nu": float(nu), "ode_tolerance": tolerance}
        with contextlib.redirect_stderr(io.StringIO()):
            output = simulation(parameters, Nx=nx, Nn=hermite, Ns=1, timesteps=len(reference))
            field = np.asarray(output["Fk"])[:, 0, 0, :, 0]
        errors.append(compute_error(length * (abs(field) ** 2).sum(axis=1), reference))

    results = []
    errors: list[float] = []
    for nx, hermite in case.grids:
        run(nx, hermite, case.collisions[0], 1e-6, errors)
        for nu in case.collisions:
            results.append((measure_min_time(1, run, nx, hermite, nu, 1e-7, errors).cpu, errors[-1]))
            print(f"  spectrax {nx} × {hermite}, ν = {nu}: {results[-1][0]:.3f} s, error {errors[-1]:.1e}")
    return results


def main() -> None:
    os.sched_setaffinity(0, CORES[:1])
    for case in CASES:
        print(f"{case.name}, T = 1: CPU time to an error", flush=True)
        reference = np.loadtxt(ROOT / f"tests/data/gkeyll/{case.name}_T1.csv", delimiter=",", skiprows=1)[
            :, 1
        ]
        landau_results = [time_landau(case, target_error, reference) for target_error in ERRORS]
        settings = time_spectrax(case, reference)
        for target_error, (seconds, actual_error), gkeyll in zip(
            ERRORS, landau_results, case.gkeyll, strict=True
        ):
            sufficient_costs = [cost for cost, setting_error in settings if setting_error <= target_error]
            spectrax_time = f"{1e3 * min(sufficient_costs):.0f} ms" if sufficient_costs else "not reached"
            print(
                f"  {target_error:.0e}: landau {1e3 * seconds:.1f} ms (error {actual_error:.1e}), spectrax {spectrax_time},"
                f" Gkeyll {1e3 * gkeyll:g} ms on another machine",
                flush=True,
            )


if __name__ == "__main__":
    main()
