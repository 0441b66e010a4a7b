"""Threads, Ctrl-C, pickles, forked processes, and the libraries that engines load."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from line_cases import ROOT, assert_same_bits
from model_cases import assert_same_fields, create_cells, open_model, run_program

import landau

# Its grid is large enough for the solver to use several threads.
PARALLEL_RUN = {"modes": [(0.01, 0.01), (2.0, 0.01)], "t_end": 3, "tolerance": 1e-2}


@pytest.mark.parametrize("engine", ["table", "ort"])
def test_threads_share_model(engine):
    model = open_model("damping", engine)
    cells = create_cells((8, 2000))
    with ThreadPoolExecutor(4) as pool:
        rows = [result.heating_rate for result in pool.map(model.damping, *cells.values())]
    assert_same_bits(np.array(rows), model.damping(**cells).heating_rate)


def test_thread_count_does_not_change_run():
    serial, parallel = (landau.solve(**PARALLEL_RUN, thread_count=count) for count in (1, 3))
    assert serial.grid.position_count * serial.grid.velocity_count >= 2**18
    assert_same_bits(serial.field_energy, parallel.field_energy)


@pytest.mark.parametrize(
    "call",
    [
        # Without Ctrl-C, each call takes minutes. The first has no output to allocate.
        "model.damping(np.broadcast_to(1.0, 10**11), 1, 0.5, 0.1, 3, outputs=[])",
        "landau.find_landau_root(np.broadcast_to(0.5, 10**8))",
        "landau.Model(engine='ort').predict(np.ones(1000), wavenumber=0.5, amplitude=np.full(10**5, 0.1))",
        "landau.solve([(0.3, 0.3)], t_end=150, tolerance=1e-7, thread_count=1)",
    ],
)
def test_long_call_releases_gil_and_stops_on_ctrl_c(call):
    program = f"""
import os, signal, threading, time
import numpy as np, landau
signal.signal(signal.SIGINT, signal.default_int_handler)
model = landau.Model()
thread_count = len(os.listdir("/proc/self/task"))
def interrupt():
    start = time.process_time()
    while time.process_time() < start + 0.5:
        time.sleep(0.01)
    os.kill(os.getpid(), signal.SIGINT)
threading.Thread(target=interrupt).start()
try:
    {call}
except KeyboardInterrupt:
    while len(os.listdir("/proc/self/task")) > thread_count:
        time.sleep(0.01)
    print(time.process_time())
"""
    # The limit is on CPU time, and is far below that of the whole call.
    assert float(run_program(program)) < 10


def test_model_from_path_unpickles_without_its_file(tmp_path):
    path = tmp_path / "model.onnx"
    # An unknown ONNX field makes the file differ from the built-in model.
    path.write_bytes((ROOT / "models/travelling.onnx").read_bytes() + b"\xf8\x07\x01")
    model = landau.Model(path, "ort", landau.Units(2, 3, 4))
    data = pickle.dumps(model)
    path.unlink()
    copy = pickle.loads(data)
    assert (copy.sha256, copy.engine, copy.units) == (model.sha256, "ort", (2, 3, 4))
    assert copy.sha256 != open_model("travelling").sha256
    assert copy.metadata["problem"]["wave"] == "travelling"
    cells = create_cells(50)
    assert_same_fields(copy.damping(**cells), model.damping(**cells))


def test_built_in_model_pickles_by_name():
    data = pickle.dumps(open_model(units="si"))
    assert len(data) < 200
    assert repr(pickle.loads(data)) == "Model('damping', engine='table', units='si')"


def test_multiprocessing_workers_repeat_parent_results(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(f"""
import functools, multiprocessing
import landau
if __name__ == "__main__":
    solve = functools.partial(landau.solve, **{PARALLEL_RUN}, thread_count=2)
    model = landau.Model(engine="ort")
    run, damping = solve(), model.damping(1, 1, 0.5, 0.9, 3)
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            assert (pool.apply(solve).field_energy == run.field_energy).all()
            assert repr(pool.apply(model.damping, (1, 1, 0.5, 0.9, 3))) == repr(damping)
""")
    run_program("import runpy, sys; runpy.run_path(sys.argv[1], run_name='__main__')", script)


def test_ort_engine_finds_installed_package_without_importing_it():
    program = """
import os, sys, landau
print(landau.Model(engine="ort").damping(1, 1, 0.4, 0.1, 9).damping_rate)
assert "onnxruntime" not in sys.modules and os.environ["ORT_DISABLE_TELEMETRY"] == "1"
import onnxruntime
onnxruntime.InferenceSession(sys.argv[1])
"""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    output = run_program(program, ROOT / "models/damping.onnx", env=environment)
    assert float(output) == open_model("damping", "ort").damping(1, 1, 0.4, 0.1, 9).damping_rate


def test_ort_dylib_path_overrides_installed_package():
    program = "import landau, pytest; print(pytest.raises(RuntimeError, landau.Model, engine='ort').value)"
    assert "/missing.so" in run_program(program, env={**os.environ, "ORT_DYLIB_PATH": "/missing.so"})
