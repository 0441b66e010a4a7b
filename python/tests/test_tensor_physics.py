"""Ten-moment codes in NumPy against kinetic theory."""

import os
import re
import runpy

import numpy as np
import pytest
from line_cases import ROOT
from tensor_cases import DIAGONAL, create_moments

import landau

LANDAU = os.environ.get("LANDAU", ROOT / "target/release/landau")
measure_profile_error = runpy.run_path(ROOT / "benches/ten_moment_line.py")["measure_profile_error"]


def test_manual_listing_reproduces_free_streaming_of_shear():
    manual = (ROOT / "docs/python.md").read_text()
    listing = re.search(r"## Tensor closure.*?```python\n(.*?)```", manual, re.DOTALL)[1]
    variables = {}
    exec(listing, variables)  # noqa: S102
    amplitudes = np.array(variables["amplitudes"])
    phases = np.sqrt(5) * 0.01 * np.arange(1, 301)
    error = abs(amplitudes - np.exp(-(phases**2) / 2)).max()
    print(f"shear: maximum error {error:.5f}")
    assert error < 0.001

    # The manual's next listing continues this one.
    closure, expected = variables["closure"], variables["moments"].copy()
    closure.advance(variables["dt"], expected, closure.create_state())
    exec(re.search(r"```python\n(indices.*?)```", manual, re.DOTALL)[1], variables)  # noqa: S102
    np.testing.assert_allclose(variables["moments"], expected, rtol=0, atol=1e-15)


def test_wall_on_one_axis_equals_a_mirrored_periodic_grid():
    moments = create_moments((5, 6))
    # The components with one y index change sign in the mirror.
    signs = [1, 1, -1, 1, 1, -1, 1, 1, -1, 1]
    mirrored = np.concatenate([moments, signs * moments[:, ::-1]], axis=1)
    for closure, values in [
        (landau.TensorClosure((5, 6), (2, 3), ("periodic", "wall")), moments),
        (landau.TensorClosure((5, 12), (2, 6)), mirrored),
    ]:
        closure.advance(0.3, values, closure.create_state())
    np.testing.assert_allclose(moments, mirrored[:, :6], rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("guide_field", "expected"), [(None, 0), ((3, 0, 0), 0), ((0, 1, 0), 1), ((0, 0, 1), 1)]
)
def test_heat_flows_only_along_the_guide_field(guide_field, expected):
    closure = landau.TensorClosure((8, 4), 1, guide_field=guide_field)
    ripple = 1e-6 * np.cos(2 * np.pi * np.arange(8) / 8)[:, None, None]
    moments = create_moments(closure.shape, amplitude=0)
    moments[..., DIAGONAL] += ripple
    closure.advance(1e3, moments, closure.create_state())
    assert abs(moments[..., DIAGONAL] - 1 - expected * ripple).max() < 1e-9


def test_each_flag_has_its_documented_cause():
    # An odd count has no Nyquist mode, whose heat flux would set NONLINEAR at any dt.
    closure = landau.TensorClosure(9, 1)

    def get_flags(dt, first_cell):
        moments = create_moments(closure.shape, amplitude=0)
        moments[0, list(first_cell)] = list(first_cell.values())
        return closure.advance(dt, moments, closure.create_state())

    flags = landau.TensorFlags
    assert get_flags(1, {0: 1}) is flags(0)
    assert get_flags(1, dict.fromkeys(DIAGONAL, 1.5)) is flags.NONLINEAR
    for dt in [0, 1e-6]:
        assert get_flags(dt, dict.fromkeys(DIAGONAL, 3)) is flags.TEMPERATURE_CONTRAST
        assert get_flags(dt, {1: 1, 4: 2}) is flags.FLOW_CONTRAST
        assert get_flags(dt, dict.fromkeys([0, *DIAGONAL], 1.5)) is flags.DENSITY_CONTRAST
    assert flags.LIMITED in get_flags(1, dict.fromkeys(DIAGONAL, 1e-4))


@pytest.mark.parametrize("wavenumber", [0.25, 0.5])
@pytest.mark.parametrize(
    ("temperature_contrast", "density_contrast", "tolerance"),
    [(1.02, 1, 0.01), (1.02, 1.02, 0.01), (2, 1, 0.15), (2, 1.2, 0.15)],
)
def test_temperature_contrast_follows_the_kinetic_solver(
    tmp_path, wavenumber, temperature_contrast, density_contrast, tolerance
):
    error, flags = measure_profile_error(LANDAU, tmp_path, wavenumber, temperature_contrast, density_contrast)
    print(
        f"k {wavenumber}, contrasts {temperature_contrast} in T and {density_contrast} in n: error {error:.4f}"
    )
    assert error < tolerance
    assert flags is (landau.TensorFlags.NONLINEAR if temperature_contrast == 2 else landau.TensorFlags(0))


@pytest.mark.parametrize("wavenumber", [0.25, 0.5])
@pytest.mark.parametrize("temperature_contrast", [1.02, 2])
def test_density_profile_that_traps_particles_is_flagged(tmp_path, wavenumber, temperature_contrast):
    """A temperature contrast of 2 gives uniform pressure. The error is as large in the linear case."""
    error, flags = measure_profile_error(LANDAU, tmp_path, wavenumber, temperature_contrast, 2)
    print(f"k {wavenumber}, contrasts {temperature_contrast} in T and 2 in n: error {error:.4f}")
    assert landau.TensorFlags.DENSITY_CONTRAST in flags
    assert (landau.TensorFlags.NONLINEAR in flags) == (temperature_contrast == 2)
