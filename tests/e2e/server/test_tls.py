"""HTTPS and secure WebSockets."""

import hashlib
import socket
import ssl

from serving import PATIENCE_S, until


def fingerprint(server):
    [event] = server.events()
    return bytes.fromhex(event["sha256"].replace(":", ""))


def test_the_generated_certificate_is_announced_and_kept(start):
    server = start("--tls")
    served = ssl.get_server_certificate(("127.0.0.1", server.port))
    assert fingerprint(server) == hashlib.sha256(ssl.PEM_cert_to_DER_cert(served)).digest()
    file = server.data / "certificate.pem"
    assert file.stat().st_mode & 0o077 == 0
    for words in ["--tls"], ["--tls-certificate", file, "--tls-key", file]:
        assert fingerprint(start(*words)) == fingerprint(server)
    assert fingerprint(start("--tls", "--hosts", "pacs.test")) != fingerprint(server)


def test_uploads_downloads_and_sockets_pass_whole(start, server, ball, scans):
    secure = start("--tls")
    file = server.get(f"/api/volumes/{ball}/file").body
    assert secure.get(f"/api/volumes/{ball}/file", headers={"Connection": "close"}).body == file
    report = secure.request("POST", "/api/volumes?name=ball.nii", (scans / "ball.nii").read_bytes())
    assert report.json()["volumes"][0]["outcome"] == "duplicate"
    with secure.connect(ball) as client:
        client.send("planes")
        received = b""
        while len(received) < client.hello["volume"]["stream_bytes"]:
            received += client.receive()["payload"]
        assert file.startswith(received)
        secure.process.terminate()
        assert client.close_code() == 1001
    assert secure.process.wait(PATIENCE_S) == 0


def test_silent_and_plain_clients_are_dropped(start):
    server = start("--tls", "--timeout", 0.3)
    for greeting in b"", b"\x16\x03\x01\x02\x00", b"GET /healthz HTTP/1.1\r\n\r\n":
        with socket.create_connection(("127.0.0.1", server.port), PATIENCE_S) as client:
            client.sendall(greeting)
            try:
                assert b"ok" not in client.makefile("rb").read()
            except ConnectionResetError:
                continue
    until(lambda: server.metric("connections") == [1])
