"""QIDO-RS, WADO-RS and STOW-RS, checked with pydicom."""

import copy
import io
import random
import zipfile
from xml.etree import ElementTree

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid
from pydicom.pixels import apply_modality_lut, apply_voi_lut

from dicomweb import PARTS, by_uid, make_series, parts_of, path_of, read, stow, to_bytes
from serving import Server, until

OCTETS = PARTS.format("application/octet-stream")
PNG = {"Accept": "image/png"}


@pytest.fixture(scope="module")
def ct():
    return make_series()


@pytest.fixture(scope="module")
def report(ct):
    """An object without pixels, in the CT's study."""
    [document] = make_series(1, study=ct[0].StudyInstanceUID, Modality="DOC")
    del document[0x00280000:0x00290000], document.PixelData
    document.SOPClassUID = uid.EncapsulatedPDFStorage
    document.EncapsulatedDocument = bytes(range(256)) * 8
    return document


@pytest.fixture(scope="module")
def cine():
    """Three colour frames in RLE, of another patient."""
    [clip] = make_series(1, PatientName="Doe^Jo", PatientID="P2", StudyDate="20230506")
    clip.set_pixel_data(np.random.default_rng(3).integers(0, 255, (3, 20, 30, 3), "u1"), "RGB", 8)
    clip.update({"SOPClassUID": uid.UltrasoundMultiFrameImageStorage, "Modality": "US"})
    clip.compress(uid.RLELossless)
    return clip


@pytest.fixture(scope="module")
def archive(binary, tmp_path_factory, ct, report, cine):
    folder = tmp_path_factory.mktemp("dicom")
    for number, instance in enumerate([*ct, report]):
        (folder / f"{number}.dcm").write_bytes(to_bytes(instance))
    with Server(binary, tmp_path_factory.mktemp("archive"), folder) as server:
        assert stow(server, [cine]).status == 200
        yield server


def search(server, query, **options):
    response = server.get(f"/dicom-web/{query}", **options)
    assert response.status in (200, 204), response.body
    return [pydicom.Dataset.from_json(each) for each in response.json()] if response.body else []


def picture(server, path, headers=PNG):
    response = server.get(path, headers=headers)
    assert response.status == 200, response.body
    return np.asarray(Image.open(io.BytesIO(response.body))).astype(int)


@pytest.mark.parametrize(
    ("query", "patients"),
    [
        ("", ["P1", "P2"]),
        ("PatientID=P2", ["P2"]),
        ("00100010=phant%C3%B6m*", ["P1"]),
        ("PatientName=jo&fuzzymatching=true", ["P2"]),
        ("StudyDate=20230101-20231231", ["P2"]),
        ("ModalitiesInStudy=DOC&AccessionNumber=A1", ["P1"]),
        ("ModalitiesInStudy=US&ModalitiesInStudy=CT", ["P1", "P2"]),
        ("limit=1&offset=1", ["P2"]),
        ("PatientID=P1'%20OR%201=1", []),
    ],
)
def test_studies_are_matched_and_paged(archive, query, patients):
    assert [study.PatientID for study in search(archive, f"studies?{query}")] == patients


def test_search_results_lead_to_their_instances(archive, ct):
    [study] = search(archive, "studies?PatientID=P1")
    assert (study.NumberOfStudyRelatedInstances, study.PatientName) == (21, "Phantöm^<Ball>")
    assert study.RetrieveURL == archive.base + path_of(ct[0], 1)
    assert len(search(archive, f"studies/{study.StudyInstanceUID}/series")) == 2
    query = "instances?InstanceNumber=7&includefield=WindowWidth&includefield=00281050"
    [found] = search(archive, query)
    assert (found.WindowCenter, found.WindowWidth) == (40, 400)
    assert found.RetrieveURL == archive.base + path_of(ct[6])
    assert archive.get("/dicom-web/studies?limit=1").headers["Warning"].startswith("299")
    for bad in "limit=x", "fuzzymatching=1", "PatientName=%FF", "StudyDate=yesterday":
        assert archive.get(f"/dicom-web/studies?{bad}").status == 400, bad


def test_attributes_also_come_as_xml(archive, ct):
    headers = {"Accept": PARTS.format("application/dicom+xml")}
    for path in "/dicom-web/studies?PatientID=P1", f"{path_of(ct[0])}/metadata":
        [(_, text)] = parts_of(archive.get(path, headers=headers))
        assert ElementTree.fromstring(text).findtext(".//{*}GivenName") == "<Ball>"
    assert archive.get("/dicom-web/studies", headers={"Accept": "text/html"}).status == 406


