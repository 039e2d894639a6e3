"""Fixtures for panoramas. They are skipped in a build without FFmpeg."""

import contextlib
import shutil

import pytest

import spheres
from serving import Server


@pytest.fixture(scope="session", autouse=True)
def needs_ffmpeg(voxwire):
    if "viewport" not in voxwire("--help").stdout or not shutil.which("ffmpeg"):
        pytest.skip("there is no FFmpeg")


@pytest.fixture(scope="session")
def compass(tmp_path_factory):
    path = tmp_path_factory.mktemp("compass") / "compass.png"
    spheres.compass().save(path)
    return path


@pytest.fixture(scope="session")
def clock(tmp_path_factory):
    return spheres.write_clock(tmp_path_factory.mktemp("clock") / "clock.mp4")


@pytest.fixture
def viewport(voxwire, tmp_path):
    def run(path, size=(64, 48), **options):
        words = [word for name, value in options.items() for word in (f"--{name}", value)]
        output = tmp_path / "viewport.png"
        voxwire("viewport", path, "-o", output, "--size", "{}x{}".format(*size), *words)
        return spheres.pixels(output)

    return run


class Theatre(Server):
    def panoramas(self):
        entries = self.get("/api/volumes?kind=panorama").json()["volumes"]
        return {entry["name"]: entry for entry in entries}

    def watch(self, name, view=spheres.SKY, **options):
        client = self.connect(self.panoramas()[name]["id"], **options)
        client.tcp.settimeout(20)  # sooner than the server pings
        client.send("view", id=1, view=view, adapt=False)
        return client


@pytest.fixture(scope="session")
def theatre(binary, tmp_path_factory, compass, clock):
    store = tmp_path_factory.mktemp("theatre") / "store"
    with Theatre(binary, store, compass, clock, "--max-playbacks", 32) as server:
        yield server


@pytest.fixture
def open_theatre(binary, tmp_path):
    with contextlib.ExitStack() as stack:
        yield lambda *words: stack.enter_context(Theatre(binary, tmp_path / "store", *words))
