"""The archive that ./run package writes."""

import os
import subprocess
import tarfile
from pathlib import Path

import pytest

import dicoms
from serving import Server

ROOT = Path(__file__).resolve().parents[3]


@pytest.mark.skipif(
    "VOXWIRE_PREFIX" not in os.environ or "VOXWIRE_SANITIZED" in os.environ,
    reason="only the ordinary build of ./run is packaged",
)
def test_the_package_serves_a_scan_with_its_own_files_alone(binary, as_path, tmp_path):
    words = [ROOT / "scripts/package", binary.parent, tmp_path]
    subprocess.run(words, cwd=ROOT, env=os.environ | {"XZ_OPT": "-0 -T0"}, check=True)
    with tarfile.open(next(tmp_path.glob("*.tar.xz"))) as archive:
        archive.extractall(tmp_path / "some where", filter="data")
    (program,) = tmp_path.glob("some where/*/bin/voxwire")
    name = "山田^太郎"
    scan = as_path(dicoms.series(dicoms.values(), SpecificCharacterSet="GB18030", PatientName=name))
    with Server(program, tmp_path / "store", scan) as server:
        (volume,) = server.volumes()
        assert volume["patient_name"] == name
        assert server.get(f"/api/volumes/{volume['id']}/thumbnail").body.startswith(b"\xff\xd8")
        mapped = Path(f"/proc/{server.process.pid}/maps").read_text()
    assert "evlib_uv" in mapped and os.environ["VOXWIRE_PREFIX"] not in mapped

    # Without its own data it fails, so it was not using the build environment's.
    (program.parent.parent / "share/voxwire/dcmtk/dicom.dic").unlink()
    result = subprocess.run([program, "info", scan], capture_output=True, text=True)
    assert "dicom.dic" in result.stderr
