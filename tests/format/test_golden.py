"""Stored files open for good, and every decoder reads them as docs/format.md says."""

import struct
import subprocess
from pathlib import Path

import pytest

from decoder import decode
from samples import GOLDEN, compress, samples

SAMPLES = samples()
each_file = pytest.mark.parametrize("name", SAMPLES)


def stream_bytes(path):
    return struct.unpack_from("<Q", path.read_bytes(), 40)[0]


@each_file
def test_a_golden_file_gives_its_values(name, voxwire, tmp_path):
    voxwire("decompress", GOLDEN / f"{name}.vxw", "-o", tmp_path / "out.raw")
    assert (tmp_path / "out.raw").read_bytes() == SAMPLES[name].tobytes()
    assert decode((GOLDEN / f"{name}.vxw").read_bytes()).tobytes() == SAMPLES[name].tobytes()


@each_file
def test_a_new_file_follows_the_format_and_is_no_larger(name, binary, tmp_path):
    compress(binary, name, SAMPLES[name], tmp_path / "new.vxw")
    assert decode((tmp_path / "new.vxw").read_bytes()).tobytes() == SAMPLES[name].tobytes()
    assert stream_bytes(tmp_path / "new.vxw") <= 1.02 * stream_bytes(GOLDEN / f"{name}.vxw")


@pytest.mark.parametrize(
    ("threshold", "short_by", "level"), [(16, 0, 0), (0, 150, 0), (0, 0, 1), (2, 0, 2)]
)
@pytest.mark.parametrize("name", [name for name in SAMPLES if name not in ("one_voxel", "labels")])
def test_decoders_agree_where_they_stop_early(
    name, threshold, short_by, level, voxwire, binary, tmp_path
):
    path = GOLDEN / f"{name}.vxw"
    limit = stream_bytes(path) - short_by
    expected = decode(path.read_bytes(), threshold, limit, level)
    options = [
        "--threshold",
        threshold,
        "--bytes",
        limit,
        "--resolution",
        ("full", "half", "quarter")[level],
    ]
    voxwire("decompress", path, "-o", tmp_path / "out.raw", *options)
    assert (tmp_path / "out.raw").read_bytes() == expected.tobytes()

    layer = expected[0, ..., 0].astype("f4" if name == "float64" else expected.dtype)
    script, wasm = Path(__file__).parent / "decode.js", binary.parent / "protocol/wasm/decoder.wasm"
    words = ["node", script, wasm, path, layer.itemsize, threshold, limit, level]
    assert subprocess.check_output([*map(str, words)]) == layer.tobytes()
