"""Makes DICOM series, and speaks DICOMweb to a test's server. For tests and benchmarks."""

import io
import re

import numpy as np
import pydicom
from pydicom import uid

PARTS = 'multipart/related; type="{}"'


def make_series(count=20, side=48, study=None, **attributes):
    """A noisy CT of a ball, with a bright block at the top left of each slice."""
    study, series, frame = study or uid.generate_uid(), uid.generate_uid(), uid.generate_uid()
    z, y, x = np.ogrid[-1 : 1 : count * 1j, -1 : 1 : side * 1j, -1 : 1 : side * 1j]
    noise = np.random.default_rng(count).integers(0, 40, (count, side, side))
    voxels = (np.where(x * x + y * y + z * z / 4 < 0.6, 1050, 20) + noise).astype(np.int16)
    voxels[:, : side // 8, : side // 4] = 2000
    instances = []
    for index, pixels in enumerate(voxels):
        instance = pydicom.Dataset()
        instance.set_pixel_data(pixels, "MONOCHROME2", 16)
        instance.update(
            {
                "SpecificCharacterSet": "ISO_IR 100",
                "SOPClassUID": uid.CTImageStorage,
                "StudyInstanceUID": study,
                "SeriesInstanceUID": series,
                "FrameOfReferenceUID": frame,
                "PatientName": "Phantöm^<Ball>",
                "PatientID": "P1",
                "StudyDate": "20240102",
                "StudyTime": "101500",
                "AccessionNumber": "A1",
                "Modality": "CT",
                "SeriesNumber": 1,
                "InstanceNumber": index + 1,
                "ImagePositionPatient": [0, 0, 2 * index],
                "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
                "PixelSpacing": [0.5, 0.5],
                "RescaleSlope": 1,
                "RescaleIntercept": -1024,
                "WindowCenter": 40,
                "WindowWidth": 400,
            }
            | attributes
        )
        instances.append(instance)
    return instances


def to_bytes(instance):
    file = io.BytesIO()
    instance.save_as(file, enforce_file_format=True)
    return file.getvalue()


def read(data):
    return pydicom.dcmread(io.BytesIO(data))


def path_of(instance, depth=3):
    """The address of its study (depth 1), its series (2) or itself."""
    steps = [
        f"/studies/{instance.StudyInstanceUID}",
        f"/series/{instance.SeriesInstanceUID}",
        f"/instances/{instance.SOPInstanceUID}",
    ]
    return "/dicom-web" + "".join(steps[:depth])


def stow(server, instances, path="/dicom-web/studies", **options):
    """Each instance is a data set, or bytes."""
    files = [each if isinstance(each, bytes) else to_bytes(each) for each in instances]
    start = b"--a boundary\r\nContent-Type: application/dicom\r\n\r\n"
    body = b"".join(start + file + b"\r\n" for file in files) + b"--a boundary--\r\n"
    kind = PARTS.format("application/dicom") + '; boundary="a boundary"'
    return server.request("POST", path, body, {"Content-Type": kind}, **options)


def parts_of(response):
    """Each part's Content-Type and bytes."""
    assert response.status == 200, response.body
    boundary = re.search(r'boundary="?([^";]+)', response.headers["Content-Type"])[1]
    *parts, end = (b"\r\n" + response.body).split(f"\r\n--{boundary}".encode())[1:]
    assert end.startswith(b"--")
    pairs = [part.split(b"\r\n\r\n", 1) for part in parts]
    return [(re.search(r"Content-Type: ([^\r]+)", head.decode())[1], data) for head, data in pairs]


def by_uid(instances):
    return {instance.SOPInstanceUID: instance for instance in instances}
