"""Locates ONNX Runtime for the engines "ort" and "ort-cuda"."""

import importlib.util
import os
from pathlib import Path


def prepare_runtime() -> Path | None:
    """Turn off ONNX Runtime's telemetry, and return the library of the package `onnxruntime`, if installed.

    From version 1.29 on, the library uploads telemetry unless the variable is 1, and landau refuses to start
    it. The package is not imported, since that would start a second runtime.
    """
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    specification = importlib.util.find_spec("onnxruntime")
    if specification is None or specification.origin is None:
        return None
    return next(Path(specification.origin).parent.glob("capi/libonnxruntime.so*"), None)
