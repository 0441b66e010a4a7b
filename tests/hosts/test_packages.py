"""Each way to get landau from its sources, from outside the checkout. They take the last commit."""

import os
import re
import shutil

import pytest
from host_tools import ROOT, assert_linear_rate_printed, build_program, read_listings, run, write_file

VERSION = re.search(r'^version = "(.*)"', (ROOT / "Cargo.toml").read_text(), re.MULTILINE)[1]
# These builds test packaging, not speed.
UNOPTIMISED = "profile.release.package.landau-closure.opt-level=0"


@pytest.fixture(scope="module")
def external_clone(tmp_path_factory):
    """A directory with a clone, and Cargo's settings. Built dependencies are copied, to save minutes."""
    directory = tmp_path_factory.mktemp("outside")
    run("git", "clone", "--quiet", ROOT, directory / "landau")
    write_file(directory / ".cargo/config.toml", UNOPTIMISED)
    # The crate's own outputs, with every test executable, are most of the directory.
    ignore = shutil.ignore_patterns("landau-closure", "incremental")
    shutil.copytree(
        f"{os.environ['LANDAU_TARGET']}/release", directory / "target/release", symlinks=True, ignore=ignore
    )
    env = {"CARGO_TARGET_DIR": directory / "target", "CMAKE": ROOT / ".tools/venv/bin/cmake"}
    # Only the dependencies are reused.
    run("cargo", "clean", "--release", "--package", "landau-closure", cwd=directory / "landau", env=env)
    yield directory, env
    shutil.rmtree(directory)


def test_cmake_fetch_content_builds_hosts(external_clone):
    directory, env = external_clone
    host = directory / "fetching"
    fetch = re.sub(
        r"GIT_REPOSITORY \S+", f"GIT_REPOSITORY file://{directory}/landau", read_listings("cmake")[1]
    )
    fetch = re.sub(
        r"GIT_TAG \w+", "GIT_TAG " + run("git", "rev-parse", "HEAD", cwd=ROOT).stdout.strip(), fetch
    )
    write_file(host / "CMakeLists.txt", re.sub(r"find_package\(landau.*", fetch, read_listings("cmake")[0]))
    for language, suffix in [("c", "c"), ("cpp", "cpp"), ("fortran", "f90")]:
        write_file(host / f"host.{suffix}", read_listings(language)[0])
    run("cmake", "-S", host, "-B", host / "build", env=env)
    run("cmake", "--build", host / "build", "-j2", env=env)
    for language in ["c", "cpp", "fortran"]:
        assert_linear_rate_printed(run(host / f"build/{language}_host").stdout)


def test_cargo_install_builds_command(external_clone):
    directory, env = external_clone
    options = ["--locked", "--root", directory / "installed", "--config", UNOPTIMISED]
    run(
        "cargo",
        "install",
        "--git",
        f"file://{directory}/landau",
        "landau-closure",
        *options,
        cwd=directory,
        env=env,
    )
    cells = write_file(directory / "cells.csv", "density,temperature,wavenumber\n1,1,0.5\n")
    rate = (
        run(directory / "installed/bin/landau", "query", cells, cwd=directory)
        .stdout.splitlines()[1]
        .split(",")[0]
    )
    assert_linear_rate_printed(f"{float(rate):.5f}")


def test_packaged_crate_builds_host(external_clone):
    directory, env = external_clone
    run("cargo", "package", "--locked", "--no-verify", cwd=directory / "landau", env=env)
    crate = directory / f"target/package/landau-closure-{VERSION}.crate"
    assert crate.stat().st_size < 10e6, "the limit of crates.io"
    run("tar", "-xzf", crate, "-C", directory)
    dependency = re.sub(r'git = ".*?"', f'path = "../landau-closure-{VERSION}"', read_listings("toml")[0])
    write_file(directory / "user/Cargo.toml", f'[package]\nname = "user"\nedition = "2024"\n\n{dependency}')
    write_file(directory / "user/src/main.rs", read_listings("rust")[0])
    shutil.copy(directory / f"landau-closure-{VERSION}/Cargo.lock", directory / "user")
    assert_linear_rate_printed(run("cargo", "run", "--release", cwd=directory / "user", env=env).stdout)


def test_source_archive_builds_offline(tmp_path):
    archive = tmp_path / f"landau-{VERSION}.tar.gz"
    run(ROOT / "support/packaging/dist.sh", archive)
    run("tar", "-xzf", archive, "-C", tmp_path)
    source, prefix = tmp_path / f"landau-{VERSION}", tmp_path / "prefix"
    # No cache, no settings and no index: only what the archive holds.
    env = {"CARGO_HOME": tmp_path / "cargo", "CARGO_NET_OFFLINE": "true", "CARGO_TARGET_DIR": "target"}
    env |= {"PIP_NO_INDEX": 1, "PIP_NO_CACHE_DIR": 1, "PIP_CONFIG_FILE": os.devnull}
    env |= {"CARGO_PROFILE_RELEASE_OPT_LEVEL": 0}
    run("make", "setup", "install-library", f"PREFIX={prefix}", cwd=source, env=env)
    host = write_file(tmp_path / "host.c", read_listings("c")[0])
    assert_linear_rate_printed(
        run(
            build_program(host, tmp_path, libraries=[prefix / "lib/liblandau.so", f"-Wl,-rpath,{prefix}/lib"])
        ).stdout
    )

    # Compiling HDF5 again would take minutes, so this checks that the tools' crates and CMake are there.
    assert "hdf5-metno-src" in run("cargo", "tree", "--locked", cwd=source, env=env).stdout
    run(source / ".tools/venv/bin/cmake", "--version")
    assert (source / ".tools/libonnxruntime.so").exists()
    shutil.rmtree(source)
