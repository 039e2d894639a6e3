"""Replies, pictures and planes."""

import io
import json
import random

import pytest
from PIL import Image
from websockets.sync.client import connect

from serving import Refused, until

VIEW = {"mode": "mip", "size": [640, 320]}


@pytest.fixture
def socket(server, ball):
    with server.connect(ball) as opened:
        yield opened


@pytest.fixture
def stream(server, ball, socket):
    return server.get(f"/api/volumes/{ball}/file").body[: socket.hello["volume"]["stream_bytes"]]


def take_planes(socket, offset, end):
    data = b""
    while offset + len(data) < end:
        message = socket.receive()
        assert message["offset"] == offset + len(data)
        data += message["payload"]
    return data


def take_picture(socket):
    picture = socket.receive()
    assert picture["offset"] == 0
    picture["payload"] += take_planes(socket, len(picture["payload"]), picture["size"])
    return picture


def test_another_client_library_is_understood(server, ball):
    with connect(
        f"ws://127.0.0.1:{server.port}/api/volumes/{ball}/socket",
        subprotocols=["other", "voxwire.1"],
        additional_headers={"Authorization": f"Bearer {server.token}", "Cookie": "a" * 6000},
        proxy=None,
    ) as client:
        assert client.subprotocol == "voxwire.1"
        assert json.loads(client.recv())["volume"] == server.get(f"/api/volumes/{ball}").json()
        client.send(['{"type": "slice", "id": 3, ', " " * 20000, '"axis": 2, "index": 0}'])
        assert b'"type":"reply","id":3' in client.recv()
        assert client.ping().wait(60)


def test_another_protocol_version_is_refused(server, ball):
    with pytest.raises(Refused, match="400"):
        server.connect(ball, headers={"Sec-WebSocket-Protocol": "voxwire.10"})


def test_slices_and_picks_are_exact(socket, expect_slice, values):
    for axis in range(3):
        reply = socket.ask("slice", id=axis, axis=axis, index=33)
        assert reply["id"] == axis
        expect_slice(reply["about"], reply["payload"])
    about = socket.ask("pick", id=9, view=VIEW, pixel=[320, 160])["about"]
    assert about["value"] == values[tuple(about["voxel"])] > 0


def test_every_request_is_answered_once_even_if_cancelled(socket):
    for id in range(64):
        socket.send("slice", id=id, axis=2, index=id)
    for id in range(32, 64):
        socket.send("cancel", id=id)
    answers = socket.drain(ack=False)
    socket.send("ack", seq=max(answer.get("seq", 1) for answer in answers))
    answers += [socket.receive() for _ in range(64 - len(answers))]
    outcomes = {answer["id"]: answer.get("code") for answer in answers}
    assert outcomes == {id: None if id < 32 else "cancelled" for id in range(64)}
    assert socket.drain() == []


def test_planes_resume_on_another_socket(server, ball, socket, stream):
    socket.send("planes", end=100001)
    first = take_planes(socket, 0, 100001)
    assert socket.drain() == []
    with server.connect(ball) as second:
        assert second.ask("planes", version="0" * 32)["code"] == "conflict"
        assert second.ask("planes", offset=len(stream) + 1)["code"] == "invalid"
        second.send("planes", offset=100001, end=10**12, version=socket.hello["volume"]["version"])
        assert first + take_planes(second, 100001, len(stream)) == stream
        assert second.drain() == []


def test_planes_pause_and_continue(socket, stream):
    socket.send("planes")
    messages = [socket.receive(ack=False)]
    socket.send("pause")
    messages += socket.drain(ack=False)
    socket.send("ack", seq=messages[-1]["seq"])
    assert socket.ask("slice", id=1, axis=2, index=0)["type"] == "reply"
    first = b"".join(message["payload"] for message in messages)
    socket.send("planes")
    assert first + take_planes(socket, len(first), len(stream)) == stream


def test_a_reply_does_not_wait_for_planes(socket, stream):
    socket.send("planes")
    socket.send("slice", id=1, axis=2, index=0)
    ahead = 0
    while (message := socket.receive(ack=False))["type"] == "planes":
        ahead += len(message["payload"])
    assert ahead < len(stream) / 4


def test_a_moving_view_gets_a_preview_and_then_a_lossless_picture(server, ball, socket):
    socket.send("view", id=5, pane=3, view=VIEW, moving=True)
    preview, final = take_picture(socket), take_picture(socket)
    assert [(p["id"], p["pane"], p["final"]) for p in (preview, final)] == [
        (5, 3, False),
        (5, 3, True),
    ]
    picture = Image.open(io.BytesIO(preview["payload"]))
    assert picture.format == "JPEG" and picture.width == 2 * picture.height < 640
    path = f"/api/volumes/{ball}/picture"
    assert final["payload"] == server.request("POST", path, VIEW | {"format": "png"}).body
    assert final["server_ms"] > 0


