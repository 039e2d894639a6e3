"""NIfTI, NRRD, MetaImage, TIFF and raw voxels."""

import bz2
import gzip
import itertools
import shutil
import zlib

import nibabel
import numpy as np
import pytest
import SimpleITK as itk
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from dicoms import values

LPS_TO_RAS = np.diag([-1, -1, 1, 1])
VOXELS = values()
BYTES = VOXELS.tobytes()
TYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "f4", "f8"]


def all_orientations():
    for order in itertools.permutations(range(3)):
        for signs in itertools.product([1, -1], repeat=3):
            affine = np.eye(4)
            affine[:3] = np.column_stack([np.eye(3)[:, order] * signs * (1, 2, 3), (5, -6, 7)])
            yield affine


@pytest.mark.parametrize("form", ["qform", "sform"])
def test_nifti_in_all_48_orientations(info, tmp_path, form):
    for number, affine in enumerate(affines := list(all_orientations())):
        nifti = nibabel.Nifti1Image(VOXELS.T, None)
        getattr(nifti, f"set_{form}")(affine, 1)
        nibabel.save(nifti, tmp_path / f"{number}.nii")
    assert_allclose([LPS_TO_RAS @ each["affine"] for each in info(tmp_path)], affines, atol=1e-5)


def random_orientations():
    chance = np.random.default_rng(1)
    for _ in range(20):
        turn, _ = np.linalg.qr(chance.normal(size=(3, 3)))
        steps = chance.uniform(0.2, 5, 3) * chance.choice([1, -1], 3)
        yield nibabel.affines.from_matvec(turn * steps, chance.uniform(-200, 200, 3))


def test_nifti_is_written_in_all_48_orientations_and_obliquely(voxwire, fresh):
    for affine in [*all_orientations(), *random_orientations()]:
        nibabel.save(nibabel.Nifti1Image(VOXELS.T, affine), source := fresh(".nii"))
        voxwire("compress", source, "-o", packed := fresh(".vxw"))
        voxwire("decompress", packed, "-o", source, "--device", "cpu")
        back = nibabel.load(source)
        assert_allclose([back.get_sform(), back.get_qform()], [affine] * 2, atol=2e-3)


@pytest.mark.parametrize("dtype", TYPES)
def test_any_bits_survive_nifti_and_nrrd(read, write, fresh, dtype):
    bits = np.random.default_rng(1).bytes(2 * 17 * 6 * 35 * int(dtype[1]))
    voxels = np.frombuffer(bits, dtype).reshape(2, 17, 6, 35).copy()
    if dtype[0] == "f":
        voxels.flat[:4] = np.nan, np.inf, -np.inf, -0.0
    nibabel.save(nibabel.Nifti2Image(voxels.T, np.eye(4)), path := fresh(".nii.gz"))
    volume = read(path)
    assert volume.stored.tobytes() == voxels.tobytes()
    assert (
        nibabel.load(write(volume, ".nii.gz")).dataobj.get_unscaled().T.tobytes()
        == voxels.tobytes()
    )
    nrrd = itk.GetArrayFromImage(itk.ReadImage(path := write(volume, ".nrrd")))
    assert np.moveaxis(nrrd, 3, 0).tobytes() == voxels.tobytes()  # ITK takes time for channels
    assert read(path).stored.tobytes() == voxels.tobytes()


def test_a_nifti_pair_opens_by_either_name(read, tmp_path):
    nibabel.save(nibabel.Nifti1Pair(VOXELS.T, np.eye(4)), tmp_path / "pair.img")
    for name in "pair.img", "pair.hdr":
        assert_array_equal(read(tmp_path / name).stored, VOXELS)


