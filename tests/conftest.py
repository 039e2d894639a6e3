"""Fixtures for all end-to-end tests."""

import os
import subprocess
from pathlib import Path

import pytest

pytest.register_assert_rewrite("dicoms")

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def binary():
    """The program under test."""
    return Path(os.environ.get("VOXWIRE", ROOT / "build/voxwire")).resolve()


@pytest.fixture(scope="session")
def voxwire(binary):
    """Runs a command. With fails=True it must end with status 1 and one line that says why."""

    def run(*words, fails=False, **options):
        result = subprocess.run(
            [binary, *map(str, words)], capture_output=True, text=True, timeout=300, **options
        )
        assert result.returncode == (1 if fails else 0), result.stderr
        if fails:
            assert result.stderr.startswith("voxwire: "), result.stderr
            assert result.stderr.count("\n") == 1, result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def real_data():
    """The folder of real scans. Tests that ask for it are skipped where there is none."""
    folder = os.environ.get("VOXWIRE_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("VOXWIRE_TEST_DATA names no folder")
    return Path(folder).resolve()
