"""A sweep that is shared between processes ends in the file that one process writes."""

import subprocess

import pytest
from host_tools import ENVIRONMENT, LANDAU, MPIRUN, run, run_failing, write_file

RUN_COUNT = 45
RECIPE = """
name = "small"
tolerance = 1e-2
[problem]
kind = "temperature"
modes = [{ wavenumber = 0.35, amplitude = 0.05 }]
temperature = [0.5, 1.5]
t_end = 20
[data]
training_runs = 40
validation_runs = 2
test_runs = 3
output_step = 0.5
tolerance = 1e-6
"""


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    return write_file(tmp_path_factory.mktemp("sweep") / "small.toml", RECIPE)


@pytest.fixture(scope="module")
def expected(recipe):
    run(LANDAU, "generate", recipe, "--out", recipe.with_name("alone.h5"))
    return recipe.with_name("alone.h5").read_bytes()


@pytest.fixture
def generate(recipe, tmp_path):
    return [LANDAU, "generate", recipe, "--out", tmp_path / "data.h5"]


def list_run_files(directory):
    return list(directory.glob("*.runs/*.h5"))


def read_merged_data_set(directory):
    assert not list(directory.glob("*.runs"))
    return (directory / "data.h5").read_bytes()


@pytest.mark.parametrize("ranks", [1, 2, 4])
def test_mpirun_sweep_matches_single_process(generate, tmp_path, expected, ranks):
    messages = run(*MPIRUN, "-n", ranks, *generate).stderr
    assert read_merged_data_set(tmp_path) == expected
    assert f"/{RUN_COUNT // ranks}" in messages and (ranks == 1 or f"/{RUN_COUNT}" not in messages)


@pytest.mark.parametrize("first", [0, 1])
def test_job_array_sweep_matches_single_process(generate, tmp_path, expected, first):
    for finished_count, index in enumerate([first + 2, first], start=1):
        assert "remain in other shards" in run(*generate, "--shard", f"{index}/3").stderr
        assert (
            len(list_run_files(tmp_path)) == finished_count * RUN_COUNT // 3
            and not (tmp_path / "data.h5").exists()
        )
    run(*MPIRUN, "-n", 2, *generate, "--shard", f"{first + 1}/3")
    assert read_merged_data_set(tmp_path) == expected
    assert "already" in run(*generate, "--shard", "1/3").stderr
    assert read_merged_data_set(tmp_path) == expected


def test_srun_variables_split_the_sweep(generate, tmp_path, expected):
    run(*generate, env={"SLURM_PROCID": 1, "SLURM_STEP_NUM_TASKS": 2})
    assert len(list_run_files(tmp_path)) == RUN_COUNT // 2
    run(*generate, env={"SLURM_PROCID": 0, "SLURM_STEP_NUM_TASKS": 2})
    assert read_merged_data_set(tmp_path) == expected


PTY_SHELL = {"SLURM_PROCID": 0, "SLURM_STEP_NUM_TASKS": 4, "SLURM_NTASKS": 4, "SLURM_PTY_PORT": 40123}


@pytest.mark.parametrize(
    "variables",
    [
        PTY_SHELL,
        PTY_SHELL | {"PMI_RANK": 0, "PMI_SIZE": 4},
        PTY_SHELL | {"SLURM_NTASKS": 1},
        {"SLURM_PROCID": 0, "SLURM_STEP_NUM_TASKS": 4, "SLURM_NTASKS": 1},
    ],
    ids=["shell", "shell with PMI", "job from the shell", "job from a step"],
)
def test_inherited_step_variables_give_the_whole_sweep(generate, tmp_path, expected, variables):
    assert "rank 0 of 4 (" in run(*generate, env=variables).stderr
    assert read_merged_data_set(tmp_path) == expected


def test_launches_from_an_interactive_shell_still_split_the_sweep(generate, tmp_path, expected):
    messages = run(*generate, env=PTY_SHELL | {"SLURM_PROCID": 1}).stderr
    assert "rank 1 of 4 (SLURM_PROCID=1, SLURM_STEP_NUM_TASKS=4)" in messages
    assert len(list_run_files(tmp_path)) == 11
    run(*generate, env=PTY_SHELL | {"OMPI_COMM_WORLD_RANK": 0, "OMPI_COMM_WORLD_SIZE": 4})
    assert len(list_run_files(tmp_path)) == 11 + 12
    run(*generate, "--shard", "2/4", env=PTY_SHELL)
    assert len(list_run_files(tmp_path)) == 11 + 12 + 11
    run(*generate, env=PTY_SHELL)
    assert read_merged_data_set(tmp_path) == expected


def test_shard_0_of_1_overrides_the_launcher(generate, tmp_path, expected):
    messages = run(*generate, "--shard", "0/1", env={"SLURM_PROCID": 2, "SLURM_STEP_NUM_TASKS": 4}).stderr
    assert "rank 0 of 1 (--shard 0/1" in messages
    assert read_merged_data_set(tmp_path) == expected


@pytest.mark.parametrize("name", ["PALS_RANKID", "ALPS_APP_PE", "PMIX_RANK", "PMI_RANK"])
def test_rank_without_a_world_size_requires_shard(generate, tmp_path, name):
    assert f"--shard ${name}/N" in run_failing(*generate, env={name: 1})
    assert not list(tmp_path.iterdir())
    run(*generate, "--shard", "1/9", env={name: 1})
    assert len(list_run_files(tmp_path)) == RUN_COUNT // 9


def test_killed_job_resumes_on_other_ranks(generate, tmp_path, expected):
    write_file(tmp_path / "data.h5", "an earlier file")
    # Each rank is sent SIGKILL as soon as two runs are stored.
    kill_script = (
        'f=$1; shift; "$@" & until [ $(ls "$f"/*.runs | wc -l) -ge 2 ]; do :; done; kill -9 $!; wait $!'
    )
    job = subprocess.run(
        [*MPIRUN, "-n", "2", "sh", "-c", kill_script, "sh", tmp_path, *generate],
        env=ENVIRONMENT,
        capture_output=True,
        timeout=120,
        check=False,
    )
    assert job.returncode != 0 and 2 <= len(list_run_files(tmp_path)) < RUN_COUNT
    assert (tmp_path / "data.h5").read_text() == "an earlier file"
    list_run_files(tmp_path)[0].write_bytes(b"lost in a crash of the machine")
    assert "resuming" in run(*MPIRUN, "-n", 3, *generate).stderr
    assert read_merged_data_set(tmp_path) == expected


@pytest.mark.parametrize("shard", ["4/3", "0/0", "1", "a/b"])
def test_invalid_shard_is_rejected(generate, shard):
    assert "shard" in run_failing(*generate, "--shard", shard)
