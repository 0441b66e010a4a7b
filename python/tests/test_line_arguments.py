"""Conversion, broadcasting, layouts and the rejection of invalid arguments."""

import copy
import pickle
import re
import tracemalloc

import numpy as np
import pytest
from line_cases import (
    CELL_COUNT,
    RESULT_ARRAYS,
    assert_same_bits,
    assert_same_result,
    create_arguments,
    create_closure,
)
from numpy.lib.stride_tricks import as_strided

import landau

ONES = np.ones(CELL_COUNT)
LAYOUTS = {
    "fortran": np.asfortranarray,
    "reversed": lambda values: values[::-1, ::-1].copy()[::-1, ::-1],
    "ghost_cells": lambda values: np.pad(values, 2)[2:-2, 2:-2],
    "interleaved": lambda values: np.stack([values] * 3, axis=-1)[..., 1],
}


def create_unaligned(values):
    records = np.zeros(values.shape, [("tag", "u1"), ("value", "f8")])
    records["value"] = values
    return records["value"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_strided_batch_equals_single_lines(layout):
    closure = create_closure()
    arguments = create_arguments(3)
    batch = {name: LAYOUTS[layout](values) for name, values in arguments.items()}
    result = closure.evaluate(**batch)
    batch["state"] = arguments["state"].copy()
    closure.advance(0.1, **batch)
    for index in range(3):
        line = {name: values[index].copy() for name, values in arguments.items()}
        expected = closure.evaluate(**line)
        for name in RESULT_ARRAYS:
            assert_same_bits(getattr(result, name)[index], getattr(expected, name))
        closure.advance(0.1, **line)
        assert not np.array_equal(line["pressure"], arguments["pressure"][index])
        for name, values in line.items():
            assert_same_bits(batch[name][index], values)


@pytest.mark.parametrize(
    "density",
    [
        2,
        2.5,
        10**20,
        np.float32(1.5),
        np.array(2.0),
        [2.0],
        [[1], [2], [3]],
        range(1, CELL_COUNT + 1),
        np.arange(1, CELL_COUNT + 1, dtype=np.uint8),
        np.arange(1, CELL_COUNT + 1, dtype=">f8"),
        create_unaligned(np.arange(1, CELL_COUNT + 1)),
        np.ma.masked_array(2 * ONES),
        np.broadcast_to(2.0, (3, CELL_COUNT)),
    ],
)
def test_read_only_input_converts_and_broadcasts(density):
    closure = create_closure()
    arguments = create_arguments(3)
    expanded = np.broadcast_to(np.asarray(density, float), (3, CELL_COUNT)).copy()
    assert_same_result(
        closure.evaluate(**arguments | {"mass_density": density}),
        closure.evaluate(**arguments | {"mass_density": expanded}),
    )


@pytest.mark.parametrize("line_count", [0, 1])
def test_small_batch_keeps_line_axis(line_count):
    closure = landau.LineClosure(8, 1)
    state = closure.create_state(line_count)
    result = closure.evaluate(1, 0, 1, state)
    assert result.heat_flux.shape == (line_count, 9) and result.perpendicular_heat_flux is None
    assert closure.advance(1, 1, 0, np.ones((line_count, 8)), state).max_rate == result.max_rate


def test_out_is_overwritten_and_returned():
    closure = create_closure()
    arguments = create_arguments(2)
    out = closure.evaluate(**arguments)
    out.heat_flux = np.asfortranarray(out.heat_flux)
    for name in RESULT_ARRAYS:
        getattr(out, name).fill(np.nan)
    result = closure.evaluate(**arguments, out=out)
    assert all(getattr(result, name) is getattr(out, name) for name in RESULT_ARRAYS)
    assert_same_result(result, closure.evaluate(**arguments))
    with pytest.raises(ValueError, match="`out.state_rate` overlaps `state`"):
        closure.evaluate(**arguments | {"state": out.state_rate}, out=out)
    with pytest.raises(ValueError, match="`out.state_rate` has shape"):
        closure.evaluate(**create_arguments(), out=out)
    with pytest.raises(TypeError, match="`out` has type ndarray"):
        closure.evaluate(**arguments, out=ONES)


def test_calls_copy_no_array():
    closure = landau.LineClosure(10_000, 1)
    fields = np.ones((2, 3, 10_000))
    state = closure.create_state(2)
    out = closure.evaluate(*fields.swapaxes(0, 1), state)
    tracemalloc.start()
    closure.advance(0.01, *fields.swapaxes(0, 1), state)
    closure.evaluate(*fields.swapaxes(0, 1), state, out=out)
    _, peak_size = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_size < 10_000


@pytest.mark.parametrize(
    ("name", "value", "exception", "message"),
    [
        ("pressure", [1.0] * CELL_COUNT, TypeError, "`pressure` has type list"),
        ("pressure", 1.0, TypeError, "`pressure` has type float"),
        ("pressure", ONES.astype("f4"), TypeError, "`pressure` has dtype float32"),
        ("pressure", ONES.astype(">f8"), TypeError, "`pressure` has dtype >f8"),
        ("pressure", np.ones(1), ValueError, "`pressure` has shape (1,); expected (24,)"),
        ("pressure", np.broadcast_to(ONES, CELL_COUNT), ValueError, "`pressure` is not writeable"),
        ("pressure", create_unaligned(ONES), ValueError, "`pressure` is not aligned"),
        (
            "pressure",
            as_strided(np.ones(1), [CELL_COUNT], [0]),
            ValueError,
            "`pressure` has byte strides [0]",
        ),
        ("pressure", np.ma.masked_equal(ONES, 1), ValueError, "`pressure` has masked elements"),
        ("perpendicular_pressure", ONES.astype(int), TypeError, "`perpendicular_pressure` has dtype int64"),
        ("perpendicular_pressure", None, ValueError, "`perpendicular_pressure` is missing"),
        ("state", np.zeros(32 * CELL_COUNT)[::2], ValueError, "`state` is not C-contiguous"),
        ("state", np.zeros(5), ValueError, "`state` has shape (5,); expected (384,) or (line_count, 384)"),
        ("state", np.full(16 * CELL_COUNT, np.inf), ValueError, "`state[0]` is inf"),
        ("mass_density", np.r_[ONES[1:], -1], ValueError, "`mass_density[23]` is -1.0"),
        ("mass_density", np.ma.masked_equal(ONES, 1), ValueError, "`mass_density` has masked elements"),
        ("velocity", np.nan, ValueError, "`velocity[0]` is NaN"),
        ("velocity", None, TypeError, "`velocity` has type NoneType"),
        ("velocity", ONES + 1j, TypeError, "`velocity` has dtype complex128"),
        ("velocity", "1", TypeError, "`velocity` has dtype <U1"),
        ("velocity", {}, TypeError, "`velocity` is not an array of real numbers"),
        ("velocity", [[1], [1, 2]], TypeError, "`velocity` is not an array of real numbers"),
        ("area", [1, 2], ValueError, "`area` has shape (2,); expected one that broadcasts to (24,)"),
        ("area", np.ones((2, CELL_COUNT)), ValueError, "`area` has shape (2, 24)"),
        ("dt", -1, ValueError, "`dt` is -1.0"),
        ("dt", [1, 2], ValueError, "`dt` has shape (2,)"),
        ("all_gather", 1, TypeError, "`all_gather` has type int"),
    ],
)
def test_invalid_argument_raises_and_writes_nothing(name, value, exception, message):
    arguments = create_arguments()
    with pytest.raises(exception, match=re.escape(message)):
        create_closure().advance(**{"dt": 0.1} | arguments | {name: value})
    for array_name, expected in create_arguments().items():
        assert_same_bits(arguments[array_name], expected)


@pytest.mark.parametrize("output", ["pressure", "perpendicular_pressure", "state"])
def test_aliasing_is_rejected(output):
    arguments = create_arguments()
    # A view through a memoryview has a different base object.
    alias = np.frombuffer(arguments[output].data)[:CELL_COUNT][::-1]
    for other in arguments.keys() - {output, "state"}:
        with pytest.raises(ValueError, match=f"`{output}` overlaps `{other}`|`{other}` overlaps `{output}`"):
            create_closure().advance(0.1, **arguments | {other: alias})


def test_overlapping_lines_are_rejected():
    pressure = as_strided(np.ones(2 * CELL_COUNT), [2, CELL_COUNT], [8 * (CELL_COUNT - 1), 8])
    with pytest.raises(ValueError, match="`pressure` has byte strides"):
        create_closure().advance(0.1, **create_arguments(2) | {"pressure": pressure})


@pytest.mark.parametrize(
    ("options", "exception", "message"),
    [
        ({"cell_count": -1}, ValueError, "`cell_count` is -1"),
        ({"cell_count": 3}, ValueError, "`cell_count` is 3"),
        ({"cell_count": 2**40}, ValueError, "the limit is"),
        ({"cell_count": 8.0}, TypeError, "`cell_count` has type float"),
        ({"cell_width": [1, 2]}, ValueError, "`cell_width` has shape (2,)"),
        ({"cell_width": 0}, ValueError, "is 0.0"),
        ({"boundary": "walls"}, ValueError, '`boundary` is "walls"'),
        ({"boundary": ("wall", "periodic")}, ValueError, "both or neither"),
        ({"boundary": ["wall"]}, TypeError, "`boundary` has type list"),
        ({"model": "damping"}, ValueError, "`model` is `damping`"),
        ({"rank": 1}, ValueError, "`rank` is 1"),
    ],
)
def test_invalid_option_raises(options, exception, message):
    with pytest.raises(exception, match=re.escape(message)):
        landau.LineClosure(**{"cell_count": 8, "cell_width": 1} | options)


def test_oversized_state_raises():
    closure = landau.LineClosure(8, 1)
    with pytest.raises(MemoryError):
        closure.create_state(2**50)
    with pytest.raises(ValueError):
        closure.create_state(2**63)


def test_saved_state_restores_same_bits():
    closure = create_closure()
    state = create_arguments(2)["state"]
    data = closure.save_state(state)
    restored = closure.create_state(2)
    with pytest.raises(ValueError, match="checksum"):
        closure.load_state(data[:-1] + bytes([data[-1] ^ 1]), restored)
    with pytest.raises(ValueError, match="the saved state has"):
        landau.LineClosure(CELL_COUNT, 1, is_magnetized=True).load_state(data, restored)
    assert not restored.any()
    closure.load_state(data, restored)
    assert_same_bits(restored, state)


def test_closures_and_results_pickle():
    closure = create_closure()
    arguments = create_arguments()
    result = pickle.loads(pickle.dumps(closure.evaluate(**arguments)))
    for clone in [pickle.loads(pickle.dumps(closure)), copy.deepcopy(closure)]:
        assert_same_result(clone.evaluate(**arguments), result)
    segment = pickle.loads(pickle.dumps(landau.LineClosure(8, 0.5, "wall", rank=1, rank_count=3)))
    assert repr(segment) == "LineClosure(8, 0.5, ('wall', 'wall'), is_magnetized=False, rank=1, rank_count=3)"
