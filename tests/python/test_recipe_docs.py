"""docs/training.md has every key and choice that the recipe parser accepts, with the parser's limits."""

import json
import re
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SECTION = re.search(
    r"^## Recipe keys$(.*?)^## ", (ROOT / "docs/training.md").read_text(), re.MULTILINE | re.DOTALL
)[1]
ROWS = [
    [cell.strip() for cell in line.split("|")[1:-1]]
    for line in SECTION.splitlines()
    if line.startswith("| `")
]
RECIPES = {
    "wave": "damping",
    "temperature": "single-mode",
    "old-wave": "old-waves",
    "spectrum": "closure",
    "line": "line-closure",
}


def read_documented_ranges(kind):
    """The range column, by dotted key, for a recipe of `kind`."""
    ranges = {}
    for first, second, limits, _ in ROWS:
        if first.strip("`") not in RECIPES:
            ranges[first.strip("`")] = limits
        elif first.strip("`") == kind:
            ranges["problem." + second.strip("`")] = limits
    return ranges


def format_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {format_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(format_toml, value)) + "]"
    return json.dumps(value)


@pytest.fixture
def get_error(landau, tmp_path, kind):
    """Returns the error for the shipped recipe of `kind`, with `value` at the dotted `key`."""

    def run_with_value(key, value):
        recipe = table = tomllib.loads((landau.models / f"{RECIPES[kind]}.toml").read_text())
        *parents, name = key.split(".")
        for parent in parents:
            table = table[parent][0] if parent == "modes" else table.setdefault(parent, {})
        table[name] = [value, value] if isinstance(table.get(name), list) else value
        path = tmp_path / "recipe.toml"
        path.write_text("".join(f"{name} = {format_toml(item)}\n" for name, item in recipe.items()))
        return landau.run_failing("generate", path, "--out", tmp_path / "data.h5", timeout=20)

    return run_with_value


def parse_accepted_names(message):
    return set(re.findall(r"`([\w-]+)`", re.search(r"unknown \w+ `zzz`, expected ([^;\n]*)", message)[1]))


@pytest.mark.parametrize("kind", RECIPES)
def test_documented_keys_equal_parser_keys(get_error, kind):
    tables = ["problem.", "data.", "network.", "training."] + ["problem.modes."] * (kind == "temperature")
    accepted = {"problem.kind"}
    for prefix in ["", *tables]:
        accepted |= {prefix + name for name in parse_accepted_names(get_error(prefix + "zzz", 1))}
    assert accepted - {"problem", "data", "network", "training"} == set(read_documented_ranges(kind))
    assert parse_accepted_names(get_error("problem.kind", "zzz")) == set(RECIPES)


@pytest.mark.parametrize("kind", RECIPES)
def test_documented_ranges_equal_parser_limits(get_error, kind):
    for key, limits in read_documented_ranges(kind).items():
        if limits.startswith("`"):
            assert parse_accepted_names(get_error(key, "zzz")) == set(re.findall("`(.*?)`", limits)), key
        elif documented := re.fullmatch(r"(\S+) to (\S+)", limits):
            actual = re.search(r"from (\S+) to (\S+), not", get_error(key, 10**9))
            assert list(map(float, actual.groups())) == list(map(float, documented.groups())), key
