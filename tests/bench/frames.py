#!/usr/bin/env python3
"""Times retrieving all frames of a series by WADO-RS, beside Orthanc.

tests/bench/frames.py build/voxwire FOLDER_OF_ONE_SERIES
"""

import argparse
import contextlib
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pydicom
from pydicom.misc import is_dicom

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
import peers  # noqa: E402
from dicomweb import PARTS, path_of  # noqa: E402
from serving import Server  # noqa: E402

now = time.perf_counter
UNCOMPRESSED = f"{PARTS.format('application/octet-stream')}; transfer-syntax=1.2.840.10008.1.2.1"


def fetch_frames(server, headers: dict, instances: list, connections: int) -> float:
    def fetch(share: list) -> None:
        with contextlib.closing(server.open()) as connection:
            for path, pixels in share:
                connection.request("GET", path, headers=headers | {"Accept": UNCOMPRESSED})
                body = connection.getresponse().read()
                assert body.startswith(pixels, body.index(b"\r\n\r\n") + 4)

    frames = [(f"{path_of(each)}/frames/1", each.PixelData) for each in instances]
    start = now()
    with ThreadPoolExecutor(connections) as pool:
        list(pool.map(fetch, [frames[i::connections] for i in range(connections)]))
    return now() - start


def frames(binary: str, folder: Path) -> None:
    """voxwire starts afresh for each run, so it has nothing decoded."""
    files = [file for file in folder.rglob("*") if file.is_file() and is_dicom(file)]
    instances = sorted(map(pydicom.dcmread, files), key=lambda each: each.InstanceNumber)
    jpeg_ls = pydicom.uid.JPEGLSLossless
    with tempfile.TemporaryDirectory() as data, peers.orthanc(IngestTranscoding=jpeg_ls) as orthanc:
        for file in files:
            stored = orthanc.request("POST", "/instances", file.read_bytes()).json()["Path"]
        assert orthanc.request("GET", f"{stored}/metadata/TransferSyntax").body == jpeg_ls.encode()
        Server(binary, data, folder).stop()
        for connections in 1, 6:
            ours, theirs = [], []
            for _ in range(3):
                with Server(binary, data) as server:
                    headers = {"Authorization": f"Bearer {server.token}"}
                    ours.append(fetch_frames(server, headers, instances, connections))
                theirs.append(fetch_frames(orthanc, {}, instances, connections))
            ours, theirs = statistics.median(ours), statistics.median(theirs)
            print(
                f"{len(files)} frames on {connections} connections: voxwire {ours:.2f} s, "
                f"Orthanc {theirs:.2f} s, {theirs / ours:.1f} times as fast"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("binary")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    frames(options.binary, options.folder)
