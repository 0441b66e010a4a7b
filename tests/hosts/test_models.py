"""Models from other frameworks, and files that other tools have edited or corrupted."""

import csv
import io
import os
import resource
import shutil

import numpy as np
import onnx
import onnxruntime
import pytest
from host_tools import FOREIGN_DIRECTORY, LANDAU, ROOT, run, run_failing, run_unchecked
from model_tools import SHIPPED_MODEL, build_import_command, make_node, predict, save_model
from onnx import TensorProto, helper, numpy_helper

EXPORTS = ["cartesian-f32", "pairwise-f64"]


def assert_pytorch_values(export, name):
    run(*build_import_command(export))
    standalone = export.with_name("alone") / "model.onnx"
    standalone.parent.mkdir()
    export.with_name("model.onnx").rename(standalone)
    onnx.checker.check_model(standalone, full_check=True)
    table = np.loadtxt(FOREIGN_DIRECTORY / f"{name}.csv", delimiter=",", skiprows=1)
    actual = np.concatenate([predict(standalone, temperature) for temperature in [0.6, 1, 1.4]])
    np.testing.assert_allclose(actual, table[:, 2], rtol=1e-5)

    rows = np.random.default_rng(0).permutation(table).astype(np.float32)
    session = onnxruntime.InferenceSession(standalone)
    (runtime_output,) = session.run(["field_energy"], {"branch": rows[:, :1], "trunk": rows[:, 1:2]})
    np.testing.assert_allclose(runtime_output, rows[:, 2:], rtol=1e-5)
    return standalone


@pytest.fixture
def exports(tmp_path):
    return shutil.copytree(FOREIGN_DIRECTORY, tmp_path / "exports")


@pytest.mark.parametrize("name", EXPORTS)
def test_import_gives_the_values_of_pytorch(exports, name):
    model = assert_pytorch_values(exports / f"{name}.onnx", name)
    assert "use the `ort` engine" in run_failing(LANDAU, "predict", model, "--t-end", 1, "--engine", "table")
    # These networks are barely trained.
    assert "above the tolerance" in run_failing(LANDAU, "check", model, "--runs", 2)
    run(LANDAU, "check", model, "--runs", 2, "--tolerance", 10)
    run(LANDAU, "info", model)


@pytest.mark.parametrize("name", EXPORTS)
def test_import_accepts_fixed_row_counts_and_initializer_inputs(tmp_path, name):
    model = onnx.load(FOREIGN_DIRECTORY / f"{name}.onnx")
    for value in [*model.graph.input, *model.graph.output]:
        value.type.tensor_type.shape.dim[0].dim_value = 3
    for weights in model.graph.initializer:
        model.graph.input.append(helper.make_tensor_value_info(weights.name, weights.data_type, weights.dims))
    assert_pytorch_values(save_model(model, tmp_path), name)


def make_minimal_model(nodes, columns=1, kind=TensorProto.FLOAT, inputs="xy"):
    values = [helper.make_tensor_value_info(name, kind, ["n", columns]) for name in inputs]
    graph = helper.make_graph(nodes, "tiny", values, [helper.make_tensor_value_info("w", kind, None)])
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


NAN = helper.make_tensor("c", TensorProto.FLOAT, [1], [np.nan])
INVALID_GRAPHS = {
    "two inputs": make_minimal_model([make_node("Sum", "xyz")], inputs="xyz"),
    "wrong shape: [n, 3]": make_minimal_model([make_node("Add", "xy")], columns=3),
    "not f32 or f64": make_minimal_model([make_node("Add", "xy")], kind=TensorProto.INT64),
    "export W alone": make_minimal_model([make_node("Concat", "xy", axis=1)]),
    "not finite": make_minimal_model([make_node("Div", "xy")]),
    "NoSuchOperator": make_minimal_model([make_node("NoSuchOperator", "xy")]),
    "NaN": make_minimal_model([make_node("Constant", "", "c", value=NAN), make_node("Sum", "xyc")]),
}


@pytest.mark.parametrize("cause", INVALID_GRAPHS)
def test_import_rejects_invalid_graph_and_keeps_output(tmp_path, cause):
    existing_model = shutil.copy(SHIPPED_MODEL, tmp_path / "model.onnx")
    assert cause in run_failing(*build_import_command(save_model(INVALID_GRAPHS[cause], tmp_path)))
    assert existing_model.read_bytes() == SHIPPED_MODEL.read_bytes()


