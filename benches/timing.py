"""Timing for the benchmarks of the solver and of the paper's network."""

import os
import resource
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
LANDAU = os.environ.get("LANDAU", str(ROOT / "target/release/landau"))
CORES = sorted(os.sched_getaffinity(0))


class Timing(NamedTuple):
    """Wall-clock seconds, and seconds of CPU in this process and its children."""

    wall: float
    cpu: float


def read_clocks() -> Timing:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Timing(time.perf_counter(), time.process_time() + children.ru_utime + children.ru_stime)


def measure_min_time(repeats: int, work: Callable[..., object], *arguments: object) -> Timing:
    """The minimum wall and CPU times of `work(*arguments)` over `repeats` calls."""
    costs = []
    for _ in range(repeats):
        start = read_clocks()
        work(*arguments)
        end = read_clocks()
        costs.append(Timing(end.wall - start.wall, end.cpu - start.cpu))
    return Timing(min(cost.wall for cost in costs), min(cost.cpu for cost in costs))


def run_landau(*arguments: object) -> str:
    """Runs the command and returns its standard output."""
    result = subprocess.run([LANDAU, *map(str, arguments)], capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise RuntimeError(result.stderr)
    return result.stdout
