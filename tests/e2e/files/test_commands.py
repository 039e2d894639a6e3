"""The commands' options, partial decoding, OME-Zarr and the phantom."""

import re

import nibabel
import numpy as np
import pytest
import zarr
from numpy.testing import assert_allclose, assert_array_equal

from dicoms import series, values


@pytest.fixture
def smooth(read):
    """A volume with a gentle ramp and a little noise."""
    z, y, x = np.ogrid[:40, :70, :150]
    voxels = (7 * x - 11 * y + 5 * z + values((40, 70, 150), low=-4, high=5)).astype(np.int16)
    return read(series(voxels, RescaleSlope=1, RescaleIntercept=-1000))


def test_every_command_has_help(voxwire):
    names = re.findall(r"^  (\w+) ", voxwire("--help").stdout, re.MULTILINE)
    assert {"compress", "decompress", "info", "import", "verify"} <= set(names)
    for name in names:
        assert voxwire(name, "--help").stdout.startswith(f"Usage: voxwire {name}")


def test_mistakes_get_one_line_and_harm_nothing(voxwire, smooth, tmp_path):
    (keep := tmp_path / "keep.nii").write_text("precious")
    before = set(tmp_path.iterdir())
    for words, reason in [
        (["compress", tmp_path / "absent", "-o", tmp_path / "a.vxw"], "No such file"),
        (["compress", smooth.path], "-o"),
        (["compress", smooth.path, "-o", keep], "exists"),
        (["compress", smooth.path, "-o", tmp_path / "absent/a.vxw"], "cannot write"),
        (["decompress", keep, "-o", tmp_path / "a.raw"], ".vxw"),
        (["decompress", smooth.path, "-o", tmp_path / "a.png"], ".nrrd"),
        (["decompress", smooth.path, "-o", keep, "--threshold", -1], "negative"),
        (["decompress", smooth.path, "-o", keep, "--bytes", 10], "at least"),
        (["decompress", smooth.path, "-o", keep, "--resolution", "third"], "quarter"),
        (["decompress", smooth.path, "-o", keep, "--device", "cuda:99"], "CUDA"),
        (["decompress", smooth.path, "-o", tmp_path, "--threshold", 4], "exactly"),
        (["list", "--data", tmp_path / "absent"], "no store"),
    ]:
        assert reason in voxwire(*words, fails=True).stderr
    assert set(tmp_path.iterdir()) == before and keep.read_text() == "precious"


def test_stopping_early_is_coarser_and_marked_lossy(smooth, write, info):
    def error(*words):
        path = write(smooth, ".nii", *words)
        difference = nibabel.load(path).get_fdata().T + 1000 - smooth.stored
        assert info(path)[0]["lossy"] == difference.any()
        return np.sqrt(np.mean(difference**2))

    size = smooth.path.stat().st_size
    assert 0 == error("--threshold", 0) == error("--bytes", size)
    assert 0 < error("--threshold", 4) < error("--threshold", 64) < 64
    assert 0 < error("--bytes", size // 2) < error("--bytes", size // 20)


def test_a_cut_file_gives_what_its_bytes_give_but_only_on_request(voxwire, smooth, write, fresh):
    size = smooth.path.stat().st_size // 3
    whole = write(smooth, ".raw", "--bytes", size).read_bytes()
    smooth.path.write_bytes(smooth.path.read_bytes()[:size])
    assert write(smooth, ".raw", "--bytes", size).read_bytes() == whole
    assert "cut short" in voxwire("decompress", smooth.path, "-o", fresh(".raw"), fails=True).stderr


@pytest.mark.parametrize(("name", "step"), [("half", 2), ("quarter", 4)])
def test_lower_resolutions_stay_in_place(smooth, write, name, step):
    full = nibabel.load(write(smooth, ".nii"))
    small = nibabel.load(write(smooth, ".nii", "--resolution", name))
    assert_allclose(small.affine, full.affine @ np.diag([step, step, step, 1]))
    assert np.abs(small.get_fdata() - full.get_fdata()[::step, ::step, ::step]).mean() < 5


def test_a_label_map_is_never_approximate(voxwire, read, write, info, fresh):
    labels = values((20, 40, 40), np.uint8, 0, 3) * 50
    volume = read(series(labels), "--labels")
    assert info(write(volume, ".nii"))[0]["labels"] and info(write(volume, ".nrrd"))[0]["labels"]
    half = np.fromfile(write(volume, ".raw", "--resolution", "half"), np.uint8)
    assert set(half) == {0, 50, 100}
    words = ["-o", fresh(".raw"), "--bytes", volume.path.stat().st_size // 2]
    assert "label map" in voxwire("decompress", volume.path, *words, fails=True).stderr


def test_zarr_has_real_values_at_every_scale(smooth, write):
    group = zarr.open_group(write(smooth, ".zarr"), mode="r")
    (scales,) = group.attrs["multiscales"]
    assert [axis["name"] for axis in scales["axes"]] == ["z", "y", "x"]
    steps = [each["coordinateTransformations"][0]["scale"] for each in scales["datasets"]]
    assert steps == [[2, 0.75, 0.5], [4, 1.5, 1]]
    assert_array_equal(group["0"], smooth.stored - 1000)
    assert np.abs(group["1"][:] + 1000 - smooth.stored[::2, ::2, ::2]).mean() < 5


def test_zarr_has_axes_for_time_and_colour(read, write):
    voxels = values((2, 3, 5, 1100, 3), np.uint8, 0, 256)
    volume = read(
        [each for t in (0, 1) for each in series(voxels[t], SamplesPerPixel=3, EchoTime=t)]
    )
    group = zarr.open_group(write(volume, ".zarr"), mode="r")
    assert_array_equal(group["0"], voxels.transpose(0, 4, 1, 2, 3))
    assert group["4"].shape == (2, 3, 1, 1, 69)


def test_the_phantom_has_its_heart_on_the_left_and_its_liver_on_the_right(voxwire, read, fresh):
    voxwire("phantom", "-o", path := fresh(".vxw"), "--dims", "96x72x100")
    volume = read(path)

    def hounsfield(*place):
        x, y, z, _ = np.linalg.solve(volume.about["affine"], [*place, 1]).round().astype(int)
        return volume.stored[z, y, x]

    assert hounsfield(50, -44, 2) > 200 > -700 > hounsfield(-66, -44, 20)
    assert hounsfield(-80, -10, -80) > 70 > 0 > hounsfield(96, -20, -90)
