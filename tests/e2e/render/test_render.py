"""voxwire render, from files as users have them to the pictures that they get."""

import itertools
import json
import re

import nibabel
import numpy as np
import pytest
from PIL import Image

import dicoms

MIP = {"mode": "mip", "window": [500, 1000], "camera": {"height_mm": 64, "center_mm": [0, 0, 0]}}
MARKER_MM = np.array([12, -8, 5])  # at the patient's left, in front and above


@pytest.fixture
def render(voxwire, tmp_path):
    """Gives the picture's pixels, indexed y, x, colour."""

    def run(path, view, *words, size="64x64"):
        output = tmp_path / "picture.png"
        voxwire("render", path, "-o", output, "--size", size, "--view", json.dumps(view), *words)
        return np.asarray(Image.open(output))

    return run


def marker(affine):
    """A ball at MARKER_MM, indexed x, y, z. The affine leads to LPS."""
    positions = nibabel.affines.apply_affine(affine, np.moveaxis(np.indices((40, 40, 40)), 0, -1))
    distance = np.linalg.norm(positions - MARKER_MM, axis=-1)
    return (1000 * np.clip(4 - distance, 0, 1)).astype(np.int16)


def centred(axes):
    return nibabel.affines.from_matvec(axes, -axes @ np.full(3, 19.5))


def save_nifti(path, axes=None):
    affine = centred(np.eye(3) if axes is None else axes)
    nibabel.save(nibabel.Nifti1Image(marker(affine), np.diag([-1, -1, 1, 1]) @ affine), path)
    return path


def save_dicom(folder, orientation=dicoms.AXIAL, **attributes):
    across, down = np.array(orientation[:3]), np.array(orientation[3:])
    affine = centred(np.column_stack([across, down, np.cross(across, down)]))
    positions = [affine[:3, 3] + z * affine[:3, 2] for z in range(40)]
    voxels = np.ascontiguousarray(marker(affine).T)
    images = dicoms.series(voxels, positions, orientation, PixelSpacing=[1, 1], **attributes)
    return dicoms.save(folder, images[::-1])


def centre(picture):
    """Of the bright pixels, right of and above the picture's middle."""
    rows, columns = np.nonzero(picture[..., 1] > 127)
    return pytest.approx((columns.mean() - 31.5, 31.5 - rows.mean()), abs=0.3)


def test_left_stays_left_in_all_48_axis_orders(render, tmp_path):
    for order in itertools.permutations(range(3)):
        for signs in itertools.product((1, -1), repeat=3):
            path = save_nifti(tmp_path / "marker.nii", np.eye(3)[:, order] * signs)
            picture = render(path, MIP, "--yaw", 30, "--device", "cpu")
            assert centre(picture) == (12 * np.cos(np.pi / 6) - 8 / 2, 5), (order, signs)


@pytest.mark.parametrize(
    "orientation", [dicoms.AXIAL, (1, 0, 0, 0, 0, -1), (0, 1, 0, 0, 0, -1), (-1, 0, 0, 0, 1, 0)]
)
def test_left_stays_left_in_any_dicom_plane(render, tmp_path, orientation):
    path = save_dicom(tmp_path / "series", orientation)
    assert centre(render(path, MIP)) == (12, 5)
    assert centre(render(path, MIP, "--yaw", 90)) == (-8, 5)


def test_another_frame_of_reference_is_fused_only_on_request(voxwire, render, tmp_path):
    ct = save_dicom(tmp_path / "ct", FrameOfReferenceUID="2.25.7")
    same = save_dicom(tmp_path / "same", FrameOfReferenceUID="2.25.7")
    other = save_dicom(tmp_path / "other", FrameOfReferenceUID="2.25.8")
    refusal = voxwire("render", ct, "--overlay", other, "-o", tmp_path / "x.png", fails=True)
    assert "Frame of Reference" in refusal.stderr
    fused = render(ct, MIP, "--overlay", same)
    assert (fused != render(ct, MIP)).any()
    assert (render(ct, MIP | {"overlay": {"force": True}}, "--overlay", other) == fused).all()


