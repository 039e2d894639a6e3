"""What `voxwire voronoi` measures and exports."""

import json
from collections import Counter

import nibabel
import numpy as np
import pytest


def read_columns(path, count):
    return np.loadtxt(path, skiprows=1, usecols=range(count), ndmin=2)


def test_tables_have_their_named_columns_and_agree_across_ranks(voxwire, measure, helix, tmp_path):
    volumes = voxwire("voronoi", helix, "--voxel", 0.5, "--volumes", "-").stdout.splitlines()
    atoms, contacts = measure(helix), measure(helix, table="contacts")
    assert volumes[0].split("\t") == list(atoms[0])
    assert [float(line.split("\t")[1]) for line in volumes[1:]] == [a["volume"] for a in atoms]
    assert (list(atoms[0])[:2], list(contacts[0])[:3]) == (["index", "volume"], ["i", "j", "area"])
    pairs = [(contact["i"], contact["j"]) for contact in contacts]
    assert pairs == sorted(set(pairs)) and all(i < j for i, j in pairs)

    between = Counter()
    for contact in contacts:
        between[contact["i"] // 5, contact["j"] // 5] += contact["area"]
    found = {(row["i"], row["j"]): row["area"] for row in measure(helix, table="residue-contacts")}
    assert found == pytest.approx({p: a for p, a in between.items() if p[0] != p[1]}, abs=0.01)
    [interface] = measure(helix, table="interfaces")
    across = sum(row["area"] for row in contacts if row["chain_i"] != row["chain_j"])
    assert interface["area"] == pytest.approx(across, abs=0.05) and across > 100
    for chain in measure(helix, table="chain-volumes"):
        for key in "volume", "sas_area":
            expected = sum(atom[key] for atom in atoms if atom["chain"] == chain["chain"])
            assert chain[key] == pytest.approx(expected, abs=0.05)


def test_empty_cells_keep_their_rows_and_names_stay_text(voxwire, write):
    path = write("x y z r atom\n0 0 0 2 =1+1\n0 0 0 2 twin\n0.1 0 0 1 inside\n")
    rows = [
        row.split("\t") for row in voxwire("voronoi", path, "--volumes", "-").stdout.split("\n")
    ]
    assert [(row[1], row[6]) for row in rows[2:4]] == [("0.0000", "twin"), ("0.0000", "inside")]
    assert float(rows[1][1]) == pytest.approx(4 / 3 * np.pi * 3.4**3, rel=0.003)
    assert rows[1][6] == "'=1+1"
    assert voxwire("voronoi", path, "--contacts", "-").stdout.count("\n") == 1


@pytest.mark.parametrize("words", [["--voxel", 0.7], ["--grid", "50x31x23", "--whole-box"]])
def test_exported_voxels_lie_in_the_structures_coordinates(voxwire, helix, tmp_path, words):
    names = "labels", "distances", "boundaries"
    outputs = [word for name in names for word in (f"--{name}", tmp_path / f"{name}.nii.gz")]
    table = tmp_path / "atoms.json"
    voxwire("voronoi", helix, *words, *outputs, "--volumes", table, "--budget", "700K")
    images = [nibabel.load(tmp_path / f"{name}.nii.gz") for name in names]
    labels, distances, marks = (np.asarray(image.dataobj).ravel() for image in images)
    atoms = json.loads(table.read_text())
    balls = np.array([[atom[key] for key in "xyzr"] for atom in atoms])
    voxels = np.indices(images[0].shape).reshape(3, -1).T
    points = nibabel.affines.apply_affine(images[0].affine, voxels)
    each = np.stack([np.linalg.norm(points - ball[:3], axis=1) - ball[3] for ball in balls], 1)
    least, second = np.partition(each, 1, axis=1)[:, :2].T
    probe = np.inf if "--whole-box" in words else 1.4
    zooms = np.array(images[0].header.get_zooms())
    diagonal = np.linalg.norm(zooms)
    ties = [second - least, least - probe, second - least - diagonal, least - probe - diagonal / 2]
    clear = np.abs(ties).min(axis=0) > 1e-4
    assert clear.mean() > 0.99
    assert np.array_equal(labels[clear], np.where(least <= probe, each.argmin(1) + 1, 0)[clear])
    assert np.array_equal(marks[clear], ((ties[2] <= 0) & (ties[3] <= 0))[clear])
    assert np.allclose(distances, np.minimum(least, probe), atol=1e-4)
    domain = np.count_nonzero(labels) * zooms.prod()
    tolerance = 1e-5 if "--whole-box" in words else 0.01
    assert sum(atom["volume"] for atom in atoms) == pytest.approx(domain, rel=tolerance)


def test_volumes_go_into_the_store_on_request(voxwire, helix, tmp_path):
    nrrd = tmp_path / "labels.nrrd"
    voxwire("voronoi", helix, "--voxel", 1, "--store", "--data", tmp_path / "s", "--labels", nrrd)
    listed = voxwire("list", "--data", tmp_path / "s").stdout
    assert "helix.pdb, Voronoi cells" in listed and "helix.pdb, Voronoi distances" in listed
    [info] = json.loads(voxwire("info", nrrd, "--json").stdout)
    assert (info["max"], info["spacing"]) == (250, [1, 1, 1])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--voxel", 0], "more than 0"),
        (["--voxel", 0.001], "choose larger"),
        (["--voxel", 1, "--grid", 9], "either"),
        (["--grid", "9x9"], "is like"),
        (["--grid", 1], "2 to 8192"),
        (["--probe", -1], "probe"),
        (["--budget", "4K"], "budget"),
        (["--labels", "labels.png"], ".nrrd"),
        (["--volumes", "helix.pdb"], "named twice"),
        (["--volumes", "no/such/folder.tsv"], "no/such"),
        (["--device", "cuda:99"], "CUDA"),
    ],
)
def test_bad_options(voxwire, helix, words, cause):
    assert cause in voxwire("voronoi", helix, *words, fails=True, cwd=helix.parent).stderr


def test_ubiquitin_agrees_with_integrated_volumes_and_with_voronota(voxwire, real_data, tmp_path):
    folder = real_data / "molecules"
    outputs = "--volumes", tmp_path / "v.tsv", "--contacts", tmp_path / "c.tsv"
    voxwire("voronoi", folder / "1ubi.balls.tsv", "--voxel", 0.25, "--probe", 1.4, *outputs)
    _, volumes, exposed = read_columns(tmp_path / "v.tsv", 3).T
    errors = np.abs(volumes / read_columns(folder / "1ubi.volumes_ray.tsv", 2)[:, 1] - 1)
    assert np.median(errors) < 0.002 and errors.max() < 0.02
    assert np.abs(exposed - read_columns(folder / "1ubi.cells.tsv", 3)[:, 2]).max() < 1
    ours, theirs = (
        {(i, j): area for i, j, area in read_columns(path, 3)}
        for path in (tmp_path / "c.tsv", folder / "1ubi.contacts.tsv")
    )
    areas = np.array([(ours.get(pair, 0), theirs.get(pair, 0)) for pair in ours | theirs]).T
    assert np.corrcoef(areas)[0, 1] > 0.999
    assert areas[0].sum() == pytest.approx(areas[1].sum(), rel=0.01)
