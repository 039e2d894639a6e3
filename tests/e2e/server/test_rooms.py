"""Several clients on one source."""

import pytest

from serving import Closed


def wait_for(socket, **fields):
    while not fields.items() <= (message := socket.receive()).items():
        pass
    return message


def test_a_latecomer_sees_the_others_and_follows(server, ball):
    link = server.request("POST", "/api/links", {"volume": ball, "room": "late"}).json()
    with server.connect(ball, room="late") as host:
        number = host.hello["member"]
        host.send("share", name="<b>Host</b>", pointer=[1, 2], state={"slice": 1})
        host.send("share", state={"slice": 2})
        host.drain()
        with server.connect(ball, room="late", token=link["token"]) as guest:
            card = guest.receive()
            assert (card["name"], card["pointer"], card["host"]) == ("<b>Host</b>", [1, 2], True)
            assert guest.drain() == []
            assert guest.ask("share", following=number)["state"] == {"slice": 2}
            assert not wait_for(host, following=number)["host"]
            host.send("share", state={"slice": 3})
            assert guest.receive()["state"] == {"slice": 3}

            guest.send("share", following=None)
            wait_for(host, following=None)
            host.send("share", state={"slice": 4})
            host.send("share", pointer=None)
            assert guest.receive()["pointer"] is None
            assert guest.drain() == []
        assert host.receive() == {"type": "left", "member": guest.hello["member"]}


def test_a_follower_ends_on_the_latest_state(server, ball):
    with server.connect(ball, room="fast") as host, server.connect(ball, room="fast") as guest:
        guest.send("share", following=host.hello["member"])
        for step in range(500):
            host.send("share", state=step, pointer=step)
        latest = {}
        while latest.get("state") != 499 or latest.get("pointer") != 499:
            latest |= guest.receive()


def test_what_is_shared_is_bounded(server, ball):
    with server.connect(ball, room="small") as socket:
        for key, size in ("state", 40000), ("pointer", 2000), ("name", 101):
            assert key in socket.ask("share", **{key: "a" * size})["message"]


def test_rooms_are_separate_and_bounded(start, ball, half):
    server = start("--max-room-members", 1)
    with (
        server.connect(ball, room="a") as first,
        server.connect(ball, room="b"),
        server.connect(half, room="a"),
    ):
        assert first.drain() == []
        assert server.metric("rooms") == [3]
        with pytest.raises(Closed, match="1013"):
            server.connect(ball, room="a")
