"""Tokens, tickets, shared links, hosts and origins."""

import pytest

from serving import Refused, Socket


def share(server, volume, **more):
    response = server.request("POST", "/api/links", {"volume": volume, **more})
    assert response.status == 201
    return response.json()


def viewing(volume):
    ends = "", "/thumbnail", "/picture", "/slice?index=0", "/zarr/.zattrs"
    return [("GET", f"/api/volumes/{volume}{end}") for end in ends]


def administering(volume):
    return [
        ("GET", "/metrics"),
        ("GET", "/api/volumes"),
        ("POST", "/api/volumes"),
        ("POST", "/api/links"),
        ("POST", "/api/tokens"),
        ("GET", "/dicom-web/studies"),
        ("GET", "/dicom-web/studies/1.2/metadata"),
        ("POST", "/dicom-web/studies"),
        ("POST", f"/api/volumes/{volume}/restore"),
        ("GET", f"/api/volumes/{volume}/export?format=nii"),
        ("DELETE", "/api/links/a"),
        ("DELETE", f"/api/volumes/{volume}"),
        ("GET", f"/api/volumes/{volume}/file"),
    ]


def refusal(connect, *words, **options):
    with pytest.raises(Refused) as refused:
        connect(*words, **options)
    return refused.value.status


def test_everything_but_health_and_the_viewer_needs_a_token(server, ball):
    others = [("GET", "/api/session"), ("GET", "/api/presets"), ("POST", "/api/tickets")]
    for method, path in viewing(ball) + administering(ball) + others:
        for token in "", "wrong", server.token[:-1]:
            assert server.request(method, path, token=token).status == 401, path
    assert server.get("/healthz", token="").body == b"ok\n"
    path = f"/api/volumes/{ball}/socket"
    assert refusal(Socket, server.port, path) == 401
    assert refusal(Socket, server.port, f"{path}?ticket={server.token}") == 401
    Socket(server.port, path, {"Authorization": f"Bearer {server.token}"}).close()


def test_a_ticket_is_not_a_token(server, ball):
    ticket = server.request("POST", "/api/tickets").json()["ticket"]
    assert server.get(f"/api/volumes/{ball}/file?ticket={ticket}", token="").status == 200
    assert server.get(f"/api/volumes?ticket={ticket}", token="").status == 401
    assert server.request("POST", "/api/tickets", token=ticket).status == 401


def test_a_link_opens_one_volume_and_nothing_else(server, ball, half):
    token = share(server, ball)["token"]
    assert server.get("/api/session", token=token).json()["volume"] == ball
    for method, path in viewing(ball):
        assert server.request(method, path, token=token).status == 200, path
    for method, path in viewing(half) + viewing("0" * 32) + administering(ball):
        assert server.request(method, path, token=token).status == 403, path
    assert refusal(server.connect, half, token=token) == 403
    assert refusal(server.connect, ball, room="any", token=token) == 403
    assert server.get(f"/api/volumes/{half}", token=token.replace(ball, half)).status == 401


def test_an_overlay_passes_the_access_check(server, ball, half):
    token = share(server, ball)["token"]
    view = {"size": [32, 32], "overlay": {"volume": half, "force": True}}
    path = f"/api/volumes/{ball}/picture"
    assert server.request("POST", path, view).status == 200
    assert server.request("POST", path, view, token=token).status == 403
    assert server.request("POST", path, {"overlay": {"volume": "../a.vxw"}}).status == 400
    with server.connect(ball, token=token) as socket:
        assert socket.ask("view", view=view)["code"] == "denied"
        assert socket.ask("pick", id=1, view=view, pixel=[1, 1])["code"] == "denied"


def test_a_room_link_opens_that_room(server, ball):
    token = share(server, ball, room="one")["token"]
    server.connect(ball, room="one", token=token).close()
    assert refusal(server.connect, ball, room="two", token=token) == 403
    for bad in {"room": "a.b"}, {"expires_in_s": 1e9}, {"role": "administrator"}:
        assert server.request("POST", "/api/links", {"volume": ball} | bad).status == 400


def test_revoking_closes_sockets_on_every_node(start, ball):
    nodes = start(), start("--catalogue", ":memory:")
    link = share(nodes[0], ball)
    sockets = [node.connect(ball, token=link["token"]) for node in nodes]
    assert nodes[0].request("DELETE", f"/api/links/{link['id']}").status == 204
    for node, socket in zip(nodes, sockets, strict=True):
        with socket:
            assert socket.close_code() == 4403
        assert "revoked" in node.get("/api/session", token=link["token"]).json()["message"]


