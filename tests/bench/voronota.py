#!/usr/bin/env python3
"""Times `voxwire voronoi` on the CPU against Voronota, and compares what they measure.

tests/bench/voronota.py build/voxwire 3o21.pdb.gz

voxwire is timed as a whole command, from the structure's file to both tables. Voronota gets the
same balls ready made. It comes from Debian's package `voronota`, and uses one core.
"""

import argparse
import resource
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

RUNS = 5


def timed(command, **options):
    """Seconds on the clock, and on all cores together."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([str(word) for word in command], check=True, **options)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare(folder):
    ours = np.loadtxt(folder / "contacts.tsv", skiprows=1, usecols=range(3))
    ours, theirs = (
        {(min(i, j), max(i, j)): area for i, j, area in rows if i != j}
        for rows in (ours, np.loadtxt(folder / "peer.txt", usecols=range(3)))
    )
    areas = np.array([(ours.get(pair, 0), theirs.get(pair, 0)) for pair in ours | theirs]).T
    print(f"contact areas: correlation {np.corrcoef(areas)[0, 1]:.5f}, ", end="")
    print(f"total {100 * (areas[0].sum() / areas[1].sum() - 1):+.2f}%")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("binary", type=Path)
    parser.add_argument("structure", type=Path)
    parser.add_argument("--voxel", default="0.25")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        command = [given.binary, "voronoi", given.structure, "--device", "cpu", "--probe", 1.4]
        command += ["--voxel", given.voxel, "--volumes", folder / "volumes.tsv"]
        command += ["--contacts", folder / "contacts.tsv"]
        runs = [timed(command, stdout=subprocess.DEVNULL) for _ in range(RUNS)]
        ours = [statistics.median(times) for times in zip(*runs, strict=True)]

        rows = (folder / "volumes.tsv").read_text().splitlines()[1:]
        balls = "".join(" ".join(row.split("\t")[-4:]) + "\n" for row in rows)
        command = ["voronota", "calculate-contacts", "--probe", 1.4]
        command += ["--volumes-output", folder / "cells.txt"]
        with (folder / "peer.txt").open("w") as output:
            theirs = timed(command, input=balls, text=True, stdout=output)

        print(f"{len(rows)} atoms")
        for label, (wall, cores) in ("voxwire", ours), ("Voronota", theirs):
            print(f"{label:9} {wall:7.3f} s, {cores:7.3f} s of CPU time")
        print(f"{theirs[0] / ours[0]:.1f} times as fast")
        compare(folder)


if __name__ == "__main__":
    main()
