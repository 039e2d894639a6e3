"""What DICOM pixels and attributes mean, and that they come back as they were."""

import io
import json

import nibabel
import numpy as np
import pytest
import SimpleITK as itk
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from pydicom import encaps, uid

import dicoms
from dicoms import image, item, series, values


@pytest.fixture
def round_trip(read, write, as_path):
    """Reads data sets, and checks that they come back with the same attributes and pixels."""

    def run(datasets):
        folder = as_path(datasets)
        volume = read(folder)
        volume.exported = dicoms.load(write(volume, "/"))
        dicoms.assert_same(volume.exported, dicoms.load(folder))
        return volume

    return run


def encapsulate(dataset, syntax, frames):
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.PixelData = encaps.encapsulate(frames, fragments_per_frame=2, has_bot=False)
    dataset["PixelData"].VR = "OB"
    return dataset


def encode(pixels, kind, **options):
    Image.fromarray(pixels).save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "syntax",
    [
        uid.ImplicitVRLittleEndian,
        uid.ExplicitVRLittleEndian,
        uid.DeflatedExplicitVRLittleEndian,
        uid.RLELossless,
        uid.JPEG2000Lossless,
    ],
    ids=lambda syntax: syntax.keyword,
)
def test_a_series_comes_back_with_its_private_attributes(round_trip, syntax):
    voxels = values((18, 33, 47))
    images = series(voxels, ReferencedImageSequence=[item(ReferencedSOPInstanceUID="2.25.3")])
    for each in images:
        each.private_block(0x29, "TEST", create=True).add_new(1, "OB", bytes(range(200)) * 40)
        if syntax.is_compressed:
            each.compress(syntax)
        each.file_meta.TransferSyntaxUID = syntax
    volume = round_trip(images)
    assert_array_equal(volume.stored, voxels)
    assert not volume.about["lossy"]


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "u4", "i4"])
def test_every_width_is_exact_over_its_whole_range(round_trip, dtype):
    limits = np.iinfo(dtype)
    voxels = values((3, 5, 7), dtype, limits.min, limits.max + 1)
    assert_array_equal(round_trip([image(voxels)]).stored, voxels)


def test_float_pixels_are_exact(round_trip):
    voxels = values().astype(np.float32) / 7
    attributes = dict.fromkeys(["PixelData", "PixelRepresentation"])
    dataset = image(voxels, FloatPixelData=voxels.tobytes(), **attributes)
    assert_array_equal(round_trip([dataset]).stored, voxels)


@pytest.mark.parametrize("slopes", [[0.01] * 5, [-2] * 5, [1, 0.5, -3, 0.01, 40]])
def test_slopes_leave_the_stored_values_exact(read, write, slopes):
    images = series(values(), RescaleIntercept=-5)
    for each, slope in zip(images, slopes, strict=True):
        each.RescaleSlope = slope
    volume = read(images)
    real = values() * np.array(slopes, float)[:, None, None] - 5
    assert_array_equal(volume.stored, values())
    assert_allclose(
        [volume.about[key] for key in ("min", "max", "sum")], [real.min(), real.max(), real.sum()]
    )
    assert_allclose(nibabel.load(write(volume, ".nii")).get_fdata().T, real, rtol=1e-6, atol=1e-5)
    assert_allclose(
        itk.GetArrayFromImage(itk.ReadImage(write(volume, ".nrrd"))), real, rtol=1e-6, atol=1e-5
    )


@pytest.mark.parametrize(("signed", "shift"), [(True, 0), (False, 0), (True, 4)])
def test_unused_bits_are_masked_and_given_back(read, write, signed, shift):
    voxels = values(low=-2048, high=2048) if signed else values(low=0, high=4096)
    junk = values(dtype=np.uint16, low=0, high=16, seed=2) << (0 if shift else 12)
    words = (voxels.view(np.uint16) & 0xFFF) << shift | junk
    images = series(words, BitsStored=12, HighBit=11 + shift, PixelRepresentation=int(signed))
    volume = read(images)
    assert_array_equal(volume.stored, voxels)
    exported = dicoms.load(write(volume, "/"))
    assert all(exported[each.SOPInstanceUID].PixelData == each.PixelData for each in images)


def test_the_header_decides_the_sign_over_the_codestream(read):
    voxels = values((1, 32, 32), low=-2048, high=2048)
    (dataset,) = series(voxels.view(np.uint16) & 0xFFF, BitsStored=12)
    dataset.compress(uid.JPEG2000Lossless)
    dataset.PixelRepresentation = 1
    assert_array_equal(read([dataset]).stored, voxels)


def test_padding_counts_in_the_sum_but_not_in_the_histogram(read, write, voxwire, fresh):
    voxels = values(low=0, high=100)
    voxels[:, :6] = -2000
    images = series(voxels)
    for each in images:
        each.add_new("PixelPaddingValue", "US", 65536 - 2000)
    volume = read(images)
    assert volume.about["padding"] == [-2000, -2000]
    assert (volume.about["min"], volume.about["sum"]) == (-2000, voxels.sum())
    attributes = (write(volume, ".zarr") / ".zattrs").read_text()
    assert json.loads(attributes)["voxwire"]["histogram_range"] == [0, 99]
    for each in images:
        each.PixelData = np.full((12, 16), -2000, np.int16).tobytes()
    voxwire("render", read(images).path, "-o", fresh(".png"), "--size", "16x16")


