"""Where DICOM slices lie, and which of them make a volume."""

import nibabel
import numpy as np
import pytest
import SimpleITK as itk
from numpy.testing import assert_allclose, assert_array_equal
from pydicom import uid

import dicoms
from dicoms import enhanced, image, item, series, values

LPS_TO_RAS = np.diag([-1, -1, 1, 1])


def test_slices_sort_by_position_whatever_their_names_and_numbers(read):
    voxels = values((9, 12, 16))
    images = series(voxels)
    for each, number in zip(images, [4, 1, 9, 7, 2, 8, 3, 5, 6], strict=True):
        each.InstanceNumber = number
    volume = read([images[i] for i in [8, 2, 5, 0, 7, 1, 4, 6, 3]])
    assert_array_equal(volume.stored, voxels)
    assert volume.about["spacing"] == [0.5, 0.75, 2]


def test_shuffled_enhanced_frames_keep_their_slopes(read, write):
    voxels, order = values(), [3, 0, 4, 1, 2]
    volume = read([enhanced(voxels[order], [2 * z for z in order], [z + 1 for z in order])])
    assert_array_equal(volume.stored, voxels)
    real = nibabel.load(write(volume, ".nii")).get_fdata().T
    assert_array_equal(real, voxels * np.arange(1, 6)[:, None, None])


@pytest.mark.parametrize("step", [2, -2])
@pytest.mark.parametrize(
    "orientation",
    [dicoms.AXIAL, (0, 1, 0, 0, 0, -1), (1, 0, 0, 0, 0, -1), (0.6, 0.8, 0, 0, 0, -1)],
    ids=["axial", "sagittal", "coronal", "oblique"],
)
def test_a_marked_voxel_keeps_its_place_in_every_export(read, write, orientation, step):
    row, column = np.array(orientation).reshape(2, 3)
    positions = [(5, -7, 11) + step * z * np.cross(row, column) for z in range(5)]
    voxels = np.zeros((5, 12, 16), np.int16)
    voxels[1, 3, 13] = 900
    place = positions[1] + 13 * 0.5 * row + 3 * 0.75 * column
    volume = read(series(voxels, positions, orientation))

    def locate(affine, data):
        return (affine @ [*np.argwhere(data == 900)[0], 1])[:3]

    assert_allclose(locate(np.array(volume.about["affine"]), volume.stored.T), place, atol=1e-4)
    nifti = nibabel.load(write(volume, ".nii.gz"))
    for form, code in nifti.get_sform(coded=True), nifti.get_qform(coded=True):
        assert code
        assert_allclose(locate(LPS_TO_RAS @ form, nifti.get_fdata()), place, atol=1e-2)
    nrrd = itk.ReadImage(write(volume, ".nrrd"))
    index = np.argwhere(itk.GetArrayFromImage(nrrd).T == 900)[0].tolist()
    assert_allclose(nrrd.TransformIndexToPhysicalPoint(index), place, atol=1e-4)


@pytest.mark.parametrize("keyword", ["EchoTime", "TemporalPositionIdentifier", "InstanceNumber"])
def test_repeated_positions_make_time_points(read, keyword):
    voxels = values((3, 4, 12, 16))
    images = [each for time in (2, 0, 1) for each in series(voxels[time], **{keyword: time + 1})]
    volume = read(images)
    assert_array_equal(volume.stored, voxels)
    assert volume.about["spacing"][2] == 2


def test_time_points_of_unequal_length_become_volumes_with_a_warning(info):
    found = info(series(values(), EchoTime=10) + series(values()[:3], EchoTime=20))
    assert [each["dims"][2] for each in found] == [5, 3]
    assert all("split" in each["warnings"][0] for each in found)


def test_a_gantrys_tilt_stays_as_a_shear(read, write):
    tilt = np.radians(20)
    orientation = (1, 0, 0, 0, np.cos(tilt), -np.sin(tilt))
    volume = read(series(values(), [(0, 0, 3 * z) for z in range(5)], orientation))
    affine = np.array(volume.about["affine"])
    assert_allclose(affine[:3, 1:3].T, [0.75 * np.array(orientation[3:]), (0, 0, 3)], atol=1e-6)
    assert volume.about["spacing"][2] == pytest.approx(3 * np.cos(tilt))
    nifti = nibabel.load(write(volume, ".nii"))
    assert_allclose(LPS_TO_RAS @ nifti.affine, affine, atol=1e-5)
    assert nifti.header["qform_code"] == 0


