"""Model files and data sets, read by the tools that users have."""

import csv
import hashlib
import io
import json
import signal
import subprocess
import time
from pathlib import Path

import h5py
import numpy as np
import onnx
import onnxruntime
import pytest

MODELS = sorted((Path(__file__).parents[2] / "models").glob("*.onnx"))
RECIPE = """
name = "small"
tolerance = 0.02
[problem]
kind = "wave"
wavenumber = [0.4, 0.6]
max_amplitude = 0.1
max_amplitude_per_wavenumber = 1
t_end = 12
[data]
training_runs = 120
test_runs = 10
output_step = 0.2
tolerance = 1e-6
[training]
steps = 800
"""


def parse_table(text):
    return np.genfromtxt(io.StringIO(text), delimiter=",", names=True)


def compute_checksum(model):
    """The checksum of a trained model, as docs/training.md defines it."""
    weights = hashlib.sha256(b"".join(tensor.raw_data for tensor in model.graph.initializer)).hexdigest()
    entries = [entry for entry in model.metadata_props if entry.key != "landau.checksum"]
    entries.sort(key=lambda entry: entry.key)
    covered = onnx.ModelProto(opset_import=model.opset_import, metadata_props=entries)
    return hashlib.sha256(weights.encode() + covered.SerializeToString()).hexdigest()


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_shipped_model_is_valid_onnx_and_holds_its_recipe(path):
    model = onnx.load(path)
    onnx.checker.check_model(model, full_check=True)
    metadata = {entry.key: json.loads(entry.value) for entry in model.metadata_props}
    assert (metadata["landau.format_version"], metadata["landau.features_version"]) == (2, 1)
    assert metadata["landau.checksum"] == compute_checksum(model)
    assert metadata["landau.recipe"] == path.with_suffix(".toml").read_text()


def test_onnx_runtime_evaluates_model_without_the_library(landau):
    expected = parse_table(landau("predict", "damping", "--mode", "0.35:0.2", "--t-end", 60))
    inputs = {
        "branch": np.tile(np.float32([0.35, 0.2]), (len(expected), 1)),
        "trunk": np.float32(expected["t"])[:, None],
    }
    session = onnxruntime.InferenceSession(landau.models / "damping.onnx")
    names = ["field_energy_ratio", "log_wave_energy_shift", "damping_rate_shift"]
    ratio, log_energy, rate = (column[:, 0] for column in session.run(names, inputs))
    initial_energy = np.pi / 0.35 * (0.2 / 0.35) ** 2
    assert np.abs(np.maximum(ratio, 0) - expected["field_energy"] / initial_energy).max() < 2e-4
    assert np.abs(-0.5 * np.gradient(log_energy, 0.1) - rate)[1:-1].max() < 2e-4


def test_single_mode_is_rebuilt_by_its_recipe(landau, tmp_path):
    output_paths = [tmp_path / "one.onnx", tmp_path / "two.onnx"]
    for threads, out in enumerate(output_paths, 1):
        report = landau("train", landau.models / "single-mode.toml", "--out", out, "--threads", threads)
    test = next(row for row in csv.DictReader(io.StringIO(report)) if row["runs"] == "test")
    assert int(test["count"]) == 50 and float(test["mean_error"]) <= 1.9e-5
    assert output_paths[0].read_bytes() == output_paths[1].read_bytes()
    assert sorted(tmp_path.iterdir()) == output_paths
    rebuilt, shipped = (
        parse_table(landau("predict", m, "--t-end", 20))["field_energy"]
        for m in (output_paths[0], "single-mode")
    )
    assert np.linalg.norm(rebuilt - shipped) <= 1e-4 * np.linalg.norm(shipped)


