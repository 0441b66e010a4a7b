"""`landau solve`: its reports, case flags and moment files; and `check --moments`."""

import math
import re
import subprocess

import h5py
import numpy as np
import pytest


def test_prints_box_length_and_progress(landau):
    # These modes need a box of 333 wavelengths and several seconds, which is long enough to show progress.
    command = [landau.path, "solve", "--mode", "0.333:0.01", "--mode", "0.667:0.01", "--t-end", "30"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        box, progress = process.stderr.readline(), process.stderr.readline()
        process.kill()
    length = re.fullmatch(r"box length (\S+); wavelengths in the box: 333, 667\n", box)[1]
    assert float(length) == pytest.approx(2 * math.pi / 0.001)
    assert re.fullmatch(r"steps \d+/\d+ on \d+ × \d+ points\n", progress)


LENGTH = 2 * math.pi / 0.4
PROFILE_HEADER = "x,density,velocity,temperature"
MOMENT_HEADER = "t,x,density,velocity,pressure"
# Ions that feel no field stream freely, which has an exact solution.
FREE_STREAMING = ["--species", "ion", "--temperature-ratio", 1e-9, "--mode", "0.4:1e-4"]


def format_table(header, rows):
    return "\n".join([header, *(",".join(repr(float(value)) for value in row) for row in rows)]) + "\n"


def format_profile(positions, header=PROFILE_HEADER):
    return format_table(header, [(x, 1 + 0.05 * math.cos(0.4 * x), 0, 1) for x in positions])


def solve_energy(landau, *flags, **options):
    output = landau("solve", "--t-end", 5, "--tolerance", 1e-6, *flags, **options)
    return np.loadtxt(output.splitlines()[1:], delimiter=",")[:, 1]


def compute_free_streaming(t, x):
    """n, u, p and q to first order in the amplitude."""
    phase = 0.4 * t
    decay = 1e-4 * np.exp(-(phase**2) / 2)
    even, odd = decay * np.cos(0.4 * x), decay * np.sin(0.4 * x)
    return 1 + even, phase * odd, 1 + (1 - phase**2) * even, -(phase**3) * odd


def create_moment_rows(times, scale=1.0):
    positions = (-5.0, -4.1, -1.0, 0.3, 2.0, 5.5, 7.0, 10.2)
    equilibrium = np.array([1, 0, 1])
    return [
        (t, x, *(equilibrium + scale * (compute_free_streaming(t, x)[:3] - equilibrium)))
        for t in times
        for x in positions
    ]


def test_profile_layouts_match_the_same_mode(landau):
    expected = solve_energy(landau, "--mode", "0.4:0.05")
    nodes = np.linspace(0, LENGTH, 17)
    for text, flags in [
        (format_profile(nodes[:-1]), []),
        (format_profile(nodes[:-1] + LENGTH / 32), []),
        (format_profile(nodes[:0:-1] - 3), []),
        (format_profile(nodes), ["--length", LENGTH]),
        (
            format_profile(nodes[:-1], "x,n,velocity,T"),
            ["--column", "density=n", "--column", "temperature=T"],
        ),
    ]:
        actual = solve_energy(landau, "--profile", "-", *flags, input=text)
        assert np.linalg.norm(actual - expected) < 2e-6 * np.linalg.norm(expected)


def test_invalid_case_flags_are_refused(landau):
    nodes = np.linspace(0, LENGTH, 17)
    profile = ["--profile", "-"]
    for flags, text, expected in [
        (profile, format_profile(nodes), "the period is ambiguous: give --length 15.70796"),
        (profile, format_profile(nodes[:-1] ** 1.1), "line 3: the rows must be equally spaced"),
        (profile, format_profile(nodes[:-1]) + "16,nan,0,1\n", "line 18: `density` must be finite"),
        ([*profile, "--length", 20], format_profile(nodes[:-1]), "not the profile's period"),
        ([*profile, "--drive", "0.5:0.1:1"], format_profile(nodes[:-1]), "wavelengths of k = 0.5"),
        (["--drive", "0.4:0.1"], "", "K:E:OMEGA"),
        (["--mode", "0.4:0.1", "--species", "ion"], "", "needs --temperature-ratio"),
        (["--mode", "0.4:0.1", "--temperature-ratio", 3], "", "needs --species ion"),
        (["--mode", "0.4:0.1", "--column", "x=z"], "", "--profile"),
    ]:
        assert expected in landau.run_failing("solve", "--t-end", 1, *flags, input=text)


def test_moment_file_holds_free_streaming_over_the_whole_box(landau, tmp_path):
    path = tmp_path / "moments.h5"
    landau("solve", *FREE_STREAMING, "--t-end", 10, "--length", 3 * LENGTH, "--moments", path)
    with h5py.File(path) as file:
        assert file.attrs["format_version"] == 1 and all(file[name].attrs["description"] for name in file)
        t, x = file["t"][:], file["x"][:]
        assert t == pytest.approx(np.arange(101) / 10)
        assert x == pytest.approx((np.arange(len(x)) + 0.5) * 3 * LENGTH / len(x))
        names = ("density", "velocity", "pressure", "heat_flux")
        for name, expected in zip(names, compute_free_streaming(t[:, None], x), strict=True):
            assert np.abs(file[name][:] - expected).max() < 3e-8, name
        assert np.abs(file["field"][0] / (1e-9 * 0.4e-4) - np.sin(0.4 * x)).max() < 1e-3


def test_oversized_or_streamed_moment_file_is_refused(landau, tmp_path):
    solve = ["solve", "--mode", "0.4:0.1", "--t-end", 10, "--moments"]
    path = tmp_path / "moments.h5"
    path.write_text("earlier")
    message = landau.run_failing(*solve, path, "--output-step", 1e-5)
    assert "over the limit of 10000000 samples" in message and "box length" not in message
    assert path.read_text() == "earlier"
    assert "must be a regular file" in landau.run_failing(*solve, "/dev/null")


def test_check_scores_moments_at_the_hosts_own_points(landau, tmp_path):
    check = ["check", *FREE_STREAMING, "--moments", "-"]
    times = np.linspace(0, 6, 14)
    restarted = create_moment_rows(times[:9], scale=5)[:-3] + create_moment_rows(times)
    result = landau.run_unchecked(
        *check, "--plot", tmp_path / "error.svg", input=format_table(MOMENT_HEADER, restarted)
    )
    assert result.returncode == 0 and float(result.stdout.splitlines()[1].split(",")[0]) < 3e-4
    assert "scored 14 snapshots from t = 0 to 6" in result.stderr and "replaced 9" in result.stderr

    result = landau.run_unchecked(
        *check, input=format_table(MOMENT_HEADER, create_moment_rows(times, scale=1.1))
    )
    assert result.returncode == 1 and "above the tolerance" in result.stderr
    assert float(result.stdout.splitlines()[1].split(",")[0]) == pytest.approx(0.1, abs=3e-4)

    rows = create_moment_rows(times)
    for invalid_rows, flags, expected in [
        (rows, ["--t-end", 8], "before the end time"),
        (rows[:16] + rows[-16:], [], "do not cover"),
        (rows[:-3], [], "covers only x = -5 to 2"),
        (sorted(rows, key=lambda row: row[1]), [], "must be consecutive"),
        ([*rows, (6, 11, 1, math.nan, 1)], [], "`velocity` is NaN at t = 6, x = 11"),
    ]:
        assert expected in landau.run_failing(*check, *flags, input=format_table(MOMENT_HEADER, invalid_rows))


def test_check_takes_the_case_flags_of_solve(landau, tmp_path):
    profile, moments, curve = tmp_path / "profile.csv", tmp_path / "moments.h5", tmp_path / "curve.csv"
    profile.write_text(format_profile(np.arange(8) * LENGTH / 8, "x,n,velocity,temperature"))
    ions = ["--species", "ion", "--temperature-ratio", 4, "--t-end", 5, "--profile", profile]
    case = [*ions, "--drive", "0.8:0.01:1:4"]
    landau("solve", *case, "--column", "density=n", "--moments", moments, "--out", curve)
    landau("check", *case, "--column", "density=n", "--curve", curve)
    check = ["check", "--moments", moments, "--column", "profile.density=n"]
    landau(*check, *case)
    assert "above the tolerance" in landau.run_failing(*check, *ions)
    assert "no dataset `P`" in landau.run_failing(*check, *case, "--column", "pressure=P")
    with h5py.File(moments, "r+") as file:
        file.attrs["format_version"] = 2
    assert "needs a newer landau" in landau.run_failing(*check, *case)
