"""The per-mode calls of `TensorClosure`, against `advance`."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from tensor_cases import create_moments

import landau


def create_mode_indices(shape, is_column_major=False):
    """Returns the indices of `rfftn`, and its `axes`: the real transform is along the fastest axis."""
    axes = list(range(len(shape)))[:: -1 if is_column_major else 1]
    counts = [count // 2 + 1 if axis == axes[-1] else count for axis, count in enumerate(shape)]
    return np.stack(np.indices(counts), axis=-1), axes


def run_ranks(rank_count, run_rank):
    """Returns a finished future for each rank. `run_rank` gets the rank's keywords for `begin_step`."""
    barrier = threading.Barrier(rank_count, timeout=30)
    messages = [None] * rank_count

    def run_thread(rank):
        def all_gather(send, receive):
            messages[rank] = send
            barrier.wait()
            receive[:] = np.concatenate(messages)
            barrier.wait()

        return run_rank(rank=rank, rank_count=rank_count, all_gather=all_gather)

    with ThreadPoolExecutor(rank_count) as pool:
        return [pool.submit(run_thread, rank) for rank in range(rank_count)]


@pytest.mark.parametrize("shape", [(9,), (6, 8), (4, 3, 5)])
@pytest.mark.parametrize("is_column_major", [False, True])
@pytest.mark.parametrize("rank_count", [1, 3])
def test_per_mode_calls_reproduce_advance(shape, is_column_major, rank_count):
    closure = landau.TensorClosure(shape, 3, is_column_major=is_column_major)
    expected = create_moments(shape, amplitude=0.05)
    expected_state = closure.create_state()
    actual = expected.copy()
    blocks = np.array_split(actual, rank_count)
    indices, axes = create_mode_indices(shape, is_column_major)
    mode_blocks = np.array_split(indices, rank_count)
    states = [np.zeros(closure.get_mode_state_len(block[..., 0].size)) for block in mode_blocks]

    def advance_ranks(dt):
        futures = run_ranks(
            rank_count, lambda **ranks: closure.begin_step(dt, blocks[ranks["rank"]], **ranks)
        )
        steps, fields = zip(*(future.result() for future in futures), strict=True)
        spectra = np.array_split(np.fft.rfftn(np.concatenate(fields), axes=axes), rank_count)
        spectra = np.concatenate(list(map(closure.advance_modes, steps, mode_blocks, spectra, states)))
        changes = np.fft.irfftn(spectra, [shape[axis] for axis in axes], axes, norm="forward")
        with ThreadPoolExecutor(rank_count) as pool:
            return set(pool.map(closure.finish_step, steps, np.array_split(changes, rank_count), blocks))

    for dt in [0.1, 0, 0.03, 0.2]:
        assert advance_ranks(dt) == {closure.advance(dt, expected, expected_state)}
        np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-12)
        for rank, state in enumerate(states):
            states[rank] = np.zeros_like(state)
            closure.load_state(closure.save_state(state), states[rank])


def test_invalid_argument_on_one_rank_raises_on_all():
    closure = landau.TensorClosure(8, 1)
    blocks = [create_moments((4,)), "text"]
    first, second = run_ranks(2, lambda **ranks: closure.begin_step(0.1, blocks[ranks["rank"]], **ranks))
    with pytest.raises(ValueError, match="rank 1 rejected"):
        first.result()
    with pytest.raises(TypeError, match="`moments` has type str"):
        second.result()


def test_invalid_arguments_are_named():
    closure = landau.TensorClosure((4, 4), 1)
    moments = create_moments(closure.shape)
    state = closure.create_state()
    step, fields = closure.begin_step(0.1, moments)
    indices, axes = create_mode_indices(closure.shape)
    spectra = np.fft.rfftn(fields, axes=axes)
    walled = landau.TensorClosure((4, 4), 1, "wall")
    for method, arguments, error, message in [
        (closure.begin_step, (0.1, moments[0]), ValueError, r"`moments` has shape \(4, 10\)"),
        (closure.begin_step, (0.1, moments[:2]), ValueError, "8 cells over all ranks"),
        (walled.begin_step, (0.1, moments), ValueError, "`boundary` is"),
        (
            closure.advance_modes,
            (step, indices[..., :1], spectra, state),
            ValueError,
            "`mode_indices` has shape",
        ),
        (closure.advance_modes, (step, indices / 2, spectra, state), ValueError, "value 0.5"),
        (closure.advance_modes, (step, indices + 4, spectra, state), ValueError, r"`mode_indices\[0\]`"),
        (closure.advance_modes, (step, indices, spectra.real, state), TypeError, "`spectra` has dtype"),
        (closure.advance_modes, (step, indices, spectra[1:], state), ValueError, "`spectra` has shape"),
        (closure.advance_modes, (step, indices, spectra, state[1:]), ValueError, "`state` has shape"),
        (closure.finish_step, (step, fields[1:], moments), ValueError, "`fields` has shape"),
        (closure.finish_step, (step, fields, moments[1:]), ValueError, "`moments` has shape"),
    ]:
        with pytest.raises(error, match=message):
            method(*arguments)
    assert not state.any()
    np.testing.assert_array_equal(moments, create_moments(closure.shape))
