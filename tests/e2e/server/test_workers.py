"""Sharing devices, and recovering when one fails."""

import os
import select
import signal
from pathlib import Path

import pytest

from serving import until

SMALL = {"view": {"size": [32, 32]}, "adapt": False}


def test_running_out_of_memory_fails_one_request(start, ball):
    server = start()
    [worker] = server.workers()
    os.kill(worker, signal.SIGUSR2)
    path = f"/api/volumes/{ball}/thumbnail"
    failed = until(lambda: (response := server.get(path)).status != 200 and response)
    assert (failed.status, failed.json()["code"]) == (503, "no_memory")
    assert server.get(path).status == 200
    assert server.workers() == [worker]


@pytest.mark.parametrize("fault", ["reported", "hung", "killed"])
def test_a_failed_worker_is_replaced_while_sockets_stay_open(start, ball, fault):
    server = start("--work-timeout", 2 if fault == "hung" else 60)
    with server.connect(ball) as socket:
        before = socket.ask("view", **SMALL)["payload"]
        [worker] = server.workers()
        os.kill(worker, signal.SIGUSR1 if fault == "reported" else signal.SIGSTOP)

        def fail():
            socket.send("view", id=7, **SMALL)
            if fault == "killed":
                until(lambda: select.select([socket.tcp], [], [], 0)[0] or is_busy(server))
                os.kill(worker, signal.SIGKILL)
            return (answer := socket.receive())["type"] == "error" and answer

        error = until(fail)
        assert (error["code"], error["id"]) == ("device", 7)
        assert socket.ask("view", **SMALL)["payload"] == before
    assert server.metric("worker_restarts") == [1]
    assert len(server.workers()) == 1 and server.workers() != [worker]


def is_busy(server):
    return server.metric("worker_running") == [1]


def test_two_devices_keep_a_volume_each(start, ball, half):
    server = start(device="cpu,cpu")
    for volume, count in (ball, 5), (half, 3):
        for _ in range(count):
            assert server.get(f"/api/volumes/{volume}/thumbnail").status == 200
    assert server.metric("worker_jobs") == [5, 3]


def test_a_heavy_user_does_not_starve_a_light_one(server, ball):
    with server.connect(ball) as heavy, server.connect(ball) as light:
        light.ask("view", **SMALL)
        for pane in range(8):
            view = {"mode": "average", "size": [384, 384], "step": 0.1}
            heavy.send("view", pane=pane, view=view, adapt=False)
        served = len(heavy.drain())
        for _ in range(5):
            assert light.ask("view", **SMALL)["type"] == "picture"
        assert served + len(heavy.drain()) < 8


def test_a_new_drag_does_not_wait_for_the_last_final_picture(start, ball):
    server = start("--work-timeout", 30)
    endless = {"mode": "average", "size": [4096, 4096], "step": 0.1, "camera": {"height_mm": 40}}
    with server.connect(ball) as socket:
        socket.send("view", id=1, view=endless)
        until(lambda: is_busy(server))
        assert socket.ask("view", id=2, view=SMALL["view"], moving=True)["id"] == 2
    assert server.metric("worker_restarts") == [0]


def test_the_server_process_leaves_cuda_alone(start):
    server = start(device="auto")
    assert "libcuda.so" not in Path(f"/proc/{server.process.pid}/maps").read_text()
