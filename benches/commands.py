"""Times whole commands, small and large, with their peak memory. Usage: commands.py LANDAU"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

HEADER = "density,temperature,wavenumber,amplitude,age"


def measure_command(command: list[str]) -> tuple[float, float]:
    """The minimum wall time of three runs in seconds, and the peak memory in MiB."""
    min_seconds, peak = float("inf"), 0.0
    for _ in range(3):
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            # The kernel's own count for a child would include this interpreter, from before exec.
            while process.poll() is None:
                status = Path(f"/proc/{process.pid}/status").read_text().split()
                if "VmHWM:" in status:
                    peak = max(peak, int(status[status.index("VmHWM:") + 1]) / 1024)
                time.sleep(0.001)
        if process.returncode != 0:
            raise SystemExit(f"{command} failed")
        min_seconds = min(min_seconds, time.perf_counter() - start)
    return min_seconds, peak


def write_cells(path: Path, rows: int) -> None:
    """Random cells with eight digits each; a long table repeats its first 100,000."""
    block = np.random.default_rng(5).uniform(
        [0.8, 0.8, 0.3, 0, 0], [1.2, 1.2, 0.8, 0.2, 50], (min(rows, 100_000), 5)
    )
    text = "".join(",".join(f"{value:.8g}" for value in row) + "\n" for row in block)
    with path.open("w") as file:
        file.write(HEADER + "\n")
        file.writelines([text] * (rows // len(block)))


def main(landau: str) -> None:
    print(f"{'command':44} {'seconds':>8} {'MiB':>6} {'million rows/s':>15}")

    def print_timing(name: str, rows: int, *arguments: str) -> None:
        seconds, memory = measure_command([landau, *arguments])
        print(f"{name:44} {seconds:8.3f} {memory:6.1f} {rows / seconds / 1e6:15.2f}")

    with tempfile.TemporaryDirectory() as directory:
        cells = Path(directory) / "cells.csv"
        for rows in (1, 100, 10_000, 10_000_000):
            write_cells(cells, rows)
            print_timing(f"query, {rows} rows", rows, "query", str(cells))
        write_cells(cells, 300_000)
        print_timing("query --engine ort, 300000 rows", 300_000, "query", str(cells), "--engine", "ort")
        start = time.perf_counter()
        np.savetxt(os.devnull, np.loadtxt(cells, delimiter=",", skiprows=1), delimiter=",")
        seconds = time.perf_counter() - start
        print(
            f"{'NumPy, only reading and writing those rows':44} {seconds:8.3f} {'':6} {0.3 / seconds:15.2f}"
        )

    for rows in (100, 1_000_000):
        times = ["--t-end", "20", "--output-step", str(20 / rows)]
        print_timing(f"predict five-mode, {rows} times", rows, "predict", "five-mode", *times)
        print_timing(
            f"predict damping, {rows} times", rows, "predict", "damping", "--mode", "0.3:0.1", *times
        )
        print_timing(f"solve, one wave, {rows} times", rows, "solve", "--mode", "0.3:0.1", *times)


if __name__ == "__main__":
    main(sys.argv[1])
