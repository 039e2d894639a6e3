"""Reading structures and tables as users really have them."""

import gzip

import pytest


def atom(name, residue="ALA", number=1, x=0.0, *, alt="", chain="A", share=1.0, **more):
    """A line of a PDB file. A name that starts with a space is in the usual column."""
    return (
        f"{more.get('record', 'ATOM'):6}    1 {name:4}{alt:1}{residue:4}{chain:1}{number:4}    "
        f"{x:8.3f}{0:8.3f}{0:8.3f}{share:6.2f}{0:6.2f}{'':10}{more.get('element', ''):>2}"
    )


def column(rows, *keys):
    return [row[keys[0]] if len(keys) == 1 else tuple(row[key] for key in keys) for row in rows]


def test_one_conformer_of_each_residue_joins_the_shared_atoms(measure, write):
    path = write(
        [
            atom(" N", "PRO", 1, 0),
            atom(" CA", "PRO", 1, 1, alt="A", share=0.3),
            atom(" CD", "PRO", 1, 2, alt="A", share=0.3),
            atom(" CA", "VAL", 2, 5, alt="B", share=0.5),
            atom(" CA", "SER", 1, 3, alt="B", share=0.7),
            atom(" OG", "SER", 1, 4, alt="B", share=0.7),
            atom(" CA", "VAL", 2, 6, alt="C", share=0.5),
        ]
    )
    assert column(measure(path), "atom", "x") == [("N", 0), ("CA", 5), ("CA", 3), ("OG", 4)]
    residues = measure(path, table="residue-volumes")
    assert column(residues, "residue", "atoms") == [("SER", 3), ("VAL", 1)]


@pytest.mark.parametrize("parting", [["ENDMDL", "MODEL        2"], ["END"]])
def test_the_first_model_is_taken_unless_another_is_asked_for(measure, voxwire, write, parting):
    path = write(["MODEL        1", atom(" N", x=1), *parting, atom(" N", x=2), "ENDMDL", "END"])
    assert column(measure(path), "x") == [1]
    assert column(measure(path, "--model", 2), "x") == [2]
    assert "the file has 2" in voxwire("voronoi", path, "--model", 3, fails=True).stderr


@pytest.mark.parametrize(
    ("line", "element", "radius"),
    [
        (atom(" CA"), "C", 1.7),
        (atom("CA"), "C", 1.7),
        (atom("HG11", "VAL"), "H", 1.2),
        (atom("1HB"), "H", 1.2),
        (atom(" NE", "ARG"), "N", 1.55),
        (atom(" CA", "CA", record="HETATM"), "Ca", 2.31),
        (atom(" CLA", "CLA"), "Cl", 1.75),
        (atom(" SOD", "SOD"), "Na", 2.27),
        (atom(" CAA", "CLA", record="HETATM"), "C", 1.7),
        (atom("FE", "HEM", record="HETATM"), "Fe", 1.26),
        (atom(" NA", "HEM", record="HETATM"), "N", 1.55),
        (atom("SE", "MSE", record="HETATM"), "Se", 1.9),
        (atom(" CA", "LIG", element="CA"), "Ca", 2.31),
        (atom(" CA")[:72] + "1GDRB  9", "C", 1.7),
    ],
)
def test_elements(measure, write, line, element, radius):
    assert column(measure(write([line])), "element", "r") == [(element, radius)]


def test_radii_come_from_the_most_specific_rule(measure, voxwire, write):
    lines = [atom(" CA"), atom(" CB", x=2), atom(" CB", "SER", 2, 4), atom(" MW", "TIP4", 3, 6)]
    path = write(lines)
    assert "atom MW in TIP4 3 of chain A" in voxwire("voronoi", path, fails=True).stderr
    radii = write("# mine\r\nc 1.5\r\n* CB 1.6\r\nSER CB 1.9\r\nTIP4 MW 0\r\n", "radii.txt")
    assert column(measure(path, "--radii", radii), "r") == [1.5, 1.6, 1.9, 0]
    for bad in "C 1,7", "Q 1", "C -1":
        result = voxwire("voronoi", path, "--radii", write(bad, "radii.txt"), fails=True)
        assert "radii.txt: line 1" in result.stderr


def test_choices_of_atoms(measure, voxwire, write):
    path = write(
        [
            atom(" N"),
            atom(" H", x=1),
            atom(" S", "SO4", 2, 4, chain="B", record="HETATM"),
            atom(" OH2", "TIP3", 3, 8, chain=""),
        ]
    )
    for words, names in [
        ([], ["N", "H", "S", "OH2"]),
        (["--no-hydrogens"], ["N", "S", "OH2"]),
        (["--no-waters"], ["N", "H", "S"]),
        (["--no-hetero"], ["N", "H", "OH2"]),
        (["--chains", "B,."], ["S", "OH2"]),
    ]:
        assert column(measure(path, *words), "atom") == names
    assert 'no chain "Z"' in voxwire("voronoi", path, "--chains", "A,Z", fails=True).stderr
    result = voxwire("voronoi", path, "--chains", "B", "--no-hetero", fails=True)
    assert "no atom is left" in result.stderr


