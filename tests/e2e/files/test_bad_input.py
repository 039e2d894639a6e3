"""Archives, and files that are cut short, damaged or beside the point."""

import gzip
import io
import random
import shutil
import subprocess
import tarfile
import zipfile

import nibabel
import numpy as np
import pytest
import SimpleITK as itk
import tifffile
from numpy.testing import assert_array_equal
from pydicom import fileset, uid

import dicoms
from dicoms import series, values


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar"])
def test_an_archive_gives_what_its_folder_gives(read, as_path, fresh, kind):
    folder = as_path(series(values()))
    (folder / "._0.dcm").write_bytes(b"\0\5\26\7 from a Mac")
    (folder / "Ärztebrief.txt").write_text("Dear colleague")
    (folder / "1.dcm.gz").write_bytes(gzip.compress((folder / "1.dcm").read_bytes()))
    (folder / "1.dcm").unlink()
    assert_array_equal(read(shutil.make_archive(fresh(), kind, folder)).stored, values())


def test_members_cannot_leave_their_archive(store, as_path, tmp_path):
    first, second = sorted(as_path(series(values()[:2])).iterdir())
    with tarfile.open(path := tmp_path / "scan.tar", "w") as archive:
        archive.add(first, "../../../../escaped.dcm")
        link = tarfile.TarInfo("link.dcm")
        link.type, link.linkname = tarfile.SYMTYPE, str(second)
        archive.addfile(link)
    report = store.add(path)
    assert [each["dims"] for each in report["volumes"]] == [[16, 12, 1]]
    assert "not followed" in report["ignored"][0]["reason"]
    assert not list(tmp_path.rglob("escaped.dcm"))


def test_archives_nest_three_deep(voxwire, as_path, fresh):
    content = (as_path(series(values()[:1])) / "0.dcm").read_bytes()
    for depth in range(1, 5):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
            archive.writestr("inner", content)
        (path := fresh(".zip")).write_bytes(content := buffer.getvalue())
        result = voxwire("info", path, fails=depth > 3)
    assert "nested" in result.stderr


@pytest.mark.parametrize("damage", ["cut", "codestream"])
def test_one_bad_file_is_named_and_never_hidden(store, voxwire, as_path, fresh, damage):
    images = series(values((5, 32, 32)))
    images[4].compress(uid.JPEG2000Lossless)
    folder = as_path(images)
    content = (folder / "4.dcm").read_bytes()
    broken = content[:-300] if damage == "cut" else content.replace(b"\xff\x51", b"\0\0")
    (folder / "4.dcm").write_bytes(broken)
    assert "4.dcm" in voxwire("compress", folder, "-o", output := fresh(".vxw"), fails=True).stderr
    assert not output.exists()
    report = store.add(folder)
    assert [each["file"] for each in report["problems"]] == ["4.dcm"]
    (volume,) = store.volumes()
    assert volume["dims"][2] == 4 and "could not be read" in volume["warnings"][0]
    assert "failed    4.dcm" in store.run("import", folder, fails=True).stdout
    (folder / "4.dcm").write_bytes(content)
    assert store.outcomes(folder) == ["updated"]
    assert "warnings" not in store.volumes()[0]


def test_a_dicomdir_opens_its_folder_and_shows_what_is_missing(store, info, fresh):
    disc = fileset.FileSet()
    study = {"StudyDate": "20240101", "StudyTime": "12", "StudyID": "1", "SeriesNumber": 1}
    for each in series(values(), **study):
        disc.add(each)
    disc.write(folder := fresh())
    assert [each["dims"][2] for each in info(folder / "DICOMDIR")] == [5]
    max(folder.rglob("IM*")).unlink()
    assert "1 of the 5 files" in store.add(folder)["problems"][0]["reason"]


@pytest.fixture
def samples(as_path, read, tmp_path):
    """One small file of each format, by name."""
    voxels = values((3, 32, 32))
    nibabel.save(nibabel.Nifti1Image(voxels.T, np.eye(4)), tmp_path / "a.nii")
    nibabel.save(nibabel.Nifti1Image(voxels.T, np.eye(4)), tmp_path / "a.nii.gz")
    itk.WriteImage(itk.GetImageFromArray(voxels), tmp_path / "a.nrrd", useCompression=True)
    itk.WriteImage(itk.GetImageFromArray(voxels), tmp_path / "a.mha", useCompression=True)
    tifffile.imwrite(tmp_path / "a.tif", voxels, photometric="minisblack", compression="zlib")
    for syntax in None, uid.RLELossless, uid.JPEG2000Lossless:
        dataset = dicoms.enhanced(voxels, [0, 2, 4], SOPInstanceUID="2.25.5")
        if syntax:
            dataset.compress(syntax, generate_instance_uid=False)
        shutil.copy(as_path([dataset]) / "0.dcm", tmp_path / f"a.{syntax}.dcm")
    shutil.copy(read(tmp_path / "a.None.dcm").path, tmp_path / "a.vxw")
    return {path.name: path.read_bytes() for path in sorted(tmp_path.glob("a.*"))}


def test_no_cut_file_yields_a_volume(store, samples, fresh):
    (folder := fresh()).mkdir()
    for name, content in samples.items():
        for size in [0, 3, 140, *range(200, len(content) - 20, len(content) // 23)]:
            (folder / f"{size}{name}").write_bytes(content[:size])
    report = store.add(folder, fails=True)
    assert not report["volumes"] and not report["objects"]
    assert {each["file"] for each in report["problems"]} == {path.name for path in folder.iterdir()}


def test_random_damage_never_crashes_an_import(binary, samples, fresh):
    chance = random.Random(1)
    (folder := fresh()).mkdir()
    for name, content in samples.items():
        for copy in range(40):
            damaged = bytearray(content)
            for _ in range(3):
                damaged[chance.randrange(min(len(content), 1200))] = chance.randrange(256)
            (folder / f"{copy}{name}").write_bytes(damaged)
    result = subprocess.run([binary, "info", folder], capture_output=True, timeout=300)
    assert result.returncode == 0, result.stderr[-2000:]
    assert b"not read: " in result.stderr
