"""Volumes in other formats over HTTP, read by the tools that researchers use."""

import gzip

import nibabel
import numpy as np
import zarr

from dicomweb import make_series, stow
from serving import until


def test_nifti_has_the_values_and_the_geometry(server, ball, values):
    response = server.get(f"/api/volumes/{ball}/export?format=nii.gz")
    image = nibabel.Nifti1Image.from_bytes(gzip.decompress(response.body))
    assert np.array_equal(image.dataobj, values) and np.allclose(image.affine, np.eye(4))
    assert server.get(f"/api/volumes/{ball}/export?format=nrrd").body.startswith(b"NRRD")
    for query in "", "format=../a.nii", "format=dicom", "format=nii&resample=1":
        assert server.get(f"/api/volumes/{ball}/export?{query}").status == 400, query
    assert not list((server.data / "uploads").iterdir())


def test_zarr_reads_a_volume_by_token_or_by_link(server, ball, half, values):
    headers = {"Authorization": f"Bearer {server.token}"}
    url = f"{server.base}/api/volumes/{ball}/zarr"
    group = zarr.open_group(url, mode="r", storage_options={"headers": headers})
    assert np.array_equal(group["0"][:].T, values)
    token = server.request("POST", "/api/links", {"volume": ball}).json()["token"]
    shared = zarr.open_group(f"{server.base}/shared/{token}/{ball}.zarr", mode="r")
    assert shared["0"][40, 50, 60] == values[60, 50, 40]
    assert server.get(f"/shared/{token}/{half}.zarr/.zattrs", token="").status == 403
    assert server.get(f"/shared/{server.token}/{ball}.zarr/.zattrs", token="").status == 401


def test_uneven_slices_are_resampled_only_on_request(start):
    server = start("--settle-after", 0)
    series = make_series(8, side=160)
    stow(server, series[:3] + series[4:])
    [volume] = until(lambda: server.get("/api/volumes?modality=CT").json()["volumes"])
    path = f"/api/volumes/{volume['id']}"
    refused = server.get(f"{path}/export?format=nii")
    assert refused.status == 422 and "resample" in refused.json()["message"]
    even = server.get(f"{path}/export?format=nii&resample=true").body
    assert nibabel.Nifti1Image.from_bytes(even).shape == (160, 160, 8)
    assert server.get(f"{path}/zarr/0/.zarray").json()["shape"] == [7, 160, 160]
    assert server.get(f"{path}/zarr/resampled/0/.zarray").json()["shape"] == [8, 160, 160]
    assert server.get(f"{path}/zarr/1/.zarray").json()["shape"] == [4, 80, 80]
