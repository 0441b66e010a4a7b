"""The layouts, errors, checkpoints and pickles of `TensorClosure`."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from tensor_cases import create_moments

import landau

SHAPES = [(12,), (6, 5), (4, 3, 5), (1, 7), (24, 22)]


def run_steps(closure, moments):
    state = closure.create_state()
    for dt in [0.1, 0.03, 0.2]:
        closure.advance(dt, moments, state)
    return state


def create_layouts(shape):
    """Yields arrays of NaN, each with a view of shape (*shape, 10)."""
    padded_shape = [count + 4 for count in shape]
    interior = tuple(slice(2, -2) for _ in shape)
    for order in "CF":
        base = np.full((*padded_shape, 10), np.nan, order=order)
        yield base, base[interior]
    base = np.full((10, *padded_shape), np.nan)
    yield base, np.moveaxis(base, 0, -1)[interior]
    base = np.full((*shape, 23), np.nan)
    yield base, np.flip(base[..., 3::2])


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("boundary", ["periodic", "wall"])
def test_layouts_give_the_same_result(shape, boundary):
    initial = create_moments(shape)
    expected = initial.copy()
    run_steps(landau.TensorClosure(shape, 3, boundary), expected)
    np.testing.assert_array_equal(expected[..., :4], initial[..., :4])
    assert abs(expected - initial).max() > 1e-3
    for is_column_major, tolerance in [(False, 0), (True, 1e-13)]:
        closure = landau.TensorClosure(shape, 3, boundary, is_column_major=is_column_major)
        for base, moments in create_layouts(shape):
            moments[...] = initial
            run_steps(closure, moments)
            np.testing.assert_allclose(moments, expected, rtol=0, atol=tolerance)
            assert np.isnan(base).sum() == base.size - moments.size


def test_threads_share_a_closure():
    closure = landau.TensorClosure((32, 32), 1)
    expected = run_steps(closure, create_moments(closure.shape))
    with ThreadPoolExecutor(4) as pool:
        for state in pool.map(lambda _: run_steps(closure, create_moments(closure.shape)), range(8)):
            np.testing.assert_array_equal(state, expected)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"shape": ()}, ValueError, "`shape` has 0 values"),
        ({"shape": (2, 2, 2, 2)}, ValueError, "`shape` has 4 values"),
        ({"shape": (4, 0)}, ValueError, r"`shape\[1\]` is 0"),
        ({"shape": (4, -1)}, ValueError, r"`shape\[1\]` is -1"),
        ({"shape": (4, 2.5)}, TypeError, r"`shape\[1\]` has type float"),
        ({"shape": (4, 2**40)}, ValueError, r"`shape\[1\]`.*limit"),
        ({"shape": "44"}, TypeError, "`shape` has type str"),
        ({"lengths": [1]}, ValueError, "`lengths` has 1 values"),
        ({"lengths": [[1, 1]]}, ValueError, r"`lengths` has shape \(1, 2\)"),
        ({"lengths": [1, np.nan]}, ValueError, r"`lengths\[1\]` is NaN"),
        ({"boundary": ["wall"]}, ValueError, "`boundary` has 1 values"),
        ({"boundary": "open"}, ValueError, r"`boundary\[0\]` is open; expected periodic or wall"),
        ({"boundary": "mirror"}, ValueError, "mirror"),
        ({"boundary": 1}, TypeError, "`boundary` has type int"),
        ({"guide_field": [1, 0]}, ValueError, r"`guide_field` has shape \(2,\)"),
        ({"guide_field": [1, 1, 0], "boundary": "wall"}, ValueError, "`guide_field`.*normal.*`boundary"),
    ],
)
def test_invalid_options_are_rejected(arguments, error, message):
    with pytest.raises(error, match=message):
        landau.TensorClosure(**{"shape": (4, 4), "lengths": 1} | arguments)


def test_rejected_calls_write_nothing():
    closure = landau.TensorClosure((6, 5), 1)
    moments = create_moments(closure.shape)
    state = run_steps(closure, moments)

    def replace_value(array, index, value):
        array = array.copy()
        array[index] = value
        return array

    read_only = moments.copy()
    read_only.flags.writeable = False
    overlapping = np.lib.stride_tricks.as_strided(moments, strides=(80, 80, 8))
    for arguments, error, message in [
        ({"dt": -1}, ValueError, "`dt`"),
        ({"dt": "1"}, TypeError, "`dt`"),
        ({"moments": moments.tolist()}, TypeError, "`moments` has type list"),
        ({"moments": moments.astype(np.float32)}, TypeError, "`moments` has dtype float32"),
        ({"moments": moments.swapaxes(0, 1)}, ValueError, r"shape \(5, 6, 10\); expected \(6, 5, 10\)"),
        ({"moments": read_only}, ValueError, "`moments` is not writeable"),
        ({"moments": overlapping}, ValueError, "`moments`.*overlap"),
        ({"moments": state[: moments.size].reshape(moments.shape)}, ValueError, "overlaps `state`"),
        ({"moments": replace_value(moments, (5, 3, 0), -1)}, ValueError, r"5, 3\b"),
        ({"moments": replace_value(moments, (5, 3, 5), 2)}, ValueError, r"5, 3\b"),
        ({"moments": replace_value(moments, (5, 3, 2), np.nan)}, ValueError, r"5, 3\b"),
        ({"state": state[:-1]}, ValueError, "`state` has shape"),
        ({"state": state[::-1]}, ValueError, "`state` is not C-contiguous"),
        ({"state": replace_value(state, -1, np.nan)}, ValueError, "`state"),
    ]:
        call = {"dt": 0.1, "moments": moments, "state": state} | arguments
        copies = {name: np.array(call[name]) for name in ["moments", "state"]}
        with pytest.raises(error, match=message):
            closure.advance(**call)
        for name, copy in copies.items():
            np.testing.assert_array_equal(call[name], copy)


def test_pickled_closure_resumes_from_a_saved_state():
    options = {"guide_field": (0.0, 2.0, 0.0), "is_column_major": True}
    closure = landau.TensorClosure(np.array([6, 5]), [2, 1], ["periodic", "wall"], **options)
    restored = pickle.loads(pickle.dumps(closure))
    assert repr(restored) == (
        "TensorClosure((6, 5), (2.0, 1.0), ('periodic', 'wall'), "
        "guide_field=(0.0, 2.0, 0.0), is_column_major=True)"
    )
    moments = create_moments(closure.shape)
    state = run_steps(closure, moments)
    restored_moments = moments.copy()
    restored_state = restored.create_state()
    restored.load_state(closure.save_state(state), restored_state)
    closure.advance(0.1, moments, state)
    restored.advance(0.1, restored_moments, restored_state)
    np.testing.assert_array_equal(restored_moments, moments)
    np.testing.assert_array_equal(restored_state, state)


def test_invalid_saved_state_is_rejected():
    closure = landau.TensorClosure(8, 1)
    state = run_steps(closure, create_moments(closure.shape))
    data = closure.save_state(state)
    corrupt = bytearray(data)
    corrupt[len(data) // 2] ^= 1
    target = closure.create_state()
    for invalid_data in [corrupt, data[:-1], landau.TensorClosure(8, 2).save_state(state)]:
        with pytest.raises(ValueError):
            closure.load_state(invalid_data, target)
        assert not target.any()
    with pytest.raises(ValueError, match="`state` has shape"):
        closure.save_state(np.tile(state, 2))
