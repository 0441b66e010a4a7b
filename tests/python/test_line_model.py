"""Training and checking a model of the line closure."""

import io

import numpy as np

RECIPE = """
name = "small"
tolerance = 2
[problem]
kind = "line"
wavenumber = [0.3, 0.5]
max_amplitude = 0.1
t_end = 8
single_wave_t_end = 16
[data]
training_runs = 16
test_runs = 4
output_step = 0.8
tolerance = 0.03
[training]
optimiser = "natural-gradient"
steps = 8
batch = 8
learning_rate = 1e-2
"""


def test_training_resumes_to_the_same_bytes(landau, tmp_path):
    (tmp_path / "recipe.toml").write_text(RECIPE)
    command = ["train", "recipe.toml", "--out"]
    landau(*command, "resumed.onnx", "--stop-after", 3, cwd=tmp_path)
    paused = (tmp_path / "resumed.onnx").read_bytes()
    landau(*command, "resumed.onnx", cwd=tmp_path)
    landau(*command, "whole.onnx", cwd=tmp_path)
    assert paused != (tmp_path / "resumed.onnx").read_bytes() == (tmp_path / "whole.onnx").read_bytes()


def test_recipe_rejects_settings_of_other_kinds(landau, tmp_path):
    for recipe, expected in [
        (RECIPE.replace("natural-gradient", "adam"), "need each other"),
        (RECIPE + "[network]\nwidth = 64\n", "fixed network"),
        (RECIPE.replace("output_step = 0.8", "output_step = 0.7"), "multiple of `output_step`"),
    ]:
        (tmp_path / "recipe.toml").write_text(recipe)
        assert expected in landau.run_failing(
            "train", tmp_path / "recipe.toml", "--out", tmp_path / "model.onnx"
        )


def test_check_judges_field_energy_and_moments(landau):
    errors = np.genfromtxt(
        io.StringIO(landau("check", "line-closure", "--runs", 6)), delimiter=",", names=True
    )
    assert errors["error"].mean() < 0.05 and errors["moment_error"].mean() < 0.12
    message = landau.run_failing("check", "line-closure", "--runs", 2, "--tolerance", 1e-4)
    assert "the error in W is above" in message and "the mean error in (n, u, T) is above" in message