def test_a_pick_prints_the_position_and_the_value(voxwire, tmp_path):
    words = "--view", json.dumps(MIP), "--size", "64x64", "--pick", "44,27"
    pick = json.loads(voxwire("render", save_nifti(tmp_path / "m.nii"), *words).stdout)
    assert pick["value"] == 1000
    assert np.linalg.norm(pick["position_mm"] - MARKER_MM) < 3.5


def test_an_explained_view_draws_the_same(voxwire, render, tmp_path):
    path = save_nifti(tmp_path / "m.nii")
    words = "-o", tmp_path / "a.png", "--size", "64x64", "--view", '{"explain": true}'
    view = json.loads(voxwire("render", path, *words).stdout)["view"]
    assert (render(path, view) == np.asarray(Image.open(tmp_path / "a.png"))).all()


def test_a_jpeg_shows_the_picture_at_any_size(voxwire, render, tmp_path):
    path = save_nifti(tmp_path / "m.nii")
    for size in "1x1", "37x201", "640x360":
        voxwire("render", path, "-o", tmp_path / "a.jpg", "--size", size)
        jpeg = np.asarray(Image.open(tmp_path / "a.jpg").convert("RGB")).astype(int)
        assert np.abs(jpeg - render(path, {}, size=size)).mean() < 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--preset", "liver"], "liver"),
        (["--size", "512"], "--size"),
        (["--size", "9000x9000"], "size"),
        (["--view", "{"], "--view"),
        (["--view", "absent.json"], "absent.json"),
        (["--overlay", "absent.nii"], "absent.nii"),
        (["--budget", "1K"], "budget"),
        (["--device", "cuda:99"], "CUDA"),
        (["-o", "picture.gif"], ".png"),
        (["-o", "absent/picture.png"], "absent"),
    ],
)
def test_a_mistake_is_named_and_keeps_the_old_picture(voxwire, tmp_path, words, cause):
    (tmp_path / "old.png").write_text("old")
    path = save_nifti(tmp_path / "m.nii")
    result = voxwire("render", path, "-o", "old.png", *words, fails=True, cwd=tmp_path)
    assert cause in result.stderr
    assert (tmp_path / "old.png").read_text() == "old"


@pytest.fixture(scope="module")
def phantom(voxwire, tmp_path_factory):
    path = tmp_path_factory.mktemp("phantom") / "phantom.vxw"
    voxwire("phantom", "-o", path, "--dims", "96x72x100")
    return path


def test_each_preset_shows_something_else(render, phantom):
    presets = "bone", "skin", "lung", "vessels", "soft-tissue", "mr", "pet"
    pictures = [render(phantom, {}, "--preset", preset) for preset in presets]
    assert len({picture.tobytes() for picture in pictures}) == len(presets)
    assert all(0.03 < picture.any(axis=-1).mean() < 0.6 for picture in pictures)
    assert (render(phantom, {}) == pictures[0]).all()


def test_pictures_are_close_to_the_plain_casters(voxwire, phantom):
    report = voxwire("bench", phantom, "--suite", "casting").stdout
    decibels = [float(number) for number in re.findall(r"(\S+)  dB", report)]
    assert len(decibels) == 4
    assert min(decibels) >= 45


@pytest.mark.parametrize(
    "name", ["ct_head_tilt.tar.xz", "pet_wholebody.tar.xz", "pet_suv_f32.nii.gz"]
)
def test_a_real_scan_looks_the_same_under_the_least_budget(
    voxwire, render, real_data, tmp_path, name
):
    path = tmp_path / "scan.vxw"
    voxwire("compress", real_data / "volumes" / name, "-o", path)
    for mode in "volume", "mip", "slice":
        view = {"mode": mode, "camera": {"yaw_deg": 120, "pitch_deg": 20}}
        picture = render(path, view)
        assert 0.03 < (picture.max(axis=-1) > 20).mean() < 0.9
        assert (render(path, view, "--budget", "4M") == picture).all()