def test_model_for_new_range_matches_shipped_model(landau, tmp_path):
    (tmp_path / "small.toml").write_text(RECIPE)
    landau("train", "small.toml", "--out", "small.onnx", cwd=tmp_path)
    landau("check", "small.onnx", cwd=tmp_path)
    assert "above the tolerance" in landau.run_failing(
        "check", "small.onnx", "--tolerance", 1e-6, "--runs", 2, cwd=tmp_path
    )
    cells = "density,temperature,wavenumber,amplitude,age\n1,1,0.5,0.08,8\n1,1,0.4,0.1,300\n"
    small, full = (
        parse_table(landau("query", "-", "--model", m, input=cells, cwd=tmp_path))
        for m in ("small.onnx", "damping")
    )
    assert np.allclose(small["wave_energy"], full["wave_energy"], rtol=0.03)
    assert list(small["flags"]) == [0, 1]


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGKILL])
def test_stopped_sweep_resumes_without_redoing_runs(landau, tmp_path, stop_signal):
    (tmp_path / "small.toml").write_text(RECIPE.replace("120", "400"))
    command = ["generate", "small.toml", "--out", "resumed.h5"]
    sweep = subprocess.Popen(
        [landau.path, *command, "--threads", "1"], cwd=tmp_path, stderr=subprocess.DEVNULL
    )
    while len(list(tmp_path.glob("*.runs/*.h5"))) < 20:
        assert sweep.poll() is None
        time.sleep(0.002)
    sweep.send_signal(stop_signal)
    assert sweep.wait() != 0 and not (tmp_path / "resumed.h5").exists()
    run_files = sorted(tmp_path.glob("*.runs/*.h5"))
    run_files[0].write_bytes(run_files[0].read_bytes()[:100])
    assert f"{len(run_files) - 1} of 410" in landau.run_unchecked(*command, cwd=tmp_path).stderr

    landau("generate", "small.toml", "--out", "whole.h5", cwd=tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["resumed.h5", "small.toml", "whole.h5"]
    assert (tmp_path / "resumed.h5").read_bytes() == (tmp_path / "whole.h5").read_bytes()
    with h5py.File(tmp_path / "resumed.h5") as data:
        assert data.attrs["format_version"] == 1 and "small" in data.attrs["recipe"]
        runs = data["training"]
        assert runs["field_energy"].shape == (400, len(data["t"]))
        assert all(array.attrs["description"] for array in runs.values())
        k, amplitude = runs["wavenumber"][:], runs["amplitude"][:]
        assert np.allclose(runs["field_energy"][:, 0], np.pi / k * (amplitude / k) ** 2, rtol=1e-6)
        assert not set(k) & set(data["test/wavenumber"][:])


def test_another_recipes_data_set_is_rejected(landau, tmp_path):
    (tmp_path / "small.toml").write_text(RECIPE.replace("120", "4"))
    landau("generate", "small.toml", "--out", "data.h5", cwd=tmp_path)
    recipe = landau.models / "single-mode.toml"
    assert "another" in landau.run_failing(
        "train", recipe, "--data", "data.h5", "--out", "m.onnx", cwd=tmp_path
    )
    assert "not a landau data set" in landau.run_failing(
        "train", recipe, "--data", "small.toml", "--out", "m.onnx", cwd=tmp_path
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("training_runs", "trainig_runs", "did you mean `training_runs`"),
        ("max_amplitude =", "maxamplitude =", "did you mean `max_amplitude`"),
        ('"wave"', '"Wave"', "did you mean `wave`"),
        ("[training]", "[trainning]", "did you mean `training`"),
        ("[0.4, 0.6]", "[0.6, 0.4]", "`wavenumber` must be [min, max]"),
        ("= 120", "= 10000000000", "`training_runs` must be from 4 to 100000"),
        ("output_step = 0.2", "output_step = 1e-9", "`output_step` must be from"),
        ("steps = 800", "steps = 800\n[network]\nwidth = 1000000", "`width` must be from 2 to 1024"),
    ],
)
def test_invalid_recipe_error_names_the_key(landau, tmp_path, old, new, message):
    (tmp_path / "wrong.toml").write_text(RECIPE.replace(old, new))
    assert message in landau.run_failing("train", "wrong.toml", "--out", "model.onnx", cwd=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["wrong.toml"]
