"""The package against the C library, which is a separate build."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
from line_cases import (
    CELL_COUNT,
    CELL_WIDTHS,
    RESULT_ARRAYS,
    ROOT,
    assert_same_bits,
    create_arguments,
    create_closure,
)

ARGUMENT_ORDER = [
    "mass_density",
    "velocity",
    "pressure",
    "perpendicular_pressure",
    "magnetic_field",
    "collision_rate",
    "area",
    "state",
]


def test_results_equal_c_bit_for_bit(tmp_path):
    library = tmp_path / "line_reference.so"
    source = Path(__file__).with_name("line_reference.c")
    flags = [
        "-std=c99",
        "-Wall",
        "-Werror",
        "-shared",
        "-fPIC",
        f"-I{ROOT}/include",
        f"-Wl,-rpath,{ROOT}/build",
    ]
    subprocess.run(["cc", *flags, source, ROOT / "build/liblandau.so", "-o", library], check=True)

    line_count, dt = 3, 0.3
    closure = create_closure()
    arguments = create_arguments(line_count)
    result = closure.evaluate(**arguments)
    closure.advance(dt, **arguments)

    expected = create_arguments(line_count)
    expected |= {name: np.zeros_like(getattr(result, name)) for name in RESULT_ARRAYS}
    max_rate = ctypes.c_double()
    has_failed = ctypes.CDLL(library).run_line_calls(
        ctypes.c_size_t(line_count),
        ctypes.c_size_t(CELL_COUNT),
        CELL_WIDTHS.ctypes,
        ctypes.c_double(dt),
        *(expected[name].ctypes for name in ARGUMENT_ORDER + RESULT_ARRAYS),
        ctypes.byref(max_rate),
    )
    assert not has_failed
    assert result.max_rate == max_rate.value
    for name in RESULT_ARRAYS:
        assert_same_bits(getattr(result, name), expected[name])
    for name in ARGUMENT_ORDER:
        assert_same_bits(arguments[name], expected[name])