def test_uneven_slices_keep_their_positions_and_resample_on_request(read, write, voxwire, fresh):
    heights = np.array([0, 1, 2, 5, 6] + list(range(8, 40, 2)))
    ramp = (values((1, 12, 16)) + 10 * heights[:, None, None]).astype(np.int16)
    volume = read(series(ramp, [(0, 0, z) for z in heights]))
    assert [z for _, _, z in volume.about["positions_mm"]] == list(heights)
    assert "may be missing" in volume.about["warnings"][0]
    for suffix in ".nii", ".nrrd", ".zarr":
        refusal = voxwire("decompress", volume.path, "-o", fresh(suffix), fails=True)
        assert "unevenly" in refusal.stderr and "--resample" in refusal.stderr
    even = nibabel.load(write(volume, ".nii", "--resample"))
    assert even.header.get_zooms()[2] == 1
    assert_array_equal(even.get_fdata().T, ramp[:1] + 10 * np.arange(39)[:, None, None])
    assert b"lossy" in even.header["descrip"].item()
    assert_array_equal(nibabel.load(write(volume, ".nii", "--ignore-positions")).dataobj, ramp.T)


def test_slices_that_are_not_parallel_stay_images(info, voxwire, as_path, fresh):
    planes = [dicoms.AXIAL, (0, 1, 0, 0, 0, -1), (1, 0, 0, 0, 0, -1)]
    folder = as_path([series(values()[:1], orientation=plane)[0] for plane in planes])
    assert [each["dims"] for each in info(folder)] == [[16, 12, 1]] * 3
    assert "3 volumes" in voxwire("compress", folder, "-o", fresh(".vxw"), fails=True).stderr


def test_missing_geometry_is_never_invented(read, write, info):
    volume = read([image(values())])
    exported = [info(write(volume, suffix))[0] for suffix in (".nii", ".nrrd")]
    for about in volume.about, *exported:
        assert about["spacing"] == [None] * 3
        assert "oriented" not in about


def test_an_anonymisers_uids_do_not_break_a_series(read, write):
    images = series(values(), SOPInstanceUID="2.25.7")
    for each in images:
        each.FrameOfReferenceUID = uid.generate_uid()
    volume = read(images)
    assert_array_equal(volume.stored, values())
    assert len(list(write(volume, "/").iterdir())) == 5


def test_a_dose_grid_is_placed_by_its_offsets(read):
    voxels = values(dtype=np.uint32, low=0, high=1 << 30)
    (dose,) = series(
        voxels[None], GridFrameOffsetVector=[0, 3, 6, 9, 12], DoseGridScaling=1e-6, DoseUnits="GY"
    )
    about = read([dose]).about
    assert (about["spacing"][2], about["units"]) == (3, "Gy")
    assert about["max"] == pytest.approx(voxels.max() * 1e-6)


def test_a_segmentation_becomes_a_label_map_with_its_empty_slices(read, write, as_path):
    masks = np.zeros((3, 5, 7), np.uint8)
    masks[0, 1, 2] = masks[1, 3, 3] = masks[2, 4, 6] = 1
    segmentation = enhanced(masks, [0, 0, 6], SegmentationType="BINARY", BitsStored=1)
    segmentation.BitsAllocated = 1
    segmentation.PixelData = np.packbits(masks, bitorder="little").tobytes()
    for frame, number in zip(segmentation.PerFrameFunctionalGroupsSequence, [1, 2, 2], strict=True):
        frame.SegmentIdentificationSequence = [item(ReferencedSegmentNumber=number)]
    folder = as_path([segmentation])
    volume = read(folder)
    assert volume.about["labels"]
    assert_array_equal(
        volume.stored, [masks[0] + 2 * masks[1], 0 * masks[0], 0 * masks[0], 2 * masks[2]]
    )
    dicoms.assert_same(dicoms.load(write(volume, "/")), dicoms.load(folder))
