#!/usr/bin/env python3
"""Times the server through its sockets, on loopback. It needs only the standard library.

tests/bench/server.py build/voxwire reference.vxw --device cuda [BENCHMARK...]
"""

import argparse
import contextlib
import math
import multiprocessing
import queue
import resource
import select
import socket as sockets
import ssl
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from serving import Server, Socket  # noqa: E402

now = time.perf_counter


def bone(options: argparse.Namespace, yaw_deg: float, pitch_deg: float = 0) -> dict:
    return {
        "preset": "bone",
        "camera": {"yaw_deg": yaw_deg % 360, "pitch_deg": pitch_deg},
        "size": [options.size, options.size],
        "format": "jpeg",
        "quality": 85,
    }


def percentile(values: list[float], share: float) -> float:
    return sorted(values)[math.ceil(share * len(values)) - 1]


def spread(values_ms: list[float]) -> str:
    median = statistics.median(values_ms)
    return f"median {median:.2f} ms, from {min(values_ms):.2f} to {max(values_ms):.2f}"


def timed(socket: Socket, kind: str, **fields: object) -> tuple[float, dict]:
    start = now()
    answer = socket.ask(kind, id=1, **fields)
    assert answer["type"] != "error", answer
    return (now() - start) * 1e3, answer


def serve(options: argparse.Namespace) -> Server:
    """A new server has nothing on the device. Only the first imports."""
    paths = [] if any(Path(options.data).iterdir()) else [options.volume]
    return Server(
        options.binary, options.data, *paths, *["--tls"] * options.tls, device=options.device
    )


def connect(server: Server) -> Socket:
    return server.connect(server.volumes()[0]["id"])


def socket_path(server: Server) -> str:
    ticket = server.request("POST", "/api/tickets").json()["ticket"]
    return f"/api/volumes/{server.volumes()[0]['id']}/socket?ticket={ticket}"


def planes(options: argparse.Namespace) -> None:
    """Each pass is on a new socket, so it includes finding the link's rate."""
    rates = []
    with serve(options) as server:
        for _ in range(20):
            with connect(server) as socket:
                size = left = socket.hello["volume"]["stream_bytes"]
                start = now()
                socket.send("planes")
                while left:
                    left -= len(socket.receive(copy=False)["payload"])
                rates.append(size / (now() - start) / 1e9)
    median = statistics.median(rates)
    print(f"{size / 1e6:.0f} MB of planes: median {median:.2f} GB/s, best {max(rates):.2f}")


def cold(options: argparse.Namespace, kind: str, fields_of: Callable[[dict], dict]) -> str:
    times = []
    for _ in range(options.repeats):
        with serve(options) as server, connect(server) as socket:
            server.get(f"/api/volumes/{socket.hello['volume']['id']}/file")  # into the page cache
            times.append(timed(socket, kind, **fields_of(socket.hello["volume"]))[0])
    return spread(times)


def first(options: argparse.Namespace) -> None:
    result = cold(options, "view", lambda _: {"view": bone(options, 0), "adapt": False})
    print(f"first picture of a cold volume, request to JPEG received: {result}")


