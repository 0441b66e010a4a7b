"""The solver's method, batched in CuPy, on the grids that landau's own sweep ended on.

It omits the coarser runs that landau needs to estimate its error, and it records only W. It does
not use the runs' symmetry. Usage: solver_peer.py SWEEP.jsonl [cupy|numpy]
"""

import importlib
import json
import math
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

Array = Any
Run = dict[str, Any]

# Blanes and Moan's SRKN6b.
A1, A2 = 0.245298957184271, 0.604872665711080
B0, B1, B2 = 0.0829844064174052, 0.396309801498368, -0.0390563049223486
A3, B3 = 0.5 - A1 - A2, 1 - 2 * (B0 + B1 + B2)
DRIFTS = (A1, A2, A3, A3, A2, A1)
KICKS = (B1, B2, B3, B2, B1, 2 * B0)
TOLERANCE = 1e-4


def solve(xp: Any, runs: list[Run]) -> list[Array]:
    """W at every step of runs on grids of one shape, which are sorted longest first."""
    nx, nv = runs[0]["nx"], runs[0]["nv"]
    steps = [len(run["field_energy"]) - 1 for run in runs]

    def stack_column(name: str) -> Array:
        return xp.asarray([run[name] for run in runs], dtype=xp.float64)[:, None, None]

    # Debye units; axes are run, x and v.
    period, v_max, temperature = stack_column("period"), stack_column("v_max"), stack_column("temperature")
    modes = runs[0]["modes"]
    dt, dv = stack_column("t_end") / xp.asarray(steps)[:, None, None], 2 * v_max / nv
    fundamental = 2 * math.pi / period * xp.sqrt(temperature)
    x = (xp.arange(nx)[:, None] + 0.5) / nx * period
    v = (xp.arange(nv) + 0.5) * dv - v_max
    m, n = xp.arange(nx // 2 + 1)[:, None], xp.arange(nv // 2 + 1)
    k, eta = m * fundamental, n * math.pi / v_max
    f0 = xp.exp(-v * v / 2) / math.sqrt(2 * math.pi)
    df = (sum(a * xp.cos(wavenumber * x) for wavenumber, a in modes) * f0).astype(xp.float32)
    background = xp.fft.rfft(f0, axis=2).astype(xp.complex64)
    gauss = xp.where((m > 0) & (m < nx // 2), 1j / (xp.maximum(m, 1) * fundamental), 0)

    max_wavenumber = max(wavenumber for wavenumber, _ in modes) * xp.sqrt(temperature)
    filter_x = 10 * math.sqrt(sum(a for _, a in modes)) * (2 * m / nx) ** 24
    filter_v = 200 * xp.maximum(max_wavenumber, nx / 8 * fundamental) / eta[:, :, -1:] * (2 * n / nv) ** 24
    streaming = {
        a: (xp.exp(-1j * k * v * a * dt - filter_x * abs(a) * dt) * (m < nx // 2)).astype(xp.complex64)
        for a in set(DRIFTS)
    }
    gains = {b: (xp.exp(-filter_v * abs(b) * dt) * (n < nv // 2)).astype(xp.float32) for b in (B0, *KICKS)}
    phase_rate = (eta * dt).astype(xp.float32)

    def accelerate(
        spectrum: Array, background_spectrum: Array, impulse: Array, rate: Array, gain: Array
    ) -> Array:
        return (spectrum + (spectrum + background_spectrum) * (xp.exp(impulse * rate) - 1)) * gain

    fused = xp.fuse(accelerate) if hasattr(xp, "fuse") else accelerate

    def kick(f: Array, b: float) -> tuple[Array, Array]:
        active = slice(len(f))
        density = f.sum(axis=2, keepdims=True) * dv[active]
        field = xp.fft.irfft(xp.fft.rfft(density, axis=1) * gauss[active], nx, axis=1)
        impulse = (1j * b * field).astype(xp.complex64)
        spectrum = fused(
            xp.fft.rfft(f, axis=2), background[active], impulse, phase_rate[active], gains[b][active]
        )
        return xp.fft.irfft(spectrum, nv, axis=2), field

    energy = xp.zeros((len(runs), steps[0] + 1))
    df, field = kick(df, B0)
    for step in range(steps[0] + 1):
        energy[: len(df), step] = (field * field).mean(axis=(1, 2))
        df = df[: sum(count > step for count in steps)]
        for a, b in zip(DRIFTS, KICKS, strict=True) if len(df) else ():
            df = xp.fft.irfft(xp.fft.rfft(df, axis=1) * streaming[a][: len(df)], nx, axis=1)
            df, field = kick(df, b)
    energy *= (period * temperature)[:, 0]
    return [curve[: count + 1] for curve, count in zip(energy, steps, strict=True)]


def main() -> None:
    name = sys.argv[2] if len(sys.argv) > 2 else "cupy"
    xp = importlib.import_module(name)
    runs: list[Run] = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
    shapes: defaultdict[tuple[int, int], list[Run]] = defaultdict(list)
    for run in sorted(runs, key=lambda run: -len(run["field_energy"])):
        shapes[run["nx"], run["nv"]].append(run)

    # On a GPU a first pass compiles the kernels and plans the transforms.
    for _ in range(2 if name == "cupy" else 1):
        start = time.perf_counter()
        curves = [curve.tolist() for batch in shapes.values() for curve in solve(xp, batch)]
        seconds = time.perf_counter() - start

    expected = [run["field_energy"] for batch in shapes.values() for run in batch]
    errors = [math.dist(a, b) / math.hypot(*b) for a, b in zip(curves, expected, strict=True)]
    print(f"{len(runs)} runs in {name}: {seconds:.3f} s (target: twice landau's time or more)")
    print(f"W differs from landau's by up to {xp.max(xp.asarray(errors)).item():.1e}")
    if not all(error < TOLERANCE for error in errors):
        sys.exit("the peer does not agree with landau")


if __name__ == "__main__":
    main()