def test_pqr_has_its_own_radii_and_loose_columns(measure, write):
    path = write(
        [
            "ATOM      1  N   MET A   1     -13.336   3.045  35.885  0.1850 1.8240",
            "ATOM 2 CA MET A1000 -12.000-100.250 35.0 -0.1 2.0 C",
        ]
    )
    assert column(measure(path), "chain", "residue_number", "y", "r") == [
        ("A", "1", 3.045, 1.824),
        ("A", "1000", -100.25, 2),
    ]


def test_mmcif_gzip_and_line_ends_give_what_the_pdb_file_gives(measure, write, helix):
    expected = measure(helix)
    tags = (
        "type_symbol label_atom_id label_comp_id auth_asym_id auth_seq_id Cartn_x Cartn_y Cartn_z"
    )
    keys = ["element", "atom", "residue", "chain", "residue_number", "x", "y", "z"]
    cif = ["# made here", "data_helix", "loop_", *(f"_atom_site.{tag}" for tag in tags.split())]
    cif += [" ".join(map(str, values)) for values in column(expected, *keys)]
    text = helix.read_text()
    for content in cif, gzip.compress(text.encode()), "\ufeff" + text.replace("\n", "\r\n"):
        assert measure(write(content)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "0 0 0 1.5\n2.5 0 0 1 # the second\n",
        "x,y,z,r\r\n0,0,0,1.5\r\n2.5,0,0,1\r\n,,,\r\n",
        'My balls\n\n"Radius";"note";"Z";"Y";"X"\n1,5;"a;b";0;0;0\n1;;0;0;2,5',
        "# x y z r\n0 0 0 1.5\n25e-1\t0\t0\t+1\n",
    ],
)
def test_tables_of_balls(measure, write, text):
    assert column(measure(write(text)), "x", "r") == [(0, 1.5), (2.5, 1)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no atoms"),
        ("some words\n", "no atoms"),
        ("x\ty\tz\n1\t2\t3\n", "x, y, z and r"),
        ("x y z r\n1 2 nan 1\n", 'line 2: z is "nan"'),
        ("x,y,z,r\n1,2,3\n", 'line 2: r is ""'),
        ("x,y,z,r\n1,5,2,3,1\n", "5 cells"),
        ("x,y,z,r\n#DIV/0!,2,3,1\n", 'x is "#DIV/0!"'),
        ("id,x,y,z,r\n1,1,2,3,1\nTotal,1,2,3,1\n", "line 3: a row of totals"),
        ([atom(" N"), "\x1b[32m" + atom(" CA")], "line 2: stray bytes"),
        ("1 2 3 -1\n", "negative"),
        ("0 1 2 3 1\n", "without a header"),
        ("1e30 0 0 1\n", "beyond"),
        ("0 0 0 1\n90000 0 0 1\n", "choose larger"),
        ("x y z r\n".encode("utf-16"), "UTF-16"),
        ([atom(" N"), atom(" N")[:45]], "line 2: the line ends"),
        ([atom(" N").replace("   0.000", "********", 1)], "columns 31-38"),
        (gzip.compress(atom(" N").encode(), mtime=0)[:-9], "cut short"),
        ("data_x\nloop_\n_atom_site.Cartn_x\n_atom_site.Cartn_y\n1\n", "mmCIF"),
        ("data_x\n_cell.length_a 1\n", "_atom_site"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(voxwire, write, tmp_path, content, cause):
    result = voxwire("voronoi", write(content), "--volumes", tmp_path / "out.tsv", fails=True)
    assert cause in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["input.txt"]


@pytest.mark.parametrize(
    ("name", "words", "count"),
    [
        ("1pfe.cif.gz", [], 318),
        ("1ubi.pdb", [], 683),
        ("1ubi.pdb", ["--no-waters"], 602),
        ("1ejg.pdb", [], 637),
        ("fas2.pqr", [], 906),
        ("3o21.pdb.gz", ["--no-hetero"], 12079),
        ("1tw7_charmm_solvated.pdb.gz", [], 50293),
        ("1tw7_charmm_solvated.pdb.gz", ["--no-waters"], 50293 - 3 * 15725),
        ("pdb1gdr.ent", [], 105),
    ],
)
def test_real_structures(measure, real_data, name, words, count):
    assert len(measure(real_data / "molecules" / name, *words, voxel=2)) == count


def test_a_real_entry_is_the_same_in_both_formats(measure, real_data):
    keys = "x", "y", "z", "element", "residue", "volume", "sas_area"
    pdb, cif = (measure(real_data / f"molecules/1LCD.{suffix}") for suffix in ("pdb", "cif"))
    assert len(pdb) == 1137
    assert sorted(column(pdb, *keys)) == sorted(column(cif, *keys))
