// Lists and finds volumes in the catalogue.
#include "server/disk/disk.h"
#include "server/store/catalogue.h"

#include <ctype.h>
#include <string.h>

enum { MAX_TEXT = 256 };

static vw_status check_text(const char *text) {
    json_t *json = json_string(text);
    bool sound = json && strlen(text) <= MAX_TEXT;
    json_decref(json);
    return sound ? vw_ok()
                 : vw_fail(VW_INVALID, "a search takes at most %d bytes of UTF-8", MAX_TEXT);
}

// Each word becomes a quoted prefix, so none of it is read as FTS5's syntax.
static vw_status match_words(vw_clause *filter, const char *columns, const char *text) {
    char phrases[4 * MAX_TEXT] = "";
    size_t used = 0;
    VW_TRY(check_text(text));
    for (size_t length; *text; text += length ? length : 1) {
        for (length = 0; isalnum((unsigned char)text[length]) || text[length] & 0x80;)
            length++;
        if (length)
            used +=
                snprintf(phrases + used, sizeof phrases - used, "\"%.*s\"* ", (int)length, text);
    }
    if (used == 0)
        return vw_ok();
    return vw_clause_add(filter, json_sprintf("{%s}: (%s)", columns, phrases),
                         " AND number IN (SELECT rowid FROM words(?))");
}

static vw_status match_value(vw_clause *filter, const char *column, const char *text) {
    VW_TRY(check_text(text));
    return vw_clause_add(filter, json_string(text), " AND %s = ?", column);
}

static vw_status match_date(vw_clause *filter, const char *relation, const char *text) {
    char year[5];
    char month[3];
    char day[3];
    size_t length = strlen(text);
    bool sound = length == 8 ? sscanf(text, "%4[0-9]%2[0-9]%2[0-9]", year, month, day) == 3
                             : sscanf(text, "%4[0-9]-%2[0-9]-%2[0-9]", year, month, day) == 3;
    if (!sound || length > 10 || strlen(year) + strlen(month) + strlen(day) != 8)
        return vw_fail(VW_INVALID, "a date is written YYYY-MM-DD");
    return vw_clause_add(filter, json_sprintf("%s%s%s", year, month, day),
                         " AND study_date > '' AND study_date %s ?", relation);
}

static bool is_narrowed(const vw_query *query) {
    return query->text || query->patient || query->description || query->patient_id ||
           query->modality || query->study_uid || query->accession;
}

static vw_status build_filter(const vw_query *query, vw_clause *filter) {
    const struct {
        const char *text;
        vw_status (*match)(vw_clause *filter, const char *detail, const char *text);
        const char *detail;
    } terms[] = {
        {query->text, match_words, "patient description other"},
        {query->patient, match_words, "patient"},
        {query->description, match_words, "description"},
        {query->patient_id, match_value, "patient_id"},
        {query->modality, match_value, "modality"},
        {query->study_uid, match_value, "study_uid"},
        {query->accession, match_value, "accession"},
        // The other terms narrow a search far more, so their indices come first.
        {query->kind, match_value, is_narrowed(query) ? "+kind" : "kind"},
        {query->date_from, match_date, ">="},
        {query->date_to, match_date, "<="},
    };
    VW_TRY(vw_clause_add(filter, NULL, "FROM volumes WHERE current"));
    for (size_t i = 0; i < sizeof terms / sizeof *terms; i++)
        if (terms[i].text && *terms[i].text)
            VW_TRY(terms[i].match(filter, terms[i].detail, terms[i].text));
    return vw_ok();
}

typedef struct listing {
    const vw_query *query;
    vw_clause filter;
    json_t *page;
} listing;

static vw_status list_page(sqlite3 *database, void *context) {
    listing *list = context;
    char statement[sizeof list->filter.text + 256];
    json_t *total = NULL;
    json_t *volumes = NULL;
    (void)snprintf(statement, sizeof statement, "SELECT count(*) %s", list->filter.text);
    VW_TRY(vw_sql(database, statement, json_incref(list->filter.parameters), &total));
    (void)snprintf(statement, sizeof statement,
                   "SELECT entry %s ORDER BY study_date DESC, stored_at DESC, current DESC,"
                   " number DESC LIMIT %d OFFSET %lld",
                   list->filter.text,
                   list->query->limit ? (int)list->query->limit : VW_DEFAULT_PAGE,
                   list->query->offset > INT32_MAX ? INT32_MAX : (long long)list->query->offset);
    vw_status status =
        vw_sql_json(database, statement, json_incref(list->filter.parameters), &volumes);
    if (!VW_FAILED(status))
        list->page = json_pack("{sOso}", "total", json_array_get(total, 0), "volumes", volumes);
    json_decref(total);
    return status;
}

vw_status vw_store_list(vw_store *store, const vw_query *query, json_t **page) {
    if (query->limit > VW_MAX_PAGE)
        return vw_fail(VW_INVALID, "a page holds at most %d volumes", VW_MAX_PAGE);
    listing list = {.query = query};
    vw_status status = build_filter(query, &list.filter);
    if (!VW_FAILED(status))
        status = vw_store_ask(store, list_page, &list);
    json_decref(list.filter.parameters);
    *page = list.page;
    return status;
}

static vw_status add_up(sqlite3 *database, void *rows) {
    return vw_sql(database, "SELECT coalesce(sum(entry ->> 'bytes'), 0) FROM volumes", NULL, rows);
}

vw_status vw_store_bytes(vw_store *store, uint64_t *bytes) {
    json_t *rows = NULL;
    vw_status status = vw_store_ask(store, add_up, &rows);
    *bytes = json_integer_value(json_array_get(rows, 0));
    json_decref(rows);
    return status;
}

typedef struct finding {
    const char *id, *version;
    json_t *rows;
} finding;

static vw_status find_version(sqlite3 *database, void *context) {
    finding *find = context;
    return vw_sql_json(database,
                       "SELECT json_array(file, json(entry)) FROM volumes"
                       " WHERE shelf = substr(?1, 1, 24) AND id = ?1"
                       " AND iif(?2 ISNULL, current, entry ->> 'version' = ?2)",
                       json_pack("[ss?]", find->id, find->version), &find->rows);
}

vw_status vw_store_find(vw_store *store, const char *id, const char *version, char path[PATH_MAX],
                        json_t **entry) {
    finding find = {id, version && *version ? version : NULL, NULL};
    if (vw_is_hex(id, VW_ID_SIZE - 1) && (!find.version || vw_is_hex(version, VW_ID_SIZE - 1)))
        VW_TRY(vw_store_ask(store, find_version, &find));
    const json_t *row = json_array_get(find.rows, 0);
    vw_status status =
        row ? vw_ok()
            : vw_fail(VW_NOT_FOUND, "there is no such %s", find.version ? "version" : "volume");
    if (row && path)
        status = vw_path(path, "%s/shelves/%.*s/%s", vw_store_folder(store), VW_KEY_DIGITS, id,
                         json_string_value(json_array_get(row, 0)));
    if (!VW_FAILED(status) && entry)
        *entry = json_incref(json_array_get(row, 1));
    json_decref(find.rows);
    return status;
}
