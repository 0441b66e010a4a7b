"""The files that release 0.1 wrote, and the listings of its manual, give that release's results."""

import csv
import io
import re

import numpy as np
import pytest
from host_tools import LANDAU, ROOT, build_program, parse_numbers, run

RELEASE = ROOT / "tests/data/release-0.1"
LISTINGS = sorted(path for path in (RELEASE / "listings").iterdir() if path.suffix != ".out")
NUMBER = re.compile(r"-?\d*\.?\d+(?:e[-+]?\d+)?")


def parse_table(text):
    return np.genfromtxt(io.StringIO(text), delimiter=",", names=True)


def assert_same_table(text, expected_name, tolerance):
    """Compares each released column, relative to its largest value. Later versions may add columns."""
    actual, expected = parse_table(text), parse_table((RELEASE / expected_name).read_text())
    for column in expected.dtype.names:
        scale = np.abs(expected[column]).max()
        np.testing.assert_allclose(actual[column], expected[column], rtol=0, atol=tolerance * scale)


def parse_mean_error(report):
    rows = csv.DictReader(io.StringIO(report))
    return next(float(row["mean_error"]) for row in rows if (row["runs"], row["quantity"]) == ("test", "W"))


@pytest.fixture(scope="module")
def closure_program(tmp_path_factory):
    return build_program(RELEASE / "closure.c", tmp_path_factory.mktemp("closure"))


@pytest.mark.parametrize(
    ("name", "engine"), [("temperature", "table"), ("temperature", "ort"), ("imported", "ort")]
)
def test_released_model_predicts_the_same_curve(name, engine):
    flags = ["--temperature", 1.2, "--t-end", 10, "--output-step", 1, "--engine", engine]
    assert_same_table(run(LANDAU, "predict", RELEASE / f"{name}.onnx", *flags).stdout, f"{name}.csv", 1e-5)


def test_released_wave_model_gives_the_same_query_results():
    output = run(LANDAU, "query", RELEASE / "cells.csv", "--model", RELEASE / "wave.onnx").stdout
    actual, expected = parse_table(output), parse_table((RELEASE / "wave.csv").read_text())
    cells = parse_table((RELEASE / "cells.csv").read_text())
    omega = np.sqrt(cells["density"])
    energy = (cells["density"] * cells["amplitude"] / cells["wavenumber"]) ** 2 / 4
    scales = {"damping_rate": omega, "frequency": omega, "heating_rate": omega * energy, "kinetic_score": 1}
    # The tables are fitted anew, so the bound is their documented tolerance, relative to ω_p and U0.
    for column in expected.dtype.names:
        assert np.all(np.abs(actual[column] - expected[column]) <= 2e-4 * scales.get(column, energy)), column


def test_released_spectrum_model_gives_the_same_closure(closure_program):
    history = run(closure_program, "start", RELEASE / "spectrum.onnx").stdout
    actual = parse_numbers(run(closure_program, "evaluate", input=history).stdout)
    np.testing.assert_allclose(
        actual, parse_numbers((RELEASE / "spectrum.txt").read_text()), rtol=0, atol=1e-7
    )


def test_released_history_gives_the_same_heat_flux(closure_program):
    actual = parse_numbers(
        run(closure_program, "evaluate", input=(RELEASE / "history.txt").read_text()).stdout
    )
    expected = parse_numbers((RELEASE / "history-heat-flux.txt").read_text())
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("kind", ["temperature", "wave", "spectrum"])
def test_released_model_keeps_its_metadata(kind):
    model = RELEASE / f"{kind}.onnx"
    assert run(LANDAU, "info", model, "--recipe").stdout == (RELEASE / f"{kind}.toml").read_text()
    rows = dict(csv.reader(io.StringIO(run(LANDAU, "info", model).stdout)))
    assert (rows["name"], rows["problem.kind"], rows["format_version"]) == (kind, kind, "1")
    mean_error = float(NUMBER.search(rows["test_error"])[0])
    assert mean_error == pytest.approx(parse_mean_error((RELEASE / f"{kind}-errors.csv").read_text()), 0.01)


@pytest.mark.parametrize("kind", ["temperature", "wave", "spectrum"])
def test_released_data_set_trains(tmp_path, kind):
    flags = ["--data", RELEASE / f"{kind}.h5", "--out", tmp_path / "model.onnx"]
    report = run(LANDAU, "train", RELEASE / f"{kind}.toml", *flags).stdout
    assert parse_mean_error(report) < 2 * parse_mean_error((RELEASE / f"{kind}-errors.csv").read_text())


@pytest.mark.parametrize("source", LISTINGS, ids=lambda path: path.name)
def test_released_listing_compiles_and_runs(tmp_path, source):
    program = build_program(source, tmp_path)
    if source.name == "gpu.cpp":
        return
    # A model's hash covers its metadata, which later versions extend.
    actual, expected = (
        re.sub(r"[0-9a-f]{64}", "HASH", text)
        for text in (run(program).stdout, source.with_name(f"{source.name}.out").read_text())
    )
    assert NUMBER.sub("#", actual) == NUMBER.sub("#", expected)
    actual, expected = (np.float64(NUMBER.findall(text)) for text in (actual, expected))
    # `max_rate` is a bound on the closure's rates, and release 0.1's was too low for some hosts.
    if source.name == "embedding-closure.c":
        assert expected[0] <= actual[0] <= 2 * expected[0]
    else:
        np.testing.assert_allclose(actual, expected, rtol=1e-4)
