#include "server/store/sql.h"

#include "protocol/portable.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static vw_status outcome(sqlite3 *database, int code) {
    if (code == SQLITE_OK || code == SQLITE_DONE)
        return vw_ok();
    bool damaged = code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR;
    return vw_fail(damaged ? VW_DAMAGED : VW_IO, "the catalogue failed: %s",
                   sqlite3_errmsg(database));
}

static int bind(sqlite3_stmt *statement, int place, const json_t *value) {
    if (json_is_integer(value))
        return sqlite3_bind_int64(statement, place, json_integer_value(value));
    return sqlite3_bind_text(statement, place, json_string_value(value), -1, SQLITE_STATIC);
}

static json_t *first_column(sqlite3_stmt *statement, bool is_json) {
    if (sqlite3_column_type(statement, 0) == SQLITE_INTEGER)
        return json_integer(sqlite3_column_int64(statement, 0));
    const char *text = (const char *)sqlite3_column_text(statement, 0);
    return !text     ? json_null()
           : is_json ? json_loads(text, JSON_DECODE_ANY, NULL)
                     : json_string(text);
}

// Compiling a statement with its triggers takes longer than running it, so a transaction keeps
// them.
static const char KEPT[] = "kept statements";

typedef struct kept {
    sqlite3_stmt *statements[16];
    size_t count;
} kept;

static void free_kept(void *context) {
    kept *list = context;
    for (size_t i = 0; i < list->count; i++)
        sqlite3_finalize(list->statements[i]);
    free(list);
}

vw_status vw_sql_begin(sqlite3 *database) {
    VW_TRY(vw_sql_script(database, "BEGIN IMMEDIATE"));
    (void)sqlite3_set_clientdata(database, KEPT, calloc(1, sizeof(kept)), free_kept);
    return vw_ok();
}

vw_status vw_sql_end(sqlite3 *database, vw_status status) {
    (void)sqlite3_set_clientdata(database, KEPT, NULL, NULL);
    if (!VW_FAILED(status))
        status = vw_sql_script(database, "COMMIT");
    if (VW_FAILED(status))
        (void)vw_sql_script(database, "ROLLBACK");
    return status;
}

static int take_statement(sqlite3 *database, const char *text, sqlite3_stmt **statement) {
    kept *list = sqlite3_get_clientdata(database, KEPT);
    for (size_t i = 0; list && i < list->count; i++)
        if (strcmp(sqlite3_sql(list->statements[i]), text) == 0) {
            *statement = list->statements[i];
            list->statements[i] = list->statements[--list->count];
            return SQLITE_OK;
        }
    return sqlite3_prepare_v2(database, text, -1, statement, NULL);
}

static void return_statement(sqlite3 *database, sqlite3_stmt *statement) {
    kept *list = sqlite3_get_clientdata(database, KEPT);
    if (!statement || !list || list->count == VW_COUNT(list->statements)) {
        sqlite3_finalize(statement);
        return;
    }
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    list->statements[list->count++] = statement;
}

static vw_status run(sqlite3 *database, const char *text, json_t *parameters, bool is_json,
                     json_t **rows) {
    sqlite3_stmt *statement = NULL;
    json_t *found = json_array();
    int code = take_statement(database, text, &statement);
    for (size_t i = 0; code == SQLITE_OK && i < json_array_size(parameters); i++)
        code = bind(statement, (int)i + 1, json_array_get(parameters, i));
    while (code == SQLITE_OK && (code = sqlite3_step(statement)) == SQLITE_ROW)
        code = json_array_append_new(found, first_column(statement, is_json)) ? SQLITE_CORRUPT
                                                                              : SQLITE_OK;
    vw_status status = outcome(database, code);
    return_statement(database, statement);
    json_decref(parameters);
    if (rows)
        *rows = VW_FAILED(status) ? NULL : json_incref(found);
    json_decref(found);
    return status;
}

vw_status vw_sql(sqlite3 *database, const char *statement, json_t *parameters, json_t **rows) {
    return run(database, statement, parameters, false, rows);
}

vw_status vw_sql_json(sqlite3 *database, const char *statement, json_t *parameters, json_t **rows) {
    return run(database, statement, parameters, true, rows);
}

vw_status vw_sql_script(sqlite3 *database, const char *script) {
    return outcome(database, sqlite3_exec(database, script, NULL, NULL, NULL));
}

vw_status vw_clause_add(vw_clause *filter, json_t *parameter, const char *format, ...) {
    if (!filter->parameters)
        filter->parameters = json_array();
    if (parameter && json_array_append_new(filter->parameters, parameter) != 0)
        return vw_no_memory();
    size_t used = strlen(filter->text);
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(filter->text + used, sizeof filter->text - used, format, arguments);
    va_end(arguments);
    return used + (size_t)length < sizeof filter->text
               ? vw_ok()
               : vw_fail(VW_INVALID, "the search has too many terms");
}
