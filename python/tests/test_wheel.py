"""The wheel that `make wheel` writes."""

import subprocess
import tomllib
import venv
import zipfile
from pathlib import Path

import numpy as np
from line_cases import ROOT

import landau


def test_wheel_is_abi3_and_typed():
    version = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]["version"]
    assert landau.__version__ == version
    [wheel] = ROOT.glob(f"build/python/landau_closure-{version}-cp311-abi3-*.whl")
    assert {"landau/py.typed", "landau/_landau.pyi"} <= set(zipfile.ZipFile(wheel).namelist())


def test_extension_links_only_system_runtimes():
    command = ["objdump", "--private-headers", landau._landau.__file__]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    names = {line.split()[1].split(".")[0] for line in lines if "NEEDED" in line}
    allowed = {"libc", "libm", "libdl", "libpthread", "libgcc_s", "libstdc++"}
    assert "libc" in names and all(name in allowed or name.startswith("ld-") for name in names)


def test_wheel_runs_in_new_environment(tmp_path):
    venv.create(tmp_path)
    [site] = tmp_path.glob("lib/python*/site-packages")
    for directory in Path(np.__file__).parents[1].glob("numpy*"):
        (site / directory.name).symlink_to(directory)
    python = tmp_path / "bin/python"
    pip = [ROOT / ".tools/venv/bin/pip", "--python", python]
    wheels = ROOT.glob("build/python/*.whl")
    subprocess.run([*pip, "install", "--quiet", "--no-index", *wheels], env={}, check=True)
    program = """
import numpy, landau
closure = landau.LineClosure(8, 1, "wall")
pressure = numpy.linspace(0.99, 1.01, 8)
closure.advance(1e6, 1, 0, pressure, closure.create_state())
assert abs(pressure - 1).max() < 1e-6
assert abs(landau.Model().damping(1, 1, 0.5).damping_rate - 0.15336) < 1e-5
run = landau.solve([(0.5, 0.01)], t_end=5)
assert landau.check_curve(run.t, run.field_energy, modes=[(0.5, 0.01)])
try:
    landau.Model(engine="ort")
except RuntimeError as error:
    assert "pip install onnxruntime" in str(error)
else:
    raise AssertionError("ONNX Runtime is not installed here")
"""
    subprocess.run([python, "-I", "-c", program], cwd=tmp_path, env={}, check=True)
