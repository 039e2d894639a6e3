#include "server/store/sql.h"

#include <stdarg.h>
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

static vw_status run(sqlite3 *database, const char *text, json_t *parameters, bool is_json,
                     json_t **rows) {
    sqlite3_stmt *statement = NULL;
    json_t *found = json_array();
    int code = sqlite3_prepare_v2(database, text, -1, &statement, NULL);
    for (size_t i = 0; code == SQLITE_OK && i < json_array_size(parameters); i++)
        code = bind(statement, (int)i + 1, json_array_get(parameters, i));
    while (code == SQLITE_OK && (code = sqlite3_step(statement)) == SQLITE_ROW)
        code = json_array_append_new(found, first_column(statement, is_json)) ? SQLITE_CORRUPT
                                                                              : SQLITE_OK;
    vw_status status = outcome(database, code);
    sqlite3_finalize(statement);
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
