#!/usr/bin/env python3
"""Times DICOMweb: a series' frames beside Orthanc, and searches in a large store.

tests/bench/archive.py build/voxwire frames FOLDER_OF_ONE_SERIES
tests/bench/archive.py build/voxwire search FOLDER_FOR_THE_STORE
"""

import argparse
import contextlib
import datetime
import random
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pydicom
from pydicom.misc import is_dicom

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
import peers  # noqa: E402
from dicomweb import PARTS, make_series, path_of, to_bytes  # noqa: E402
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


def facts_of(number: int) -> dict:
    """Four studies a patient and 27 a day. Each value has a fixed length."""
    day = datetime.date(2015, 1, 1) + datetime.timedelta(number // 27)
    return {
        "StudyInstanceUID": f"2.25.1{number:07}",
        "PatientID": f"P{number % 25000:07}",
        "PatientName": f"N{number % 25000:07}^A",
        "AccessionNumber": f"A{number:07}",
        "StudyDate": day.strftime("%Y%m%d"),
    }


def fill(binary: str, store: Path, count: int, batch: int = 5000) -> None:
    """Each study is one document."""
    [document] = make_series(1, Modality="DOC", **facts_of(0))
    del document[0x00280000:0x00290000], document.PixelData
    document.SOPClassUID = pydicom.uid.EncapsulatedPDFStorage
    template = to_bytes(document)
    for first in range(0, count, batch):
        with tempfile.TemporaryDirectory() as folder:
            for number in range(first, first + batch):
                file = template
                for old, new in zip(facts_of(0).values(), facts_of(number).values(), strict=True):
                    file = file.replace(old.encode(), new.encode())
                Path(folder, f"{number}.dcm").write_bytes(file)
            subprocess.run(
                [binary, "import", folder, "--data", store], check=True, capture_output=True
            )


def search(binary: str, store: Path, count: int = 100_000) -> None:
    """The store is filled only if it does not exist."""
    if not store.exists():
        fill(binary, store, count)
    for catalogue in store.glob("catalogue-*"):
        catalogue.unlink()
    for label in "with the catalogue lost", *["with its catalogue"] * 3:
        start = now()
        with Server(binary, store, "--no-phantom") as server:
            assert server.get("/dicom-web/studies?limit=1").status == 200
            print(f"start to first answer, {label}: {now() - start:.3f} s")
    with Server(binary, store, "--no-phantom") as server, contextlib.closing(server.open()) as link:
        assert len(server.get(f"/dicom-web/studies?offset={count - 1}").json()) == 1
        headers = {"Authorization": f"Bearer {server.token}"}
        for key in "PatientID", "PatientName", "StudyDate", "AccessionNumber":
            times = []
            for number in random.Random(1).sample(range(count), 200):
                facts = facts_of(number)
                value = facts[key].replace("^A", "*")
                start = now()
                link.request("GET", f"/dicom-web/studies?{key}={value}", headers=headers)
                body = link.getresponse().read()
                times.append((now() - start) * 1e3)
                assert facts["StudyInstanceUID"].encode() in body
            print(
                f"by {key}: median {statistics.median(times):.2f} ms, p99 {sorted(times)[197]:.2f}"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("binary")
    parser.add_argument("benchmark", choices=["frames", "search"])
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    {"frames": frames, "search": search}[options.benchmark](options.binary, options.folder)