def slices(options: argparse.Namespace) -> None:
    for axis in range(3):
        result = cold(options, "slice", lambda v, a=axis: {"axis": a, "index": v["dims"][a] // 2})
        print(f"cold exact slice along {'xyz'[axis]}, request to reply received: {result}")


def transfer(options: argparse.Namespace) -> None:
    """The threshold falls from dense bone to skin, so that changes need new bricks."""
    with serve(options) as server, connect(server) as socket:
        answers = []
        for low in range(700, -550, -25):
            view = bone(options, 0) | {"opacity": [[low, 0], [low + 400, 0.5]]}
            answers.append(timed(socket, "view", view=view, adapt=False)[1])
    result = spread([answer["server_ms"] for answer in answers[1:]])
    print(f"transfer-function change to the next picture, on the server: {result}")


def turn(port: int, path: str, users: range, options: argparse.Namespace, start: float) -> tuple:
    """Sends each user's views on a fixed schedule, whether or not pictures come back.

    A view's latency runs from when it was due until its picture, or a newer one, has arrived.
    So neither a skipped view nor a late generator can flatter the result.
    """
    tls = (
        ssl.create_default_context(cafile=f"{options.data}/certificate.pem")
        if options.tls
        else None
    )
    clients = {user: Socket(port, path, tls=tls) for user in users}
    by_tcp = {socket.tcp: user for user, socket in clients.items()}
    frames = round((options.warm_up + options.seconds) * options.rate)
    first_counted = round(options.warm_up * options.rate)
    shown = dict.fromkeys(users, -1)
    pictures = dict.fromkeys(users, 0)
    latencies, sizes = [], []

    def due(frame: int, user: int) -> float:
        return start + (frame + user / options.users) / options.rate

    schedule = [(frame, user) for frame in range(frames) for user in users][::-1]
    cpu = time.process_time()
    while min(shown.values()) < frames - 1:
        while schedule and due(*schedule[-1]) <= now():
            frame, user = schedule.pop()
            view = bone(options, 2 * frame + 360 * user / options.users, user % 7 * 5 - 15)
            clients[user].send("view", id=frame, view=view, adapt=False)
        wait = max(0, due(*schedule[-1]) - now()) if schedule else 1
        for tcp in select.select(list(by_tcp), [], [], wait)[0]:
            user = by_tcp[tcp]
            picture = clients[user].receive(copy=False)
            assert picture["type"] == "picture", picture
            answered = range(max(shown[user] + 1, first_counted), picture["id"] + 1)
            latencies += [(now() - due(frame, user)) * 1e3 for frame in answered]
            shown[user] = picture["id"]
            pictures[user] += bool(answered)
            sizes.append(picture["size"])
    return list(pictures.values()), latencies, sizes, (time.process_time() - cpu) / (now() - start)


def users(options: argparse.Namespace) -> None:
    count = min(options.generators, options.users)
    with serve(options) as server, multiprocessing.Pool(count) as pool:
        path = socket_path(server)
        start = now() + 0.5
        shares = [range(i, options.users, count) for i in range(count)]
        results = pool.starmap(turn, [(server.port, path, s, options, start) for s in shares], 1)
    pictures, latencies, sizes = ([x for r in results for x in r[i]] for i in range(3))
    print(
        f"{options.users} users asking for {options.rate:g} pictures/s: each got "
        f"{statistics.mean(pictures) / options.seconds:.1f}/s "
        f"(least {min(pictures) / options.seconds:.1f}) of {statistics.mean(sizes) / 1e3:.0f} KB; "
        f"request to picture p50 {percentile(latencies, 0.5):.1f} ms, "
        f"p99 {percentile(latencies, 0.99):.1f}, max {max(latencies):.1f}; "
        f"the busiest generator used {max(r[3] for r in results):.0%} of a core"
    )


def carry(source: sockets.socket, sink: sockets.socket, bytes_per_s: float, delay_s: float) -> None:
    """One direction of a slow link, with a buffer as deep as the sender cares to fill."""
    packets: queue.SimpleQueue = queue.SimpleQueue()

    def deliver() -> None:
        with contextlib.suppress(OSError):
            while packet := packets.get():
                time.sleep(max(0, packet[0] - now()))
                sink.sendall(packet[1])

    threading.Thread(target=deliver, daemon=True).start()
    free = 0.0
    with contextlib.suppress(OSError):
        while data := source.recv(4096):
            free = max(free, now()) + len(data) / bytes_per_s
            packets.put((free + delay_s, data))
    packets.put(None)


def through_link(server: Server, megabits: float, round_trip_s: float) -> Socket:
    listener = sockets.create_server(("127.0.0.1", 0))

    def relay() -> None:
        with listener:
            ends = listener.accept()[0], sockets.create_connection(("127.0.0.1", server.port))
        for source, sink in ends, ends[::-1]:
            sink.setsockopt(sockets.IPPROTO_TCP, sockets.TCP_NODELAY, 1)
            link = source, sink, megabits * 1e6 / 8, round_trip_s / 2
            threading.Thread(target=carry, args=link, daemon=True).start()

    threading.Thread(target=relay, daemon=True).start()
    return server.connect(server.volumes()[0]["id"], port=listener.getsockname()[1])


def link(options: argparse.Namespace) -> None:
    """Planes at 30 Mbit/s and 10 ms, with a trivial request always open to time the wait."""
    with serve(options) as server, through_link(server, 30, 0.010) as socket:
        start = asked = now()
        received, waits = 0, []
        socket.send("planes")
        socket.send("nothing")
        while now() - start < options.seconds and received < socket.hello["volume"]["stream_bytes"]:
            message = socket.receive(copy=False)
            received += len(message.get("payload", b""))
            if message["type"] == "error":
                waits.append((now() - asked) * 1e3)
                asked = now()
                socket.send("nothing")
        used = received * 8 / 30e6 / (now() - start)
    print(f"planes fill {used:.1%} of 30 Mbit/s; a round trip of 10 ms takes {spread(waits)}")


def drag(options: argparse.Namespace) -> None:
    """One user who drags at 60 views/s on a slow link, with adaptation."""
    with serve(options) as server, through_link(server, 2, 0.020) as socket:
        start = now()
        asked, shown = [], []
        while now() - start < options.warm_up + options.seconds:
            if now() >= start + len(asked) / 60:
                socket.send("view", id=len(asked), view=bone(options, len(asked)), moving=True)
                asked.append(now())
            if select.select([socket.tcp], [], [], max(0, start + len(asked) / 60 - now()))[0]:
                picture = socket.receive()
                if now() - start > options.warm_up:
                    shown.append(((now() - asked[picture["id"]]) * 1e3, picture["about"]["width"]))
    delays, widths = zip(*shown, strict=True)
    print(
        f"dragging at 2 Mbit/s and 20 ms: {len(shown) / options.seconds:.1f} pictures/s, "
        f"{statistics.median(widths):.0f} wide; view to picture {spread(list(delays))}"
    )


def idle(options: argparse.Namespace) -> None:
    count = 5000 if options.tls else 10000  # under TLS each takes the server three descriptors
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    with serve(options) as server, contextlib.ExitStack() as stack:
        statm = Path(f"/proc/{server.process.pid}/statm")
        path = socket_path(server)
        before = int(statm.read_text().split()[1])
        for _ in range(count):
            stack.enter_context(Socket(server.port, path, tls=server.tls))
        grown = (int(statm.read_text().split()[1]) - before) * resource.getpagesize()
    print(f"{count} idle sockets: {grown / count / 1e3:.1f} KB of resident memory each")


BENCHMARKS = {
    run.__name__: run for run in (planes, first, users, transfer, slices, link, drag, idle)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("binary")
    parser.add_argument("volume", help="a CT, as .vxw or anything else that voxwire imports")
    parser.add_argument("benchmarks", nargs="*", choices=list(BENCHMARKS), help="all by default")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--tls", action="store_true", help="for all but link and drag")
    parser.add_argument("--size", type=int, default=1024, help="of a picture's side")
    parser.add_argument("--repeats", type=int, default=3, help="of each cold request")
    parser.add_argument("--users", type=int, default=50)
    parser.add_argument("--rate", type=float, default=30, help="views per second and user")
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--warm-up", type=float, default=1, help="seconds that are not counted")
    parser.add_argument("--generators", type=int, default=3, help="processes that play the users")
    options = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as options.data:
        for name in options.benchmarks or BENCHMARKS:
            BENCHMARKS[name](options)


if __name__ == "__main__":
    main()
