// Results as rows with named columns, for files and for clients. Any thread may call.
#pragma once

#include "server/molecule/results.h"

#include <jansson.h>

typedef struct vw_table {
    const vw_molecule *molecule;
    const vw_results *results;
    vw_rank rank;
    bool contacts; // a row for each contact, not for each cell
} vw_table;

// JSON if `path` ends in .json, and otherwise TSV. "-" is standard output.
vw_status vw_write_table(const vw_table *table, const char *path);

// A new reference: one row as an object, or NULL when out of memory.
json_t *vw_table_row(const vw_table *table, size_t index);
