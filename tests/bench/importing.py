#!/usr/bin/env python3
"""Times importing a DICOM series beside pydicom and OpenJPH, and with ten times the slices.

tests/bench/importing.py build/voxwire FOLDER_OF_ONE_SERIES
"""

import argparse
import multiprocessing
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import imagecodecs
import pydicom

CORES = 2
RUNS = 9


def encode(path: Path) -> int:
    return len(imagecodecs.htj2k_encode(pydicom.dcmread(path).pixel_array, reversible=True))


def time_peer(files: list[Path]) -> float:
    """Python and its processes have started already, and nothing is written."""
    with multiprocessing.Pool(CORES) as pool:
        pool.map(encode, files[: 2 * CORES], 1)
        start = time.perf_counter()
        pool.map(encode, files, 8)
        return time.perf_counter() - start


def time_peer_command(folder: Path) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, __file__, "--be-the-peer", "-", folder], check=True)
    return time.perf_counter() - start


def time_import(binary: Path, folder: Path, store: Path) -> float:
    """The whole command, into a new store."""
    shutil.rmtree(store, ignore_errors=True)
    os.sync()
    start = time.perf_counter()
    subprocess.run([binary, "import", folder, "--data", store], check=True, capture_output=True)
    return time.perf_counter() - start


def peak_megabytes(binary: Path, folder: Path, store: Path) -> float:
    """Read from outside: a child's own count would start at this process's size."""
    shutil.rmtree(store, ignore_errors=True)
    words = [binary, "import", "--json", folder, "--data", store]
    peak = 0
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                if line.startswith("VmHWM:"):
                    peak = int(line.split()[1])
            time.sleep(0.002)
    return peak / 1024


def lengthen(files: list[Path], times: int, folder: Path) -> Path:
    """Writes the series again and again, each copy above the last."""
    folder.mkdir()
    for index, file in enumerate(files):
        dataset = pydicom.dcmread(file)
        for copy in range(times):
            dataset.SOPInstanceUID = pydicom.uid.generate_uid()
            dataset.save_as(folder / f"{copy}-{index}.dcm")
            dataset.ImagePositionPatient[2] = round(dataset.ImagePositionPatient[2] + 1000, 3)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--be-the-peer", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    files = sorted(arguments.folder.rglob("*.dcm"))
    if arguments.be_the_peer:
        with multiprocessing.Pool(CORES) as pool:
            pool.map(encode, files, 8)
        return
    with tempfile.TemporaryDirectory() as name:
        store = Path(name) / "store"
        long = lengthen(files, 10, Path(name) / "long")
        # Taking turns spreads any other load over them all.
        runs = [
            (
                time_peer_command(arguments.folder),
                time_peer(files),
                time_import(arguments.binary, arguments.folder, store),
                time_import(arguments.binary, long, store),
            )
            for _ in range(RUNS)
        ]
        command, peer, once, tenfold = map(statistics.median, zip(*runs, strict=True))
        small, large = (
            peak_megabytes(arguments.binary, each, store) for each in (arguments.folder, long)
        )
    print(f"{len(files)} slices, load average {os.getloadavg()[0]:.1f}")
    print(f"voxwire import, whole command       {once:.3f} s")
    print(f"pydicom and OpenJPH, whole command  {command:.3f} s (ratio {once / command:.2f})")
    print(f"pydicom and OpenJPH, once started   {peer:.3f} s (ratio {once / peer:.2f})")
    print(f"ten times the slices                {tenfold:.3f} s ({tenfold / once:.1f} times)")
    print(f"peak memory of the two              {small:.0f} and {large:.0f} MiB")


if __name__ == "__main__":
    main()
