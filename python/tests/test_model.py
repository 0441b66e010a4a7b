"""`Model` and `find_landau_root` follow NumPy's conventions, and reject bad arguments."""

import tracemalloc

import numpy as np
import pytest
from line_cases import ROOT, assert_same_bits
from model_cases import assert_same_fields, create_cells, get_fields, open_model

import landau

ONES = np.ones(4)


def create_unaligned(values):
    records = np.zeros(values.shape, [("padding", "u1"), ("value", "f8")])
    records["value"] = values
    return records["value"]


LAYOUTS = {
    "Fortran order": np.asfortranarray,
    "negative strides": lambda values: values[::-1, :, ::-1].copy()[::-1, :, ::-1],
    "ghost cells": lambda values: np.pad(values, 2)[2:-2, 2:-2, 2:-2],
    "interleaved": lambda values: np.stack([values, values], -1)[..., 1],
    "read-only": lambda values: np.broadcast_to(values, values.shape),
    "big-endian": lambda values: values.astype(">f8"),
    "unaligned": create_unaligned,
    "list": np.ndarray.tolist,
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(3, 4, 5), (2, 45_000, 2)])
def test_layout_does_not_change_damping(layout, shape):
    cells = create_cells(shape)
    expected = open_model().damping(**cells)
    views = {name: LAYOUTS[layout](values) for name, values in cells.items()}
    assert_same_fields(open_model().damping(**views), expected)
    assert_same_fields(open_model().damping(**{**cells, "age": views["age"]}), expected)


def test_long_array_matches_its_parts():
    cells = create_cells(200_001)
    actual = open_model().damping(**cells).damping_rate
    parts = zip(*(np.array_split(values, 7) for values in cells.values()), strict=True)
    assert_same_bits(actual, np.concatenate([open_model().damping(*part).damping_rate for part in parts]))


def test_strided_views_are_not_copied():
    views = {name: values[::2, ::-2] for name, values in create_cells((1000, 2000)).items()}
    out = landau.Damping(damping_rate=np.empty((500, 1000)))
    open_model().damping(**views, out=out)
    tracemalloc.start()
    open_model().damping(**views, out=out)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < out.damping_rate.nbytes / 4


def test_arguments_broadcast():
    arguments = ([[1], [2]], np.float32([1, 1.5, 2]), 0.5, np.array(0.1), np.arange(4)[:, None, None])
    expected = open_model().damping(*(np.array(values, float) for values in np.broadcast_arrays(*arguments)))
    assert expected.flags.shape == (4, 2, 3) and expected.flags.dtype == np.uint8
    assert_same_fields(open_model().damping(*arguments), expected)


def test_result_keeps_fortran_order():
    assert open_model().damping(np.ones((3, 4), order="F"), 1, 0.5).frequency.flags.f_contiguous


@pytest.mark.parametrize("convert", [int, float, np.float32, np.float64, np.int8, np.array])
def test_scalars_give_scalars(convert):
    result = open_model().damping(*map(convert, (4, 1, 1, 1, 3)))
    expected = open_model().damping([4], 1, 1, 1, 3)
    assert result.flags is landau.Flags.EXTRAPOLATED
    for name, value in get_fields(result).items():
        assert isinstance(value, float | landau.Flags) and [value] == getattr(expected, name)


def test_integer_beyond_64_bits_is_converted():
    model = open_model(units="si-ev")
    assert model.damping(10**20, 10, 1e5).frequency == model.damping([10**20], 10, 1e5).frequency > 5.6e11


@pytest.mark.parametrize("shape", [(0,), (3, 0)])
def test_empty_arrays_give_empty_arrays(shape):
    model = open_model()
    assert model.damping(np.ones(shape), 1, 0.5).flags.shape == shape
    assert model.advance(1, 1, 1, 0.5, model.create_state(shape)).heat.shape == shape
    assert model.predict(np.ones(shape), wavenumber=[0.4, 0.5]).field_energy.shape == (2, *shape)
    assert model.predict([1, 2], wavenumber=np.ones(shape)).field_energy.shape == (*shape, 2)
    assert landau.find_landau_root(np.ones(shape)).frequency.shape == shape


def test_invalid_cell_is_flagged_alone():
    result = open_model().damping([1, np.nan, -1, np.inf, 1], 1, 0.5)
    assert list(result.flags & landau.Flags.INVALID) == [0, 2, 2, 2, 0]
    assert result.damping_rate == pytest.approx([0.15336, 0, 0, 0, 0.15336], abs=1e-5)


def test_flags_have_the_library_values():
    assert open_model(units="si-ev").damping(1e18, 1e4, 1e3).flags is landau.Flags.RELATIVISTIC
    state = open_model().create_state()
    flags = [open_model().advance(20, 1, 1, 0.3, state, injected_energy=0.03).flags for _ in range(2)]
    assert flags == [0, landau.Flags.INJECTED]


