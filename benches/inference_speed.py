"""The paper's inference test, 100 cases at 20,001 times on one core, beside ONNX Runtime.

The runtime gets the best use of the paper's network: the branch once for each case, the trunk once
for each time, and one matrix product.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from timing import LANDAU, ROOT, measure_min_time, run_landau


def build_outer_product_model(path: Path) -> bytes:
    """The model at `path`, with its sum over paired rows replaced by every case at every time."""
    model = onnx.load(path)
    graph = model.graph
    factors = list(graph.node[-2].input)
    del graph.node[-2:]
    graph.node.append(onnx.helper.make_node("Gemm", factors, [graph.output[0].name], transB=1))
    for value, names in zip(
        [*graph.input, *graph.output], [["cases"], ["times"], ["cases", "times"]], strict=True
    ):
        for dimension, name in zip(value.type.tensor_type.shape.dim, names, strict=False):
            dimension.dim_param = name
    return bytes(model.SerializeToString())


def main() -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 3
    with tempfile.TemporaryDirectory() as directory:
        # The weights do not change the cost, and both of the paper's cases have the same network.
        paper = Path(directory, "paper.onnx")
        run_landau("train", ROOT / "models/paper/single-mode.toml", "--out", paper, "--stop-after", 200)
        session = onnxruntime.InferenceSession(build_outer_product_model(paper), options)
        program = Path(LANDAU).parent / "examples/predict_speed"
        table_seconds = subprocess.run(
            [program, "five-mode", paper], capture_output=True, check=True
        ).stdout.split()
    inputs = {
        "branch": np.linspace(0.5, 1.5, 100, dtype=np.float32)[:, None],
        "trunk": np.linspace(0, 20, 20_001, dtype=np.float32)[:, None],
    }
    assert session.run(None, inputs)[0].shape == (100, 20_001)
    runtime_seconds = min(measure_min_time(10, session.run, None, inputs))
    print(
        f"100 cases at 20,001 times, one core\n  ONNX Runtime, the paper's network: {1e3 * runtime_seconds:.1f} ms"
    )
    for name, seconds in zip(["five-mode", "the paper's network"], map(float, table_seconds), strict=True):
        print(f"  table, {name}: {1e3 * seconds:.2f} ms, {runtime_seconds / seconds:.0f} times as fast")


if __name__ == "__main__":
    main()