def test_instances_come_back_as_they_were(archive, ct, report):
    for depth, expected in (1, [*ct, report]), (2, ct), (3, ct[:1]):
        parts = parts_of(archive.get(path_of(ct[0], depth)))
        assert by_uid(read(data) for _, data in parts) == by_uid(expected)
    assert read(archive.get(path_of(ct[3]), headers={"Accept": "application/dicom"}).body) == ct[3]
    zipped = archive.get(f"{path_of(ct[0], 2)}?accept=application/zip")
    with zipfile.ZipFile(io.BytesIO(zipped.body)) as files:
        assert by_uid(read(files.read(name)) for name in files.namelist()) == by_uid(ct)


def test_metadata_and_bulk_data_make_up_the_instances(archive, ct, report):
    def fetch(url):
        [(_, data)] = parts_of(archive.get(url.removeprefix(archive.base)))
        return data

    sets = archive.get(f"{path_of(ct[0], 1)}/metadata").json()
    expected = copy.deepcopy([*ct, report])
    for instance in expected:
        instance.SpecificCharacterSet = "ISO_IR 192"
    assert by_uid(pydicom.Dataset.from_json(each, fetch) for each in sets) == by_uid(expected)
    for path in path_of(report), f"{path_of(report, 2)}/bulkdata":
        parts = parts_of(archive.get(path, headers={"Accept": OCTETS}))
        assert [data for _, data in parts] == [report.EncapsulatedDocument]


def test_frames_come_in_the_syntax_that_is_asked(archive, ct, cine):
    [(kind, data)] = parts_of(archive.get(f"{path_of(ct[5])}/frames/1"))
    assert kind == "application/octet-stream; transfer-syntax=1.2.840.10008.1.2.1"
    assert data == ct[5].PixelData
    path = f"{path_of(cine)}/frames/3%2C1"
    plain = parts_of(archive.get(path, headers={"Accept": OCTETS}))
    assert [data for _, data in plain] == [cine.pixel_array[i].tobytes() for i in (2, 0)]
    streams = list(pydicom.encaps.generate_frames(cine.PixelData, number_of_frames=3))
    for accept in f"{OCTETS}; transfer-syntax=*", f"{OCTETS};q=0.5, {PARTS.format('image/*')}":
        held = parts_of(archive.get(path, headers={"Accept": accept}))
        kind = f"image/dicom-rle; transfer-syntax={uid.RLELossless}"
        assert held == [(kind, streams[2]), (kind, streams[0])]
    [(_, file)] = parts_of(archive.get(path_of(cine)))
    assert read(file).PixelData == cine.pixel_array.tobytes()


def test_what_cannot_be_retrieved_is_refused_with_its_status(archive, ct, report):
    jpeg_ls = f"{PARTS.format('application/dicom')}; transfer-syntax={uid.JPEGLSLossless}"
    for path, accept, status in [
        ("/dicom-web/studies/1.2.3", "", 404),
        (f"{path_of(ct[0], 1)}/series/1.2.3/metadata", "", 404),
        (f"{path_of(ct[0], 2)}/instances/1.2.3", "", 404),
        (f"{path_of(ct[0])}/frames/2", "", 404),
        (f"{path_of(ct[0])}/frames/0", "", 400),
        (f"{path_of(ct[0])}/frames/1,", "", 400),
        (f"{path_of(ct[0])}/bulkdata/../../secrets", "", 404),
        (f"{path_of(report)}/rendered", "", 404),
        (path_of(ct[0], 2), jpeg_ls, 406),
        (f"{path_of(ct[0])}/rendered", "video/mp4", 406),
        (f"{path_of(ct[0])}/rendered?window=1,0,linear", "", 400),
        (f"{path_of(ct[0])}/rendered?viewport=9000,1", "", 400),
        (f"{path_of(ct[0])}/rendered?viewport=8,8,40,0,20,20", "", 400),
    ]:
        assert archive.get(path, headers={"Accept": accept}).status == status, path


def test_rendered_images_follow_the_window_and_the_viewport(archive, ct, cine):
    path = f"{path_of(ct[10])}/rendered"
    values = ct[10].pixel_array - 1024.0
    shown = picture(archive, path)
    assert np.abs(shown[..., 0] - np.clip((values - 39.5) / 399 + 0.5, 0, 1) * 255).max() <= 0.51
    wide = picture(archive, f"{path}?window=0,2000,linear-exact")[..., 1]
    assert np.abs(wide - np.clip(values / 2000 + 0.5, 0, 1) * 255).max() <= 0.51
    assert np.array_equal(
        picture(archive, f"{path}?viewport=20,99,4,2,-20,9"), shown[2:11, 23:3:-1]
    )
    assert np.array_equal(
        picture(archive, f"{path_of(cine)}/frames/2/rendered"), cine.pixel_array[1]
    )
    assert len(parts_of(archive.get(f"{path_of(ct[0], 1)}/rendered"))) == len(ct)
    small = picture(archive, f"{path_of(ct[0], 1)}/thumbnail?viewport=24,30", {})
    assert np.abs(small - shown.reshape(24, 2, 24, 2, 3).mean((1, 3))).mean() < 8


