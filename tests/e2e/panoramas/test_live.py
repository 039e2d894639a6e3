"""Live inputs, against real streams that FFmpeg's program sends on loopback."""

import contextlib
import functools
import http.server
import shutil
import socket
import socketserver
import struct
import subprocess
import threading

import pytest

import spheres
from serving import until
from spheres import wait_for


@contextlib.contextmanager
def broadcasting(clock, *words):
    command = [
        "ffmpeg",
        "-v",
        "quiet",
        "-re",
        "-stream_loop",
        "-1",
        "-i",
        clock,
        "-c",
        "copy",
        *words,
    ]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()


@contextlib.contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def expect_motion(client):
    """The clock's sky must go on through several frames."""
    shown = set()
    while len(shown) < 10:
        shown.add(round(spheres.time_shown(wait_for(client, "picture")["payload"]), 2))


def test_rtmp_with_sound_reconnects_and_keeps_its_url_secret(open_theatre, clock):
    with socket.create_server(("127.0.0.1", 0)) as free:
        url = f"rtmp://127.0.0.1:{free.getsockname()[1]}/live/secret-key"
    server = open_theatre("--live", f"hall={url}")
    with server.watch("hall") as client, server.watch("hall", room="r") as other:
        client.send("listen", sound=True)
        for _ in range(2):
            problem = wait_for(client, "clock", lambda notice: "problem" in notice)["problem"]
            assert "down" in problem and "secret" not in problem
            with broadcasting(clock, "-f", "flv", "-listen", "1", url):
                wait_for(client, "clock", lambda notice: "problem" not in notice)
                expect_motion(client)
                heard_s = struct.unpack_from("<d", wait_for(client, "sound")["payload"])[0]
                assert heard_s == pytest.approx(
                    wait_for(client, "picture")["about"]["clock_s"], abs=1
                )
                assert (
                    server.get(f"/api/volumes/{client.hello['volume']['id']}/thumbnail").status
                    == 200
                )
        wait_for(other, "picture")
        assert server.metric("playbacks") == [1]
        client.send("clock", playing=False)
        assert "cannot pause" in wait_for(client, "error")["message"]
    assert "secret" not in server.log()
    assert not any(
        b"secret-key" in path.read_bytes() for path in server.data.rglob("*") if path.is_file()
    )


def test_hls_named_as_an_operand(open_theatre, clock, tmp_path):
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with (
        broadcasting(clock, "-f", "hls", "-hls_time", "0.5", tmp_path / "live.m3u8"),
        serving(http.server.ThreadingHTTPServer(("127.0.0.1", 0), files)) as port,
    ):
        until((tmp_path / "live.m3u8").exists)
        with open_theatre(f"http://127.0.0.1:{port}/live.m3u8").watch("live-1") as client:
            expect_motion(client)


def free_udp_address():
    with socket.socket(type=socket.SOCK_DGRAM) as free:
        free.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{free.getsockname()[1]}"


def test_udp(open_theatre, clock):
    url = f"udp://{free_udp_address()}?localaddr=127.0.0.1"
    with open_theatre(url).watch("live-1") as client, broadcasting(clock, "-f", "mpegts", url):
        expect_motion(client)


needs_srt = pytest.mark.skipif(not shutil.which("srt-live-transmit"), reason="needs srt-tools")


@contextlib.contextmanager
def sending_srt(clock, url):
    feed = f"udp://{free_udp_address()}"
    with (
        broadcasting(clock, "-f", "mpegts", f"{feed}?pkt_size=1316&localaddr=127.0.0.1"),
        subprocess.Popen(["srt-live-transmit", "-q", feed, url]) as process,
    ):
        try:
            yield
        finally:
            process.terminate()


def next_problem(client, part=""):
    return wait_for(
        client, "clock", lambda notice: "problem" in notice and part in notice["problem"]
    )["problem"]


