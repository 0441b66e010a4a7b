"""Builds ONNX files, and runs the commands that read them."""

import io

import numpy as np
from host_tools import LANDAU, ROOT, run
from onnx import helper

RECIPE = ROOT / "models/single-mode.toml"
SHIPPED_MODEL = ROOT / "models/single-mode.onnx"


def build_import_command(path, recipe=RECIPE):
    return [LANDAU, "import", path, "--recipe", recipe, "--out", path.with_name("model.onnx")]


def predict(model, temperature=1):
    flags = ["--temperature", temperature, "--t-end", 20, "--output-step", 2]
    return np.loadtxt(io.StringIO(run(LANDAU, "predict", model, *flags).stdout), delimiter=",", skiprows=1)[
        :, 1
    ]


def save_model(model, directory):
    path = directory / "edited.onnx"
    path.write_bytes(model.SerializeToString())
    return path


def make_node(operator, inputs, output="w", **attributes):
    return helper.make_node(operator, list(inputs), [output], **attributes)
