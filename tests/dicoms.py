"""Makes DICOM files with known content, for tests and benchmarks."""

import numpy as np
import pydicom
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset

AXIAL = (1, 0, 0, 0, 1, 0)


def values(shape=(5, 12, 16), dtype=np.int16, low=-1000, high=2000, seed=1):
    """Noise, indexed z, y, x. No flip or turn leaves it the same."""
    return np.random.default_rng(seed).integers(low, high, shape).astype(dtype)


def item(**attributes):
    """A data set. Attributes that are None are left out."""
    dataset = Dataset()
    for keyword, value in attributes.items():
        if value is not None:
            setattr(dataset, keyword, value)
    return dataset


def instance(**attributes):
    usual = {
        "SOPClassUID": uid.CTImageStorage,
        "SOPInstanceUID": uid.generate_uid(),
        "StudyInstanceUID": "2.25.1",
        "SeriesInstanceUID": "2.25.1.1",
        "Modality": "CT",
        "PatientName": "Test^Phantom",
        "PatientID": "P1",
    }
    dataset = item(**usual | attributes)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return dataset


def image(pixels, **attributes):
    """`pixels` is indexed [frame,] y, x[, sample]."""
    colour = attributes.get("SamplesPerPixel", 1) > 1
    *frames, rows, columns = pixels.shape[: -1 if colour else None]
    bits = attributes.get("BitsStored", 8 * pixels.itemsize)
    usual = {
        "NumberOfFrames": frames[0] if frames else None,
        "Rows": rows,
        "Columns": columns,
        "SamplesPerPixel": 1,
        "PlanarConfiguration": 0 if colour else None,
        "PhotometricInterpretation": "RGB" if colour else "MONOCHROME2",
        "BitsAllocated": 8 * pixels.itemsize,
        "BitsStored": bits,
        "HighBit": bits - 1,
        "PixelRepresentation": int(pixels.dtype.kind == "i"),
        "PixelData": pixels.tobytes(),
    }
    return instance(**usual | attributes)


def series(voxels, positions=None, orientation=AXIAL, **attributes):
    """One image for each slice, by default 2 mm apart along the normal."""
    normal = np.cross(orientation[:3], orientation[3:])
    if positions is None:
        positions = [(10, 20, 30) + 2 * z * normal for z in range(len(voxels))]
    return [
        image(
            pixels,
            **{
                "ImagePositionPatient": [round(float(number), 6) for number in position],
                "ImageOrientationPatient": [round(float(number), 8) for number in orientation],
                "PixelSpacing": [0.75, 0.5],
                "InstanceNumber": index + 1,
            }
            | attributes,
        )
        for index, (pixels, position) in enumerate(zip(voxels, positions, strict=True))
    ]


def enhanced(voxels, heights, slopes=None, **attributes):
    """One multi-frame image, with a frame at each height."""
    frames = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, height])],
            PixelValueTransformationSequence=[item(RescaleSlope=slope, RescaleIntercept=0)],
        )
        for height, slope in zip(heights, slopes or [1] * len(heights), strict=True)
    ]
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=list(AXIAL))],
        PixelMeasuresSequence=[item(PixelSpacing=[0.75, 0.5], SpacingBetweenSlices=2)],
    )
    usual = {
        "SOPClassUID": uid.EnhancedCTImageStorage,
        "SharedFunctionalGroupsSequence": [shared],
        "PerFrameFunctionalGroupsSequence": frames,
    }
    return image(voxels, **usual | attributes)


def report(**attributes):
    """An object without pixels."""
    usual = {
        "SOPClassUID": uid.BasicTextSRStorage,
        "SeriesInstanceUID": "2.25.1.9",
        "Modality": "SR",
        "ContentSequence": [item(ValueType="TEXT", TextValue="Nothing to see.")],
    }
    return instance(**usual | attributes)


def save(folder, datasets):
    folder.mkdir(parents=True, exist_ok=True)
    for index, dataset in enumerate(datasets):
        dataset.save_as(folder / f"{index}.dcm", enforce_file_format=True)
    return folder


def load(folder):
    """The DICOM files at or below a path, by their UIDs."""
    files = [folder] if folder.is_file() else sorted(folder.rglob("*"))
    datasets = [pydicom.dcmread(f) for f in files if f.is_file() and pydicom.misc.is_dicom(f)]
    return {each.SOPInstanceUID: each for each in datasets if "SOPInstanceUID" in each}


def attributes_of(dataset):
    """Everything but the pixel data and what only describes an encoding."""
    return {
        each.tag: [attributes_of(inner) for inner in each.value] if each.VR == "SQ" else each.value
        for each in dataset
        if each.tag.group not in (0x7FE0, 0xFFFC) and each.tag.element != 0
    }


def assert_same(exported, original):
    """Both are what `load` gives."""
    assert original and exported.keys() == original.keys()
    for key, dataset in original.items():
        assert attributes_of(exported[key]) == attributes_of(dataset)
        if "Rows" in dataset:
            np.testing.assert_array_equal(exported[key].pixel_array, dataset.pixel_array)
