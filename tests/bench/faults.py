#!/usr/bin/env python3
"""Checks and times recovery from device faults. It needs only the standard library.

tests/bench/faults.py build/voxwire reference.vxw --device cuda
"""

import argparse
import concurrent.futures
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from serving import Server, until  # noqa: E402

PICTURE = {"view": {"preset": "bone", "size": [256, 256], "format": "png"}, "adapt": False}


def recover(server: Server, name: str, number: int, code: str) -> None:
    with server.connect(server.volumes()[0]["id"]) as socket:
        before = socket.ask("view", **PICTURE)["payload"]
        os.kill(server.workers()[0], number)
        error = until(lambda: (answer := socket.ask("view", **PICTURE)).get("code") and answer)
        start = time.perf_counter()
        assert error["code"] == code, error
        assert socket.ask("view", **PICTURE)["payload"] == before
    took_ms = (time.perf_counter() - start) * 1e3
    print(f'{name}: "{error["message"]}"; the same picture again after {took_ms:.0f} ms')


def share(server: Server, users: int = 128) -> None:
    volume = server.volumes()[0]["id"]

    def look(_: int) -> set[bytes]:
        with server.connect(volume) as socket:
            for pane in range(8):
                socket.send("view", pane=pane, **PICTURE)
            return {socket.receive()["payload"] for _ in range(8)}

    with concurrent.futures.ThreadPoolExecutor(users) as pool:
        assert len(set().union(*pool.map(look, range(users)))) == 1
    jobs = server.metric("worker_jobs")
    assert all(jobs), jobs
    print(f"two logical devices drew {jobs[0]:.0f} and {jobs[1]:.0f} pictures, all alike")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("binary")
    parser.add_argument("volume", help="a CT, as .vxw or anything else that voxwire imports")
    parser.add_argument("--device", default="cuda")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as data:
        with Server(options.binary, data, options.volume, device=options.device) as server:
            recover(server, "out of memory", signal.SIGUSR2, "no_memory")
            recover(server, "device error", signal.SIGUSR1, "device")
        twice = f"{options.device},{options.device}"
        with Server(options.binary, data, "--budget", "2G", device=twice) as server:
            share(server, 8 if options.device == "cpu" else 128)


if __name__ == "__main__":
    main()
