// Makes a molecule of the records that a selection wants, with one conformer of each residue.
#include "server/disk/disk.h"
#include "server/molecule/read/records.h"

#include <stdlib.h>
#include <string.h>

// A residue's chosen conformer may be listed apart from its other atoms, but not by more than this.
enum { MOST_RESIDUES_BACK = 1000 };

static const uint32_t DROPPED = UINT32_MAX; // as a record's model

static int by_position(const vw_record *a, const vw_record *b) {
    int order = strcmp(a->chain, b->chain);
    return order ? order : strcmp(a->number, b->number);
}

static int by_position_then_file_order(const void *a, const void *b) {
    const vw_record *first = *(vw_record *const *)a, *second = *(vw_record *const *)b;
    int order = by_position(first, second);
    return order ? order : (first > second) - (first < second);
}

// Keeps the conformer with the highest mean occupancy; of equals, the first. Its residue type then
// also names the atoms that all conformers share.
static void keep_one_conformer(vw_record *const *group, size_t count) {
    double sums[256] = {0}, counts[256] = {0};
    for (size_t i = 0; i < count; i++) {
        sums[(uint8_t)group[i]->alternate] += group[i]->occupancy;
        counts[(uint8_t)group[i]->alternate]++;
    }
    uint8_t best = (uint8_t)group[0]->alternate;
    for (size_t i = 0; i < count; i++) {
        uint8_t other = (uint8_t)group[i]->alternate;
        if (sums[other] / counts[other] > sums[best] / counts[best] + 1e-4)
            best = other;
    }
    for (size_t i = 0; i < count; i++)
        if ((uint8_t)group[i]->alternate != best)
            group[i]->model = DROPPED;
}

static vw_status drop_other_conformers(vw_records *records, uint32_t model) {
    vw_record **alternates = malloc(records->count * sizeof(vw_record *));
    if (!alternates)
        return vw_no_memory();
    size_t count = 0;
    for (vw_record *record = records->list; record < records->list + records->count; record++)
        if (record->alternate && record->model == model)
            alternates[count++] = record;
    qsort(alternates, count, sizeof(vw_record *), by_position_then_file_order);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && by_position(alternates[first], alternates[end]) == 0)
            end++;
        keep_one_conformer(alternates + first, end - first);
    }
    free(alternates);
    return vw_ok();
}

// Takes the next name from a list with commas. "." is the chain without a name.
static vw_status next_chain(const char **list, char name[VW_NAME_SIZE]) {
    size_t length = strcspn(*list, ",");
    VW_TRY(vw_set_name(name, *list, length));
    *list += length + ((*list)[length] == ',');
    if (strcmp(name, ".") == 0)
        name[0] = '\0';
    return vw_ok();
}

static bool is_wanted(const vw_selection *selection, const vw_record *record) {
    bool hydrogen = strcmp(record->element, "H") == 0 || strcmp(record->element, "D") == 0;
    if ((selection->no_hydrogens && hydrogen) || (selection->no_hetero && record->hetero) ||
        (selection->no_waters && vw_is_water(record->residue)))
        return false;
    char name[VW_NAME_SIZE];
    for (const char *list = selection->chains;
         list && *list && !VW_FAILED(next_chain(&list, name));)
        if (strcmp(name, record->chain) == 0)
            return true;
    return !selection->chains || !*selection->chains;
}

static vw_status check_chains(const vw_records *records, const char *list, uint32_t model) {
    while (list && *list) {
        char name[VW_NAME_SIZE];
        VW_TRY(next_chain(&list, name));
        bool found = false;
        for (size_t i = 0; i < records->count && !found; i++)
            found = records->list[i].model == model && strcmp(records->list[i].chain, name) == 0;
        if (!found)
            return vw_fail(VW_INVALID, "there is no chain \"%s\"", name);
    }
    return vw_ok();
}

static vw_status chain_for(vw_molecule *molecule, const vw_record *record, uint32_t *chain) {
    int found = vw_find_chain(molecule, record->chain);
    *chain = found >= 0 ? (uint32_t)found : molecule->chain_count;
    if (found >= 0)
        return vw_ok();
    if (molecule->chain_count == VW_MAX_CHAINS)
        return vw_fail(VW_LIMIT, "a structure may have at most %d chains", VW_MAX_CHAINS);
    if (!vw_grow(&molecule->chains, molecule->chain_count, sizeof *molecule->chains))
        return vw_no_memory();
    memcpy(molecule->chains[molecule->chain_count++].name, record->chain, VW_NAME_SIZE);
    return vw_ok();
}

// `before` is the record of the last atom, or NULL. Numbers may repeat further on in a file.
static vw_status residue_for(vw_molecule *molecule, const vw_record *record,
                             const vw_record *before, uint32_t *index) {
    bool mixed = record->alternate || (before && before->alternate);
    uint32_t reach = record->alternate ? MOST_RESIDUES_BACK : 1;
    for (uint32_t back = 1; back <= VW_MIN(reach, molecule->residue_count); back++) {
        *index = molecule->residue_count - back;
        vw_residue *residue = &molecule->residues[*index];
        if (strcmp(residue->number, record->number) != 0 ||
            strcmp(molecule->chains[residue->chain].name, record->chain) != 0)
            continue;
        if (record->alternate)
            memcpy(residue->name, record->residue, VW_NAME_SIZE);
        if (mixed || (before && strcmp(before->residue, record->residue) == 0))
            return vw_ok();
    }
    vw_residue residue;
    VW_TRY(chain_for(molecule, record, &residue.chain));
    memcpy(residue.name, record->residue, VW_NAME_SIZE);
    memcpy(residue.number, record->number, VW_NAME_SIZE);
    if (!vw_grow(&molecule->residues, molecule->residue_count, sizeof residue))
        return vw_no_memory();
    *index = molecule->residue_count++;
    molecule->residues[*index] = residue;
    return vw_ok();
}

vw_status vw_choose_atoms(vw_records *records, const vw_selection *selection, const vw_radii *radii,
                          vw_molecule *molecule) {
    molecule->format = records->format;
    for (size_t i = 0; i < records->count; i++)
        molecule->models = VW_MAX(molecule->models, records->list[i].model + 1);
    uint32_t model = selection->model > 0 ? (uint32_t)selection->model - 1 : 0;
    if (model >= molecule->models)
        return vw_fail(VW_INVALID, "there is no model %d: the file has %u", selection->model,
                       molecule->models);
    VW_TRY(check_chains(records, selection->chains, model));
    VW_TRY(drop_other_conformers(records, model));
    const vw_record *before = NULL;
    for (vw_record *record = records->list; record < records->list + records->count; record++) {
        if (record->model != model)
            continue;
        vw_infer_element(record);
        if (!is_wanted(selection, record))
            continue;
        vw_atom atom = {.center = {record->center[0], record->center[1], record->center[2]}};
        memcpy(atom.name, record->name, sizeof atom.name);
        memcpy(atom.element, record->element, sizeof atom.element);
        VW_TRY(vw_radius_of(radii, record, &atom.radius));
        VW_TRY(residue_for(molecule, record, before, &atom.residue));
        if (!vw_grow(&molecule->atoms, molecule->atom_count, sizeof atom))
            return vw_no_memory();
        molecule->atoms[molecule->atom_count++] = atom;
        before = record;
    }
    return before ? vw_ok() : vw_fail(VW_INVALID, "no atom is left of those that were chosen");
}
