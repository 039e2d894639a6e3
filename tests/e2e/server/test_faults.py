"""Crashes, full disks, damage and backups lose nothing."""

import contextlib
import http.client
import os
import random
import resource
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import nibabel
import numpy as np

from dicomweb import by_uid, make_series, parts_of, path_of, read, stow
from serving import Server

KILLS = int(os.environ.get("VOXWIRE_KILLS", 6))


def voxels_of(seed):
    return np.random.default_rng(seed).integers(-500, 500, (40, 36, 20), np.int16)


class Ledger:
    """Uploads, stores and deletes until the server dies, and notes what it acknowledged."""

    def __init__(self):
        self.seed = 0
        self.volumes, self.deleted = {}, set()
        self.sent, self.stored = {}, set()
        self.coming = []

    def upload(self, server):
        self.seed += 1
        file = nibabel.Nifti1Image(voxels_of(self.seed), np.eye(4)).to_bytes()
        [volume] = server.request("POST", f"/api/volumes?name={self.seed}.nii", file).json()[
            "volumes"
        ]
        self.volumes[volume["id"]] = self.seed
        if len(self.volumes) > 4:
            oldest = next(iter(self.volumes))
            del self.volumes[oldest]  # from here on, either outcome is right
            assert server.request("DELETE", f"/api/volumes/{oldest}").status == 204
            self.deleted.add(oldest)

    def store(self, server):
        self.coming = self.coming or make_series(6)
        instance = self.coming.pop(len(self.coming) // 2)
        self.sent[instance.SOPInstanceUID] = instance
        assert stow(server, [instance]).status == 200
        self.stored.add(instance.SOPInstanceUID)

    def check(self, server, latest=None):
        volumes = server.get("/api/volumes?limit=1000").json()["volumes"]
        listed = {volume["id"] for volume in volumes}
        assert set(self.volumes) <= listed and not self.deleted & listed
        for volume in volumes:
            if volume["format"] != "dicom":
                chunk = server.get(f"/api/volumes/{volume['id']}/zarr/0/0/0/0").body
                assert chunk == voxels_of(int(volume["name"].split(".")[0])).T.tobytes()
        sent = list(self.sent.values())[-latest if latest else 0 :]
        found = {}
        for path in {path_of(instance, 2) for instance in sent}:
            if (response := server.get(path)).status != 404:
                found |= by_uid(read(data) for _, data in parts_of(response))
        assert self.stored & set(by_uid(sent)) <= set(found)
        assert all(instance == self.sent[uid] for uid, instance in found.items())


def repeat(step, server):
    with contextlib.suppress(OSError, http.client.HTTPException):
        while True:
            step(server)


def test_being_killed_loses_nothing_that_was_acknowledged(binary, voxwire, tmp_path):
    ledger, moments = Ledger(), random.Random(1)
    words = binary, tmp_path, "--no-phantom", "--settle-after", 0
    with Server(*words) as server:  # on a slow machine, little else may be acknowledged
        ledger.upload(server)
        ledger.store(server)
    for _ in range(KILLS):
        with Server(*words, killable=True) as server, ThreadPoolExecutor() as pool:
            ledger.check(server, latest=40)
            clients = [pool.submit(repeat, step, server) for step in (ledger.upload, ledger.store)]
            time.sleep(moments.uniform(0, 1.5))  # the first series settles after a second
            server.kill()
            for client in clients:
                client.result()
    with Server(*words) as server:
        ledger.check(server)
    voxwire("verify", "--data", tmp_path)
    print(f"{KILLS} kills, {ledger.seed} uploads, {len(ledger.stored)} instances acknowledged")


def test_a_disk_that_takes_no_more_gives_an_error_and_harms_nothing(start, scans, ball):
    server = start()
    limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (16 << 10, limits[1]))
    upload = "POST", "/api/volumes?name=spare.nii", (scans / "spare.nii").read_bytes()
    for refused in server.request(*upload), stow(server, make_series(8)):
        assert refused.status == 500 and "cannot store" in refused.json()["message"]
    assert server.get(f"/api/volumes/{ball}/thumbnail").status == 200
    assert not list((server.data / "uploads").iterdir())
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
    assert server.request(*upload).status == 200


def test_a_store_at_its_limit_refuses_uploads_until_room_is_made(start, scans, ball):
    server = start("--max-store", "700K")
    upload = "POST", "/api/volumes?name=spare.nii", (scans / "spare.nii").read_bytes()
    assert server.request(*upload).status == stow(server, make_series(1)).status == 507
    server.request("DELETE", f"/api/volumes/{ball}")
    assert server.request(*upload).status == 200


def test_a_flipped_bit_is_named_and_never_shown(start, ball, half, tmp_path):
    [file] = (tmp_path / "store/shelves" / ball[:24]).glob("*.vxw")
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 4
    file.chmod(0o600)
    file.write_bytes(data)
    server = start()
    refused = server.request("POST", f"/api/volumes/{ball}/picture", {"mode": "average"})
    assert refused.status == 422 and "damaged" in refused.json()["message"]
    assert server.get(f"/api/volumes/{ball}/export?format=nii").status == 422
    assert server.get(f"/api/volumes/{half}/thumbnail").status == 200


def test_a_backup_of_a_running_server_restores_it(start, binary, voxwire, tmp_path, ball):
    server = start("--settle-after", 1000)
    series = make_series(2)
    stow(server, series)
    link = server.request("POST", "/api/links", {"volume": ball}).json()
    server.request("DELETE", f"/api/links/{link['id']}")
    volumes = server.volumes()
    backup, restored = tmp_path / "backup.tar", tmp_path / "restored"
    left_out = "--exclude=./catalogue-*", "--exclude=./uploads/*"
    locked = "flock", server.data / "journal"
    subprocess.run([*locked, "tar", "-cf", backup, *left_out, "-C", server.data, "."], check=True)
    server.stop()
    shutil.rmtree(server.data)
    restored.mkdir(0o700)
    subprocess.run(["tar", "-xf", backup, "-C", restored], check=True)
    voxwire("verify", "--data", restored)
    with Server(binary, restored, "--settle-after", 1000) as again:
        assert (again.token, again.volumes()) == (server.token, volumes)
        assert len(parts_of(again.get(path_of(series[0], 1)))) == 2
        assert again.get("/api/session", token=link["token"]).status == 401
