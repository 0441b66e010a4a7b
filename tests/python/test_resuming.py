"""`generate` and `train` give the same bytes after damage, a pause, a concurrent run or a file system fault."""

import errno
import os
import signal
import subprocess
import time
from pathlib import Path

import h5py
import pytest

RECIPE = """
name = "small"
tolerance = 0.05
data = { training_runs = 24, test_runs = 4, output_step = 0.02, tolerance = 1e-6 }
training = { steps = 20 }
[problem]
kind = "temperature"
modes = [{ wavenumber = 0.35, amplitude = 0.05 }]
temperature = [0.5, 1.5]
t_end = 20
"""
SPECTRUM_RECIPE = """
name = "small"
tolerance = 1
problem = { kind = "spectrum", wavenumber = [0.3, 0.6], max_amplitude = 0.1, max_displacement = 1, t_end = 8 }
data = { training_runs = 8, test_runs = 2, output_step = 0.4, tolerance = 1e-2 }
network = { depth = 2, width = 8, activation = "silu", rank = 4 }
training = { steps = 10 }
"""
GENERATE = ["generate", "recipe.toml", "--out", "data.h5"]
TRAIN = ["train", "recipe.toml", "--out", "model.onnx"]


@pytest.fixture(scope="module")
def expected(landau, tmp_path_factory):
    """The bytes of each output after an undisturbed run."""
    directory = tmp_path_factory.mktemp("expected")
    (directory / "recipe.toml").write_text(RECIPE)
    landau(*GENERATE, cwd=directory)
    landau(*TRAIN, "--data", "data.h5", cwd=directory)
    return {name: (directory / name).read_bytes() for name in ["data.h5", "model.onnx"]}


@pytest.fixture(scope="module")
def fault_library(tmp_path_factory):
    library = tmp_path_factory.mktemp("faults") / "faults.so"
    source = Path(__file__).with_name("file_system_faults.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-Wall", "-Werror", source, "-o", library], check=True)
    return library


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("recipe.toml").write_text(RECIPE)


def list_run_files():
    return sorted(Path().glob("*.runs/*.h5"))


def assert_only_output(name, expected):
    assert sorted(os.listdir()) == sorted([name, "recipe.toml"])
    assert Path(name).read_bytes() == expected[name]


def zero_bytes(path, start, count):
    contents = bytearray(path.read_bytes())
    contents[start : start + count] = bytes(len(contents[start : start + count]))
    assert contents != path.read_bytes()
    path.write_bytes(contents)


def test_damaged_run_files_are_redone(landau, expected):
    landau(*GENERATE, "--shard", "0/2")
    for path, (start, count) in zip(list_run_files(), [(4096, 10**6), (6000, 8), (0, 512)], strict=False):
        zero_bytes(path, start, count)
    assert "resuming: 11 of 28" in landau.run_unchecked(*GENERATE).stderr
    assert_only_output("data.h5", expected)


def test_damaged_data_set_is_rejected_and_not_taken_as_merged(landau, expected):
    Path("data.h5").write_bytes(expected["data.h5"])
    with h5py.File("data.h5") as data:
        offset = data["training/field_energy"].id.get_offset()
    zero_bytes(Path("data.h5"), offset + 4096, 4096)
    assert "/training/field_energy does not match" in landau.run_failing(*TRAIN, "--data", "data.h5")
    for index in range(2):
        landau(*GENERATE, "--shard", f"{index}/2")
    assert_only_output("data.h5", expected)


def test_damaged_checkpoint_is_rejected(landau):
    landau(*TRAIN, "--stop-after", 5)
    zero_bytes(next(Path().glob("*.checkpoint")), 20_000, 4096)
    assert "the checkpoint is damaged" in landau.run_failing(*TRAIN)


def test_merge_keeps_a_users_file_in_the_run_directory(landau):
    landau(*GENERATE, "--shard", "0/2")
    recipe = Path("recipe.toml").rename(list_run_files()[0].with_name("recipe.toml"))
    landau("generate", recipe, "--out", "data.h5")
    assert list(recipe.parent.iterdir()) == [recipe]


