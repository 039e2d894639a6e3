"""Identity, versions, conflicts, the catalogue and the trash."""

import copy
import random
import resource
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import nibabel
import numpy as np
import pytest
from pydicom import uid

import dicoms
from dicoms import series, values


@pytest.fixture
def images():
    return series(values((20, 12, 16)))


def by_uid(datasets):
    return {each.SOPInstanceUID: each for each in datasets}


def stored_files(store, pattern="*"):
    return sorted(store.folder.glob(f"shelves/*/{pattern}"))


def test_the_same_series_is_a_duplicate_however_it_comes(store, images, read):
    assert store.outcomes(images) == ["stored"]
    recoded = copy.deepcopy(images)
    for each in recoded:
        each.compress(uid.RLELossless, generate_instance_uid=False)
    for again in images[::-1] + images[:3], images[5:9], recoded, read(images).path:
        assert store.outcomes(again) == ["duplicate"]
    assert len(stored_files(store)) == 1


@pytest.mark.parametrize("change", ["pixel", "attribute", "instances"])
def test_other_content_under_the_same_uid_is_a_conflict_that_loses_neither(store, images, change):
    other = series(values((20, 12, 16), seed=2)) if change == "instances" else copy.deepcopy(images)
    if change == "pixel":
        other[7].PixelData = b"\1" + other[7].PixelData[1:]
    if change == "attribute":
        other[7].PatientName = "Test^Other"
    (first,), (second,) = store.add(images)["volumes"], store.add(other)["volumes"]
    assert (second["outcome"], second["conflict_of"]) == ("conflict", first["id"])
    assert store.outcomes(other) == ["duplicate"]
    dicoms.assert_same(store.export(first["id"]), by_uid(images))
    dicoms.assert_same(store.export(second["id"]), by_uid(other))


def test_a_series_that_comes_in_parts_keeps_its_id(store, images):
    lines = [store.add(part)["volumes"][0] for part in (images[3::2], images[:4], images[4::2])]
    assert [line["outcome"] for line in lines] == ["stored", "updated", "updated"]
    assert len({line["id"] for line in lines}) == 1 < len({line["version"] for line in lines})
    assert [each["dims"][2] for each in store.volumes()] == [20]
    dicoms.assert_same(store.export("2.25.1.1"), by_uid(images))


def test_time_points_that_come_in_parts_end_as_one_volume(store):
    first, second = (series(values(seed=echo), EchoTime=echo) for echo in (1, 2))
    for part in first, second[:2], second[2:]:
        store.add(part)
    assert [(each["dims"][2], each["times"]) for each in store.volumes()] == [(5, 2)]


def test_held_images_are_exact_before_and_after_they_settle(store, images):
    random.Random(1).shuffle(images)
    store.add(images[:6])
    for part in images[4:12], images[12:13], images[12:]:
        report = store.add(part, "--hold")
    assert [each["outcome"] for each in report["objects"][:2]] == ["duplicate", "stored"]
    dicoms.assert_same(store.export("2.25.1"), by_uid(images))
    assert store.outcomes(report["objects"][0]["id"], "--settle") == ["updated"]
    assert {path.suffix for path in stored_files(store)} == {".vxw"}
    dicoms.assert_same(store.export("2.25.1"), by_uid(images))


def test_a_mixed_folder_is_reported_and_its_objects_come_back(store, images, as_path, fresh):
    letter = dicoms.report()
    others = series(values(), SeriesInstanceUID="2.25.1.2")
    folder = as_path([*images, letter, *others])
    (folder / "notes.txt").write_text("not a scan")
    report = store.add(folder)
    assert [each["dims"][2] for each in report["volumes"]] == [20, 5]
    assert [each["file"] for each in report["objects"] + report["ignored"]] == [
        "20.dcm",
        "notes.txt",
    ]
    dicoms.assert_same(store.export("2.25.1"), dicoms.load(folder))
    store.run("export", "2.25.1.9", "-o", f"{(back := fresh())}/")
    assert [each.read_bytes() for each in back.iterdir()] == [(folder / "20.dcm").read_bytes()]
    letter.CompletionFlag = "COMPLETE"
    assert store.add([letter])["objects"][0]["outcome"] == "conflict"
    assert len(stored_files(store, "*.dcm")) == 2
    assert "CompletionFlag" not in store.export("2.25.1.9")[letter.SOPInstanceUID]


