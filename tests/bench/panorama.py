"""Times 360° rooms end to end. It needs only the standard library.

panorama.py clip DATA OUT.mp4     makes the 4K clip from the test data, with ffmpeg
panorama.py run BINARY CLIP [--device cuda] [--seconds 60] [SCENARIO...]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from serving import Server

# The number of different videos, and the load generator's options.
SCENARIOS = {
    "crowd": (1, "--viewers 1000"),
    "stalled": (1, "--viewers 1000 --stalled 100"),
    "members": (1, "--viewers 1000 --members"),
    "link": (1, "--viewers 1 --link 2 --adapt"),
    "videos": (16, "--viewers 320 --rooms 16"),
    "more-videos": (24, "--viewers 480 --rooms 24"),
}


def make_clip(options):
    """The landscape turns once, with the pedestrians laid over it, at 20 Mbit/s."""
    inputs = ["-loop", "1", "-framerate", "30", "-i", options.data / "pano/lake_4096x2048.jpg"]
    inputs += ["-i", options.data / "tracking/PETS09-S2L1/video.avi"]
    graph = "[0]scale=3840:1920,format=yuv420p,loop=-1:1,scroll=h=1/120[land];"
    graph += "[1]setpts=N/30/TB[people];[land][people]overlay=1536:900"
    coding = [
        "-frames:v",
        "120",
        "-c:v",
        "h264",
        "-g",
        "60",
        "-b:v",
        "20M",
        "-profile:v",
        "high",
        "-an",
    ]
    words = ["ffmpeg", "-v", "error", "-y", *inputs, "-filter_complex", graph, *coding]
    subprocess.run([*words, options.output], check=True)


def usage(processes):
    """Resident megabytes, and seconds of processor time."""
    fields = [Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split() for pid in processes]
    megabytes = sum(int(each[21]) for each in fields) * os.sysconf("SC_PAGE_SIZE") / 1e6
    return megabytes, sum(int(each[11]) + int(each[12]) for each in fields) / os.sysconf(
        "SC_CLK_TCK"
    )


def measure(options, name, folder):
    count, words = SCENARIOS[name]
    clips = [folder / f"{number}.mp4" for number in range(count)]
    for number, clip in enumerate(clips):  # a box of padding makes each another file
        clip.write_bytes(options.clip.read_bytes() + b"\0\0\0\x0cfree" + number.to_bytes(4))
    with Server(options.binary, folder / "store", *clips, device=options.device) as server:
        command = [options.binary, "load", server.url, *words.split(), "--seconds", options.seconds]
        processes = [server.process.pid, *server.workers()]
        samples = []
        with subprocess.Popen(command, stdout=subprocess.PIPE) as load:
            while load.poll() is None:
                samples.append((time.monotonic(), *usage(processes)))
                time.sleep(0.5)
            report = json.load(load.stdout)
        first, last = samples[-2 * int(options.seconds) + 2], samples[-2]
        report["memory_mb"] = [round(first[1]), round(last[1])]
        report["server_cores"] = round((last[2] - first[2]) / (last[0] - first[0]), 1)
    print(name, json.dumps(report), flush=True)


def run(options):
    for name in options.scenarios or SCENARIOS:
        with tempfile.TemporaryDirectory() as folder:
            measure(options, name, Path(folder))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    clipping, running = commands.add_parser("clip"), commands.add_parser("run")
    clipping.add_argument("data", type=Path)
    clipping.add_argument("output")
    clipping.set_defaults(action=make_clip)
    running.add_argument("binary")
    running.add_argument("clip", type=Path)
    running.add_argument("scenarios", nargs="*", choices=SCENARIOS)
    running.add_argument("--device", default="auto")
    running.add_argument("--seconds", default="60")
    running.set_defaults(action=run)
    arguments = parser.parse_args()
    arguments.action(arguments)
