"""The serve command: starting, settings and stopping."""

import contextlib
import re
import signal
import socket
from pathlib import Path

import pytest

from serving import PATIENCE_S, Server, until

EXAMPLE = Path(__file__).resolve().parents[3] / "configs/voxwire.conf"


def test_an_empty_store_gets_the_phantom_and_keeps_its_token(binary, tmp_path):
    with Server(binary, tmp_path / "new") as first:
        [phantom] = first.volumes()
    with Server(binary, tmp_path / "new") as second:
        assert (second.token, second.volumes()) == (first.token, [phantom])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--listen", "0.0.0.0:0"], "--behind-tls-proxy"),
        (["--listen", "8080"], "HOST:PORT"),
        (["--device", "cuda:99"], "CUDA"),
        (["--device", "cpu,tpu"], "tpu"),
        (["--timeout", "0"], "timeout"),
        (["--tls-certificate", "missing.pem"], "missing.pem: No such file"),
        (["--oidc-client", "voxwire"], "oidc-issuer"),
        (["--oidc-issuer", "ftp://localhost", "--oidc-client", "a"], "not a URL"),
        (["--config", "missing.conf"], "missing.conf"),
        (["missing.nii"], "missing.nii"),
    ],
)
def test_a_bad_start_names_its_cause(voxwire, tmp_path, words, cause):
    usual = "serve", "--data", tmp_path, "--listen", "127.0.0.1:0", "--device", "cpu"
    assert cause in voxwire(*usual, *words, fails=True).stderr


def test_a_port_in_use_is_an_error(voxwire, tmp_path, server):
    address = f"127.0.0.1:{server.port}"
    result = voxwire("serve", "--data", tmp_path, "--listen", address, fails=True)
    assert f"{address}: address already in use" in result.stderr


def test_flags_win_over_the_file(start, voxwire, tmp_path):
    config = tmp_path / "voxwire.conf"
    config.write_bytes(b'\xef\xbb\xbfhosts = "a.test, b.test" # two\r\n\r\ndevice = tpu\r\n')
    assert start("--config", config).get("/", headers={"Host": "b.test"}).status == 200
    config.write_text("\nhost = a.test\n")
    result = voxwire("serve", "--config", config, fails=True)
    assert 'line 2: there is no setting "host"' in result.stderr


def test_variables_lie_between_the_file_and_the_flags(start, tmp_path, monkeypatch):
    (tmp_path / "voxwire.conf").write_text("hosts = file.test\nlog-requests = true\n")
    monkeypatch.setenv("VOXWIRE_CONFIG", str(tmp_path / "voxwire.conf"))
    monkeypatch.setenv("VOXWIRE_HOSTS", "variable.test")
    monkeypatch.setenv("VOXWIRE_DEVICE", "tpu")
    server = start()
    assert server.get("/", headers={"Host": "file.test"}).status == 403
    assert server.get("/", headers={"Host": "variable.test"}).status == 200
    assert [line["status"] for line in server.events()] == [403, 200]


def test_the_log_names_routes_and_nothing_private(start, ball):
    server = start("--log-requests")
    assert server.get("/readyz", token="").body == b"ok\n"
    server.get("/api/volumes?patient=Doe")
    server.connect(ball).close()
    assert [(line["route"], line["status"]) for line in server.events()] == [
        ("/readyz", 200),
        ("/api/volumes", 200),
        ("/api/tickets", 200),
        ("/api/volumes/{volume}/socket", 101),
    ]
    assert not any(secret in server.log() for secret in ("Doe", ball, server.token))
    assert not any(path.stat().st_mode & 0o077 for path in server.data.glob("shelves/*/*"))


@pytest.mark.parametrize("finished", [True, False])
def test_stopping_waits_for_an_upload_but_not_for_ever(start, scans, finished):
    server = start("--drain-timeout", 60 if finished else 0.1)
    body = (scans / "spare.nii").read_bytes()

    def refuses():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", server.port)) != 0

    def send():
        yield body[:1000]
        until(lambda: server.metric("uploads") == [1])
        server.process.terminate()
        until(refuses if finished else lambda: server.process.poll() is not None)
        yield body[1000:]

    with contextlib.nullcontext() if finished else pytest.raises(OSError):
        assert server.request("POST", "/api/volumes?name=spare.nii", send()).status == 200
    assert server.process.wait(PATIENCE_S) == 0
    assert len(start().volumes()) == 2 + finished


def test_the_example_file_shows_every_setting(start, voxwire, tmp_path):
    lines = re.findall(r"^#(\S+) = (.*)$", EXAMPLE.read_text(), re.M)
    options = re.findall(r"^ +--(\S+)", voxwire("serve", "--help").stdout, re.M)
    assert [name for name, _ in lines] == options
    config = tmp_path / "voxwire.conf"
    examples = "catalogue", "live", "tls-", "oidc-"  # they name files and hosts that are not there
    config.write_text("".join(f"{n} = {v}\n" for n, v in lines if not n.startswith(examples)))
    assert len(start("--config", config).volumes()) == 2


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_the_server_and_its_workers(start, ball, number):
    server = start()
    [worker] = server.workers()
    with server.connect(ball) as client:
        client.send("planes")
        client.send("view", view={"mode": "average", "size": [4096, 4096], "step": 0.1})
        client.drain(ack=False)
        server.process.send_signal(number)
        assert client.close_code() == 1001
    assert server.process.wait(PATIENCE_S) == 0
    assert not Path(f"/proc/{worker}").exists()
    assert server.log() == ""


def test_the_doctor_says_which_device_would_serve_and_why(voxwire, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    lines = dict(line.split(":", 1) for line in voxwire("doctor").stdout.splitlines())
    assert "cores" in lines["CPU"] and "CUDA" in lines["GPU"]
    assert lines["Serving on"].strip() == "the CPU"