def test_monochrome1_and_the_window_are_for_display_only(read):
    display = {
        "PhotometricInterpretation": "MONOCHROME1",
        "WindowCenter": [40, 1],
        "WindowWidth": [400, 2],
    }
    volume = read(series(values(), **display))
    assert_array_equal(volume.stored, values())
    assert [volume.about[key] for key in ("inverted", "window_center", "window_width")] == [
        True,
        40,
        400,
    ]


def test_look_up_tables_are_honoured(read, write):
    def table(first, entries):
        lut = item()
        lut.add_new("LUTDescriptor", "US", [len(entries), first, 16])
        lut.add_new("LUTData", "OW", np.array(entries, "<u2").tobytes())
        return [lut]

    voxels = values(dtype=np.uint16, low=0, high=8)
    tables = {
        "ModalityLUTSequence": table(2, [5, 50, 500, 7]),
        "VOILUTSequence": table(5, [0, 65535]),
    }
    volume = read(series(voxels, **tables))
    real = np.array([5, 50, 500, 7])[np.clip(voxels, 2, 5) - 2]
    assert volume.about["sum"] == real.sum()
    assert volume.about["voi_lut"] == {"first": 5, "values": [0, 1]}
    assert_array_equal(nibabel.load(write(volume, ".nii")).get_fdata().T, real)


def test_pet_has_units_and_suv_where_the_headers_allow(info):
    drug = item(
        RadiopharmaceuticalStartTime="230000", RadionuclideTotalDose=2e8, RadionuclideHalfLife=7200
    )
    pet = {
        "Modality": "PT",
        "Units": "BQML",
        "CorrectedImage": ["ATTN", "DECY"],
        "DecayCorrection": "START",
        "SeriesDate": "20240102",
        "SeriesTime": "010000",
        "RadiopharmaceuticalInformationSequence": [drug],
    }
    (about,) = info(series(values(), PatientWeight=70, **pet))
    assert about["units"] == "Bq/ml"
    assert about["suv_factor"] == pytest.approx(70_000 / 1e8)
    assert "suv_factor" not in info(series(values(), **pet))[0]


def test_a_lossy_source_is_marked_for_good_and_keeps_its_codestream(round_trip, write, info):
    voxels = values((2, 24, 32, 3), np.uint8, 0, 256)
    dataset = image(voxels, SamplesPerPixel=3, PhotometricInterpretation="YBR_FULL")
    frames = [encode(each, "JPEG", subsampling=0) for each in voxels]
    volume = round_trip([encapsulate(dataset, uid.JPEGBaseline8Bit, frames)])
    assert volume.exported[dataset.SOPInstanceUID].PixelData == dataset.PixelData
    assert_allclose(
        volume.stored, [np.array(Image.open(io.BytesIO(each))) for each in frames], atol=3
    )
    assert volume.about["lossy"] and info(write(volume, ".nii"))[0]["lossy"]


@pytest.mark.parametrize("form", ["interleaved", "planar", "RLE", "palette"])
def test_colour_becomes_red_green_and_blue(round_trip, form):
    indices = values((2, 6, 8), np.uint8, 0, 256)
    palette = values((256, 3), np.uint8, 0, 256)
    dataset = image(palette[indices], SamplesPerPixel=3)
    if form == "planar":
        dataset.PlanarConfiguration = 1
        dataset.PixelData = palette[indices].transpose(0, 3, 1, 2).tobytes()
    if form == "RLE":
        dataset.compress(uid.RLELossless)
    if form == "palette":
        dataset = image(indices, PhotometricInterpretation="PALETTE COLOR")
        for name, entries in zip(["Red", "Green", "Blue"], palette.T, strict=True):
            dataset.add_new(f"{name}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
            dataset.add_new(
                f"{name}PaletteColorLookupTableData", "OW", (entries.astype("<u2") * 257).tobytes()
            )
    assert_array_equal(round_trip([dataset]).stored, palette[indices])


@pytest.mark.parametrize(
    ("characters", "name"),
    [
        ("ISO_IR 100", "Müller^Zoë"),
        ("ISO_IR 144", "Иванов^Пётр"),
        ("GB18030", "Wang^XiaoDong=王^小东"),
        (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎=やまだ^たろう"),
        (["", "ISO 2022 IR 149"], "Hong^Gildong=洪^吉洞=홍^길동"),
        ("ISO_IR 192", "<img src=x>^'; DROP TABLE volumes --"),
    ],
)
def test_names_become_utf8_and_come_back_unchanged(round_trip, characters, name):
    volume = round_trip(series(values(), SpecificCharacterSet=characters, PatientName=name))
    assert volume.about["patient_name"] == name


def test_a_file_without_preamble_or_meta_information_is_read(read, fresh):
    (dataset,) = series(values()[:1])
    del dataset.file_meta
    dataset.save_as(path := fresh(), implicit_vr=True, little_endian=True)
    assert_array_equal(read(path).stored, values()[:1])


def test_video_is_kept_as_it_is_and_reported(store, as_path):
    video = encapsulate(image(values(dtype=np.uint8)), uid.MPEG4HP41, [b"\0\0\1\xb3" * 50])
    report = store.add(folder := as_path([video]))
    assert "cannot be decoded" in report["problems"][0]["reason"]
    (back,) = store.export(report["objects"][0]["id"]).values()
    assert back == dicoms.load(folder)[video.SOPInstanceUID]
