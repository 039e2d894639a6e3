"""Fixtures for the server's tests: one shared server, and private ones on a copy of its store."""

import contextlib
import shutil

import nibabel
import numpy as np
import pytest

from serving import Server


@pytest.fixture(scope="session")
def values():
    """A noisy ball, indexed x, y, z."""
    x, y, z = np.ogrid[-1:1:128j, -1:1:96j, -1:1:64j]
    noise = np.random.default_rng(1).integers(-100, 100, (128, 96, 64))
    return (np.where(x * x + y * y + z * z < 0.6, 700, -900) + noise).astype(np.int16)


@pytest.fixture(scope="session")
def scans(tmp_path_factory, values):
    folder = tmp_path_factory.mktemp("scans")
    for name, voxels in ("ball", values), ("half", values[:64]), ("spare", values[::4, ::4, ::4]):
        nibabel.save(nibabel.Nifti1Image(voxels, np.eye(4)), folder / f"{name}.nii")
    return folder


@pytest.fixture(scope="session")
def store(binary, tmp_path_factory, scans):
    folder = tmp_path_factory.mktemp("original") / "store"
    Server(binary, folder, scans / "ball.nii", scans / "half.nii").stop()
    return folder


@pytest.fixture(scope="session")
def server(binary, tmp_path_factory, store):
    copy = shutil.copytree(store, tmp_path_factory.mktemp("shared") / "store")
    with Server(binary, copy) as running:
        yield running


@pytest.fixture
def start(binary, tmp_path, store):
    """Starts a server that a test may change or break. All of one test share a store."""
    copy = shutil.copytree(store, tmp_path / "store")
    with contextlib.ExitStack() as stack:
        yield lambda *words, **options: stack.enter_context(Server(binary, copy, *words, **options))


@pytest.fixture(scope="session")
def ball(server):
    return next(volume["id"] for volume in server.volumes() if volume["dims"][0] == 128)


@pytest.fixture(scope="session")
def half(server):
    return next(volume["id"] for volume in server.volumes() if volume["dims"][0] == 64)


@pytest.fixture
def expect_slice(voxwire, tmp_path, values):
    """Checks a slice of the ball against the source."""

    def check(about, payload):
        (tmp_path / "slice.vxw").write_bytes(payload)
        voxwire("decompress", tmp_path / "slice.vxw", "-o", tmp_path / "slice.raw")
        rows = np.fromfile(tmp_path / "slice.raw", "<i2").reshape(-1, about["width"])
        expected = values.take(about["index"], about["axis"]).T
        assert np.array_equal(rows[: about["height"]], expected)

    return check
