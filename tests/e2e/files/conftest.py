"""Fixtures for the tests of import, export and the store."""

import itertools
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import dicoms


@dataclass
class Volume:
    path: Path
    about: dict
    stored: np.ndarray  # indexed [time,] z, y, x[, channel]


@pytest.fixture
def fresh(tmp_path):
    """Gives a new path with a suffix."""
    numbers = itertools.count()
    return lambda suffix="": tmp_path / f"new{next(numbers)}{suffix}"


@pytest.fixture
def as_path(fresh):
    """Saves a list of data sets. A path stays as it is."""
    return lambda source: dicoms.save(fresh(), source) if isinstance(source, list) else source


@pytest.fixture
def info(voxwire, as_path):
    return lambda source, *words: json.loads(
        voxwire("info", "--json", as_path(source), *words).stdout
    )


@pytest.fixture
def read(voxwire, info, as_path, fresh):
    """Compresses one volume, and gives what comes back."""

    def run(source, *words):
        path, raw = fresh(".vxw"), fresh(".raw")
        voxwire("compress", as_path(source), "-o", path, *words)
        voxwire("decompress", path, "-o", raw, "--device", "cpu")
        (about,) = info(path)
        shape = [about["times"]] * (about["times"] > 1) + about["dims"][::-1]
        shape += [about["channels"]] * (about["channels"] > 1)
        return Volume(path, about, np.fromfile(raw, about["type"]).reshape(shape))

    return run


@pytest.fixture
def write(voxwire, fresh):
    """Decompresses a volume to a new path. The suffix "/" makes DICOM files."""

    def run(volume, suffix, *words):
        path = fresh(suffix.rstrip("/"))
        voxwire("decompress", volume.path, "-o", f"{path}/" if suffix == "/" else path, *words)
        return path

    return run


class Store:
    def __init__(self, voxwire, folder, as_path, fresh):
        self.voxwire, self.folder, self.as_path, self.fresh = voxwire, folder, as_path, fresh

    def run(self, *words, **options):
        return self.voxwire(*words, "--data", self.folder, **options)

    def add(self, source, *words, **options):
        """Imports, and gives the report."""
        result = self.run("import", "--json", self.as_path(source), *words, **options)
        return json.loads(result.stdout.splitlines()[-1])

    def outcomes(self, source, *words):
        return [volume["outcome"] for volume in self.add(source, *words)["volumes"]]

    def volumes(self, *words):
        return json.loads(self.run("list", "--json", "--limit", 1000, *words).stdout)["volumes"]

    def export(self, name):
        folder = self.fresh()
        self.run("export", name, "-o", f"{folder}/")
        return dicoms.load(folder)


@pytest.fixture
def store(voxwire, tmp_path, as_path, fresh):
    return Store(voxwire, tmp_path / "deep/store", as_path, fresh)
