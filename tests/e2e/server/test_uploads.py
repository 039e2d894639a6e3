"""Importing through the server."""

import io
import json
import random
import socket
import zipfile

import pytest

from serving import PATIENCE_S, until

MULTIPART = {"Content-Type": 'multipart/form-data; boundary="cut"'}


def form(*files):
    parts = [
        f'--cut\r\nContent-Disposition: form-data; name="f"; filename="{name}"\r\n\r\n'.encode()
        + content
        + b"\r\n"
        for name, content in files
    ]
    return b"".join(parts) + b"--cut--\r\n"


def files_of(server):
    return {file for file in server.data.rglob("*") if "upload" in str(file.parent.name)}


@pytest.fixture
def spare(scans):
    return (scans / "spare.nii").read_bytes()


def test_a_file_is_stored_once(start, spare):
    server = start()
    reports = [server.request("POST", "/api/volumes?name=sp%C3%A4re.nii", spare) for _ in range(2)]
    volumes = [report.json()["volumes"][0] for report in reports]
    assert [volume["outcome"] for volume in volumes] == ["stored", "duplicate"]
    assert server.get(f"/api/volumes/{volumes[0]['id']}").json()["name"].startswith("späre")
    assert not files_of(server)


def test_an_archive_in_chunks_reports_progress(start, spare):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr("padding", random.Random(1).randbytes(3 << 20))
        writer.writestr("a/spare.nii", spare)
    archive.seek(0)
    response = start().request("POST", "/api/volumes", archive, {"Accept": "application/x-ndjson"})
    *progress, report = map(json.loads, response.body.splitlines())
    assert progress and all(0 <= line["progress"] <= 1 for line in progress)
    assert report["volumes"][0]["dims"] == [32, 24, 16]


def test_a_folder_is_one_import_and_stays_in_its_place(start, scans, spare, tmp_path):
    server = start()
    body = form(
        ("a/scan.nii", spare),
        ("a/scan.nii", (scans / "ball.nii").read_bytes()),
        ("../../../notes.txt", b"not a scan"),
        ("cut.nii", spare[:1000]),
    )
    report = server.request("POST", "/api/volumes", body, MULTIPART).json()
    assert sorted(volume["dims"][0] for volume in report["volumes"]) == [32, 128]
    assert [problem["file"] for problem in report["problems"]] == ["cut.nii"]
    assert not list(tmp_path.rglob("notes.txt"))


def test_damaged_uploads_get_a_reason_and_leave_nothing(start, ball, spare):
    server = start("--max-upload", "1M")
    stored = server.get(f"/api/volumes/{ball}/file").body
    for body, headers, status in [
        (b"", {}, 400),
        (b"not a scan", {}, 422),
        (spare[:1000], {}, 422),
        (stored[:-100], {}, 422),
        (form(("a.nii", spare))[:-20], MULTIPART, 400),
        (form(("..", spare)), MULTIPART, 400),
        (spare, {"Content-Type": "multipart/form-data"}, 400),
        (bytes(2 << 20), {}, 413),
        (io.BytesIO(bytes(2 << 20)), {}, 413),
    ]:
        response = server.request("POST", "/api/volumes", body, headers)
        assert response.status == status, response.body
        assert str(server.data) not in response.json()["message"]
    assert len(server.volumes()) == 2
    assert not files_of(server)


def test_an_abandoned_upload_is_cleared_away(start):
    server = start()
    with socket.create_connection(("127.0.0.1", server.port), PATIENCE_S) as tcp:
        tcp.sendall(
            f"POST /api/volumes HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999\r\n"
            f"Expect: 100-continue\r\nAuthorization: Bearer {server.token}\r\n\r\n".encode()
        )
        assert tcp.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        tcp.sendall(b"a start")
        assert files_of(server)
    until(lambda: server.metric("uploads") == [0])
    assert not files_of(server)
