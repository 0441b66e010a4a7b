"""Generated exports: each is imported with its own values, or refused with what to change."""

import numpy as np
import onnx
import pytest
from host_tools import HOSTS_DIRECTORY, LANDAU, PREFIX, ROOT, build_program, run, run_failing
from model_tools import SHIPPED_MODEL, build_import_command, make_node, predict, save_model
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

TIMES = np.arange(0, 21, 2.0)
SILU = [make_node("Sigmoid", ["z"], "s"), make_node("Mul", ["z", "s"], "a")]


def make_export(
    activation=None, output=None, names=("p", "q"), dtype=np.float32, opset=20, ir_version=10, sources=None
):
    """W = exp(a(T) · a(t)), for the inputs T and t of these `names`.

    `activation` maps `z` to `a`. `output` maps the features `b.a` and `t.a` to `w`, as paired rows by default.
    """
    random, nodes, weights = np.random.default_rng(0), [], {"ones": np.ones((4, 1))}
    for net, source, scale in zip("bt", sources or names, [0.5, 0.05], strict=True):
        weights |= {f"{net}.w": scale * random.normal(size=(1, 4)), f"{net}.b": random.uniform(size=4)}
        nodes.append(make_node("Gemm", [source, f"{net}.w", f"{net}.b"], f"{net}.z"))
        for step in activation or [make_node("Tanh", ["z"], "a")]:
            nodes.append(
                make_node(step.op_type, [f"{net}.{x}" for x in step.input], f"{net}.{step.output[0]}")
            )
    nodes += output or [
        make_node("Mul", ["b.a", "t.a"], "terms"),
        make_node("MatMul", ["terms", "ones"], "w"),
    ]
    nodes.append(make_node("Exp", ["w"], "energy"))
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    graph = helper.make_graph(
        nodes,
        "export",
        [helper.make_tensor_value_info(name, kind, [f"{name}_rows", 1]) for name in names],
        [helper.make_tensor_value_info("energy", kind, None)],
        [numpy_helper.from_array(values.astype(dtype), name) for name, values in weights.items()],
    )
    return helper.make_model(graph, ir_version=ir_version, opset_imports=[helper.make_opsetid("", opset)])


def make_product(first="b.a", second="t.a", output="w"):
    return [
        make_node("Transpose", [second], "transposed"),
        make_node("MatMul", [first, "transposed"], output),
    ]


def make_integers(name, values):
    return make_node("Constant", [], name, value=numpy_helper.from_array(np.int64(values)))


def swap_inputs(model):
    model.graph.input.reverse()
    return model


def add_output(model):
    model.graph.output.append(helper.make_tensor_value_info("w", TensorProto.FLOAT, None))
    return model


def evaluate_reference(model, temperature, names=("p", "q")):
    dtype = helper.tensor_dtype_to_np_dtype(model.graph.input[0].type.tensor_type.elem_type)
    columns = [np.full((len(TIMES), 1), temperature, dtype), TIMES[:, None].astype(dtype)]
    (energy,) = ReferenceEvaluator(model).run(None, dict(zip(names, columns, strict=True)))
    return energy[:, 0] if energy.shape[1] == 1 else energy[0]


def import_export(model, directory):
    run(*build_import_command(save_model(model, directory)))
    return directory / "model.onnx"


ACCEPTED = {
    "f64 SiLU": make_export(SILU, dtype=np.float64),
    "f64 SiLU, Cartesian": make_export(SILU, make_product(), dtype=np.float64),
    "f64 ReLU": make_export([make_node("Relu", ["z"], "a")], dtype=np.float64),
    "f32 GELU": make_export([make_node("Gelu", ["z"], "a")]),
    "IR 14": make_export(ir_version=14),
    "operator set 9, paired": make_export(opset=9, ir_version=4),
    "operator set 11, Cartesian": make_export(output=make_product(), opset=11, ir_version=6),
}


@pytest.mark.parametrize("name", ACCEPTED)
def test_export_keeps_its_values(tmp_path, name):
    actual = predict(import_export(ACCEPTED[name], tmp_path), 1.2)
    np.testing.assert_allclose(actual, evaluate_reference(ACCEPTED[name], 1.2), rtol=1e-5)


@pytest.mark.parametrize(
    "names",
    [("branch", "trunk"), ("x_func", "x_loc"), ("T", "t"), ("Temperature:0", "input"), ("x", "timeInput")],
)
def test_names_give_the_order_of_the_inputs(tmp_path, names):
    model = swap_inputs(make_export(names=names))
    actual = predict(import_export(model, tmp_path), 1.2)
    np.testing.assert_allclose(actual, evaluate_reference(model, 1.2, names), rtol=1e-5)