def test_64_bit_integers_are_read_if_they_fit(read, voxwire, fresh):
    wide = VOXELS.T.astype(np.int64)
    nibabel.save(nibabel.Nifti1Image(wide, np.eye(4), dtype=np.int64), path := fresh(".nii"))
    assert_array_equal(read(path).stored, VOXELS)
    nibabel.save(nibabel.Nifti1Image(wide << 32, np.eye(4), dtype=np.int64), path)
    assert "do not fit" in voxwire("info", path, fails=True).stderr


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("suffix", [".nrrd", ".nhdr", ".mha", ".mhd"])
def test_what_itk_writes(read, fresh, suffix, compressed):
    scan = itk.GetImageFromArray(VOXELS)
    scan.SetDirection([0, -1, 0, 1, 0, 0, 0, 0, 1])
    scan.SetSpacing([1, 2, 3])
    scan.SetOrigin([4, 5, 6])
    itk.WriteImage(scan, path := fresh(suffix), compressed)
    volume = read(path)
    assert_array_equal(volume.stored, VOXELS)
    assert volume.about["affine"][:3] == [[0, -2, 0, 4], [1, 0, 0, 5], [0, 0, 3, 6]]


NRRD = "NRRD0004\ntype: short\ndimension: 3\nsizes: 16 12 5\nendian: little\n"
META = "ObjectType = Image\nNDims = 3\nDimSize = 16 12 5\nElementType = MET_SHORT\n"
SLICES = {f"in/s{z + 8:02}.raw": each.tobytes() for z, each in enumerate(VOXELS)}
NAMES = "\n".join(SLICES)


@pytest.mark.parametrize(
    ("header", "files"),
    [
        (NRRD + f"encoding: hex\n\n{BYTES.hex(' ')}", {}),
        (NRRD + f"encoding: ascii\n\n{', '.join(map(str, VOXELS.flat))}", {}),
        (NRRD + "encoding: bzip2\ndata file: d", {"d": bz2.compress(BYTES)}),
        (NRRD + "encoding: raw\nbyte skip: -1\ndata file: d", {"d": b"junk" + BYTES}),
        (
            NRRD + "encoding: gz\nlineskip: 2\nbyteskip: 3\ndatafile: ./d",
            {"d": b"a\nb\n" + gzip.compress(b"abc" + BYTES)},
        ),
        (NRRD + "encoding: raw\ndata file: in/s%02d.raw 8 12 1", SLICES),
        (NRRD + f"encoding: raw\ndata file: LIST\n{NAMES}\n", SLICES),
        ("\ufeff" + (NRRD + "encoding: raw\ndata file: d\n").replace("\n", "\r\n"), {"d": BYTES}),
        (META + "HeaderSize = 4\nElementDataFile = d", {"d": b"junk" + BYTES}),
        (
            META + "ElementByteOrderMSB = True\nElementDataFile = d",
            {"d": VOXELS.byteswap().tobytes()},
        ),
        (META + "CompressedData = True\nElementDataFile = d", {"d": zlib.compress(BYTES)}),
        (META + f"ElementDataFile = LIST\n{NAMES}", SLICES),
        (
            META
            + f"BinaryData = False\nElementDataFile = LOCAL\n{' '.join(map(str, VOXELS.flat))}",
            {},
        ),
    ],
    ids=lambda _: "",
)
def test_headers_find_their_voxels(read, tmp_path, header, files):
    (folder := tmp_path / "scan/in").mkdir(parents=True)
    for name, content in {"header": header.encode(), **files}.items():
        (folder.parent / name).write_bytes(content)
    archive = shutil.make_archive(tmp_path / "scan", "zip", folder.parent)
    for source in folder.parent / "header", archive:
        assert_array_equal(read(source).stored, VOXELS)


@pytest.mark.parametrize(
    ("header", "reason"),
    [
        (NRRD + "encoding: raw\ndata file: ../outside", "in or below"),
        (META + "ElementDataFile = in/../../outside", "in or below"),
        (META + "ElementDataFile = {outside}", "in or below"),
        (META + "ElementDataFile = %s%n 1 5 1", "cannot open its data file"),
        (META + "ElementSpacing = 0,5 0,5 2\nElementDataFile = LOCAL\n", "not numbers"),
        (META + "ElementDataFile = LOCAL\nshort", "cut short"),
        (NRRD + "encoding: ascii\n\n1 2 70000", "no int16"),
        (NRRD + "encoding: bzip2\n\nnot so", "damaged"),
        (NRRD.replace("16 12", "1000000 1000000") + "encoding: raw\n\n", "at most"),
    ],
    ids=lambda _: "",
)
def test_bad_headers_name_their_fault(voxwire, tmp_path, header, reason):
    (tmp_path / "outside").write_bytes(BYTES)
    (tmp_path / "scan/in").mkdir(parents=True)
    (path := tmp_path / "scan/header").write_text(header.format(outside=tmp_path / "outside"))
    assert reason in voxwire("info", path, fails=True).stderr


