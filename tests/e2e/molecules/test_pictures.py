"""Pictures and picks of molecules, from the command and from the server."""

import io
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from serving import Server

# Seen from the front: an oxygen on the left, and a nitrogen up and to the right.
PAIR = "x y z r element chain\n-1.5 0 0 1.5 O A\n1.5 0 1 1.5 N B\n"
FRONT = {"center_mm": [0, 0, 0], "height_mm": 10}


@pytest.fixture
def draw(voxwire, write, tmp_path):
    def run(**view):
        view = {"camera": FRONT, "size": [100, 100], "voxel": 0.05} | view
        voxwire("render", write(PAIR), "-o", tmp_path / "out.png", "--view", json.dumps(view))
        return np.asarray(Image.open(tmp_path / "out.png")).astype(int)

    return run


def area_of(picture):
    return np.count_nonzero(picture.any(axis=2)) / 100


def test_atoms_and_cells_have_their_true_size_place_and_colour(draw):
    atoms = draw(mode="atoms")
    assert (atoms[50, 35].argmax(), atoms[40, 65].argmax()) == (0, 2)
    assert area_of(atoms) == pytest.approx(2 * np.pi * 1.5**2, rel=0.02)
    reach, half = 2.9, np.hypot(3, 1) / 2
    lens = 2 * (reach**2 * np.arccos(half / reach) - half * np.sqrt(reach**2 - half**2))
    for mode in "cells", "slice":
        assert area_of(draw(mode=mode)) == pytest.approx(2 * np.pi * reach**2 - lens, rel=0.03)
    assert area_of(draw(mode="slice", cut=3)) == 0
    assert area_of(draw(mode="atoms", cut=1.2)) == pytest.approx(2 * np.pi * 0.9**2, rel=0.05)


@pytest.mark.parametrize("mode", ["faces", "interface"])
def test_a_face_is_a_disc(draw, mode):
    picture = draw(mode=mode, camera=FRONT | {"forward": [3, 0, 1], "up": [0, 0, 1]})
    assert area_of(picture) == pytest.approx(np.pi * (2.9**2 - 2.5), rel=0.04)


@pytest.mark.parametrize(
    ("view", "cause"),
    [
        ({"mode": "mip"}, "mode"),
        ({"mode": "interface", "interface": ["A", "Q"]}, "two different chains"),
        ({"selected": 2}, "past the last atom"),
        ({"voxel": 0.002}, "choose larger voxels"),
        ({"chains": 5}, "takes text"),
        ({"camera": {"fov_deg": 40}}, "parallel"),
    ],
)
def test_bad_views(voxwire, write, tmp_path, view, cause):
    words = "-o", tmp_path / "out.png", "--view", json.dumps(view)
    assert cause in voxwire("render", write(PAIR), *words, fails=True).stderr


def test_the_server_stores_draws_and_measures_a_structure(binary, tmp_path, helix, measure):
    with Server(binary, tmp_path / "store", helix) as server:
        [entry] = server.get("/api/volumes?kind=molecule").json()["volumes"]
        route = f"/api/volumes/{entry['id']}"
        assert server.get(route).json()["chains"] == ["A", "B"]
        assert Image.open(io.BytesIO(server.get(f"{route}/thumbnail").body)).size == (192, 192)

        # More diagrams than are kept, each wanted by two at once.
        views = [{"voxel": 0.5 + i // 2 / 20, "size": [64, 64]} for i in range(24)]
        with ThreadPoolExecutor(4) as pool:
            answers = list(pool.map(lambda v: server.request("POST", f"{route}/picture", v), views))
        assert {answer.status for answer in answers} == {200}
        assert [a.body for a in answers[::2]] == [a.body for a in answers[1::2]]
        assert len({answer.body for answer in answers}) == 12

        with server.connect(entry["id"]) as socket:
            view = {"voxel": 0.5, "size": [64, 64]}
            picked = socket.ask("pick", id=1, view=view, pixel=[32, 27])["about"]
            assert not socket.ask("pick", id=2, view=view, pixel=[0, 0])["about"]["hit"]
        index = picked["cell"]["index"]
        assert picked["cell"] == measure(helix)[index]
        touching = [c for c in measure(helix, table="contacts") if index in (c["i"], c["j"])]
        expected = {c["i"] + c["j"] - index: c["area"] for c in touching}
        found = {row["index"]: row["area"] for row in picked["neighbors"]}
        assert found == pytest.approx(expected, abs=1e-4)

        assert server.request("DELETE", route).status < 300
        assert server.get(f"{route}/thumbnail").status == 404


def test_an_empty_store_gets_the_helices(binary, tmp_path):
    with Server(binary, tmp_path / "store") as server:
        [entry] = server.get("/api/volumes?kind=molecule").json()["volumes"]
    assert entry["summary"] == "250 atoms in 2 chains"
