#include "server/molecule/show/report.h"

#include "server/molecule/tables.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_ROWS = 200 }; // of interfaces, and of neighbours: the largest

static int by_falling_area(const void *a, const void *b) {
    const vw_contact *first = *(const vw_contact *const *)a,
                     *second = *(const vw_contact *const *)b;
    if (first->area != second->area)
        return first->area < second->area ? 1 : -1;
    return (first > second) - (first < second);
}

// Adds where an interface lies, so that a camera can face it: the means, by area, of its faces'
// middles and of their directions from the first chain, and the middles' root mean square spread.
static void locate(const vw_table *table, const vw_contact *interface, json_t *row) {
    const vw_molecule *molecule = table->molecule;
    const vw_tally *atoms = &table->results->ranks[VW_ATOMS];
    double center[3] = {0}, normal[3] = {0}, squares = 0;
    for (size_t i = 0; i < atoms->contact_count; i++) {
        const vw_atom *one = &molecule->atoms[atoms->contacts[i].pair[0]];
        const vw_atom *other = &molecule->atoms[atoms->contacts[i].pair[1]];
        uint32_t from = molecule->residues[one->residue].chain;
        uint32_t to = molecule->residues[other->residue].chain;
        if (VW_MIN(from, to) != interface->pair[0] || VW_MAX(from, to) != interface->pair[1])
            continue;
        double share = atoms->contacts[i].area / interface->area;
        for (int axis = 0; axis < 3; axis++) {
            double middle = (one->center[axis] + other->center[axis]) / 2;
            center[axis] += share * middle;
            squares += share * middle * middle;
            normal[axis] +=
                (from < to ? share : -share) * (other->center[axis] - one->center[axis]);
        }
    }
    for (int axis = 0; axis < 3; axis++)
        squares -= center[axis] * center[axis];
    json_object_update_new(row, json_pack("{s[fff] s[fff] sf}", "center", center[0], center[1],
                                          center[2], "normal", normal[0], normal[1], normal[2],
                                          "spread", sqrt(fmax(squares, 0))));
}

// Of a cell, its neighbours' rows with the area of each face. With -1, the contacts' own rows.
static json_t *largest_contacts(vw_table table, int32_t cell) {
    const vw_tally *tally = &table.results->ranks[table.rank];
    const vw_contact **found = malloc((tally->contact_count + 1) * sizeof(vw_contact *));
    if (!found)
        return NULL;
    size_t count = 0;
    for (const vw_contact *next = tally->contacts; next < tally->contacts + tally->contact_count;
         next++)
        if (cell < 0 || next->pair[0] == (uint32_t)cell || next->pair[1] == (uint32_t)cell)
            found[count++] = next;
    qsort(found, count, sizeof(vw_contact *), by_falling_area);
    json_t *rows = json_array();
    table.contacts = cell < 0;
    for (size_t i = 0; i < VW_MIN(count, (size_t)MOST_ROWS); i++) {
        json_t *row = vw_table_row(
            &table, table.contacts ? (size_t)(found[i] - tally->contacts)
                                   : found[i]->pair[found[i]->pair[0] == (uint32_t)cell]);
        json_object_set_new(row, "area", json_real(found[i]->area));
        if (table.contacts)
            locate(&table, found[i], row);
        json_array_append_new(rows, row);
    }
    free(found);
    return rows;
}

json_t *vw_molecule_report(const vw_molecule *molecule, const vw_lattice *lattice,
                           const vw_results *results, int32_t atom) {
    const vw_table atoms = {molecule, results, VW_ATOMS, false};
    const vw_table chains = {molecule, results, VW_CHAINS, false};
    const int32_t *dims = lattice->packing.dims;
    return json_pack("{sb so* so* si s[iii] sf sf sf so}", "hit", atom >= 0, "cell",
                     atom >= 0 ? vw_table_row(&atoms, (size_t)atom) : NULL, "neighbors",
                     atom >= 0 ? largest_contacts(atoms, atom) : NULL, "atoms",
                     (int)molecule->atom_count, "dims", dims[0], dims[1], dims[2], "volume",
                     results->total.volume, "sas_area", results->total.exposed, "contact_area",
                     results->contact_area, "interfaces", largest_contacts(chains, -1));
}
