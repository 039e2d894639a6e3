"""Panoramas in the store and over HTTP."""

import json
import socket
from urllib.parse import quote

import nibabel
import numpy as np
import pytest

import spheres


def picture(server, entry, **view):
    return server.get(f"/api/volumes/{entry['id']}/picture?view={quote(json.dumps(view))}")


def test_http_gives_a_viewport_at_a_time_and_direction(theatre):
    compass, clock = (theatre.panoramas()[name] for name in ("compass.png", "clock.mp4"))
    assert theatre.volumes() == []
    assert (clock["duration_s"], clock["frame_rate"], clock["sound"]) == (4, 20, True)
    answer = picture(theatre, compass, yaw_deg=-100, pitch_deg=20, size=[64, 48], format="png")
    assert np.abs(spheres.pixels(answer.body) - spheres.compass_view(-100, 20)).max() <= 2
    answer = picture(theatre, clock, time_s=2.52, **spheres.SKY)
    assert json.loads(answer.headers["Voxwire-About"])["time_s"] == 2.5
    assert spheres.time_shown(answer.body) == pytest.approx(2.5, abs=0.04)
    assert spheres.pixels(theatre.get(f"/api/volumes/{clock['id']}/thumbnail").body).shape == (
        192,
        192,
        3,
    )
    for view in {"time_s": 5}, {"fov_deg": 0}, {"yaw": 3}, {"size": [9999, 1]}:
        assert picture(theatre, clock, **view).status == 400
    for route in "slice?index=0", "export?format=nii":
        assert theatre.get(f"/api/volumes/{clock['id']}/{route}").status == 422


def test_an_upload_is_kept_once_and_can_be_deleted_and_restored(open_theatre, voxwire, clock):
    server = open_theatre("--no-phantom")
    reports = [
        server.request("POST", "/api/volumes?name=a.panorama", clock.read_bytes()).json()
        for _ in range(2)
    ]
    assert [report["volumes"][0]["outcome"] for report in reports] == ["stored", "duplicate"]
    address = f"/api/volumes/{reports[0]['volumes'][0]['id']}"
    assert server.get(f"{address}/file").body == clock.read_bytes()
    with server.watch("a.panorama") as client:
        assert server.request("DELETE", address).status == 204
        assert client.close_code() == 4404
    assert server.panoramas() == {}
    assert server.request("POST", f"{address}/restore").status < 300
    assert server.get(f"{address}/thumbnail").status == 200
    voxwire("verify", server.data)
    (stored,) = server.data.glob("shelves/*/*.panorama")
    stored.write_bytes(stored.read_bytes()[:-1])
    voxwire("verify", server.data, fails=True)


def test_an_upload_opens_no_other_file_and_no_url(open_theatre, voxwire, clock, tmp_path):
    server = open_theatre("--no-phantom")
    spheres.ffmpeg("-i", clock, "-c", "copy", tmp_path / "other.ts")
    with socket.create_server(("127.0.0.1", 0)) as trap:
        port = trap.getsockname()[1]
        playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXT-X-MEDIA-SEQUENCE:0\n"
        playlist += "#EXTINF:4,\n{}\n#EXT-X-ENDLIST\n"
        lists = {
            "file.m3u8": playlist.format(tmp_path / "other.ts"),
            "url.m3u8": playlist.format(f"http://127.0.0.1:{port}/other.ts"),
            "list.ffconcat": "ffconcat version 1.0\nfile other.ts\n",
            "entry.panorama": json.dumps({"version": "0", "name": "x", "live": True}) + "\n",
        }
        for name, text in lists.items():
            # The first four bytes of the second pass for a video's.
            for body in text.encode(), text.encode()[:4] + b"ftyp" + text.encode():
                assert server.request("POST", f"/api/volumes?name={name}", body).status == 422
            (tmp_path / name).write_text(text)
            voxwire("viewport", name, "-o", "out.png", fails=True, cwd=tmp_path)
        trap.setblocking(False)
        with pytest.raises(BlockingIOError):
            trap.accept()
    assert server.panoramas() == {}


def test_pictures_beside_a_scan_are_left_out_unless_shaped_like_a_sphere(voxwire, tmp_path):
    (folder := tmp_path / "disc").mkdir()
    nibabel.save(nibabel.Nifti1Image(np.zeros((4, 4, 4), np.int16), np.eye(4)), folder / "scan.nii")
    spheres.compass(64, 64).save(folder / "logo.png")
    spheres.compass().save(folder / "room.jpg")
    report = json.loads(
        voxwire("import", folder, "--json", "--data", tmp_path / "store").stdout.splitlines()[-1]
    )
    assert [entry["kind"] for entry in report["volumes"]] == ["volume", "panorama"]
    assert [note["file"] for note in report["ignored"]] == ["logo.png"]


def test_the_generated_sphere_has_writing_in_all_six_directions(voxwire, viewport, tmp_path):
    voxwire("import", "--sphere", "--data", tmp_path / "store")
    (stored,) = tmp_path.glob("store/shelves/*/*.panorama")
    words = set()
    for yaw, pitch in (0, 0), (90, 0), (180, 0), (-90, 0), (0, 90), (0, -90):
        ink = viewport(stored, (96, 24), yaw=yaw, pitch=pitch, fov=28).min(-1) > 200
        assert ink.mean() > 0.03
        words.add(ink.tobytes())
    assert len(words) == 6
