// SQLite statements with JSON for parameters and rows.
#pragma once

#include "protocol/status.h"

#include <jansson.h>
#include <sqlite3.h>

// Runs one statement. It takes the reference to `parameters`: an array of text, integers and nulls,
// or NULL for none. `rows`, unless NULL, gets a new array of each row's first column.
// A damaged database fails with VW_DAMAGED.
vw_status vw_sql(sqlite3 *database, const char *statement, json_t *parameters, json_t **rows);

// Runs any number of statements without parameters.
vw_status vw_sql_script(sqlite3 *database, const char *script);

// A transaction that writes. It commits if `status` is a success, and returns the outcome.
vw_status vw_sql_begin(sqlite3 *database);
vw_status vw_sql_end(sqlite3 *database, vw_status status);

// Like vw_sql, for a first column that holds the text of JSON.
vw_status vw_sql_json(sqlite3 *database, const char *statement, json_t *parameters, json_t **rows);

// A WHERE clause under construction. Users' text only ever goes into its parameters.
typedef struct vw_clause {
    char text[4096];
    json_t *parameters;
} vw_clause;

// Appends to the text. It takes the reference to `parameter`, which is NULL where there is no '?'.
__attribute__((format(printf, 3, 4))) vw_status vw_clause_add(vw_clause *filter, json_t *parameter,
                                                              const char *format, ...);
