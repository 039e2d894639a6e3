// A structure, as the atoms that were chosen from a file. Lengths are in ångströms.
//
// A molecule owns its arrays and does not change once it is read, so any thread may use it.
#pragma once

#include "protocol/portable.h"
#include "protocol/status.h"

enum {
    VW_NAME_SIZE = 12, // with its NUL; names are printable ASCII
    VW_MAX_ATOMS = 1 << 23,
    VW_MAX_CHAINS = 10000,
};

typedef struct vw_atom {
    double center[3], radius;
    uint32_t residue;
    char name[VW_NAME_SIZE];
    char element[4]; // "C", "Cl"; empty where a file gives only a radius
} vw_atom;

typedef struct vw_residue {
    uint32_t chain;
    char name[VW_NAME_SIZE];
    char number[VW_NAME_SIZE]; // with its insertion code: "52A"
} vw_residue;

typedef struct vw_chain {
    char name[VW_NAME_SIZE];
} vw_chain;

typedef struct vw_molecule {
    const char *format; // "pdb", "mmcif", "pqr" or "balls"
    uint32_t models;    // in the file
    uint32_t atom_count, residue_count, chain_count;
    vw_atom *atoms; // in the file's order
    vw_residue *residues;
    vw_chain *chains;
} vw_molecule;

// All zeros takes every atom of the first model.
typedef struct vw_selection {
    int model;          // from 1, in the file's order
    const char *chains; // names with commas between them
    bool no_hydrogens, no_waters, no_hetero;
    const char *radii; // a file that overrides radii
} vw_selection;

// The file may be gzipped. Its content tells its format.
vw_status vw_molecule_load(const char *path, const vw_selection *selection, vw_molecule *molecule);
// The same from `offset` on in an open file, which stays open.
vw_status vw_molecule_read(int descriptor, uint64_t offset, const vw_selection *selection,
                           vw_molecule *molecule);
vw_status vw_molecule_copy(const vw_molecule *molecule, vw_molecule *copy);
void vw_molecule_free(vw_molecule *molecule);

// Whether a file with this name and these first bytes, inflated, is worth reading as a structure.
bool vw_looks_like_structure(const char *name, const char *head, size_t size);
bool vw_is_structure_file(const char *path);

// The index of the chain with this name, or -1.
int vw_find_chain(const vw_molecule *molecule, const char *name);

// Writes two generated alpha helices, side by side, as a PDB file.
vw_status vw_write_helix(const char *path);
