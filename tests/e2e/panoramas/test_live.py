"""Live inputs, against real streams that FFmpeg's program sends on loopback."""

import contextlib
import functools
import http.server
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


def test_a_transport_stream_as_an_srt_bridge_sends_it(open_theatre, clock):
    with socket.socket(type=socket.SOCK_DGRAM) as free:
        free.bind(("127.0.0.1", 0))
        url = f"udp://127.0.0.1:{free.getsockname()[1]}?localaddr=127.0.0.1"
    with open_theatre(url).watch("live-1") as client, broadcasting(clock, "-f", "mpegts", url):
        expect_motion(client)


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
