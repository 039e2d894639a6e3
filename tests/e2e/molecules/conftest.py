"""Fixtures for the tests of molecules."""

import json

import pytest


@pytest.fixture(scope="session")
def helix(voxwire, tmp_path_factory):
    """The generated sample: 250 atoms in chains A and B."""
    path = tmp_path_factory.mktemp("helix") / "helix.pdb"
    voxwire("phantom", "-o", path)
    return path


@pytest.fixture
def measure(voxwire, tmp_path):
    """Runs `voxwire voronoi` and returns the rows of one table."""

    def run(path, *words, table="volumes", voxel=0.5):
        output = tmp_path / "table.json"
        voxwire("voronoi", path, "--voxel", voxel, f"--{table}", output, *words)
        return json.loads(output.read_text())

    return run


@pytest.fixture
def write(tmp_path):
    """Saves lines, text or bytes, and returns the path."""

    def save(content, name="input.txt"):
        content = "\n".join(content) + "\n" if isinstance(content, list) else content
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save
