"""`landau check` rejects curves and models above the tolerance, and accepts those within it."""

import csv
import io
import re

import pytest

CASE = ["--mode", "0.5:0.01"]
WAVE_RECIPE = """
name = "undertrained"
tolerance = 0.01
[problem]
kind = "wave"
wavenumber = [0.7, 1.0]
max_amplitude = 0.3
max_amplitude_per_wavenumber = 1
t_end = 15
[data]
training_runs = 40
test_runs = 2
output_step = 0.2
tolerance = 1e-3
[training]
steps = 200
"""


@pytest.fixture(scope="module")
def rows(landau):
    """The kinetic (t, W) of `CASE`, from t = 0 to 10 in steps of 0.5."""
    lines = landau("solve", *CASE, "--t-end", 10, "--output-step", 0.5).splitlines()[1:]
    return [tuple(map(float, line.split(","))) for line in lines]


def format_curve(rows):
    return "t,field_energy\n" + "".join(f"{t},{energy}\n" for t, energy in rows)


def check_curve(landau, text, *flags):
    """Returns whether the curve passed, and the verdict."""
    result = landau.run_unchecked("check", "--curve", "-", *CASE, *flags, input=text)
    assert result.returncode in (0, 1), result.stderr
    return result.returncode == 0, result.stderr


def test_check_scores_host_curve(landau):
    case = ["--mode", "0.35:0.1", "--temperature", 0.8]
    curve = landau("solve", *case, "--t-end", 20)
    check = ["check", "--curve", "-", "--tolerance", 1e-3]
    landau(*check, *case, input=curve.replace(",", ";").replace(".", ","))
    message = landau.run_failing(*check, "--mode", "0.35:0.1", input=curve)
    assert "above the tolerance" in message and "factor" not in message
    assert "before the end time" in landau.run_failing(*check, *case, "--t-end", 30, input=curve)
    assert "line 203: the curve is not finite" in landau.run_failing(*check, *case, input=curve + "21,nan\n")


def test_verdict_states_the_span_and_the_row_count(landau, rows):
    passed, verdict = check_curve(landau, format_curve(rows), "--t-end", 8)
    assert passed and "17 rows from t = 0 to 8" in verdict


@pytest.mark.parametrize(
    ("indices", "flags"),
    [
        ([0, 1, 20], ["--t-end", 9.9]),
        ([0, 1, 20], []),
        (range(10, 21), ["--t-end", 10]),
        ([*range(6), *range(15, 21)], ["--t-end", 10]),
        ([*range(20), 1, 20], []),
    ],
)
def test_rows_must_cover_the_span(landau, rows, indices, flags):
    passed, verdict = check_curve(landau, format_curve(rows[index] for index in indices), *flags)
    assert not passed and "do not cover" in verdict


@pytest.mark.parametrize("header", ["", "t,field_energy\n"])
def test_restart_replaces_every_row_from_its_time_on(landau, rows, header):
    diverged = format_curve([*rows[:8], (4.0, 1.0), (4.25, 1e9), (4.75, "nan")])
    restarted = format_curve(rows[8:]).replace("t,field_energy\n", header)
    passed, verdict = check_curve(landau, diverged + restarted, "--t-end", 10)
    assert passed and "21 rows" in verdict and "replaced 3" in verdict


@pytest.mark.parametrize("factor", [0.5, 2.0, 0.0796, 4.43e-12])
def test_constant_factor_fails_and_is_named(landau, rows, factor):
    passed, verdict = check_curve(landau, format_curve((t, factor * energy) for t, energy in rows))
    assert not passed and float(re.search(r"constant factor of (\S+),", verdict)[1]) == factor


@pytest.mark.parametrize(
    ("header", "time_header", "energy_header"),
    [
        ("# history\n# [1]=step   [2]=time   [3]=energy ", "[2]=time", "[3]=energy"),
        ("#[0]step() [1]time(s) [2]E(J)", "[1]time(s)", "[2]E(J)"),
    ],
)
def test_foreign_header_is_listed_and_then_read(landau, rows, header, time_header, energy_header):
    text = header + "".join(f"\n {step} {t:e} {energy:e}" for step, (t, energy) in enumerate(rows))
    passed, message = check_curve(landau, text)
    assert not passed and f"`{time_header}`, `{energy_header}`" in message
    flags = ["--column", f"t={time_header}", "--column", f"field_energy={energy_header}"]
    assert check_curve(landau, text, *flags)[0]


def test_wave_model_with_the_right_field_energy_fails_on_its_damping(landau, tmp_path):
    (tmp_path / "wave.toml").write_text(WAVE_RECIPE)
    landau.run_unchecked("train", "wave.toml", "--out", "wave.onnx", cwd=tmp_path)
    result = landau.run_unchecked("check", "wave.onnx", "--runs", 6, cwd=tmp_path)
    assert all(float(row["error"]) < 0.01 for row in csv.DictReader(io.StringIO(result.stdout)))
    assert result.returncode == 1 and "ln U (rms) is above the tolerance" in result.stderr


@pytest.mark.parametrize("model", ["damping", "travelling"])
def test_shipped_wave_model_passes_on_every_quantity(landau, model):
    runs = list(csv.DictReader(io.StringIO(landau("check", model, "--runs", 2))))
    for column in ["error", "log_wave_energy_error", "damping_rate_error", "frequency_error"]:
        assert len(runs) == 2 and all(0 < float(run[column]) < 0.1 for run in runs)