def table(entries, first=0):
    item = pydicom.Dataset()
    item.add_new("LUTDescriptor", "US", [len(entries), first, 16])
    item.add_new("LUTData", "OW", np.asarray(entries, "<u2").tobytes())
    return [item]


def test_every_way_of_storing_colour_and_grey_is_rendered(start):
    ramp = np.arange(256, dtype="u1").reshape(16, 16)
    rgb = np.stack([ramp, ramp.T, 255 - ramp], -1)
    ybr = pydicom.pixels.convert_color_space(rgb, "RGB", "YBR_FULL")
    pairs = np.concatenate([ybr[..., 0].reshape(16, 8, 2), ybr[:, ::2, 1:]], -1)
    palette = {}
    for name, entries in zip(("Red", "Green", "Blue"), rgb.reshape(256, 3).T, strict=True):
        palette[f"{name}PaletteColorLookupTableDescriptor"] = [256, 0, 16]
        palette[f"{name}PaletteColorLookupTableData"] = (entries.astype("<u2") * 257).tobytes()
    junk = ((ramp.astype("i2") - 128) & 0xFFF | 0x5000).tobytes()
    falling = table(np.arange(255, -1, -1) * 257)
    grey, inverse = ramp[..., None], 255 - ramp[..., None]
    cases = [
        (
            rgb,
            "RGB",
            {"PlanarConfiguration": 1, "PixelData": rgb.transpose(2, 0, 1).tobytes()},
            rgb,
        ),
        (ybr, "YBR_FULL", {}, rgb),
        (ybr, "YBR_FULL_422", {"PixelData": pairs.tobytes()}, rgb),
        (ramp, "PALETTE COLOR", palette, rgb),
        (ramp, "MONOCHROME1", {}, inverse),
        (ramp, "MONOCHROME2", {"RescaleSlope": -0.01}, inverse),
        (ramp, "MONOCHROME2", {"ModalityLUTSequence": falling}, inverse),
        (ramp, "MONOCHROME2", {"VOILUTSequence": falling}, inverse),
        (
            ramp.astype("i2"),
            "MONOCHROME2",
            {"BitsStored": 12, "HighBit": 11, "PixelData": junk},
            grey,
        ),
    ]
    instances = []
    for pixels, kind, changes, _ in cases:
        [instance] = make_series(1)
        del instance[0x00281050:0x00281054]  # its window and rescale
        instance.set_pixel_data(pixels, kind.removesuffix("_422"), 8 * pixels.itemsize)
        instance.update({"PhotometricInterpretation": kind} | changes)
        instances.append(instance)
    server = start("--settle-after", 1000)
    assert stow(server, instances).status == 200
    for instance, (_, kind, changes, expected) in zip(instances, cases, strict=True):
        error = np.abs(picture(server, f"{path_of(instance)}/rendered") - expected).max()
        assert error <= (12 if "422" in kind else 1), (kind, list(changes))


def test_real_files_render_as_pydicom_shows_them(start, real_data):
    server = start("--settle-after", 1000)
    compared = set()
    for file in sorted((real_data / "formats").rglob("*.dcm")):
        try:
            instance = pydicom.dcmread(file)
            pixels = pydicom.pixels.pixel_array(file, index=0)
        except (pydicom.errors.InvalidDicomError, RuntimeError, AttributeError):
            continue  # no decoder for it is installed, or it has no image
        kind = instance.PhotometricInterpretation
        beyond_pydicom = "PixelPaddingValue", "SharedFunctionalGroupsSequence"
        if (kind, instance.BitsAllocated) in compared or set(beyond_pydicom) & set(instance.dir()):
            continue
        compared.add((kind, instance.BitsAllocated))
        if kind.startswith("MONO"):
            pixels = apply_voi_lut(apply_modality_lut(pixels, instance), instance)
        for level in "Study", "Series", "SOP":
            setattr(instance, f"{level}InstanceUID", uid.generate_uid())
        assert stow(server, [instance]).status == 200, file
        shown = picture(server, f"{path_of(instance)}/frames/1/rendered")
        shown = shown[..., 0] if pixels.ndim == 2 else shown
        sign = -1 if kind == "MONOCHROME1" else 1
        assert sign * np.corrcoef(shown.ravel(), pixels.ravel())[0, 1] > 0.999, file
    assert len(compared) >= 3


