#include "server/molecule/results.h"

#include <stdlib.h>
#include <string.h>

// A stable counting sort by one member of the pairs.
static void sort_by(int member, const vw_tally *tally, const vw_contact *from, vw_contact *to,
                    size_t *places) {
    memset(places, 0, (tally->cell_count + 1) * sizeof *places);
    for (size_t i = 0; i < tally->contact_count; i++)
        places[from[i].pair[member] + 1]++;
    for (size_t cell = 0; cell < tally->cell_count; cell++)
        places[cell + 1] += places[cell];
    for (size_t i = 0; i < tally->contact_count; i++)
        to[places[from[i].pair[member]]++] = from[i];
}

// Sorts the contacts, and joins those of the same pair.
static vw_status settle(vw_tally *tally) {
    vw_contact *contacts = tally->contacts;
    vw_contact *spare = calloc(tally->contact_count + 1, sizeof *spare);
    size_t *places = malloc((tally->cell_count + 1) * sizeof *places);
    bool allocated = spare && places;
    if (allocated) {
        sort_by(1, tally, contacts, spare, places);
        sort_by(0, tally, spare, contacts, places);
    }
    free(spare);
    free(places);
    size_t kept = 0;
    for (size_t i = 0; i < tally->contact_count; i++) {
        if (kept && memcmp(contacts[kept - 1].pair, contacts[i].pair, sizeof contacts->pair) == 0)
            contacts[kept - 1].area += contacts[i].area;
        else
            contacts[kept++] = contacts[i];
    }
    tally->contact_count = kept;
    return allocated ? vw_ok() : vw_no_memory();
}

static bool make_room(vw_tally *tally, size_t cells, size_t contacts) {
    tally->cell_count = cells;
    tally->cells = calloc(cells, sizeof *tally->cells);
    tally->contacts = calloc(contacts + 1, sizeof *tally->contacts);
    return tally->cells && tally->contacts;
}

static void add_cell(vw_cell *sum, const vw_cell *cell) {
    sum->volume += cell->volume;
    sum->exposed += cell->exposed;
    sum->atoms += cell->atoms;
}

static vw_status tally_atoms(const vw_molecule *molecule, const vw_face *faces, size_t count,
                             double volume_unit, vw_tally *atoms) {
    if (!make_room(atoms, molecule->atom_count, count))
        return vw_no_memory();
    // Whole numbers add up exactly in any order, so every run gives the same digits.
    for (const vw_face *face = faces; face < faces + count; face++) {
        atoms->cells[face->atoms[0]].volume += (double)face->swept;
        if (face->atoms[1] == molecule->atom_count) {
            atoms->cells[face->atoms[0]].exposed = face->area;
            continue;
        }
        atoms->cells[face->atoms[1]].volume -= (double)face->swept;
        if (face->area > 0)
            atoms->contacts[atoms->contact_count++] =
                (vw_contact){{face->atoms[0], face->atoms[1]}, face->area};
    }
    for (vw_cell *cell = atoms->cells; cell < atoms->cells + atoms->cell_count; cell++) {
        cell->volume *= volume_unit;
        cell->atoms = 1;
    }
    return settle(atoms);
}

static uint32_t group_of(const vw_molecule *molecule, vw_rank rank, size_t member) {
    return rank == VW_RESIDUES ? molecule->atoms[member].residue : molecule->residues[member].chain;
}

static vw_status tally_groups(const vw_molecule *molecule, vw_rank rank, vw_results *results) {
    const vw_tally *members = &results->ranks[rank - 1];
    vw_tally *groups = &results->ranks[rank];
    if (!make_room(groups, rank == VW_RESIDUES ? molecule->residue_count : molecule->chain_count,
                   members->contact_count))
        return vw_no_memory();
    for (size_t i = 0; i < members->cell_count; i++)
        add_cell(&groups->cells[group_of(molecule, rank, i)], &members->cells[i]);
    for (size_t i = 0; i < members->contact_count; i++) {
        const vw_contact *contact = &members->contacts[i];
        uint32_t one = group_of(molecule, rank, contact->pair[0]);
        uint32_t other = group_of(molecule, rank, contact->pair[1]);
        if (one != other)
            groups->contacts[groups->contact_count++] =
                (vw_contact){{VW_MIN(one, other), VW_MAX(one, other)}, contact->area};
    }
    return settle(groups);
}

vw_status vw_measure_molecule(vw_queue *queue, const vw_molecule *molecule,
                              const vw_lattice *lattice, uint64_t budget_bytes,
                              void (*progress)(uint64_t done, uint64_t total),
                              vw_results *results) {
    *results = (vw_results){0};
    vw_face *faces = NULL;
    size_t count = 0;
    VW_TRY(vw_measure_faces(queue, &lattice->packing, budget_bytes, progress, &faces, &count));
    vw_tally *atoms = &results->ranks[VW_ATOMS];
    vw_status status = tally_atoms(molecule, faces, count, vw_swept_unit(&lattice->packing), atoms);
    free(faces);
    for (vw_rank rank = VW_RESIDUES; rank < VW_RANKS && !VW_FAILED(status); rank++)
        status = tally_groups(molecule, rank, results);
    if (VW_FAILED(status)) {
        vw_results_free(results);
        return status;
    }
    for (size_t i = 0; i < atoms->cell_count; i++)
        add_cell(&results->total, &atoms->cells[i]);
    for (size_t i = 0; i < atoms->contact_count; i++)
        results->contact_area += atoms->contacts[i].area;
    return status;
}

void vw_results_free(vw_results *results) {
    for (int rank = 0; rank < VW_RANKS; rank++) {
        free(results->ranks[rank].cells);
        free(results->ranks[rank].contacts);
    }
    *results = (vw_results){0};
}
