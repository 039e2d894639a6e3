"""The routes that read, and HTTP itself."""

import gzip
import io
import json
import random
import socket
from urllib.parse import quote

import pytest
from PIL import Image

from serving import PATIENCE_S, until


def exchange(server, data):
    """Sends bytes, and returns all that comes back before the server closes."""
    with socket.create_connection(("127.0.0.1", server.port), PATIENCE_S) as tcp:
        tcp.sendall(data)
        tcp.shutdown(socket.SHUT_WR)
        return tcp.makefile("rb").read()


def test_the_list_is_searched_and_paged(server, ball):
    pages = [server.get(f"/api/volumes?limit=1&offset={i}").json() for i in range(3)]
    assert [page["total"] for page in pages] == [2, 2, 2]
    assert [volume for page in pages for volume in page["volumes"]] == server.volumes()
    assert [volume["id"] for volume in server.get("/api/volumes?q=bal").json()["volumes"]] == [ball]
    for query in "study_uid=1.2", "accession=A", "patient_id=A", "q=%27%22+OR+*":
        assert server.get(f"/api/volumes?{query}").json()["total"] == 0
    for query in "limit=-1", "offset=x", "q=%00", "q=%zz":
        assert server.get(f"/api/volumes?{query}").status == 400


def test_details_have_the_description_and_are_not_cached(server, ball, values):
    response = server.get(f"/api/volumes/{ball}")
    assert response.json()["dims"] == list(values.shape)
    assert response.json()["description"]["max"] == values.max()
    assert response.headers["Cache-Control"] == "no-store"
    assert response.headers["X-Content-Type-Options"] == "nosniff"


@pytest.mark.parametrize(
    "path",
    [
        "/api/volumes/" + "0" * 32,
        "/api/volumes/../file",
        "/api/volumes/..%2Fsecret/file",
        "/../meson.build",
        "/nothing.js",
    ],
)
def test_only_stored_volumes_and_embedded_files_are_found(server, path):
    assert server.get(path).json()["code"] == "not_found"


def test_downloads_take_ranges(server, ball):
    path = f"/api/volumes/{ball}/file"
    whole = server.get(path)
    assert whole.body in [file.read_bytes() for file in server.data.rglob("*.vxw")]
    size = len(whole.body)
    for text, part in {
        "5-9": slice(5, 10),
        "100-": slice(100, None),
        "-7": slice(-7, None),
        f"0-{10**30}": slice(None),
    }.items():
        response = server.get(path, headers={"Range": f"bytes={text}"})
        assert (response.status, response.body) == (206, whole.body[part])
        assert response.headers["Content-Range"].endswith(f"/{size}")
    assert server.get(path, headers={"Range": f"bytes={size}-"}).status == 416
    assert server.get(path, headers={"Range": "bytes=9-5"}).status == 200
    for tag, status in (whole.headers["ETag"], 206), ('"other"', 200):
        assert server.get(path, headers={"Range": "bytes=1-", "If-Range": tag}).status == status
    head = server.request("HEAD", path)
    assert (head.body, head.headers["Content-Length"]) == (b"", str(size))


def test_pictures_and_thumbnails(server, ball):
    view = {"mode": "mip", "size": [80, 60], "format": "png"}
    path = f"/api/volumes/{ball}/picture"
    posted = server.request("POST", path, view)
    assert posted.body == server.get(f"{path}?view={quote(json.dumps(view))}").body
    assert posted.headers["Content-Type"] == "image/png"
    picture = Image.open(io.BytesIO(posted.body)).convert("L")
    assert picture.size == (80, 60)
    assert picture.getpixel((40, 30)) > picture.getpixel((0, 0)) + 100
    thumbnail = Image.open(io.BytesIO(server.get(f"/api/volumes/{ball}/thumbnail").body))
    assert (thumbnail.format, thumbnail.size) == ("JPEG", (192, 192))
    assert "bone" in server.get("/api/presets").json()
    assert "colour" in server.request("POST", path, {"colour": 1}).json()["message"]
    assert server.request("POST", path, b"{").status == 400
    assert server.request("POST", path, b" " * 70000).status == 413