def test_masks_propagate():
    model = open_model()
    density = np.ma.masked_equal([1, 7, 1], 7)
    temperature = np.ma.masked_equal([[1.0], [7.0]], 7)
    result = model.damping(density, temperature, 0.5)
    assert result.damping_rate.mask.tolist() == [[False, True, False], [True] * 3]
    assert list(result.damping_rate.compressed()) == [model.damping(1, 1, 0.5).damping_rate] * 2
    assert model.damping(density, temperature, 0.6, out=result).flags.count() == 2
    assert model.damping(density[1], 1, 0.5).frequency is np.ma.masked
    state = model.create_state(3)
    assert model.advance(1, density, 1, 0.5, state, injected_energy=1e-3).heat.count() == 2
    assert list(state[:, 0] > 0) == [True, False, True]


def test_outputs_and_out_select_fields():
    cells = create_cells((5, 6))
    expected = open_model().damping(**cells)
    grid = np.zeros((5, 6, 2))
    out = landau.Damping(frequency=grid[::-1, :, 1], flags=np.zeros((6, 5), np.uint8).T)
    for options in ({"outputs": ["flags", "frequency"]}, {"out": out}):
        result = open_model().damping(**cells, **options)
        assert [name for name, values in get_fields(result).items() if values is not None] == [
            "frequency",
            "flags",
        ]
        assert_same_bits(result.frequency, expected.frequency)
        assert_same_bits(result.flags, expected.flags)
    assert result.frequency is out.frequency and not grid[..., 0].any()
    assert open_model().damping(1, 1, 0.5, outputs="frequency").damping_rate is None


def test_custom_units_match_named_units():
    units = landau.Units(charge=-1.602176634e-19, mass=9.1093837139e-31, permittivity=8.8541878188e-12)
    arguments = (1e18, 1e-17, [1e4, 2e4], 0.1, 1e-10)
    assert_same_fields(
        landau.Model(units=units).damping(*arguments), open_model(units="si").damping(*arguments)
    )


def test_find_wavenumber_inverts_landau_root():
    wavenumbers = np.array([[0.1, 0.5, 2.0]])
    frequencies = landau.find_landau_root(wavenumbers).frequency
    assert open_model().find_wavenumber(4, 1, 2 * frequencies) == pytest.approx(2 * wavenumbers, rel=1e-5)
    assert landau.find_landau_root(-0.5) == pytest.approx((1.415662, 0.153359), abs=1e-6)


def test_predict_appends_time_axes():
    prediction = open_model().predict([[0, 1, 2]], wavenumber=[[0.4], [0.5]], amplitude=[0.01, 0.1, 0.2, 0.9])
    assert prediction.field_energy.shape == (2, 4, 1, 3) and prediction.flags is landau.Flags.EXTRAPOLATED
    initial_energy = open_model().predict(0, wavenumber=0.5, amplitude=0.1).field_energy
    assert (
        initial_energy == prediction.field_energy[1, 1, 0, 0] == pytest.approx(0.2**2 * 2 * np.pi, rel=1e-3)
    )


@pytest.mark.parametrize("shape", [(), (7,), (40, 3, 100)])
@pytest.mark.parametrize("layout", ["C order", "Fortran order", "ghost cells"])
def test_advance_follows_damping_and_conserves_energy(shape, layout):
    model = open_model()
    wavenumber = np.random.default_rng(1).uniform(0.3, 0.4, shape)
    initial_energy = model.damping(1, 1, wavenumber, 0.1).wave_energy
    state = model.create_state(shape)
    if layout == "Fortran order":
        state = np.asfortranarray(state)
    elif layout == "ghost cells":
        state = np.pad(state, 1)[(slice(-2, 0, -1),) * state.ndim]
    heat = model.advance(5, 1, 1, wavenumber, state, injected_energy=initial_energy).heat
    heat += model.advance(10, 1, 1, wavenumber, state).heat
    assert np.shape(heat) == shape and isinstance(heat, float) == (shape == ())
    np.testing.assert_allclose(state[..., 0], model.damping(1, 1, wavenumber, 0.1, 15).wave_energy, rtol=1e-4)
    np.testing.assert_allclose(state[..., 1], 15 * state[..., 0], rtol=1e-12)
    heat += model.advance(2, 1, 1, wavenumber, state, injected_power=1e-3).heat
    np.testing.assert_allclose(heat + state[..., 0], initial_energy + 2e-3, rtol=1e-12)


class Quantity(np.ndarray):
    """An array with physical units, as in Astropy."""

    def to_value(self):
        return self.view(np.ndarray)


