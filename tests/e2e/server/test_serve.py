"""The serve command: starting, settings and stopping."""

import re
import signal
from pathlib import Path

import pytest

from serving import PATIENCE_S, Server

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


def test_the_example_file_shows_every_setting(start, voxwire, tmp_path):
    lines = re.findall(r"^#(\S+) = (.*)$", EXAMPLE.read_text(), re.M)
    options = re.findall(r"^ +--(\S+)", voxwire("serve", "--help").stdout, re.M)
    assert [name for name, _ in lines] == options
    config = tmp_path / "voxwire.conf"
    config.write_text(
        "".join(f"{name} = {value}\n" for name, value in lines if name != "catalogue")
    )
    assert len(start("--config", config).volumes()) == 2


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_ends_the_server_and_its_workers(start, ball, number):
    server = start()
    [worker] = server.workers()
    with server.connect(ball) as socket:
        socket.send("planes")
        socket.send("view", view={"mode": "average", "size": [4096, 4096], "step": 0.1})
        socket.drain(ack=False)
        server.process.send_signal(number)
        assert socket.close_code() == 1001
    assert server.process.wait(PATIENCE_S) == 0
    assert not Path(f"/proc/{worker}").exists()
    assert server.log() == ""