def test_a_slice_is_exact(server, ball, expect_slice):
    response = server.get(f"/api/volumes/{ball}/slice?axis=1&index=40")
    expect_slice(json.loads(response.headers["Voxwire-About"]), response.body)
    assert server.get(f"/api/volumes/{ball}/slice?axis=1&index=96").status == 400


def test_the_viewer_is_compressed_and_revalidated(server):
    plain = server.get("/", token="")
    assert plain.headers["Content-Type"].startswith("text/html")
    packed = server.get("/", token="", headers={"Accept-Encoding": "br, gzip"})
    assert gzip.decompress(packed.body) == plain.body
    assert server.get("/", headers={"If-None-Match": plain.headers["ETag"]}).status == 304


def test_metrics_count_and_name_no_volume(server, ball):
    assert server.metric("http_requests_total")[0] < server.metric("http_requests_total")[0]
    assert server.metric("worker_up") == [1]
    assert ball.encode() not in server.get("/metrics").body


def test_pipelined_requests_are_answered_in_order(server):
    ticket = (
        f"POST /api/tickets HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {server.token}\r\n"
        "Transfer-Encoding: chunked\r\n\r\n1\r\n{\r\n1\r\n}\r\n0\r\nA: b\r\n\r\n"
    )
    # curl --http2 asks for this upgrade, which is declined.
    health = "GET /healthz HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c\r\nEmpty:\r\n\r\n"
    answers = exchange(server, ((health + ticket) * 20).encode()).split(b"HTTP/1.1 200 OK")[1:]
    assert [b'"ticket"' in answer for answer in answers] == [False, True] * 20


@pytest.mark.parametrize(
    ("request_text", "status"),
    [
        ("nonsense\r\n\r\n", 400),
        ("GET /\r\n\r\n", 400),
        ("GET / HTTP/1.1\r\n\r\n", 400),
        ("GET / HTTP/1.1\r\nHost: localhost\rTransfer-Encoding: chunked\r\n\r\n", 400),
        ("POST / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", 400),
        ("PUT /api/volumes HTTP/1.1\r\nHost: localhost\r\n\r\n", 405),
        pytest.param(f"GET /{'a' * 40000} HTTP/1.1\r\n\r\n", 414, id="long target"),
        pytest.param(f"GET / HTTP/1.1\r\nCookie: {'a' * 70000}\r\n\r\n", 431, id="long header"),
    ],
)
def test_malformed_requests_get_an_error(server, request_text, status):
    head, body = exchange(server, request_text.encode()).split(b"\r\n\r\n")
    assert int(head.split()[1]) == status
    assert json.loads(body)["message"]


def test_damaged_requests_harm_nothing(server, ball):
    whole = (
        f"POST /api/volumes/{ball}/picture?a=%41&b HTTP/1.1\r\nHost: localhost\r\n"
        f"Authorization: Bearer {server.token}\r\nTransfer-Encoding: chunked\r\n\r\n"
        'e\r\n{"size":[8,8]}\r\n0\r\n\r\n'
    ).encode()
    assert exchange(server, whole).startswith(b"HTTP/1.1 200")
    chance = random.Random(1)
    for _ in range(300):
        damaged = bytearray(whole[: chance.choice([None, chance.randrange(1, len(whole))])])
        damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        assert exchange(server, damaged)[:9] in (b"", b"HTTP/1.1 ")
    until(lambda: server.metric("connections") == [1])


def test_slow_clients_time_out_and_a_full_server_says_so(start):
    server = start("--timeout", 1, "--max-connections", 2)
    with (
        socket.create_connection(("127.0.0.1", server.port), PATIENCE_S) as idle,
        socket.create_connection(("127.0.0.1", server.port), PATIENCE_S) as slow,
        socket.create_connection(("127.0.0.1", server.port), PATIENCE_S) as third,
    ):
        slow.sendall(b"GET / HT")
        assert third.recv(1000).endswith(b'"the server is full"}')
        assert idle.recv(1) == slow.recv(1) == b""
