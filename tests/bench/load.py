#!/usr/bin/env python3
"""The server under strain, on loopback: small requests beside heavy ones, a lost node, a long run.

tests/bench/load.py build/voxwire FOLDER_OF_ONE_SERIES small|resume|soak [--seconds N]
"""

import argparse
import collections
import contextlib
import hashlib
import http.client
import json
import multiprocessing
import random
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from socket import SO_LINGER, SOL_SOCKET, create_connection

import pydicom
from pydicom.misc import is_dicom

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
import peers  # noqa: E402
from dicomweb import parts_of, path_of, stow  # noqa: E402
from serving import Closed, Refused, Server, until  # noqa: E402

now = time.perf_counter


def keep_rendering(server: Server, volume: str) -> None:
    with server.connect(volume) as socket:
        while True:
            socket.ask("view", view={"mode": "average", "size": [1024, 1024]}, adapt=False)


def keep_importing(server: Server, archive: str) -> None:
    while True:
        with open(archive, "rb") as body:
            assert server.request("POST", "/api/volumes?name=a.tar", body).status == 200


def small(options: argparse.Namespace) -> None:
    with (
        Server(options.binary, options.data, options.folder) as server,
        tempfile.NamedTemporaryFile() as archive,
    ):
        subprocess.run(["tar", "-cf", archive.name, "-C", options.folder, "."], check=True)
        volume = server.volumes()[0]["id"]
        jobs = [(keep_rendering, volume)] * 4 + [(keep_importing, archive.name)]
        fork = multiprocessing.get_context("fork")
        loads = [fork.Process(target=job, args=(server, what), daemon=True) for job, what in jobs]
        for load in loads:
            load.start()
        paths = "/healthz", "/api/volumes", f"/api/volumes/{volume}", "/dicom-web/studies"
        times, end = [], now() + options.seconds
        while now() < end:
            start = now()
            assert server.get(paths[len(times) % len(paths)]).status == 200
            times.append((now() - start) * 1e3)
            time.sleep(0.005)
        assert all(load.is_alive() for load in loads)
        for load in loads:
            load.kill()
    p99 = statistics.quantiles(times, n=100)[-1]
    print(f"{len(times)} small requests: median {statistics.median(times):.1f} ms, p99 {p99:.1f}")


def resume(options: argparse.Namespace) -> None:
    Server(options.binary, options.data, options.folder, "--tls").stop()
    with contextlib.ExitStack() as stack:
        words = options.binary, options.data, "--catalogue", ":memory:"
        nodes = [stack.enter_context(Server(*words, killable=True)) for _ in range(3)]
        front = stack.enter_context(peers.haproxy(nodes, f"{options.data}/certificate.pem"))
        [volume] = front.volumes()
        received = bytearray()

        def reconnect():
            with contextlib.suppress(Closed, Refused):
                return front.connect(volume["id"])

        for stop in volume["stream_bytes"] // 2, volume["stream_bytes"]:
            with until(reconnect) as socket:
                socket.send("planes", offset=len(received), version=volume["version"])
                received += socket.receive()["payload"]
                resumed = now()
                while len(received) < stop:
                    received += socket.receive()["payload"]
                if stop < volume["stream_bytes"]:
                    [host] = [node for node in nodes if node.metric("sockets") == [1]]
                    killed = now()
                    host.kill()
                    socket.close_code()
        assert front.get(f"/api/volumes/{volume['id']}/file").body.startswith(received)
    print(f"from the kill to planes from another node: {resumed - killed:.3f} s; all bytes exact")


