#include "server/molecule/tables.h"

#include "server/disk/disk.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_COLUMNS = 16, DECIMALS = 10000 };

typedef enum field_kind { WHOLE, REAL, TEXT } field_kind;

typedef struct field {
    const char *name, *suffix;
    field_kind kind;
    double number;
    const char *text;
} field;

typedef struct row {
    field fields[MOST_COLUMNS];
    int count;
} row;

static void add_number(row *line, const char *name, field_kind kind, double number) {
    line->fields[line->count++] = (field){name, "", kind, number, NULL};
}

static void add_text(row *line, const char *name, const char *suffix, const char *text) {
    line->fields[line->count++] = (field){name, suffix, TEXT, 0, text};
}

static void add_names(row *line, const vw_table *table, size_t index, const char *suffix) {
    const vw_molecule *molecule = table->molecule;
    const vw_atom *atom = table->rank == VW_ATOMS ? &molecule->atoms[index] : NULL;
    const vw_residue *residue =
        table->rank == VW_CHAINS ? NULL : &molecule->residues[atom ? atom->residue : index];
    add_text(line, "chain", suffix, molecule->chains[residue ? residue->chain : index].name);
    if (residue) {
        add_text(line, "residue_number", suffix, residue->number);
        add_text(line, "residue", suffix, residue->name);
    }
    if (atom)
        add_text(line, "atom", suffix, atom->name);
}

// A table without contacts still has its spare, zeroed one, which gives the header its names.
static void fill_row(const vw_table *table, size_t index, row *line) {
    const vw_tally *tally = &table->results->ranks[table->rank];
    line->count = 0;
    if (table->contacts) {
        const vw_contact *contact = &tally->contacts[index];
        add_number(line, "i", WHOLE, contact->pair[0]);
        add_number(line, "j", WHOLE, contact->pair[1]);
        add_number(line, "area", REAL, contact->area);
        add_names(line, table, contact->pair[0], "_i");
        add_names(line, table, contact->pair[1], "_j");
        return;
    }
    add_number(line, "index", WHOLE, (double)index);
    add_number(line, "volume", REAL, tally->cells[index].volume);
    add_number(line, "sas_area", REAL, tally->cells[index].exposed);
    add_names(line, table, index, "");
    if (table->rank != VW_ATOMS) {
        add_number(line, "atoms", WHOLE, tally->cells[index].atoms);
        return;
    }
    const vw_atom *atom = &table->molecule->atoms[index];
    add_text(line, "element", "", atom->element);
    add_number(line, "x", REAL, atom->center[0]);
    add_number(line, "y", REAL, atom->center[1]);
    add_number(line, "z", REAL, atom->center[2]);
    add_number(line, "r", REAL, atom->radius);
}

json_t *vw_table_row(const vw_table *table, size_t index) {
    row line;
    fill_row(table, index, &line);
    json_t *object = json_object();
    for (const field *cell = line.fields; cell < line.fields + line.count; cell++) {
        char key[32];
        (void)snprintf(key, sizeof key, "%s%s", cell->name, cell->suffix);
        json_object_set_new(object, key,
                            cell->kind == TEXT ? json_string(cell->text)
                            : cell->kind == WHOLE
                                ? json_integer((json_int_t)cell->number)
                                : json_real(round(cell->number * DECIMALS) / DECIMALS));
    }
    return object;
}

// printf would take as long as the whole diagram does on a GPU.
static void put_digits(FILE *file, uint64_t value, int least) {
    char digits[24], *first = digits + sizeof digits;
    for (; value || least > 0; value /= 10, least--)
        *--first = (char)('0' + value % 10);
    (void)fwrite_unlocked(first, 1, (size_t)(digits + sizeof digits - first), file);
}

static void put_field(FILE *file, const field *cell) {
    if (cell->kind == WHOLE) {
        put_digits(file, (uint64_t)cell->number, 1);
    } else if (cell->kind == REAL) {
        long long scaled = llround(cell->number * DECIMALS);
        if (scaled < 0)
            (void)putc_unlocked('-', file);
        put_digits(file, (uint64_t)llabs(scaled) / DECIMALS, 1);
        (void)putc_unlocked('.', file);
        put_digits(file, (uint64_t)llabs(scaled) % DECIMALS, 4);
    } else {
        // A spreadsheet must not take a name for a formula or a quotation. Residue -3 is neither.
        const char *text = *cell->text ? cell->text : ".";
        if (strchr("=+@\"", *text) || (*text == '-' && text[1 + strspn(text + 1, "0123456789")]))
            (void)putc_unlocked('\'', file);
        (void)fputs_unlocked(text, file);
    }
}

static size_t row_count(const vw_table *table) {
    const vw_tally *tally = &table->results->ranks[table->rank];
    return table->contacts ? tally->contact_count : tally->cell_count;
}

static void put_tsv(const vw_table *table, FILE *file) {
    row line;
    fill_row(table, 0, &line);
    for (int i = 0; i < line.count; i++)
        (void)fprintf(file, "%s%s%c", line.fields[i].name, line.fields[i].suffix,
                      i + 1 < line.count ? '\t' : '\n');
    for (size_t index = 0; index < row_count(table); index++) {
        fill_row(table, index, &line);
        for (int i = 0; i < line.count; i++) {
            put_field(file, &line.fields[i]);
            (void)putc_unlocked(i + 1 < line.count ? '\t' : '\n', file);
        }
    }
}

static bool put_json(const vw_table *table, FILE *file) {
    bool written = fputs("[", file) >= 0;
    for (size_t index = 0; written && index < row_count(table); index++) {
        json_t *object = vw_table_row(table, index);
        written = fputs(index ? ",\n" : "\n", file) >= 0 &&
                  json_dumpf(object, file, JSON_REAL_PRECISION(15)) == 0;
        json_decref(object);
    }
    return written && fputs("\n]\n", file) >= 0;
}

vw_status vw_write_table(const vw_table *table, const char *path) {
    if (strcmp(path, "-") == 0) {
        put_tsv(table, stdout);
        return ferror(stdout) ? vw_fail_errno("cannot write the output") : vw_ok();
    }
    vw_draft draft;
    VW_TRY(vw_draft_open(path, &draft));
    FILE *file = fopen(draft.temporary, "we");
    bool written = file != NULL;
    if (file) {
        if (vw_has_suffix(path, ".json"))
            written = put_json(table, file);
        else
            put_tsv(table, file);
        written &= !ferror(file);
        written &= fclose(file) == 0;
    }
    return vw_draft_close(&draft, written ? vw_ok() : vw_fail_errno("cannot write %s", path));
}
