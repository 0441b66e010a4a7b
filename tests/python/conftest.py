import os
import subprocess
from pathlib import Path

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
ROOT = Path(__file__).parents[2]


class Landau:
    """The command under test."""

    path = os.environ.get("LANDAU", str(ROOT / "target/release/landau"))
    models = ROOT / "models"

    def run_unchecked(self, *arguments, **options):
        return subprocess.run(
            [self.path, *map(str, arguments)], capture_output=True, text=True, check=False, **options
        )

    def __call__(self, *arguments, **options):
        """Runs a command that must succeed, and returns its standard output."""
        result = self.run_unchecked(*arguments, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def run_failing(self, *arguments, **options):
        """Runs a command that must fail cleanly, and returns its message."""
        result = self.run_unchecked(*arguments, **options)
        assert result.returncode in (1, 2) and "panicked" not in result.stderr, result
        return result.stderr


@pytest.fixture(scope="session")
def landau():
    return Landau()
