"""The package gives the command's results, bit for bit."""

import io
import os
import subprocess

import h5py
import numpy as np
import pytest
from line_cases import assert_same_bits
from model_cases import create_cells, open_model

import landau

X = (np.arange(16) + 0.5) * 4 * np.pi / 16
PROFILE = landau.Profile(x=X, density=1 + 0.1 * np.cos(X / 2), velocity=0.01 * np.sin(X / 2), temperature=1)
# Each case as the command's flags and as keywords.
CASES = [
    ("--mode 0.35:0.1 --mode 0.7:0.02:1.5", {"modes": [(0.35, 0.1), landau.Mode(0.7, 0.02, phase=1.5)]}),
    (
        "--mode 0.4:0.05 --travelling --temperature 1.2",
        {"modes": np.array([[0.4, 0.05]]), "travelling": True, "temperature": 1.2},
    ),
    (
        f"--mode 0.2:1e-3 --beam-speed 2.4 --length {20 * np.pi}",
        {"modes": [(0.2, 1e-3)], "beam_speed": 2.4, "length": 20 * np.pi},
    ),
    (
        "--drive 0.3:1e-3:0.8:4:1 --drive 0.6:1e-3:1 --species ion --temperature-ratio 5",
        {
            "drives": [(0.3, 1e-3, 0.8, 4, 1), landau.Drive(0.6, 1e-3, 1)],
            "species": "ion",
            "temperature_ratio": 5,
        },
    ),
    ("--profile profile.csv", {"profile": PROFILE}),
    ("--profile profile.csv", {"profile": {**PROFILE, "background_density": 1 + 0.09 * np.cos(X / 2)}}),
]


def format_table(columns):
    rows = np.column_stack([values.ravel() for values in np.broadcast_arrays(*columns.values())])
    return "\n".join([",".join(columns), *(",".join(map(repr, row)) for row in rows.tolist()), ""])


def run_command(arguments, columns=None):
    """Returns the process, with `columns` on its standard input, and its table."""
    command = [os.environ["LANDAU"], *arguments.split()]
    process = subprocess.run(
        command, input=format_table(columns) if columns else "", capture_output=True, text=True, check=False
    )
    assert process.stdout, process.stderr
    return process, np.genfromtxt(io.StringIO(process.stdout), delimiter=",", names=True)


def assert_matches_table(result, table):
    for name in table.dtype.names:
        assert_same_bits(getattr(result, name).astype(float), table[name])


@pytest.fixture(params=CASES, ids=[flags for flags, _ in CASES])
def case(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if profile := request.param[1].get("profile"):
        (tmp_path / "profile.csv").write_text(format_table(profile))
    return request.param


@pytest.mark.parametrize(
    ("name", "engine", "units", "scales"),
    [
        ("damping", "table", "normalised", (1, 1, 1, 1, 1)),
        ("travelling", "table", "si", (1e18, 1e-17, 2e4, 1, 2e-11)),
        ("damping", "ort", "si-ev", (1e18, 4000, 2e3, 1, 2e-11)),
        ("damping", "table", "cgs", (1e12, 1e-10, 200, 1, 2e-11)),
    ],
)
def test_damping_matches_query(name, engine, units, scales):
    cells = {
        key: scale * values for (key, values), scale in zip(create_cells(300).items(), scales, strict=True)
    }
    cells["density"][7] = np.nan
    model = open_model(name, engine, units)
    _, table = run_command(f"query - --model {name} --engine {engine} --units {units}", cells)
    assert {0, 1, 2} <= set(table["flags"]) and len(table.dtype.names) == 8
    assert_matches_table(model.damping(**cells), table)
    for index in range(20):
        result = model.damping(**{key: values[index] for key, values in cells.items()})
        assert [getattr(result, key) for key in table.dtype.names] == list(table[index])


def test_default_amplitude_and_age_match_linear_query():
    cells = create_cells(100)
    _, table = run_command("query - --linear", cells)
    assert_matches_table(
        open_model().damping(cells["density"], cells["temperature"], cells["wavenumber"]), table
    )


@pytest.mark.parametrize(
    ("name", "engine", "flags", "keywords"),
    [
        ("damping", "table", "--mode 0.35:0.1", {"wavenumber": 0.35, "amplitude": 0.1}),
        ("five-mode", "table", "", {}),
        ("single-mode", "ort", "", {}),
    ],
)
def test_predict_matches_command(name, engine, flags, keywords):
    _, table = run_command(f"predict {name} --engine {engine} --temperature 1.25 --t-end 20 {flags}")
    temperatures = np.linspace(1, 1.25, 400 if engine == "table" else 3)
    for temperature in (1.25, temperatures):
        curves = (
            open_model(name, engine).predict(table["t"], temperature=temperature, **keywords).field_energy
        )
        assert_same_bits(np.atleast_2d(curves)[-1], table["field_energy"])


def test_landau_root_matches_dispersion():
    _, table = run_command("dispersion")
    assert_matches_table(landau.find_landau_root(table["wavenumber"]), table[["frequency", "damping_rate"]])


def test_solve_matches_command(case):
    flags, keywords = case
    assert_matches_table(landau.solve(t_end=5, **keywords), run_command(f"solve --t-end 5 {flags}")[1])
    process, table = run_command(
        f"solve --t-end 5 --output-step 0.5 --tolerance 1e-3 --moments run.h5 {flags}"
    )
    run = landau.solve(t_end=5, output_step=0.5, tolerance=1e-3, moments=True, **keywords)
    assert_matches_table(run, table)
    assert "{} × {} points, {} steps".format(*run.grid) in process.stderr
    with h5py.File("run.h5") as file:
        assert len(file) == 7 and file.attrs["length"] == run.length
        for name, dataset in file.items():
            assert_same_bits(getattr(run, name), dataset[:])


@pytest.mark.parametrize(("factor", "is_passed"), [(1.001, True), (0.5, False)])
def test_checks_match_command(case, factor, is_passed):
    flags, keywords = case
    run = landau.solve(t_end=5, output_step=0.5, tolerance=1e-3, moments=True, **keywords)
    curve = {"t": run.t, "field_energy": factor * run.field_energy}
    moments = {
        "t": run.t,
        "x": run.x,
        "density": run.density,
        "velocity": factor * run.velocity,
        "pressure": run.pressure,
    }
    curve_check = landau.check_curve(**curve, t_end=4, **keywords)
    moment_check = landau.check_moments(**moments, t_end=4, **keywords)
    for check, flag, columns in [
        (curve_check, "--curve", curve),
        (moment_check, "--moments", {**moments, "t": run.t[:, None]}),
    ]:
        process, table = run_command(f"check {flag} - --t-end 4 {flags}", columns)
        assert bool(check) == (process.returncode == 0) == is_passed
        assert process.stderr.endswith(check.message + "\n")
        assert all(getattr(check, name) == table[name] for name in table.dtype.names if "error" in name)