def test_nrrd_in_ras_and_centimetres(info, fresh):
    space = 'space: RAS\nspace directions: (1,0,0) (0,2,0) (0,0,3)\nspace units: "cm" "cm" "cm"\n'
    (path := fresh(".nrrd")).write_bytes(f"{NRRD}{space}encoding: raw\n\n".encode() + BYTES)
    assert info(path)[0]["affine"][:3] == [[-10, 0, 0, 0], [0, -20, 0, 0], [0, 0, 30, 0]]


@pytest.mark.parametrize(
    ("dtype", "options"),
    [
        ("u1", {"rowsperstrip": 7}),
        ("i2", {"byteorder": ">", "compression": "zlib", "predictor": True}),
        ("u2", {"tile": (16, 32), "bigtiff": True}),
        ("f4", {"tile": (32, 16), "compression": "zlib"}),
        ("f8", {"byteorder": ">"}),
        ("?", {}),
    ],
)
def test_tiff_pages_stack(read, fresh, dtype, options):
    voxels = values((5, 40, 37), dtype, 0, 2 if dtype == "?" else 200)
    tifffile.imwrite(path := fresh(".tif"), voxels, **options)
    volume = read(path)
    assert_array_equal(volume.stored, voxels)
    assert volume.about["spacing"] == [None] * 3


@pytest.mark.parametrize("planar", [False, True])
def test_tiff_colour(read, fresh, planar):
    voxels = values((5, 9, 11, 3), np.uint16, 0, 65536)
    data = voxels.transpose(0, 3, 1, 2) if planar else voxels
    tifffile.imwrite(path := fresh(".tif"), data, photometric="rgb", planarconfig=1 + planar)
    assert_array_equal(read(path).stored, voxels)


@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_tiff_hyperstacks_have_axes_and_spacing(read, fresh, kind):
    voxels = values((3, 4, 9, 11, 2), np.uint16, 0, 999)
    axes, order, metadata = {
        "imagej": ("TZCYX", (0, 1, 4, 2, 3), {"spacing": 3, "unit": "um"}),
        "ome": (
            "CZTYX",
            (4, 1, 0, 2, 3),
            {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.25, "PhysicalSizeZ": 3},
        ),
    }[kind]
    options = {kind: True, "resolution": (2, 4), "metadata": {"axes": axes} | metadata}
    tifffile.imwrite(
        path := fresh(".tif"), voxels.transpose(order), photometric="minisblack", **options
    )
    volume = read(path)
    assert_array_equal(volume.stored, voxels)
    assert_allclose(volume.about["spacing"], [0.0005, 0.00025, 0.003])


def test_imagejs_large_stacks_have_one_directory(read, fresh):
    tifffile.imwrite(
        path := fresh(".tif"), VOXELS, imagej=True, truncate=True, metadata={"axes": "ZYX"}
    )
    assert_array_equal(read(path).stored, VOXELS)


def test_numbered_tiff_files_stack_in_the_order_of_their_numbers(read, info, fresh):
    voxels = values((12, 9, 11), np.uint8, 0, 256)
    (folder := fresh()).mkdir()
    for z, pixels in enumerate(voxels):
        Image.fromarray(pixels).save(folder / f"scan2_z{z}.tif", compression="tiff_lzw")
    assert_array_equal(read(folder).stored, voxels)
    (folder / "scan2_z5.tif").unlink()
    assert "gaps" in info(folder)[0]["warnings"][0]


def test_raw_voxels_must_match_their_stated_size(read, voxwire, fresh):
    (path := fresh(".raw")).write_bytes(b"head" + VOXELS.byteswap().tobytes())
    words = ["--type", "int16", "--offset", 4, "--big-endian", "--spacing", "0.5x1x2"]
    volume = read(path, "--dims", "16x12x5", *words)
    assert_array_equal(volume.stored, VOXELS)
    assert volume.about["spacing"] == [0.5, 1, 2]
    assert "1924 bytes" in voxwire("info", path, "--dims", "16x12x4", *words, fails=True).stderr
    assert "--dims" in voxwire("info", path, fails=True).stderr
