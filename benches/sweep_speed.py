"""How a sweep's rate grows with its threads, and its memory with its runs."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from timing import LANDAU, ROOT, measure_min_time


def run_sweep(runs: int, threads: int, peaks: list[float]) -> None:
    """Generates this many five-mode runs, and appends the peak memory in MiB."""
    text = (ROOT / "models/five-mode.toml").read_text().replace("[0.5, 1.5]", "[1.0, 1.5]")
    for split, count in [("training", runs - 1), ("validation", 0), ("test", 1)]:
        text = re.sub(rf"{split}_runs = \d+", f"{split}_runs = {count}", text)
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "recipe.toml").write_text(text)
        command = [
            LANDAU,
            "generate",
            f"{directory}/recipe.toml",
            f"--out={directory}/data.h5",
            f"--threads={threads}",
        ]
        process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, "the sweep failed"
        peaks.append(usage.ru_maxrss / 1024)


def main() -> None:
    peaks: list[float] = []
    one_thread, two_threads = (measure_min_time(3, run_sweep, 60, threads, peaks) for threads in (1, 2))
    print(
        f"A sweep of 60 runs, best of 3\n  one thread: {one_thread.wall:.2f} s ({one_thread.cpu:.2f} s of CPU)"
    )
    print(
        f"  two threads: {two_threads.wall:.2f} s ({two_threads.cpu:.2f} s of CPU), {one_thread.wall / two_threads.wall:.2f} times the rate"
    )
    run_sweep(480, 2, peaks)
    print(f"  peak memory: {peaks[-2]:.0f} MiB, and {peaks[-1]:.0f} MiB for 480 runs")


if __name__ == "__main__":
    main()
