"""Orthanc as a gateway, set up by the files in deploy/orthanc."""

import json
from pathlib import Path

import pytest

import peers
from dicomweb import by_uid, make_series, parts_of, path_of, read, to_bytes
from serving import until

GATEWAY = Path(__file__).resolve().parents[3] / "deploy/orthanc"


@pytest.mark.skipif(not peers.DICOMWEB_PLUGIN.exists(), reason="orthanc-dicomweb is not installed")
def test_orthanc_forwards_a_study_and_pulls_it_back(start):
    server = start("--settle-after", 0)
    token = server.request("POST", "/api/tokens", {"role": "uploader", "name": "gateway"}).json()
    text = (GATEWAY / "voxwire.json").read_text().replace("https://pacs.example.org", server.base)
    settings = json.loads(text.replace("TOKEN", token["token"]))
    series = make_series()
    study = series[0].StudyInstanceUID
    changes = {"StableAge": 1, "LuaScripts": [str(GATEWAY / "forward.lua")]}
    with peers.orthanc(**settings | changes) as orthanc:
        for instance in series:
            orthanc.request("POST", "/instances", to_bytes(instance))
        until(lambda: not orthanc.request("GET", "/instances").json())
        until(lambda: [48, 48, 20] in [volume["dims"] for volume in server.volumes()])
        parts = parts_of(server.get(path_of(series[0], 1)))
        assert by_uid(read(data) for _, data in parts) == by_uid(series)

    with peers.orthanc(DicomWeb=settings["DicomWeb"]) as orthanc:
        remote = "/dicom-web/servers/voxwire"
        query = {"Uri": "/studies", "Arguments": {"PatientID": "P1"}}
        [found] = orthanc.request("POST", f"{remote}/get", query).json()
        assert found["0020000D"]["Value"] == [study]
        orthanc.request("POST", f"{remote}/retrieve", {"Resources": [{"Study": study}]})
        names = orthanc.request("GET", "/instances").json()
        files = [orthanc.request("GET", f"/instances/{name}/file").body for name in names]
        assert by_uid(map(read, files)) == by_uid(series)
