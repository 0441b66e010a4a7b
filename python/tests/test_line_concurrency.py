"""Threads, and lines that are split over ranks."""

import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import landau


def test_split_line_matches_serial_line_under_mpirun():
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--timeout", "60", "-n", "3"]
    script = Path(__file__).with_name("split_line.py")
    subprocess.run([*launcher, sys.executable, "-m", "mpi4py", script], check=True)


def test_invalid_all_gather_raises():
    closure = landau.LineClosure(8, 1, rank=0, rank_count=2)
    state = closure.create_state()
    with pytest.raises(ValueError, match="`all_gather` is missing"):
        closure.evaluate(1, 0, 1, state)
    with pytest.raises(ZeroDivisionError):
        closure.evaluate(1, 0, 1, state, all_gather=lambda send, receive: 1 / 0)
    with pytest.raises(ValueError, match="must fill `receive`"):
        closure.evaluate(1, 0, 1, state, all_gather=lambda send, receive: np.tile(send, 2))


@pytest.mark.parametrize("method", ["evaluate", "advance"])
def test_long_call_releases_gil(method):
    closure = landau.LineClosure(20_000, 1)
    ones = np.ones(20_000)
    arguments = (ones, ones, ones.copy(), closure.create_state())
    out = closure.evaluate(*arguments)
    calls = {
        "evaluate": lambda: closure.evaluate(*arguments, out=out),
        "advance": lambda: closure.advance(0.1, *arguments),
    }
    start = threading.Event()
    finish = threading.Event()
    thread = threading.Thread(target=lambda: start.wait() and finish.set())
    thread.start()
    switch_interval = sys.getswitchinterval()
    # The interpreter then never preempts this thread, so `thread` runs only if a call releases the GIL.
    sys.setswitchinterval(1000)
    try:
        start.set()
        for _ in range(500):
            calls[method]()
            if finish.is_set():
                break
        assert finish.is_set()
    finally:
        sys.setswitchinterval(switch_interval)
        thread.join()
