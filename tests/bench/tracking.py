#!/usr/bin/env python3
"""Scores voxwire track on sequences with ground truth, and times it on 50 walkers.

tests/bench/tracking.py build/voxwire FOLDER_OF_SEQUENCES
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e/tracking"))
from scoring import score  # noqa: E402

FRAMES, WALKERS = 10_000, 50


def track(detections: Path, output: Path, *options: str) -> float:
    start = time.perf_counter()
    subprocess.run(
        [sys.argv[1], "track", "--detections", detections, "-o", output, *options], check=True
    )
    return time.perf_counter() - start


def walkers() -> np.ndarray:
    random = np.random.default_rng(1)
    frames = np.arange(1, FRAMES + 1)[:, None]
    rows = np.tile([0, -1, 0, 0, 50, 130, 0.9], (FRAMES, WALKERS, 1))
    rows[..., 0] = frames
    rows[..., 2] = (
        random.uniform(0, 3840, WALKERS) + random.uniform(-4, 4, WALKERS) * frames
    ) % 3840
    rows[..., 3] = random.uniform(700, 1100, WALKERS)
    rows[..., 2:6] += random.normal(0, 2, (FRAMES, WALKERS, 4))
    return rows.reshape(-1, 7)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        output, crowd = Path(folder, "tracks.txt"), Path(folder, "crowd.txt")
        for detections in sorted(Path(sys.argv[2]).glob("*/det*.txt")):
            track(detections, output, "--flat")
            mota, idf1 = score(
                *(
                    np.loadtxt(path, delimiter=",")
                    for path in (detections.with_name("gt.txt"), output)
                )
            )
            print(f"{detections.parent.name} {detections.stem}: MOTA {mota:.1f}, IDF1 {idf1:.1f}")
        np.savetxt(crowd, walkers(), "%.6g", ",")
        seconds = track(crowd, output, "--size", "3840x1920")
        print(f"{WALKERS} walkers, the whole command: {FRAMES / seconds:.0f} frames/s")


if __name__ == "__main__":
    main()