def test_trained_network_with_neutral_names_is_rejected_in_the_wrong_order(tmp_path):
    model = onnx.load(SHIPPED_MODEL)
    del model.metadata_props[:]
    neutral_names = {"branch": "p", "trunk": "q"}
    for value in model.graph.input:
        value.name = neutral_names[value.name]
    for step in model.graph.node:
        step.input[:] = [neutral_names.get(name, name) for name in step.input]
    np.testing.assert_allclose(predict(import_export(model, tmp_path)), predict(SHIPPED_MODEL), atol=1e-5)
    assert "wrong order" in run_failing(*build_import_command(save_model(swap_inputs(model), tmp_path)))


REFUSED = {
    "same at every T, so it ignores the input `p`": make_export(sources=("q", "q")),
    "same at every t, so it ignores the input `q`": make_export(sources=("p", "p")),
    "same at every T": make_export(
        output=[make_node("Sub", ["b.a", "b.a"], "zero"), make_node("Add", ["zero", "t.a"], "sum")]
        + [make_node("MatMul", ["sum", "ones"], "w")]
    ),
    "depends on the other rows": make_export(
        output=[make_node("Softmax", ["t.a"], "softmax", axis=0), *make_product(second="softmax")]
    ),
    "in the order branch (T), trunk (t)": swap_inputs(make_export(output=make_product())),
    "shape [n, m, 2]": make_export(
        output=[*make_product(output="product"), make_integers("axes", [2])]
        + [
            make_node("Unsqueeze", ["product", "axes"], "field"),
            make_node("Concat", ["field", "field"], axis=2),
        ]
    ),
    "shape [n, 4]": make_export(output=[make_node("Mul", ["b.a", "t.a"])]),
    "its outputs are [energy, w]": add_output(make_export()),
    "dynamic row counts": make_export(
        output=[make_integers("shape", [16, 4]), make_node("Reshape", ["t.a", "shape"], "fixed")]
        + make_product(second="fixed")
    ),
    "`opset_version` 11 or later": make_export(output=make_product(), opset=9, ir_version=4),
    "operator set 6: export it with `opset_version` from 11 to 26": make_export(opset=6, ir_version=3),
    "operator set 40: export it with `opset_version` from 11 to 26": make_export(opset=40),
    "`Erf` in this graph's precision: export the network in f32": make_export(
        [make_node("Gelu", ["z"], "a")], dtype=np.float64
    ),
    "export the network in f32": make_export([make_node("Atan", ["z"], "a")], dtype=np.float64),
}


@pytest.mark.parametrize("advice", REFUSED)
def test_import_error_is_one_line_and_names_the_fix(tmp_path, advice):
    message = run_failing(*build_import_command(save_model(REFUSED[advice], tmp_path)))
    assert advice in message and message.count("\n") == 1
    assert "::" not in message and "onnxruntime_src" not in message
    assert not (tmp_path / "model.onnx").exists()


@pytest.fixture(scope="module")
def ort_host(tmp_path_factory):
    return build_program(HOSTS_DIRECTORY / "ort_host.cpp", tmp_path_factory.mktemp("ort_host"), "-pthread")


def test_results_are_independent_of_locale(ort_host, tmp_path):
    run("localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE")
    export = make_export([make_node("HardSwish", ["z"], "a")])
    output = run(
        ort_host, "locale", import_export(export, tmp_path), env={"LOCPATH": tmp_path, "LC_ALL": "de_DE"}
    ).stdout
    assert "," in output, "the host's locale must be restored"
    assert float(output.replace(",", ".")) == pytest.approx(evaluate_reference(export, 1.2)[0], 1e-5)


@pytest.mark.parametrize("check", ["host-first", "landau-first", "fork"])
def test_ort_engine_preserves_host_logger_and_supports_fork(ort_host, check):
    environment = {"ORT_DYLIB_PATH": PREFIX / "lib/landau/libonnxruntime.so"}
    result = run(ort_host, check, SHIPPED_MODEL, env=environment, timeout=300)
    assert result.stdout + result.stderr == ""


@pytest.mark.parametrize("limit", ["unlimited", "8"])
def test_ort_loads_from_relative_path_under_file_size_limit(limit):
    command = ["predict", ROOT / "models/single-mode.onnx", "--t-end", 1, "--engine", "ort"]
    options = {"cwd": PREFIX / "lib", "env": {"ORT_DYLIB_PATH": "landau/libonnxruntime.so"}}
    result = run("sh", "-c", f'ulimit -f {limit} && exec "$@"', "sh", LANDAU, *command, **options)
    assert (result.stdout, result.stderr) == (run(LANDAU, *command).stdout, "")