def test_run_files_stay_until_the_directory_is_synced(landau, fault_library, expected):
    def inject(error_number):
        return os.environ | {"LD_PRELOAD": str(fault_library), "DIRECTORY_SYNC_ERRNO": str(error_number)}

    assert "Input/output error" in landau.run_failing(*GENERATE, env=inject(errno.EIO))
    assert len(list_run_files()) == 28
    # EINVAL says that this file system cannot sync a directory.
    landau(*GENERATE, env=inject(errno.EINVAL))
    assert_only_output("data.h5", expected)


@pytest.mark.parametrize("error_number", [37, 524])
def test_file_system_without_flock(landau, fault_library, expected, error_number):
    environment = os.environ | {"LD_PRELOAD": str(fault_library), "FLOCK_ERRNO": str(error_number)}
    landau(*TRAIN, "--stop-after", 5, env=environment)
    landau(*TRAIN, env=environment)
    assert_only_output("model.onnx", expected)


def test_gzip_data_set_trains_the_same_model(landau, expected):
    Path("data.h5").write_bytes(expected["data.h5"])
    with h5py.File("data.h5") as source, h5py.File("gzip.h5", "w") as copy:

        def copy_item(name, item):
            if isinstance(item, h5py.Group):
                copy.create_group(name)
            else:
                copy.create_dataset(name, data=item[:], compression="gzip", shuffle=True)
            copy[name].attrs.update(item.attrs)

        copy.attrs.update(source.attrs)
        source.visititems(copy_item)
    landau(*TRAIN, "--data", "gzip.h5")
    assert Path("model.onnx").read_bytes() == expected["model.onnx"]


@pytest.mark.parametrize("command", [GENERATE, TRAIN])
def test_concurrent_process_succeeds_or_names_the_conflict(landau, expected, command):
    arguments = [landau.path, *command, "--threads", "1"]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as first:
        while not list_run_files() and first.poll() is None:
            time.sleep(0.001)
        first.send_signal(signal.SIGSTOP)
        try:
            landau(*command)
        finally:
            first.send_signal(signal.SIGCONT)
        messages = first.stderr.read()
        assert first.wait() == 0 or (command == TRAIN and "conflict: another process" in messages), messages
    assert_only_output(command[-1], expected)


def test_closure_training_resumes_to_the_same_bytes_from_either_stage(landau):
    Path("recipe.toml").write_text(SPECTRUM_RECIPE)
    landau(*GENERATE)
    command = [*TRAIN, "--data", "data.h5"]
    landau(*command)
    uninterrupted = Path("model.onnx").read_bytes()
    for pauses in [[1], [4], [5], [6], [9], [2, 7, 3, 8]]:
        for step_count in pauses:
            landau(*command, "--stop-after", step_count)
            assert Path("model.onnx").read_bytes() != uninterrupted
        assert "resuming from" in landau.run_unchecked(*command).stderr
        assert Path("model.onnx").read_bytes() == uninterrupted, pauses


def test_train_fails_above_the_tolerance_and_keeps_working_files(landau, expected):
    Path("recipe.toml").write_text(RECIPE.replace("tolerance = 0.05", "tolerance = 1e-9"))
    landau(*TRAIN, "--stop-after", 19)
    for _ in range(2):
        result = landau.run_unchecked(*TRAIN, "--plot", "loss.svg")
        assert result.returncode == 1 and "above the tolerance" in result.stderr and "test,W" in result.stdout
        assert "resuming from" in result.stderr and "runs 28/28" not in result.stderr
        assert "small" in landau("info", "model.onnx")
    Path("loss.svg").unlink()

    read_end, write_end = os.pipe()
    os.close(read_end)
    assert subprocess.run([landau.path, *TRAIN], stdout=write_end, check=False).returncode == 1
    os.close(write_end)

    Path("recipe.toml").write_text(RECIPE)
    landau(*TRAIN)
    assert_only_output("model.onnx", expected)
