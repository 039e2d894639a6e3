"""The values of the golden files, at [time, z, y, x, channel]: whole-number arithmetic only.

Run this with the path of voxwire to write golden files that are missing. Never replace one that
has been released.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import nibabel
import numpy as np

GOLDEN = Path(__file__).parent / "golden"


def hills(x, y, z, height, grain):
    k, j, i = np.indices((z, y, x))
    wave = abs((i * i + 3 * j * k + 11 * j) % 512 - 256) * height // 256
    mixed = ((i + 71 * j + 5003 * k + 1) * 2654435761) % 2**32
    return (wave + ((mixed ^ mixed >> 13) * 40503 >> 9) % grain)[None, ..., None]


def padded():
    values = hills(40, 20, 5, 700, 9) - 1000
    _, _, j, i, _ = np.indices(values.shape)
    return np.where(i + j < 15, -2000, values)


def special(values):
    values = values.copy()
    values.flat[:6] = [np.nan, np.inf, -np.inf, -0.0, 1e-42, 0]
    return values


def samples():
    return {
        "one_voxel": np.full((1, 1, 1, 1, 1), -7, "i1"),
        "int8": (hills(9, 35, 1, 200, 30) - 120).astype("i1"),
        "uint8_colour": np.concatenate([hills(13, 7, 3, h, 6) for h in (240, 90, 10)], 4).astype(
            "u1"
        ),
        "uint16_whole_brick": hills(32, 32, 16, 900, 4).astype("u2"),
        "uint16_full_range": hills(33, 5, 18, 60000, 5000).astype("u2"),
        "int16_padded": padded().astype("i2"),
        "int16_scaled_times": np.concatenate(
            [hills(7, 6, 5, h, 3) * -8 for h in (100, 4000)]
        ).astype("i2"),
        "int32_tail": (hills(11, 9, 4, 4 * 10**9, 999) - 2 * 10**9).astype("i4"),
        "uint32": hills(6, 17, 9, 300000, 50).astype("u4"),
        "float32_steps": (hills(12, 10, 6, 500, 7) / 16 - 9).astype("f4"),
        "float32_special": special(hills(12, 10, 6, 10**6, 999) / 777 - 300).astype("f4"),
        "float64": special(hills(8, 7, 5, 10**6, 999) / 777 - 300),
        "labels": (hills(70, 33, 17, 30, 1) // 12 * 41).astype("u2"),
    }


def compress(binary, name, values, path):
    if values.shape[-1] == 3:
        values = values.view([(part, "u1") for part in "RGB"])
    image = nibabel.Nifti1Image(values[..., 0].T, np.eye(4))
    if name == "labels":
        image.header.set_intent("label")
    with tempfile.TemporaryDirectory() as folder:
        image.to_filename(f"{folder}/{name}.nii")
        subprocess.run([binary, "compress", f"{folder}/{name}.nii", "-o", path], check=True)


if __name__ == "__main__":
    for name, values in samples().items():
        if not (GOLDEN / f"{name}.vxw").exists():
            compress(sys.argv[1], name, values, GOLDEN / f"{name}.vxw")
