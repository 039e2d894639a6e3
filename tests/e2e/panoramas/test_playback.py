"""Videos on sockets: clocks, rooms, sound, flow control and capacity."""

import json
import os
import signal
import struct

import numpy as np
import pytest

import spheres
from serving import until
from spheres import SKY, wait_for


def frame_at(client, time_s):
    return wait_for(client, "picture", lambda message: message["about"]["time_s"] == time_s)


def test_a_view_stands_and_the_video_starts_over(theatre):
    with theatre.watch("clock.mp4") as client:
        client.send("clock", time_s=3.7)
        wait_for(client, "clock", lambda clock: clock["edition"] == 1)
        clock_s = 0
        while clock_s < 4.3:
            picture = wait_for(client, "picture")
            about = picture["about"]
            assert spheres.time_shown(picture["payload"]) == pytest.approx(
                about["time_s"], abs=0.04
            )
            assert about["clock_s"] % 4 == pytest.approx(about["time_s"])
            assert about["clock_s"] >= clock_s
            clock_s = about["clock_s"]


def test_a_room_has_one_clock_which_only_hosts_set(theatre):
    source = theatre.panoramas()["clock.mp4"]["id"]
    guest_token, host_token = (
        theatre.request("POST", "/api/links", {"volume": source, "room": "r", "host": host}).json()[
            "token"
        ]
        for host in (False, True)
    )
    with theatre.watch("clock.mp4", room="r", token=host_token) as host:
        host.send("clock", playing=False, time_s=2.52)
        frame_at(host, 2.5)
        with theatre.watch("clock.mp4", room="r", token=guest_token) as late:
            assert wait_for(late, "clock")["playing"] is False
            assert spheres.time_shown(frame_at(late, 2.5)["payload"]) == pytest.approx(
                2.5, abs=0.04
            )
            assert wait_for(host, "member")["host"] is False
            late.send("clock", playing=True)
            assert wait_for(late, "error")["code"] == "denied"
            late.send("view", id=2, view={"yaw_deg": 120, "pitch_deg": -20, "size": [64, 48]})
            turned = spheres.pixels(wait_for(late, "picture", lambda p: p["id"] == 2)["payload"])
            assert np.abs(turned - spheres.compass_view(120, -20)).mean() < 3
            with theatre.watch("clock.mp4", room="another") as other:
                assert wait_for(other, "clock")["playing"] is True
            host.send("clock", time_s=1)
            frame_at(late, 1)
            host.send("clock", playing=True)
            wait_for(late, "picture", lambda message: message["about"]["time_s"] > 1)


def test_viewers_with_the_same_view_share_one_picture(open_theatre, clock):
    server = open_theatre(clock, "--max-viewers", 100)
    clients = [server.watch("clock.mp4", room="r") for _ in range(70)]  # more than a batch
    clients[0].send("clock", playing=False, time_s=1)
    for client in clients:
        frame_at(client, 1)
        client.drain()
    before = server.metric("shots_total")[0]
    clients[0].send("clock", time_s=2)
    assert len({frame_at(client, 2)["payload"] for client in clients}) == 1
    assert server.metric("shots_total")[0] == before + 1
    for client in clients:
        client.close()


def test_a_stalled_viewer_gets_little_and_then_the_present(theatre):
    with (
        theatre.watch("clock.mp4", room="s") as stalled,
        theatre.watch("clock.mp4", room="s") as other,
    ):
        wait_for(other, "picture", lambda message: message["about"]["clock_s"] > 1)
        backlog = [message for message in stalled.drain(ack=False) if message["type"] == "picture"]
        assert 1 <= len(backlog) <= 8
        stalled.send("ack", seq=backlog[-1]["seq"])
        assert wait_for(stalled, "picture")["about"]["clock_s"] > 1


def test_sound_is_opus_on_the_pictures_clock(theatre):
    packets = []
    with theatre.watch("clock.mp4") as client:
        client.send("clock", time_s=3.6)
        client.send("listen", sound=True)
        while not packets or packets[-1][0] < 4.5:
            payload = wait_for(client, "sound")["payload"]
            while payload:
                clock_s, size = struct.unpack_from("<dH", payload)
                packets.append((clock_s, payload[10 : 10 + size]))
                payload = payload[10 + size :]
    times = np.array([clock_s for clock_s, _ in packets])
    assert np.diff(times) == pytest.approx(0.02, abs=1e-3)
    loud = np.abs(spheres.decode_opus([packet for _, packet in packets])) > 0.2
    assert times[0] + np.flatnonzero(loud)[-1] / 48000 == pytest.approx(4, abs=0.02)


def test_past_its_capacity_the_server_refuses_newcomers(open_theatre, clock):
    server = open_theatre(clock, "--max-viewers", 3, "--max-playbacks", 1)
    with server.watch("clock.mp4", {"size": [960, 480]}, room="r") as first:
        wait_for(first, "picture")
        with server.watch("clock.mp4") as alone:
            assert "1 videos" in wait_for(alone, "error")["message"]
        with server.watch("clock.mp4", {"size": [960, 480]}, room="r") as second:
            refusal = wait_for(second, "error")
            assert refusal["code"] == "limit" and "full" in refusal["message"]
            second.send("view", view=SKY)
            wait_for(second, "picture")
    until(lambda: server.metric("viewers") == server.metric("playbacks") == [0])


def test_bad_messages_are_answered_and_change_nothing(theatre):
    with theatre.watch("clock.mp4") as video, theatre.watch("compass.png") as still:
        for client, kind, fields in [
            (video, "view", {"view": {"fov_deg": 200}}),
            (video, "view", {"view": {"format": "png"}}),
            (video, "clock", {"time_s": -1}),
            (video, "clock", {"playing": "yes"}),
            (video, "listen", {}),
            (still, "clock", {"playing": True}),
        ]:
            client.send(kind, **fields)
            assert wait_for(client, "error")["code"] == "invalid"
        assert wait_for(video, "picture")["id"] == 1


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGUSR1])
def test_a_new_worker_takes_over_where_the_clock_stands(open_theatre, clock, number):
    server = open_theatre(clock)
    with server.watch("clock.mp4") as client:
        client.send("clock", playing=False, time_s=2)
        frame_at(client, 2)
        os.kill(*server.workers(), number)
        until(lambda: server.metric("worker_restarts") == [1])
        client.send("view", id=2, view=SKY)
        picture = wait_for(client, "picture", lambda message: message["id"] == 2)
        assert spheres.time_shown(picture["payload"]) == pytest.approx(2, abs=0.04)


def test_the_load_generator_counts_and_a_slow_link_gets_smaller_pictures(
    voxwire, open_theatre, clock
):
    server = open_theatre(clock, "--max-viewers", 4)
    report = json.loads(
        voxwire(
            "load", server.url, "--viewers", 6, "--size", "64x64", "--warm-up", 0, "--seconds", 1
        ).stdout
    )
    assert (report["viewers"], report["refused"], report["lost"]) == (4, 2, 0)
    until(lambda: server.metric("viewers") == [0])
    words = "--viewers", 1, "--adapt", "--link", 0.4, "--warm-up", 2, "--seconds", 1
    assert json.loads(voxwire("load", server.url, *words).stdout)["picture_width"] < 300
