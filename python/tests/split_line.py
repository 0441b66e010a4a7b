"""Run under mpirun: each rank checks its segment of a split line against the serial line."""

import numpy as np
import pytest
from line_cases import CELL_COUNT, CELL_WIDTHS, create_arguments, create_closure
from mpi4py import MPI

import landau

comm = MPI.COMM_WORLD


def get_segment(values):
    return np.split(values, comm.size, axis=-1)[comm.rank].copy()


serial = create_closure()
serial_arguments = create_arguments(2)
closure = landau.LineClosure(
    CELL_COUNT // comm.size,
    get_segment(CELL_WIDTHS),
    serial.boundary,
    is_magnetized=True,
    rank=comm.rank,
    rank_count=comm.size,
)
arguments = {name: get_segment(values) for name, values in serial_arguments.items()}
arguments["all_gather"] = comm.Allgather

# The binding rejects the first value, and the library the second. No rank may deadlock.
for velocity, exception in [("text", TypeError), (np.nan, ValueError)]:
    if comm.rank == 1:
        with pytest.raises(exception, match="`velocity"):
            closure.advance(0.1, **arguments | {"velocity": velocity})
    else:
        with pytest.raises(ValueError, match="failed on rank 1"):
            closure.advance(0.1, **arguments)

expected = get_segment(serial.evaluate(**serial_arguments).state_rate)
np.testing.assert_allclose(closure.evaluate(**arguments).state_rate, expected, rtol=0, atol=1e-12)
serial.advance(0.1, **serial_arguments)
closure.advance(0.1, **arguments)
for name, values in serial_arguments.items():
    np.testing.assert_allclose(arguments[name], get_segment(values), rtol=0, atol=1e-12)
