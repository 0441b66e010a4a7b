"""The arguments and results of `solve` and the checks that the command does not share."""

import numpy as np
import pytest
from line_cases import assert_same_bits

import landau

MODES = [(0.5, 0.01)]
X = np.linspace(0, 4 * np.pi, 17)
PROFILE = landau.Profile(x=X, density=1 + 0.01 * np.cos(X / 2), velocity=0, temperature=1)


@pytest.fixture(scope="module")
def run():
    return landau.solve(MODES, t_end=10, moments=True, phase_space=True)


def test_output_times_do_not_change_run(run):
    actual = landau.solve(MODES, t_end=10, t=run.t[::-3], moments=True)
    assert_same_bits(actual.field_energy, run.field_energy[::-3])
    assert_same_bits(actual.pressure, run.pressure[::-3])
    assert actual.phase_space is None and landau.solve(MODES, t_end=1).density is None


def test_phase_space_integrates_to_last_moments(run):
    x, v, distribution = run.phase_space.x, run.phase_space.v, run.phase_space.distribution
    assert_same_bits(x, run.x)
    for weight, expected in [(v**0, run.density[-1]), (v, run.density[-1] * run.velocity[-1])]:
        np.testing.assert_allclose(distribution @ weight * (v[1] - v[0]), expected, rtol=0, atol=1e-7)


def test_tail_tolerance_refines_grid():
    coarse, fine = (
        landau.solve(MODES, t_end=30, tolerance=0.1, tail_tolerance=tail) for tail in (None, 1e-4)
    )
    assert fine.grid.step_count > coarse.grid.step_count


def test_profile_may_be_structured_array_with_end_point(run):
    table = np.rec.fromarrays(np.broadcast_arrays(*PROFILE.values()), names=list(PROFILE))
    assert landau.check_curve(run.t, run.field_energy, profile=table, length=4 * np.pi, tolerance=1e-3)


def test_failed_check_shows_verdict_in_assertion(run):
    with pytest.raises(AssertionError, match="the error in W is above the tolerance of 1.00e-2"):
        assert landau.check_curve(run.t, run.field_energy / 2, modes=MODES)


def test_restart_replaces_earlier_values(run):
    t = [*run.t[:60], *run.t[50:]]
    field_energy = [*run.field_energy[:50], *[np.nan] * 10, *run.field_energy[50:]]
    check = landau.check_curve(t, field_energy, modes=MODES)
    assert check and "replaced 10" in check.message
    assert_same_bits(check.field_energy, run.field_energy)


def test_check_moments_takes_positions_for_each_time(run):
    order = np.random.default_rng(1).permuted(np.indices(run.density.shape)[1], axis=1)
    fields = [
        np.take_along_axis(values, order, 1) for values in (run.density, 1.1 * run.velocity, run.pressure)
    ]
    check = landau.check_moments(run.t, run.x[order], *fields, modes=MODES)
    assert not check and check.velocity_error == pytest.approx(check.error, rel=1e-3)
    assert np.sqrt(np.mean(check.errors_by_time**2)) == pytest.approx(check.error)


@pytest.mark.parametrize(
    ("change", "exception", "message"),
    [
        (
            {"modes": (0.5, 0.01)},
            ValueError,
            r"`modes\[0\]` is 0.5; `modes` must be a list of \(wavenumber, ",
        ),
        ({"modes": "0.5:0.01"}, TypeError, "`modes` has type str"),
        ({"modes": []}, ValueError, "give at least one mode"),
        ({"modes": [(0.5, 2)]}, ValueError, "the amplitude must be from 0 to 1, not 2"),
        ({"drives": [(0.5, 0.01)]}, ValueError, r"`drives\[0\]` is \(0.5, 0.01\)"),
        ({"t_end": np.nan}, ValueError, "the end time must be positive"),
        ({"t_end": 1e9, "output_step": 1e7}, ValueError, "cannot reach a tolerance"),
        ({"t": [0, 2]}, ValueError, "`t` must be from 0 to `t_end` = 1, not 2"),
        ({"t": 1}, ValueError, r"`t` has shape \(\); expected one dimension"),
        ({"output_step": 1e-6, "moments": True}, ValueError, "over the limit of 10000000 samples"),
        ({"tolerance": 1}, ValueError, "the tolerance must be from 1e-11 to 0.1"),
        ({"tail_tolerance": 0}, ValueError, "`tail_tolerance` must be positive"),
        ({"species": "ion"}, ValueError, "species='ion' needs `temperature_ratio`"),
        ({"species": "proton"}, ValueError, "unknown species `proton`"),
        ({"temperature_ratio": 3}, ValueError, "temperature_ratio=3 needs species='ion'"),
        ({"profile": "profile.csv"}, TypeError, "`profile` has type str"),
        ({"profile": PROFILE}, ValueError, "the period is ambiguous: give length=12.566"),
        ({"profile": {**PROFILE, "background": 1}}, ValueError, "`profile` has the keys"),
        ({"profile": {**PROFILE, "x": X**2}}, ValueError, "index 1: the rows must be equally spaced"),
        ({"profile": {**PROFILE, "velocity": X[1:]}}, ValueError, r"`velocity` has shape \(16,\)"),
        ({"profile": {**PROFILE, "velocity": np.nan}}, ValueError, "index 0: `velocity` must be finite"),
        ({"device": "gpu"}, ValueError, "unknown device `gpu`"),
        ({"thread_count": 0}, ValueError, "`thread_count` is 0"),
    ],
)
def test_solve_rejects_invalid_argument(change, exception, message):
    with pytest.raises(exception, match=message):
        landau.solve(**{"modes": MODES, "t_end": 1, **change})


def test_checks_reject_invalid_output(run):
    curve = {"t": run.t, "field_energy": run.field_energy, "modes": MODES}
    for change, message in [
        ({"t_end": 11}, "the curve ends at t = 10, before the end time 11"),
        ({"tolerance": np.nan}, "`tolerance` must be positive and finite"),
        ({"field_energy": run.t[1:]}, r"`field_energy` has shape \(100,\); expected \(101,\)"),
        ({"field_energy": np.where(run.t > 5, np.inf, 1)}, "index 51: the curve is not finite"),
        ({"t": [], "field_energy": []}, "the curve has no rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            landau.check_curve(**{**curve, **change})
    for x, density, message in [
        (run.x, run.density.T, "`density` has shape"),
        (run.x, np.nan, "the moments are not finite"),
        ([], 1, "needs at least 4 positions"),
        (np.broadcast_to(0.0, 10**9), 1, "over the limit of 10000000 samples"),
    ]:
        with pytest.raises(ValueError, match=message):
            landau.check_moments(run.t, x, density, 0, 1, modes=MODES)
