#!/usr/bin/env python3
"""Times QIDO-RS searches among many studies, over HTTP on loopback.

tests/bench/search.py build/voxwire [--studies 100000] [--keep FOLDER]

Each study is one small DICOM object, put straight onto its shelf as docs/import.md lays it out.
"""

import argparse
import datetime
import http.client
import io
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import xxhash

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
import dicoms
from serving import Server

SYLLABLES = [first + second for first in "BDFGKLMNPRSTVZ" for second in "AEIOU"]
QUERIES = {
    "patient ID": "PatientID={PatientID}",
    "patient's name": "PatientName={PatientName}",
    "start of a name": "PatientName={PatientName:.4}*",
    "part of a name": "PatientName=*{PatientName:.6}*",
    "fuzzy name": "PatientName={PatientName:.6}&fuzzymatching=true",
    "accession number": "AccessionNumber={AccessionNumber}",
    "one day": "StudyDate={StudyDate}",
    "since a day": "StudyDate={StudyDate}-",
    "everything": "",
}


def study(number: int) -> dict[str, str]:
    """Every value has the same length in all studies. A patient has about three, in ten years."""
    chance = random.Random(number)
    patient = random.Random(-chance.randrange(1 + number // 2))
    day = datetime.date(2015, 1, 1) + datetime.timedelta(chance.randrange(3650))
    return {
        "StudyInstanceUID": f"2.25.1{number:08}",
        "PatientName": "^".join("".join(patient.choices(SYLLABLES, k=3)) for _ in range(2)),
        "PatientID": f"P{patient.randrange(10**9):09}",
        "AccessionNumber": f"A{number:09}",
        "StudyDate": f"{day:%Y%m%d}",
    }


def fill(store: Path, count: int) -> None:
    first = study(0)
    dataset = dicoms.report(**first)
    dataset.save_as(template := io.BytesIO(), enforce_file_format=True)
    for number in range(count):
        content, own = template.getvalue(), study(number)
        for keyword, text in own.items():
            content = content.replace(first[keyword].encode(), text.encode())
        seed = xxhash.xxh3_64_intdigest(own["StudyInstanceUID"])
        key = xxhash.xxh3_128_hexdigest(dataset.SeriesInstanceUID, seed)
        (shelf := store / "shelves" / (key[:16] + key[24:])).mkdir(parents=True)
        names = map(xxhash.xxh3_64_hexdigest, (dataset.SOPInstanceUID, content))
        (shelf / f"{'.'.join(names)}.dcm").write_bytes(content)


def time_queries(server: Server, count: int) -> None:
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    print(f"{'First 100 studies by':20} {'median ms':>9} {'p95 ms':>7} {'results':>8}")
    for name, query in QUERIES.items():
        times, sizes = [], []
        for number in random.Random(1).sample(range(count), 100):
            path = f"/dicom-web/studies?limit=100&{query.format(**study(number))}"
            start = time.perf_counter()
            connection.request("GET", path, headers={"Authorization": f"Bearer {server.token}"})
            body = connection.getresponse().read()
            times.append(1000 * (time.perf_counter() - start))
            sizes.append(len(json.loads(body)))
        p95 = statistics.quantiles(times, n=20)[-1]
        print(f"{name:20} {statistics.median(times):9.2f} {p95:7.2f} {statistics.mean(sizes):8.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--studies", type=int, default=100_000)
    parser.add_argument("--keep", type=Path, help="a store to make once and use again")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        store = arguments.keep or Path(name) / "store"
        if not store.exists():
            fill(store, arguments.studies)
            subprocess.run([arguments.binary, "import", "--phantom", "--data", store], check=True)
        start = time.perf_counter()
        subprocess.run([arguments.binary, "list", "--data", store], check=True, capture_output=True)
        print(f"Bringing the catalogue up to date  {time.perf_counter() - start:.2f} s")
        start = time.perf_counter()
        with Server(arguments.binary, store) as server:
            assert server.get("/dicom-web/studies?limit=1").status == 200
            print(f"Start to the first answer          {time.perf_counter() - start:.2f} s")
            time_queries(server, arguments.studies)
    print(f"Load average {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