@needs_srt
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [("streamid=#!::r=hall,m=request", "mode=listener"), ("mode=listener", "mode=caller")],
)
def test_srt_is_decrypted_and_reconnects(open_theatre, clock, ours, theirs):
    url = f"srt://{free_udp_address()}?latency=40"
    server = open_theatre("--live", f"hall={url}&passphrase=secret%2Dphrase&{ours}")
    sender = f"{url}&passphrase=secret-phrase&{theirs}"
    with server.watch("hall") as client:
        with sending_srt(clock, sender):
            expect_motion(client)
        assert "down" in next_problem(client)
        with sending_srt(clock, sender):
            wait_for(client, "clock", lambda notice: "problem" not in notice)
            expect_motion(client)
    assert "secret" not in server.log()


@needs_srt
def test_srt_names_a_wrong_passphrase(open_theatre, clock):
    url = f"srt://{free_udp_address()}?passphrase="
    with (
        sending_srt(clock, f"{url}another-phrase&mode=listener"),
        open_theatre(f"{url}secret-phrase").watch("live-1") as client,
    ):
        assert "secret" not in next_problem(client, "Incorrect passphrase")


def test_srt_names_the_package_of_a_missing_library(open_theatre, tmp_path, monkeypatch):
    for name in ("libsrt.so.1.5", "libsrt-gnutls.so.1.5"):  # empty files hide the system's
        (tmp_path / name).touch()
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path), prepend=":")
    with open_theatre("srt://127.0.0.1:0").watch("live-1") as client:
        assert "libsrt1.5-openssl" in next_problem(client)


def test_srt_names_a_bad_option(open_theatre):
    causes = {
        "passphrase=secret": "10 to 79",
        "pasphrase=secret-phrase": "options are",
        "latency=120000": "milliseconds",
        "mode=rendezvous": "caller or listener",
        "mode=listener&streamid=secret": "for a caller",
    }
    server = open_theatre(*(f"srt://127.0.0.1:0?{query}" for query in causes))
    for number, cause in enumerate(causes.values(), 1):
        with server.watch(f"live-{number}") as client:
            problem = next_problem(client)
            assert cause in problem and "secret" not in problem


class Camera(socketserver.StreamRequestHandler):
    """Just enough RTSP to pass on FFmpeg's RTP packets."""

    SDP = "v=0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"
    SDP += "a=fmtp:96 packetization-mode=1\r\na=control:track\r\n"

    def handle(self):
        method = ""
        while method != "PLAY":
            first, *lines = iter(lambda: self.rfile.readline().decode().strip(), "")
            method = first.split()[0]
            headers = [line for line in lines if line.startswith(("CSeq", "Transport"))]
            body = self.SDP if method == "DESCRIBE" else ""
            answer = [
                "RTSP/1.0 200 OK",
                *headers,
                "Session: 1",
                f"Content-Length: {len(body)}",
                "",
                body,
            ]
            self.wfile.write("\r\n".join(answer).encode())
        with contextlib.suppress(OSError):
            while packet := self.server.packets.recv(2000):
                self.wfile.write(struct.pack(">cBH", b"$", packet[1] == 200, len(packet)) + packet)


def test_rtsp(open_theatre, clock):
    with socket.socket(type=socket.SOCK_DGRAM) as packets:
        packets.bind(("127.0.0.1", 0))
        packets.settimeout(2)
        camera = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Camera)
        camera.packets, camera.daemon_threads = packets, True
        rtp = "rtp://127.0.0.1:{0}?rtcpport={0}".format(packets.getsockname()[1])
        with (
            broadcasting(clock, "-an", "-bsf:v", "h264_mp4toannexb", "-f", "rtp", rtp),
            serving(camera) as port,
            open_theatre("--live", f"camera=rtsp://127.0.0.1:{port}/").watch("camera") as client,
        ):
            expect_motion(client)


@pytest.mark.parametrize(
    "inputs", ["a=file:clip.mp4", "rtsp://127.0.0.1:0/", "a=srt://127.0.0.1:0 a=rtmp://127.0.0.1:0"]
)
def test_a_bad_list_of_inputs_ends_the_server(voxwire, tmp_path, inputs):
    assert (
        "live"
        in voxwire(
            "serve", "--data", tmp_path, "--listen", "127.0.0.1:0", "--live", inputs, fails=True
        ).stderr
    )