def test_other_volumes_are_known_by_their_content(store, tmp_path):
    for name, step in ("a", 1), ("b", 1), ("c", 2):
        nibabel.save(
            nibabel.Nifti1Image(values(), np.diag([1, 1, step, 1])), tmp_path / f"{name}.nii"
        )
    assert [store.outcomes(tmp_path / f"{name}.nii")[0] for name in "abc"] == [
        "stored",
        "duplicate",
        "stored",
    ]


def test_search_takes_starts_of_words_as_text(store):
    for number, name in enumerate(["Müller^Zoë", "O'Neil^Pat", "Test^Phantom"]):
        attributes = {"SpecificCharacterSet": "ISO_IR 100", "StudyDate": f"202{number}0101"}
        store.add(
            series(values(), PatientName=name, SeriesInstanceUID=f"2.25.{number}", **attributes)
        )

    def found(text):
        return [each["patient_name"][0] for each in store.volumes(text)]

    assert found("") == found("ct p1") == ["T", "O", "M"]
    assert found("zoe MÜL") == ["M"] and found("o'neil") == ["O"]
    assert found('" OR x NOT * (') == found("uller") == []


@pytest.mark.parametrize("loss", ["catalogue", "garbage", "inner pages", "journal"])
def test_the_catalogue_is_rebuilt_from_the_files(store, images, loss):
    store.add(images[:9])
    store.add([*images, dicoms.report()])
    before = store.volumes()
    (catalogue,) = store.folder.glob("catalogue-*")
    content = catalogue.read_bytes()
    if loss in ("catalogue", "journal"):
        (catalogue if loss == "catalogue" else store.folder / "journal").unlink()
    else:
        kept = 0 if loss == "garbage" else 4096
        catalogue.write_bytes(content[:kept] + b"\x55" * (len(content) - kept))
    assert store.volumes() == before
    assert len(store.export("2.25.1")) == 21


def test_a_deleted_volume_can_be_restored(store, images):
    store.add(images[:9])
    volume = store.add(images)["volumes"][0]["id"]
    before = store.volumes()
    store.run("delete", volume)
    assert store.volumes() == [] == stored_files(store)
    store.run("delete", volume, fails=True)
    store.run("delete", "--undo", volume)
    assert store.volumes() == before


def test_verify_names_a_flipped_bit_and_importing_again_mends_it(store, images):
    store.add(everything := [*images, dicoms.report()])
    assert "2 files checked" in store.run("verify").stdout
    for path in stored_files(store):
        sound = path.read_bytes()
        for place in [*range(0, len(sound), len(sound) // 15), len(sound) - 1]:
            path.write_bytes(sound[:place] + bytes([sound[place] ^ 16]) + sound[place + 1 :])
            assert path.name in store.run("verify", fails=True).stdout, place
    assert store.outcomes(everything) == ["mended"]
    store.run("verify")


def test_imports_at_once_store_a_series_once(store, images, as_path):
    with ThreadPoolExecutor(4) as pool:
        outcomes = sum(pool.map(store.outcomes, [as_path(images)] * 4), [])
    assert sorted(outcomes) == ["duplicate"] * 3 + ["stored"]


def test_stored_files_are_private(store, images):
    store.add([*images, dicoms.report()])
    store.volumes()
    assert not [
        path for path in [store.folder, *store.folder.rglob("*")] if path.stat().st_mode & 0o77
    ]


def test_a_write_that_fails_harms_nothing(store, images):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))

    store.add(images)
    large = store.as_path(series(values((5, 90, 90)), SeriesInstanceUID="2.25.8"))
    assert "cannot write" in store.run("import", large, fails=True, preexec_fn=limit_files).stderr
    assert len(store.volumes()) == 1 and not list(store.folder.glob("uploads/*"))
    assert store.outcomes(large) == ["stored"]


def test_an_interrupted_import_leaves_nothing(binary, store):
    words = [binary, "import", "--json", "--phantom", "--data", store.folder]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as process:
        assert b"progress" in process.stdout.readline()
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert not store.volumes() and not list(store.folder.glob("uploads/*"))
