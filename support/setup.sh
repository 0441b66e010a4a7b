#!/bin/sh
# Fetches into .tools/ what the build needs: CMake, which builds HDF5, and ONNX Runtime.
set -eu
cd "$(dirname "$0")/.."

python3 -c 'import ensurepip' 2>/dev/null || support/debian-packages.sh python3-venv
python3 -m venv .tools/venv
.tools/venv/bin/pip install --quiet cmake==4.5.2

rm -rf .tools/onnxruntime
.tools/venv/bin/pip download --quiet --no-deps --only-binary :all: --python-version 3.11 \
    --platform "manylinux_2_28_$(uname -m)" --require-hashes -r support/onnxruntime.txt -d .tools/onnxruntime
python3 -m zipfile -e .tools/onnxruntime/*.whl .tools/onnxruntime
ln -sf onnxruntime/onnxruntime/capi/libonnxruntime.so.1.28.0 .tools/libonnxruntime.so
