"""Real scans against the answers of other readers."""

import csv
import shutil

import numpy as np
import pytest

import dicoms


def table(folder):
    with open(folder / "expected.tsv") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def check(found, row):
    """Images that are not parallel are several volumes here, and one row there."""
    dims = [*map(int, row["dims"].split("x")), 1, 1]
    for each in found:
        assert [each["dims"][0] * each["channels"], each["dims"][1], each["times"]] == [
            dims[0],
            dims[1],
            dims[3],
        ], row
    assert sum(each["dims"][2] for each in found) == dims[2], row
    assert (len(found) > 1) == ("NOT parallel" in row.get("note", "")), row
    for key, combine in ("min", min), ("max", max), ("sum", sum):
        assert combine(each[key] for each in found) == pytest.approx(float(row[key]), 1e-6), row


def test_every_format_has_the_expected_values(real_data, info):
    for row in table(real_data / "formats"):
        path, _, series = row["path"].partition("#")
        found = [
            each
            for each in info(real_data / "formats" / path)
            if series in ("", each.get("series_uid"))
        ]
        check(found, row)
        for step, text in zip(found[0]["spacing"], row["spacing"].split("x"), strict=False):
            if text == "uneven":
                assert "positions_mm" in found[0]
            elif len(found) == 1:
                assert step == (None if text == "?" else pytest.approx(float(text), 1e-4)), row


def test_every_volume_has_the_expected_values_after_compression(real_data, read):
    for row in table(real_data / "volumes"):
        volume = read(real_data / "volumes" / row["path"])
        check([volume.about], row)
        sums = volume.stored.sum((1, 2), np.float64)
        rescales = volume.about.get("slice_rescale") or [volume.about["rescale"]] * len(sums)
        real = sum(
            each["slope"] * total + each["intercept"] * volume.stored[0].size
            for each, total in zip(rescales, sums, strict=True)
        )
        assert real == pytest.approx(float(row["sum"]), 1e-6)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_every_dicom_file_comes_back_from_the_store(real_data, store):
    folder = real_data / "formats/dicom"
    for path in [*folder.glob("*/*.dcm"), *folder.glob("series/*"), folder / "dicomdir"]:
        shutil.rmtree(store.folder, ignore_errors=True)
        report = store.add(path)
        assert not report["problems"]
        exported = {}
        for volume in report["volumes"]:
            exported |= store.export(volume["id"])
        dicoms.assert_same(exported, dicoms.load(path))