def test_wrong_file_kinds_are_rejected(exports):
    assert "temperature" in run_failing(
        *build_import_command(exports / "pairwise-f64.onnx", ROOT / "models/damping.toml")
    )
    assert "already" in run_failing(*build_import_command(shutil.copy(SHIPPED_MODEL, exports / "ours.onnx")))
    assert "overwrite" in run_failing(
        *build_import_command((exports / "cartesian-f32.onnx").rename(exports / "model.onnx"))
    )
    assert "landau import" in run_failing(LANDAU, "predict", exports / "pairwise-f64.onnx", "--t-end", 1)


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("location", "../elsewhere.data", "outside the model's folder"),
        ("location", "{directory}/elsewhere.data", "outside the model's folder"),
        ("location", "link.data", "outside the model's folder"),
        ("location", "absent.data", "absent.data"),
        ("location", "pipe", "not a file"),
        ("offset", "25000", "truncated"),
        ("offset", "-1", "corrupt offset"),
        ("length", str(2**63), "too large"),
        ("length", "8", "linears.1.weight"),
    ],
)
def test_import_rejects_invalid_external_data(exports, key, value, cause):
    (exports / "link.data").symlink_to(
        shutil.copy(exports / "pairwise-f64.onnx.data", exports.parent / "elsewhere.data")
    )
    os.mkfifo(exports / "pipe")
    model = onnx.load(exports / "pairwise-f64.onnx", load_external_data=False)
    entry = next(
        entry for tensor in model.graph.initializer for entry in tensor.external_data if entry.key == key
    )
    entry.value = value.format(directory=exports.parent)
    assert cause in run_failing(*build_import_command(save_model(model, exports)))


def test_trained_model_loads_with_external_data(tmp_path):
    path = tmp_path / "split.onnx"
    onnx.save(onnx.load(SHIPPED_MODEL), path, save_as_external_data=True, location="weights")
    assert (tmp_path / "weights").stat().st_size > 1000
    assert list(predict(path)) == list(predict(SHIPPED_MODEL))


def corrupt_weights(model, change):
    tensor = next(tensor for tensor in model.graph.initializer if tensor.name == "branch.1.weights")
    tensor.CopyFrom(numpy_helper.from_array(change(numpy_helper.to_array(tensor)), tensor.name))


def edit_entry(model, key, old, new):
    entry = next(entry for entry in model.metadata_props if entry.key == f"landau.{key}")
    assert old in entry.value
    entry.value = entry.value.replace(old, new)


def downgrade_format(model):
    """Leaves the entries that format 1 has too, and claims that format."""
    entries = {entry.key: entry.value for entry in model.metadata_props}
    del entries["landau.features_version"], entries["landau.checksum"]
    helper.set_model_props(model, entries | {"landau.format_version": "1"})


CORRUPTIONS = {
    "`branch.1.weights` hold a NaN": lambda model: corrupt_weights(model, lambda w: w * np.float32("nan")),
    "`branch.1.weights` has the wrong shape": lambda model: corrupt_weights(model, lambda w: w[1:]),
    "checksum": lambda model: corrupt_weights(model, lambda w: 2 * w),
    "is missing": lambda model: model.graph.initializer.pop(),
    "edited or damaged": lambda model: model.graph.node.pop(2),
    "format version 99": lambda model: edit_entry(model, "format_version", "2", "99"),
    "features version 99": lambda model: edit_entry(model, "features_version", "1", "99"),
    "metadata were edited": lambda model: edit_entry(model, "problem", "1.5", "1.6"),
    "edited or are corrupt": lambda model: setattr(model.opset_import[0], "version", 18),
    "lacks `landau.weights_sha256`": downgrade_format,
}


@pytest.mark.parametrize("engine", ["table", "ort"])
@pytest.mark.parametrize("cause", CORRUPTIONS)
def test_corrupt_model_is_rejected(tmp_path, cause, engine):
    model = onnx.load(SHIPPED_MODEL)
    CORRUPTIONS[cause](model)
    assert cause in run_failing(
        LANDAU, "predict", save_model(model, tmp_path), "--t-end", 1, "--engine", engine
    )


def test_other_tools_may_add_and_reorder_metadata(tmp_path):
    model = onnx.load(SHIPPED_MODEL)
    model.metadata_props.add(key="author", value="someone")
    model.metadata_props.reverse()
    assert list(predict(save_model(model, tmp_path))) == list(predict(SHIPPED_MODEL))


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("damping", {"table", "ort"}),
        ("single-mode", {"table", "ort"}),
        ("closure", {"table"}),
        ("old-waves", set()),
        (ROOT / "tests/data/release-0.1/imported.onnx", {"ort"}),
    ],
)
def test_info_lists_only_engines_that_support_the_model(model, expected):
    result = run(LANDAU, "info", model)
    rows = dict(csv.reader(io.StringIO(result.stdout)))
    assert {engine for engine in ["table", "ort"] if rows[f"engine.{engine}"] == "works"} == expected
    assert result.stderr == ""
    if model == "closure":
        assert all("use `table`" in rows[f"engine.{engine}"] for engine in ["ort", "ort-cuda", "cuda"])


def test_imported_graph_has_a_checksum(exports):
    run(*build_import_command(exports / "pairwise-f64.onnx"))
    model = onnx.load(exports / "model.onnx")
    next(node for node in model.graph.node if node.op_type == "Exp").op_type = "Abs"
    assert "checksum" in run_failing(LANDAU, "predict", save_model(model, exports), "--t-end", 1)


def test_failed_write_keeps_existing_model(exports):
    existing_model = shutil.copy(SHIPPED_MODEL, exports / "model.onnx")
    result = run_unchecked(
        *build_import_command(exports / "pairwise-f64.onnx"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
    )
    assert result.returncode != 0 and existing_model.read_bytes() == SHIPPED_MODEL.read_bytes()