def test_a_link_expires(server, ball):
    token = share(server, ball, expires_in_s=2)["token"]
    with server.connect(ball, token=token) as socket:
        assert socket.close_code() == 4403
    assert "expired" in server.get("/api/session", token=token).json()["message"]


def test_each_role_has_its_rights_and_no_more(start, ball, scans):
    server = start()
    requests = [
        ("GET", "/api/volumes", None),
        ("GET", f"/api/volumes/{ball}/file", None),
        ("POST", "/api/volumes?name=spare.nii", (scans / "spare.nii").read_bytes()),
        ("POST", "/api/links", {"volume": ball}),
        ("POST", "/api/tokens", {"role": "administrator", "name": "mine"}),
        ("DELETE", f"/api/volumes/{ball}", None),
    ]
    for role, rights in ("viewer", 2), ("uploader", 3), ("administrator", 6):
        grant = server.request("POST", "/api/tokens", {"role": role, "name": "Müller ~"}).json()
        assert server.get("/api/session", token=grant["token"]).json()["name"] == "Müller ~"
        statuses = [server.request(*request, token=grant["token"]).status for request in requests]
        assert all(status < 300 for status in statuses[:rights]), role
        assert all(status == 403 for status in statuses[rights:]), role
        assert server.audit()[-1]["who"] == f"{role} Müller ~ {grant['id']}"
        server.request("DELETE", f"/api/tokens/{grant['id']}")
        assert server.get("/api/volumes", token=grant["token"]).status == 401


def test_a_deleted_volume_leaves_every_node_and_can_be_restored(start, ball):
    here, there = start(), start("--catalogue", ":memory:")
    before = here.get(f"/api/volumes/{ball}/file").body
    with there.connect(ball) as socket:
        assert here.request("DELETE", f"/api/volumes/{ball}").status == 204
        assert socket.close_code() == 4404
    assert there.request("POST", f"/api/volumes/{ball}/restore").status == 204
    assert here.get(f"/api/volumes/{ball}/file").body == before
    assert here.request("POST", f"/api/volumes/{'0' * 32}/restore").status == 404


def test_hosts_and_origins_are_checked(start, ball):
    server = start("--hosts", "pacs.test", "--origins", "https://ris.test")
    for headers, status in [
        ({"Host": "localhost:9"}, 200),
        ({"Host": "[::1]:9"}, 200),
        ({"Host": "PACS.test:9", "Origin": "https://pacs.test:9"}, 200),
        ({"Origin": "https://ris.test"}, 200),
        ({"Origin": "http://localhost:3000"}, 200),
        ({"Host": "other.test"}, 403),
        ({"Host": "127.0.0.1.other.test"}, 403),
        ({"Origin": "http://ris.test"}, 403),
        ({"Origin": "http://localhost.other.test"}, 403),
        ({"Origin": "null"}, 403),
    ]:
        response = server.get("/api/volumes", headers=headers)
        assert response.status == status, headers
        allowed = headers.get("Origin") if status == 200 else None
        assert response.headers["Access-Control-Allow-Origin"] == allowed
    assert refusal(server.connect, ball, headers={"Origin": "https://other.test"}) == 403
    asked = server.request("OPTIONS", "/api/volumes", None, {"Origin": "https://ris.test"}, "")
    assert asked.headers["Access-Control-Allow-Methods"] == "GET, POST"


def test_deleting_is_audited_and_closes_sockets(start, ball):
    server = start()
    link = share(server, ball)
    server.get(f"/api/volumes/{ball}/file")
    with server.connect(ball, token=link["token"]) as socket:
        assert server.request("DELETE", f"/api/volumes/{ball}").status == 204
        assert socket.close_code() == 4404
    assert server.get(f"/api/volumes/{ball}").status == 404
    entries = server.audit()
    assert [(e["who"], e["action"]) for e in entries if e.get("volume") == ball][-4:] == [
        ("administrator", f"share {link['id']}"),
        ("administrator", "export"),
        (f"guest {link['id']}", "view"),
        ("administrator", "delete"),
    ]
    assert server.token not in str(entries) + server.log()
