#!/usr/bin/env python3
"""Measures the codec beside its peers: size, speed on one core, early error, and the GPU.

tests/bench/codec.py build/voxwire FOLDER_OF_SCANS [--keep FOLDER]

With --keep, the reference volume stays behind as FOLDER/reference.vxw for the other benchmarks.
"""

import argparse
import io
import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import imagecodecs
import nibabel
import numpy as np
from PIL import Image

HERE = Path(__file__).resolve().parent
SCANS = ["ct_chest_1mm", "ct_liver_5mm", "ct_head_tilt", "mr_t1gd_head", "pet_wholebody"]
WASM_PEER = "@cornerstonejs/codec-openjph@2.4.11"


def run(*words: object) -> str:
    return subprocess.run([*map(str, words)], check=True, stdout=subprocess.PIPE, text=True).stdout


def median_seconds(work) -> float:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


class Volume:
    """A 16-bit scan, compressed."""

    def __init__(self, binary: Path, source: Path, path: Path):
        self.binary, self.path, self.raw = binary, path, path.with_suffix(".raw")
        run(binary, "compress", source, "-o", path)
        self.info = json.loads(run(binary, "info", path, "--json"))[0]
        self.values = self.decode(self.raw)

    def decode(self, raw: Path, *options: object) -> np.ndarray:
        run(self.binary, "decompress", self.path, "-o", raw, "--device", "cpu", *options)
        return np.fromfile(raw, self.info["type"]).reshape(self.info["dims"][::-1])

    def bench(self, suite: str) -> dict[str, float]:
        text = run(self.binary, "bench", self.path, "--suite", suite, "--device", "cpu")
        return {what: float(value) for what, value in re.findall(r"(.*?)  +([\d.]+)  ", text)}


def compare_scan(volume: Volume, work: Path) -> float:
    """Prints a row of pairs, and returns the ratio of the sizes."""

    def encode() -> list[bytes]:
        return [imagecodecs.htj2k_encode(image, reversible=True) for image in volume.values]

    slices, out, millions = encode(), np.empty_like(volume.values), volume.values.size / 1e6

    def decode() -> None:
        for coded, image in zip(slices, out, strict=True):
            imagecodecs.htj2k_decode(coded, out=image)

    ours = volume.bench("encode") | volume.bench("decode")
    folder = Path(tempfile.mkdtemp(dir=work))
    for index, coded in enumerate(slices):
        (folder / f"{index:06}.j2c").write_bytes(coded)
    wasm = volume.binary.parent / "protocol/wasm/decoder.wasm"
    pairs = [
        (ours["Size without the source's headers"], 8 * sum(map(len, slices)) / out.size),
        (ours["CPU encode, one core"], millions / median_seconds(encode)),
        (ours["CPU decode, one core"], millions / median_seconds(decode)),
        json.loads(run("node", HERE / "wasm.js", wasm, volume.path, volume.raw, folder, work)),
    ]
    assert np.array_equal(out, volume.values)
    print(f"{volume.path.stem:16}", *(f"{a:7.4g} /{b:7.4g} ={a / b:6.3f}  " for a, b in pairs))
    return pairs[0][0] / pairs[0][1]


def rms(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(a.astype(np.float32) - b), dtype=np.float64)))


def jpeg2000(values: np.ndarray, bits: float) -> tuple[float, float]:
    """The error and the true rate of the 9/7 wavelet, which is its best."""
    decoded, size = np.empty_like(values), 0
    for image, out in zip(values, decoded, strict=True):
        coded = io.BytesIO()
        Image.fromarray(image).save(
            coded, "JPEG2000", no_jp2=True, irreversible=True, quality_layers=[16 / bits]
        )
        size += len(coded.getvalue())
        out[:] = imagecodecs.jpeg2k_decode(coded.getvalue())
    return rms(decoded, values), 8 * size / values.size


def compare_early_error(volume: Volume, work: Path) -> None:
    for bits in (0.1, 0.3, 1):
        theirs, true_bits = jpeg2000(volume.values, bits)
        limit = int(min(bits, true_bits) * volume.values.size / 8)
        ours = rms(volume.decode(work / "early.raw", "--bytes", limit), volume.values)
        print(f"RMS error at {bits} bit per voxel: {ours:.2f}; JPEG 2000 {theirs:.2f}")


def make_reference(chest: Volume, work: Path) -> Volume:
    """Slices 100 to 199 of the chest CT, mirrored along z to 300, in voxels of 1 mm."""
    part = chest.values[100:200]
    image = nibabel.Nifti1Image(np.vstack([part, part[::-1], part]).T, np.diag([-1, -1, 1, 1]))
    image.header.set_slope_inter(1, chest.info["min"] - int(chest.values.min()))
    image.to_filename(work / "reference.nii")
    return Volume(chest.binary, work / "reference.nii", work / "reference.vxw")


def compare_on_gpu(reference: Volume, work: Path) -> None:
    table = run(reference.binary, "bench", reference.path, "--suite", "decode")
    print(table, end="")
    if "GPU decode" in table:
        paths = [
            f"-I{sys.prefix}/include",
            f"-L{sys.prefix}/lib",
            f"-Xlinker=-rpath={sys.prefix}/lib",
        ]
        run(
            "nvcc",
            "-std=c++20",
            "-O2",
            *paths,
            HERE / "nvcomp.cu",
            "-lnvcomp",
            "-o",
            work / "nvcomp",
        )
        print(run(work / "nvcomp", reference.raw), end="")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("scans", type=Path)
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        work, binary = Path(folder), options.binary.resolve()
        run("npm", "install", "--silent", "--prefix", work, WASM_PEER)
        volumes = [
            Volume(binary, next(options.scans.glob(f"{name}.*")), work / f"{name}.vxw")
            for name in SCANS
        ]
        titles = ["Bits per voxel", "Encode, Mvoxel/s", "Decode, Mvoxel/s", "WebAssembly, Mvoxel/s"]
        print(f"{'voxwire / HTJ2K':16}", *(f"{title:26}" for title in titles))
        ratios = [compare_scan(volume, work) for volume in volumes]
        print(f"Geometric mean of the sizes' ratios: {statistics.geometric_mean(ratios):.3f}")
        labels = options.scans / "label_organs.nii.gz"
        run(binary, "compress", labels, "-o", work / "labels.vxw")
        sizes = [path.stat().st_size for path in (work / "labels.vxw", labels)]
        print(f"label_organs: {sizes[0]} bytes; as .nii.gz {sizes[1]}")
        compare_early_error(volumes[0], work)
        reference = make_reference(volumes[0], work)
        compare_on_gpu(reference, work)
        if options.keep:
            shutil.copy(reference.path, options.keep)


if __name__ == "__main__":
    main()