@pytest.mark.parametrize(
    ("change", "exception", "message"),
    [
        ({"age": np.ones(3)}, ValueError, r"do not broadcast: `density` \(4,\), `age` \(3,\)"),
        ({"density": None}, TypeError, "`density` has type NoneType"),
        (
            {"density": ONES.view(Quantity)},
            TypeError,
            "`density` has type Quantity; expected numbers without units",
        ),
        ({"density": 10**400}, TypeError, "`density` is not an array of real numbers"),
        ({"age": "1"}, TypeError, "`age` has dtype <U1"),
        ({"age": 1j}, TypeError, "`age` has dtype complex128"),
        ({"age": [[1], [1, 2]]}, TypeError, "`age` is not an array of real numbers"),
        ({"outputs": "gamma"}, ValueError, "unknown output `gamma`: use damping_rate, "),
        ({"outputs": 1}, TypeError, "`outputs` has type int"),
        ({"outputs": "flags", "out": landau.Damping()}, ValueError, "pass only one"),
        ({"out": np.ones(4)}, TypeError, "`out` has type ndarray; expected landau.Damping"),
        ({"out": landau.Damping(frequency=ONES[::-1])}, ValueError, "`frequency` overlaps `density`"),
        ({"out": landau.Damping(flags=ONES.view("u1")[4:8])}, ValueError, "`flags` overlaps `density`"),
        ({"out": landau.Damping(flags=np.ones(4))}, TypeError, "`flags` has dtype float64; expected a uint8"),
        (
            {"out": landau.Damping(frequency=np.ones(1))},
            ValueError,
            r"`frequency` has shape \(1,\), but the cells",
        ),
        ({"age": np.broadcast_to(1.0, (2**50, 1))}, MemoryError, "allocate"),
    ],
)
def test_damping_rejects_invalid_argument(change, exception, message):
    with pytest.raises(exception, match=message):
        open_model().damping(**{"density": ONES, "temperature": 1, "wavenumber": 0.5, **change})


def test_advance_rejects_invalid_argument_and_writes_nothing():
    state = np.full((4, 3), 1e-3)
    repeated_cell = np.lib.stride_tricks.as_strided(state, (4, 3), (0, 8))
    for change, exception, message in [
        ({"state": state.tolist()}, TypeError, "`state` has type list"),
        ({"state": state.astype("f4")}, TypeError, "`state` has dtype float32"),
        ({"state": np.broadcast_to(state, (4, 3))}, ValueError, "`state` is not writeable"),
        ({"state": state.T}, ValueError, r"`state` has shape \(3, 4\); expected \(\*shape, 3\)"),
        ({"state": state[0]}, ValueError, r"`state` has shape \(3,\), but the cells have shape \(4,\)"),
        ({"state": repeated_cell}, ValueError, "whose axes overlap"),
        ({"state": repeated_cell[:3, 0], "density": 1}, ValueError, "whose axes overlap"),
        ({"injected_energy": state[:, 0]}, ValueError, "`state` overlaps `injected_energy`"),
        ({"dt": -1}, ValueError, "must be finite and not negative, not -1"),
        ({"dt": ONES}, ValueError, r"`dt` has shape \(4,\)"),
    ]:
        arguments = {"dt": 1, "density": ONES, "temperature": 1, "wavenumber": 0.5, "state": state, **change}
        with pytest.raises(exception, match=message):
            open_model().advance(**arguments)
        assert (state == 1e-3).all()


@pytest.mark.parametrize(
    ("call", "exception", "message"),
    [
        (lambda: landau.Model("dampnig"), OSError, "dampnig"),
        (lambda: landau.Model(ROOT / "README.md"), (OSError, ValueError), "not an ONNX file"),
        (lambda: landau.Model(b"\xff"), ValueError, "not an ONNX file"),
        (lambda: landau.Model(3), TypeError, "`name` has type int"),
        (lambda: landau.Model(engine="gpu"), ValueError, "unknown engine `gpu`"),
        (lambda: landau.Model(units="mks"), ValueError, "unknown units `mks`"),
        (lambda: landau.Model(units=(1, 1, 1)), TypeError, "expected a str or landau.Units"),
        (lambda: landau.Model(units=landau.Units(1, 0, 1)), ValueError, "the mass must be positive"),
        (lambda: landau.Model(gpu=-1), ValueError, "`gpu` is -1"),
        (lambda: open_model("five-mode").damping([], 1, 1), ValueError, "holds no damping rates"),
        (lambda: open_model("five-mode").predict(1, temperature=9), ValueError, "holds temperatures from"),
        (
            lambda: open_model().predict(-1, wavenumber=0.5),
            ValueError,
            "times must be finite and not negative",
        ),
        (lambda: open_model().find_wavenumber(1, 1, [2, 0.5]), ValueError, "below the plasma frequency"),
        (lambda: open_model().create_state((2, -1)), ValueError, "`shape` is -1"),
        (lambda: landau.find_landau_root([1, np.nan]), ValueError, "`wavenumber` must be a number"),
        (lambda: landau.find_landau_root(np.ma.masked), ValueError, "`wavenumber` has masked elements"),
    ],
)
def test_invalid_call_names_its_cause(call, exception, message):
    with pytest.raises(exception, match=message):
        call()