class Crowd:
    """Each public method is one visit. Those that get an answer check its every byte."""

    def __init__(self, server: Server, folder: Path):
        self.server = server
        self.volume = server.volumes()[0]["id"]
        self.file = server.get(f"/api/volumes/{self.volume}/file").body
        files = sorted(file for file in folder.rglob("*") if file.is_file() and is_dicom(file))
        self.slices = [pydicom.dcmread(file) for file in files[:32]]
        self.pictures = {}
        self.stalled = collections.deque()

    def look(self, dice: random.Random) -> None:
        yaw = dice.randrange(4) * 90
        view = {"preset": "bone", "size": [96, 96], "camera": {"yaw_deg": yaw}, "format": "png"}
        with self.server.connect(self.volume) as socket:
            picture = hashlib.sha256(socket.ask("view", view=view, adapt=False)["payload"]).digest()
            assert self.pictures.setdefault(yaw, picture) == picture
            offset = dice.randrange(len(self.file) // 2)
            assert self.file.startswith(socket.ask("planes", offset=offset)["payload"], offset)

    def retrieve(self, dice: random.Random) -> None:
        instance = dice.choice(self.slices)
        assert (
            parts_of(self.server.get(f"{path_of(instance)}/frames/1"))[0][1] == instance.PixelData
        )
        if dice.random() < 0.02:
            assert stow(self.server, [instance]).status == 200

    def _begin(self, dice: random.Random):
        """Starts something long, and returns its TCP socket."""
        if dice.random() < 0.5:
            socket = self.server.connect(self.volume)
            socket.send("planes")
            socket.send("slice", id=1, index=dice.randrange(8))
            return socket.tcp
        tcp = create_connection(("127.0.0.1", self.server.port))
        if self.server.tls:
            tcp = self.server.tls.wrap_socket(tcp, server_hostname="127.0.0.1")
        head = f"HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {self.server.token}\r\n"
        requests = [
            f"GET /api/volumes/{self.volume}/file {head}\r\n",
            f"GET {path_of(self.slices[0], 1)} {head}\r\n",
            f"POST /api/volumes {head}Content-Length: 99999\r\n\r\nabc",
            f"GET / {head}",
        ]
        tcp.sendall(dice.choice(requests).encode())
        return tcp

    def stall(self, dice: random.Random) -> None:
        self.stalled.append(self._begin(dice))
        if len(self.stalled) > 24:
            self.stalled.popleft().close()

    def vanish(self, dice: random.Random) -> None:
        with self._begin(dice) as tcp:
            tcp.setsockopt(SOL_SOCKET, SO_LINGER, struct.pack("ii", 1, 0))

    def babble(self, dice: random.Random) -> None:
        def garble(text: str) -> bytes:
            data = bytearray(text.encode())
            for _ in range(dice.randrange(1, 4)):
                data[dice.randrange(len(data))] = dice.choice(b'09-e,"{}[]%/.x\xff')
            return bytes(data)

        message = {
            "type": dice.choice(["view", "slice", "pick", "planes", "ack", "share"]),
            "id": 1,
        }
        message |= {"view": {"size": [9, 9]}, "index": 3, "seq": 1, "offset": 5, "pixel": [1, 1]}
        with self.server.connect(self.volume, "room") as socket:
            for _ in range(8):
                socket.send_frame(1, garble(json.dumps(message)))
            with contextlib.suppress(OSError):
                socket.tcp.sendall(dice.randbytes(40))
        end = garble("/frames/1,1/rendered?viewport=64,64,1,1,-9,9&window=40,400,linear")
        with contextlib.suppress(UnicodeError, http.client.InvalidURL):
            assert self.server.get(path_of(self.slices[0]) + end.decode()).status < 500


def soak(options: argparse.Namespace) -> None:
    with Server(options.binary, options.data, options.folder, *["--tls"] * options.tls) as server:
        crowd = Crowd(server, options.folder)
        start = now()

        def keep_visiting(visit) -> int:
            dice, count = random.Random(visit.__name__), 0
            while now() < start + options.seconds:
                visit(dice)
                count += 1
                time.sleep(dice.uniform(0, 0.6))
            return count

        process = Path(f"/proc/{server.process.pid}")
        with ThreadPoolExecutor(5) as pool:
            kinds = crowd.look, crowd.retrieve, crowd.stall, crowd.vanish, crowd.babble
            visits = pool.map(keep_visiting, kinds)
            for tenth in range(1, 11):
                time.sleep(max(0, start + options.seconds * tenth / 10 - now()))
                megabytes = int((process / "statm").read_text().split()[1]) * 4096 / 1e6
                descriptors = len(list(process.glob("fd/*")))
                print(
                    f"{now() - start:5.0f} s: {megabytes:.0f} MB, {descriptors} descriptors",
                    flush=True,
                )
            print(f"{sum(visits)} visits, no wrong byte")
        for tcp in crowd.stalled:
            tcp.close()
        until(lambda: server.metric("connections") == [1])
        assert server.metric("worker_restarts") == [0]
        print(f"{len(list(process.glob('fd/*')))} descriptors after the last client has left")


if __name__ == "__main__":
    benchmarks = {run.__name__: run for run in (small, resume, soak)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("binary")
    parser.add_argument("folder", type=Path)
    parser.add_argument("benchmark", choices=list(benchmarks))
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--tls", action="store_true", help="for soak")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as arguments.data:
        benchmarks[arguments.benchmark](arguments)
