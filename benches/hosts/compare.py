"""The same calls from each language, in ns per cell. Usage: compare.py LABEL=COMMAND...

Each program takes the cells in one call, and processes at least a million random cells in range.
It prints the time of the query's five outputs on interleaved and on contiguous arrays (through the
one-cell call if it is given 1), of `advance`, and of the learned closure on a line of 1,024 cells.
"""

import shlex
import subprocess
import sys

COLUMNS = ["interleaved", "contiguous", "advance", "closure"]


def read_timings(program: str, batch: int) -> list[float]:
    return list(map(float, subprocess.check_output([*shlex.split(program), str(batch)]).split()))


def main(arguments: list[str]) -> None:
    labels, programs = zip(*(argument.split("=", 1) for argument in arguments), strict=True)
    print(f"{'ns per cell':11} {'per call':>9}", *(f"{column:>12}" for column in COLUMNS))
    for batch in (1, 100, 10_000, 10_000_000):
        # The runs are interleaved, so that a change in machine load affects all programs equally.
        rounds = [
            [read_timings(program, batch) for program in programs] for _ in range(3 if batch > 1e6 else 7)
        ]
        for label, runs in zip(labels, zip(*rounds, strict=True), strict=True):
            print(f"{label:11} {batch:9}", *(f"{min(column):12.1f}" for column in zip(*runs, strict=True)))


if __name__ == "__main__":
    main(sys.argv[1:])