def test_a_series_arrives_in_any_order_across_a_crash(start):
    series = make_series(8)
    shuffled = random.Random(1).sample(series, len(series))
    server = start("--settle-after", 1000, killable=True)
    for instance in shuffled[:4]:
        answer = pydicom.Dataset.from_json(stow(server, [instance]).json())
        assert answer.ReferencedSOPSequence[0].RetrieveURL == server.base + path_of(instance)
    server.kill()

    server = start("--settle-after", 0)

    def volume(slices):
        found = server.get("/api/volumes?modality=CT").json()["volumes"]
        return [each["dims"][2] for each in found] == [slices] and found[0]["id"]

    first = until(lambda: volume(4))
    assert stow(server, shuffled[3:]).status == 200
    assert until(lambda: volume(8)) == first
    parts = parts_of(server.get(path_of(series[0], 2)))
    assert by_uid(read(data) for _, data in parts) == by_uid(series)


def test_storing_reports_on_each_instance(start, scans):
    server = start("--settle-after", 1000)
    good, cut = make_series(2)
    [other] = make_series(1)
    parts = [good, other, to_bytes(cut)[:-100], (scans / "spare.nii").read_bytes()]
    response = stow(server, parts, path_of(good, 1))
    answer = pydicom.Dataset.from_json(response.json())
    assert response.status == 202
    assert [i.ReferencedSOPInstanceUID for i in answer.ReferencedSOPSequence] == [
        good.SOPInstanceUID
    ]
    assert [(i.ReferencedSOPInstanceUID, i.FailureReason) for i in answer.FailedSOPSequence] == [
        (other.SOPInstanceUID, 0xA900)
    ]
    assert [item.FailureReason for item in answer.OtherFailuresSequence] == [0xC000] * 2
    assert (len(search(server, "instances")), len(server.volumes())) == (1, 2)
    assert stow(server, parts[2:]).status == 409
    assert stow(server, []).status == 400
    assert server.request("POST", "/dicom-web/studies", to_bytes(good)).status == 415

    changed = copy.deepcopy(good)
    changed.PatientID = "another"
    assert stow(server, [changed]).status == 202
    assert good.SOPInstanceUID in server.audit()[-1]["action"]


def test_a_link_to_a_study_opens_that_study_and_nothing_else(archive, ct, cine):
    link = archive.request("POST", "/api/links", {"study": ct[0].StudyInstanceUID}).json()
    guest = {"token": link["token"]}
    for level in "studies", "series", "instances":
        assert {found.PatientID for found in search(archive, level, **guest)} == {"P1"}
    assert not search(archive, f"studies?StudyInstanceUID={cine.StudyInstanceUID}", **guest)
    for end in "", "/metadata", "/series", "/thumbnail":
        assert archive.get(path_of(ct[0], 1) + end, **guest).status == 200
        assert archive.get(path_of(cine, 1) + end, **guest).status == 403
    crossed = path_of(cine).replace(cine.StudyInstanceUID, ct[0].StudyInstanceUID)
    assert archive.get(crossed, **guest).status == 404
    assert stow(archive, ct[:1], path_of(ct[0], 1), **guest).status == 403
    query = f"/api/volumes?study_uid={cine.StudyInstanceUID}"
    [volume] = archive.get(query, **guest).json()["volumes"]
    assert volume["patient_id"] == "P1"
    archive.connect(volume["id"], **guest).close()
    assert f"view study {ct[0].StudyInstanceUID}" in [entry["action"] for entry in archive.audit()]


def test_a_whole_study_is_deleted_and_restored(archive, ct, report):
    path = f"/api/studies/{ct[0].StudyInstanceUID}"
    assert archive.request("DELETE", path).status == 204
    assert [found.PatientID for found in search(archive, "series")] == ["P2"]
    assert archive.get(path_of(report)).status == archive.request("DELETE", path).status == 404
    assert [archive.request("POST", f"{path}/restore").status for _ in range(2)] == [204, 404]
    parts = parts_of(archive.get(path_of(ct[0], 1)))
    assert by_uid(read(data) for _, data in parts) == by_uid([*ct, report])


def test_a_volume_is_exported_as_a_zip_of_its_files(archive, ct):
    [volume] = archive.get("/api/volumes?modality=CT").json()["volumes"]
    response = archive.get(f"/api/volumes/{volume['id']}/export?format=dicom")
    with zipfile.ZipFile(io.BytesIO(response.body)) as files:
        assert [read(files.read(name)) for name in files.namelist()] == ct