def test_without_adaptation_the_picture_is_as_asked(server, ball, socket):
    view = VIEW | {"quality": 30}
    picture = socket.ask("view", view=view, moving=True, adapt=False)
    assert picture["final"]
    assert picture["payload"] == server.request("POST", f"/api/volumes/{ball}/picture", view).body


def test_a_new_drag_abandons_the_lossless_picture(socket):
    socket.send("view", id=1, view={"mode": "slice", "window": [-900, 200], "size": [1024, 1024]})
    piece = socket.receive(ack=False)
    socket.send("view", id=2, view=VIEW, moving=True)
    received = len(piece["payload"])
    while (message := socket.receive(ack=False))["id"] == 1:
        received += len(message["payload"])
    assert received < piece["size"]
    socket.send("ack", seq=message["seq"])
    assert take_picture(socket)["id"] == 2


def test_a_stalled_client_gets_only_the_newest_view(server, ball, socket):
    for id in range(100):
        socket.send("view", id=id, view=VIEW, adapt=False)
        if id < 2:
            assert socket.receive(ack=False)["id"] == id
    with server.connect(ball) as other:
        assert other.ask("view", view=VIEW, adapt=False)["type"] == "picture"
    assert socket.drain() == []
    socket.send("ack", seq=3)
    assert socket.receive()["id"] == 99


def test_panes_are_independent(socket):
    for pane in range(8):
        socket.send("view", id=pane, pane=pane, view={"size": [16 + pane, 16]}, adapt=False)
    pictures = [socket.receive() for _ in range(8)]
    assert {p["pane"]: p["about"]["width"] - 16 for p in pictures} == {i: i for i in range(8)}


def test_bad_messages_get_errors_and_the_socket_goes_on(socket):
    for text in [
        b"{",
        b"[]",
        b"",
        b"\xff",
        b"[" * 5000,
        b'{"type": 1}',
        b'{"type": "ack", "seq": 9}',
        b'{"type": "share"}',
        b'{"type": "slice", "axis": 2, "index": 0}',
        b'{"type": "slice", "id": -1}',
        b'{"type": "slice", "id": 1, "axis": 3, "index": 0}',
        b'{"type": "pick", "id": 1}',
        b'{"type": "view"}',
        b'{"type": "view", "pane": 8, "view": {}}',
        b'{"type": "view", "view": {"size": "large"}, "moving": true}',
        b'{"type": "view", "view": {"size": [1e9, 1e9]}, "moving": true}',
        b'{"type": "planes", "offset": 0.5}',
        json.dumps({"type": "é" * 19 + "aé"}, ensure_ascii=False).encode(),
    ]:
        socket.send_frame(1, text)
        assert socket.receive()["type"] == "error", text
    assert socket.ask("slice", id=1, axis=2, index=0)["type"] == "reply"


@pytest.mark.parametrize(("opcode", "size", "code"), [(2, 10, 1003), (1, 70000, 1009)])
def test_binary_and_long_messages_close_the_socket(socket, opcode, size, code):
    socket.send_frame(opcode, b" " * size)
    assert socket.close_code() == code


def test_open_requests_are_limited(socket):
    for id in range(400):
        socket.send("slice", id=id, axis=2, index=0)
    assert any(answer.get("code") == "limit" for answer in socket.drain(ack=False))


def test_clients_may_vanish_at_any_moment(start, ball):
    server = start()
    chance = random.Random(1)
    messages = [
        ("planes", {"offset": 7}),
        ("pause", {}),
        ("slice", {"id": 1, "axis": 0, "index": 3}),
        ("cancel", {"id": 1}),
        ("view", {"view": {"size": [64, 64]}}),
        ("view", {"view": {"size": [64, 64]}, "moving": True}),
        ("view", {"view": None}),
        ("share", {"pointer": 1, "state": 2, "following": 1}),
    ]
    for _ in range(100):
        with server.connect(ball, room="busy") as socket:
            for kind, fields in chance.choices(messages, k=12):
                socket.send(kind, **fields)
            if chance.random() < 0.5:
                socket.drain()
    until(lambda: server.metric("(?:sockets|rooms|worker_waiting|worker_running)") == [0] * 4)
    assert server.metric("worker_restarts") == [0]
