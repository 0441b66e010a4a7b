"""One step of the paper's recipe, beside DeepXDE on PyTorch: same layers, batch, optimiser and threads."""

import contextlib
import io
import os
import re
import tempfile
import tomllib
from collections.abc import Callable
from pathlib import Path

import numpy as np
from timing import CORES, ROOT, Timing, measure_min_time, run_landau

RECIPE = ROOT / "models/paper/single-mode.toml"
# The runs and the times in a step. DeepXDE's batch is every training run.
BATCH_SIZE = 200
# A step's cost is the difference between two trainings, which excludes start-up and testing.
SHORT_STEP_COUNT, LONG_STEP_COUNT = 20, 320
REPEATS = 3


def time_step(train: Callable[[int], object]) -> Timing:
    short, long = (
        measure_min_time(REPEATS, train, SHORT_STEP_COUNT),
        measure_min_time(REPEATS, train, LONG_STEP_COUNT),
    )
    return Timing(
        (long.wall - short.wall) / (LONG_STEP_COUNT - SHORT_STEP_COUNT),
        (long.cpu - short.cpu) / (LONG_STEP_COUNT - SHORT_STEP_COUNT),
    )


def time_landau(data: Path, threads: int) -> Timing:
    recipe = data.with_suffix(".toml")
    recipe.write_text(re.sub(r"batch = \d+", f"batch = {BATCH_SIZE}", RECIPE.read_text()))

    def train(steps: int) -> None:
        with tempfile.TemporaryDirectory() as directory:
            out = Path(directory, "model.onnx")
            run_landau(
                "train", recipe, "--data", data, "--out", out, "--stop-after", steps, "--threads", threads
            )

    return time_step(train)


def time_deepxde(threads: int) -> Timing:
    os.environ["DDE_BACKEND"] = "pytorch"
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    import deepxde as dde
    import torch

    torch.set_num_threads(threads)
    network = tomllib.loads(RECIPE.read_text())["network"]
    # DeepXDE gets one fixed batch, so its step excludes the sampling of times that landau's includes.
    temperature = np.linspace(0.5, 1.5, BATCH_SIZE, dtype=np.float32)[:, None]
    t = np.linspace(0, 20, BATCH_SIZE, dtype=np.float32)[:, None]
    energy = 0.18 * np.cos(1.2 * t.T) ** 2 * np.exp(-0.07 * temperature * t.T)
    data = dde.data.TripleCartesianProd((temperature, t), energy, (temperature, t), energy)
    layers = [1] + [network["width"]] * network["depth"] + [network["rank"]]
    model = dde.Model(data, dde.nn.DeepONetCartesianProd(layers, layers, "tanh", "Glorot uniform"))
    with contextlib.redirect_stdout(io.StringIO()):
        model.compile("adam", lr=1e-3, decay=("exponential", 1e-3**1e-6))
        return time_step(lambda steps: model.train(iterations=steps, display_every=10**9))


def main() -> None:
    print("One step of the paper's recipe, in ms of wall time (and of CPU time)")
    with tempfile.TemporaryDirectory() as directory:
        data = Path(directory, "data.h5")
        run_landau("generate", RECIPE, "--out", data)
        for threads in range(1, min(len(CORES), 2) + 1):
            landau_time, deepxde_time = time_landau(data, threads), time_deepxde(threads)
            print(
                f"  threads {threads}: landau {1e3 * landau_time.wall:.2f} ({1e3 * landau_time.cpu:.2f}),"
                f" DeepXDE {1e3 * deepxde_time.wall:.2f} ({1e3 * deepxde_time.cpu:.2f}):"
                f" {deepxde_time.wall / landau_time.wall:.2f} ({deepxde_time.cpu / landau_time.cpu:.2f}) times as fast",
                flush=True,
            )


if __name__ == "__main__":
    main()
