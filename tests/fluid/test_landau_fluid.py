"""`landau-fluid` against the kinetic solver, and its handling of flags and profiles."""

import io
import math
import os
import random
import subprocess
from pathlib import Path

import numpy as np
import pytest
from line_accuracy import MAX_ERROR
from line_cases import FAMILIES, Runner, compute_error, create_case, run_command
from line_inhomogeneity import INHOMOGENEOUS, create_mode_case

ROOT = Path(__file__).parents[2]
LANDAU = os.environ.get("LANDAU", str(ROOT / "target/release/landau"))
FLUID = str(ROOT / "build/landau-fluid")
NONLINEAR = 1


@pytest.fixture
def runner(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Runner(LANDAU, FLUID, tmp_path)


def run_fluid(flags):
    return np.loadtxt(io.StringIO(run_command(FLUID, *flags.split())), delimiter=",", skiprows=1)


def get_error_message(*arguments):
    result = subprocess.run(arguments, capture_output=True, text=True, check=False)
    assert result.returncode == 1, result
    return result.stderr


@pytest.mark.parametrize("family", FAMILIES)
def test_line_closure_passes_check_and_hammett_perkins_fails(runner, family):
    case = create_case(family, random.Random(family), 3e-4, runner.directory)
    check_command = [LANDAU, "check", "--moments=fluid.csv", *case.flags, f"--tolerance={MAX_ERROR}"]
    run = runner.run_fluid(case, "--closure=line")
    reported_error = float(run_command(*check_command).splitlines()[1].split(",")[0])
    assert run.flags == 0
    reference = runner.solve_kinetic(case, run.x, 1e-3)
    assert compute_error(case, run, reference) == pytest.approx(reported_error, rel=0.05)
    assert compute_error(case, runner.run_fluid(case, "--closure=line", "--split"), reference) < MAX_ERROR
    runner.run_fluid(case, "--closure=hammett-perkins")
    assert "above the tolerance" in get_error_message(*check_command)


@pytest.mark.parametrize("method", ["", "--split"])
def test_trapping_wave_is_flagged(method):
    rows = run_fluid(f"--closure line {method} --mode 0.3:0.03 --t-end 40 --diagnostics")
    assert NONLINEAR in rows[:, 3]


@pytest.mark.parametrize("method", [[], ["--split"]])
@pytest.mark.parametrize("is_ion", [False, True])
def test_long_wave_on_profile_is_flagged(runner, is_ion, method):
    case = create_mode_case(random.Random(1), 1, is_ion, runner.directory)
    assert case.background_amplitude > 0.25
    assert runner.run_fluid(case, "--closure=line", *method).flags == INHOMOGENEOUS


@pytest.mark.parametrize("method", ["", "--split"])
def test_strong_ripple_is_not_flagged_as_a_profile(method):
    rows = run_fluid(f"--closure line {method} --mode 0.3:0.1 --t-end 20 --diagnostics")
    assert set(rows[:, 3]) == {0, NONLINEAR}


@pytest.mark.parametrize(("closure", "exponent"), [("relaxation", 1), ("conduction", -1)])
def test_peer_equals_hammett_perkins_at_its_wavenumber(closure, exponent):
    case = "--mode 0.4:1e-6 --temperature 1.5 --t-end 10 --cells 64"
    expected = run_fluid(f"--closure hammett-perkins {case}")[:, 1]
    actual = run_fluid(f"--closure {closure} --coefficient {math.sqrt(8 / math.pi) * 0.4**exponent} {case}")
    assert np.linalg.norm(actual[:, 1] - expected) < 1e-3 * np.linalg.norm(expected)


def create_profile_text(row_count=21, origin=-3.0, contrast=0.5):
    """A perturbed background of mean 2 at T = 1.5, with a period of 20."""
    x = origin + 20 * np.arange(row_count) / row_count
    angle = math.tau * x / 20
    background = 2 * (1 + contrast * np.cos(angle))
    columns = [x, background + 0.01 * np.sin(2 * angle), 0.01 * np.cos(angle), 1.5 + 0.02 * np.sin(angle)]
    rows = [",".join(f"{value:.12g}" for value in row) for row in zip(*columns, background, strict=True)]
    return "\n".join(["x,density,velocity,temperature,background_density", *rows, ""])


PROFILE_FLAGS = "--closure line --profile profile.csv --temperature 1.5 --cells 64 --t-end 5"


@pytest.mark.parametrize("species", ["", "--species ion --temperature-ratio 3"])
@pytest.mark.parametrize("method", ["", "--split"])
def test_profile_conserves_energy(runner, species, method):
    Path("profile.csv").write_text(create_profile_text())
    rows = run_fluid(f"{PROFILE_FLAGS} {species} {method} --diagnostics")
    assert np.ptp(rows[:, 2]) < 1e-3 * np.ptp(rows[:, 1])


@pytest.mark.parametrize("species", ["", "--species ion --temperature-ratio 3"])
def test_travelling_mode_on_profile_matches_solver(runner, species):
    Path("profile.csv").write_text(create_profile_text(contrast=0))
    case = f"--profile profile.csv --temperature 1.5 --mode={-math.tau / 20}:0.01:1 --travelling {species}"
    run_fluid(f"--closure line {case} --t-end 5 --moments moments.csv")
    assert run_command(LANDAU, "check", "--moments=moments.csv", *case.split(), f"--tolerance={MAX_ERROR}")


@pytest.mark.parametrize(
    "convert",
    [
        lambda text: text.replace(",", ";").replace(".", ",").replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: ("Run 5\n\n# " + text.upper().replace(",", "\t")).encode("utf-16"),
        lambda text: "\n".join(text.splitlines()[:1] + text.splitlines()[:0:-1]).replace(",", "  ").encode(),
        lambda _: create_profile_text(row_count=32, origin=100.0).encode(),
    ],
)
def test_profile_variants_give_the_same_result(runner, convert):
    Path("profile.csv").write_text(create_profile_text())
    expected = run_fluid(PROFILE_FLAGS)
    Path("profile.csv").write_bytes(convert(create_profile_text()))
    np.testing.assert_allclose(run_fluid(PROFILE_FLAGS), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("velocity", "u", "no column `velocity`"),
        ("background_density", "n0", "unread numbers under `n0`"),
        ("\n-3,", "\n-3.5,", "equally spaced"),
        ("\n-3,", "\nnan,", "line 2"),
        ("\n-3,", "\n-3,-", "`density`"),
    ],
)
def test_invalid_profile_is_rejected_as_by_solve(runner, old, new, cause):
    Path("profile.csv").write_text(create_profile_text().replace(old, new))
    assert cause in get_error_message(FLUID, *PROFILE_FLAGS.split())
    assert cause in get_error_message(LANDAU, "solve", "--profile=profile.csv", "--t-end=1")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,density,velocity\n1,1.1,0\n3,0.9,0\n5,1,0\n", "no column `temperature`; its columns are `x`, "),
        ("Run 5\nx density\n1 1.1\n3 0.9\n5 1\n", "no column `velocity`; its columns are `x`, `density`"),
        ("", "found no header"),
    ],
)
def test_profile_with_too_few_columns_is_rejected_as_by_solve(runner, text, cause):
    Path("profile.csv").write_text(text)
    assert cause in get_error_message(FLUID, *PROFILE_FLAGS.split())
    assert cause in get_error_message(LANDAU, "solve", "--profile=profile.csv", "--t-end=1")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--mode 0.3:0.01:1 --walls", "the density is not even"),
        ("--mode 0.3:0.01 --travelling --walls", "the velocity is not odd"),
        ("--drive 0.3:0.01:1.2 --walls", "the drives is not odd"),
        ("--mode 0.3:0.01 --species ion", "--temperature-ratio"),
        ("--mode 0.3:0.01 --species ion --temperature-ratio 2 --closure learned", "for electrons"),
        ("--mode 0.3:0.01 --closure relaxation", "--coefficient"),
        ("--mode 0.3:0.01 --out new.csv --moments ./new.csv", "the same file"),
        ("--mode 0.3:0.01 --moments /dev/stdout", "the same file"),
        ("--profile profile.csv --moments profile.csv", "must not overwrite an input"),
        ("--profile profile.csv --mode 0.4:0.01", "k = 0.4"),
    ],
)
def test_invalid_flags_are_rejected_and_write_nothing(runner, flags, cause):
    Path("profile.csv").write_text(create_profile_text())
    assert cause in get_error_message(FLUID, "--closure=line", "--t-end=1", *flags.split())
    assert os.listdir() == ["profile.csv"]
    assert Path("profile.csv").read_text() == create_profile_text()
