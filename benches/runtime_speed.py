"""ONNX Runtime's own time for a row of each model file, on one core. Usage: runtime_speed.py FILE...

These are the peers of the `ort` engine's times in query.cpp.
"""

import sys

import numpy as np
import onnxruntime
from timing import measure_min_time


def main(paths: list[str]) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    rng = np.random.default_rng(0)
    print("\nONNX Runtime alone, in ns per row")
    for path in paths:
        session = onnxruntime.InferenceSession(path, options)
        column_count = session.get_inputs()[0].shape[1]
        for row_count in (1, 100, 256, 2048):
            inputs = {
                "branch": rng.uniform(0.2, 0.5, (row_count, column_count)).astype(np.float32),
                "trunk": rng.uniform(0, 60, (row_count, 1)).astype(np.float32),
            }
            seconds = measure_min_time(20, session.run, None, inputs).wall
            print(f"{path:32} {row_count:5} rows in a run {1e9 * seconds / row_count:9.0f}")


if __name__ == "__main__":
    main(sys.argv[1:])
