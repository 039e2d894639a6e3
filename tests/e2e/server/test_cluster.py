"""Three nodes on one store, behind HAProxy."""

import pytest

import peers
from serving import Closed, Refused, until

pytestmark = pytest.mark.skipif(not peers.HAPROXY, reason="HAProxy is not installed")


@pytest.fixture
def nodes(start, tmp_path):
    return [start("--catalogue", tmp_path / f"{i}.sqlite", killable=True) for i in range(3)]


@pytest.fixture
def front(start, nodes):
    with peers.haproxy(nodes, start("--tls").data / "certificate.pem") as proxy:
        yield proxy


def test_uploads_and_revocations_reach_every_node(nodes, front, scans):
    report = front.request("POST", "/api/volumes?name=a.nii", (scans / "spare.nii").read_bytes())
    volume = report.json()["volumes"][0]["id"]
    link = front.request("POST", "/api/links", {"volume": volume}).json()
    path = f"/api/volumes/{volume}/thumbnail"
    assert [node.get(path, token=link["token"]).status for node in nodes] == [200] * 3
    with front.connect(volume, token=link["token"]) as socket:
        front.request("DELETE", f"/api/links/{link['id']}")
        assert socket.close_code() == 4403
    until(lambda: all(node.get(path, token=link["token"]).status == 401 for node in nodes))


def test_a_room_stays_together_and_resumes_when_its_node_dies(nodes, front, ball):
    members = [front.connect(ball, room="round") for _ in range(4)]
    [host] = [node for node in nodes if node.metric("sockets") == [4]]
    volume = members[0].hello["volume"]
    members[0].send("planes", end=volume["stream_bytes"] // 2)
    while (message := members[0].receive())["type"] != "planes":
        pass
    received = message["payload"]
    host.kill()
    for member in members:
        with member:
            assert member.close_code() is None

    def reconnect():
        try:
            return front.connect(ball, room="round")
        except (Closed, Refused):
            return None

    with until(reconnect) as socket, until(reconnect) as other:
        assert other.hello["member"] == socket.hello["member"] + 1
        socket.send("planes", offset=len(received), version=volume["version"])
        while len(received) < volume["stream_bytes"]:
            received += socket.receive().get("payload", b"")
    assert front.get(f"/api/volumes/{ball}/file").body.startswith(received)
