#include "server/store/search.h"

#include "protocol/portable.h"
#include "server/export/dicom_json.h"
#include "server/export/series.h"
#include "server/import/dicom/identity.h"
#include "server/import/dicom/tags.h"
#include "server/store/catalogue.h"
#include "server/store/matching.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    TAG_INSTANCE_AVAILABILITY = 0x00080056,
    TAG_MODALITIES_IN_STUDY = 0x00080061,
    TAG_NUMBER_OF_STUDY_RELATED_SERIES = 0x00201206,
    TAG_NUMBER_OF_STUDY_RELATED_INSTANCES = 0x00201208,
    TAG_NUMBER_OF_SERIES_RELATED_INSTANCES = 0x00201209,
    SERIES_PER_STEP = 256,
};

// One statement whose rows are JSON.
typedef struct enquiry {
    vw_clause clause;
    json_t *rows;
} enquiry;

static vw_status ask(sqlite3 *database, void *context) {
    enquiry *self = context;
    return vw_sql_json(database, self->clause.text, json_incref(self->clause.parameters),
                       &self->rows);
}

// Asks, unless building the statement failed, and frees its parameters.
static vw_status finish(vw_store *store, enquiry *self, vw_status built, json_t **rows) {
    vw_status status = VW_FAILED(built) ? built : vw_store_ask(store, ask, self);
    json_decref(self->clause.parameters);
    *rows = self->rows;
    return status;
}

static const vw_dicom_key *key_of(uint32_t tag) {
    const vw_dicom_key *key = vw_dicom_keys;
    while (key->name && key->tag != tag)
        key++;
    return key->name ? key : NULL;
}

static vw_status match_key(vw_clause *clause, const vw_search *search, uint32_t tag,
                           const char *text) {
    if (tag == TAG_MODALITIES_IN_STUDY ||
        (tag == TAG_MODALITY && search->level == VW_FIND_STUDIES)) {
        VW_TRY(vw_clause_add(clause, NULL,
                             " AND EXISTS (SELECT 1 FROM series AS own"
                             " WHERE own.study_uid = studies.study_uid"));
        VW_TRY(vw_match_attribute(clause, "own.modality", "CS", text, false));
        return vw_clause_add(clause, NULL, ")");
    }
    const vw_dicom_key *key = key_of(tag);
    if (!key || (key->of_series && search->level == VW_FIND_STUDIES))
        return vw_ok();
    bool is_text = tag == TAG_PATIENT_NAME || tag == TAG_PATIENT_ID || tag == TAG_ACCESSION_NUMBER;
    bool has_column = is_text || tag == TAG_STUDY_DATE || tag == TAG_STUDY_INSTANCE_UID ||
                      tag == TAG_SERIES_INSTANCE_UID || tag == TAG_MODALITY;
    char column[96];
    (void)snprintf(column, sizeof column, has_column ? "%s.%s" : "(%s.facts ->> '%s')",
                   key->of_series ? "series" : "studies", key->name);
    VW_TRY(vw_match_attribute(clause, column, key->vr, text, search->fuzzy));
    return is_text ? vw_match_fragments(clause, key->name, text,
                                        search->fuzzy && tag == TAG_PATIENT_NAME)
                   : vw_ok();
}

static vw_status match_uid(vw_clause *clause, const char *column, const char *uid) {
    json_t *text = uid ? json_string_nocheck(uid) : NULL;
    return text ? vw_clause_add(clause, text, " AND %s = ?", column) : vw_ok();
}

// Each row is [the study's facts, its modalities, series and instances], then the series' own.
// The page is chosen first, so that only its rows are made into JSON.
static vw_status build(vw_clause *clause, const vw_search *search, uint64_t offset,
                       uint64_t limit) {
    bool of_series = search->level != VW_FIND_STUDIES;
    VW_TRY(vw_clause_add(
        clause, NULL,
        "SELECT json_array(json(studies.facts), json((SELECT json_array(group_concat(DISTINCT"
        " modality), count(*), sum(instances)) FROM series AS own WHERE own.study_uid ="
        " studies.study_uid))%s) FROM (SELECT studies.number AS study%s FROM studies%s WHERE 1",
        of_series ? ", json(series.facts), series.instances, series.shelf" : "",
        of_series ? ", series.rowid AS one" : "",
        of_series ? " JOIN series USING (study_uid)" : ""));
    VW_TRY(match_uid(clause, "studies.study_uid", search->study_uid));
    VW_TRY(match_uid(clause, "series.series_uid", of_series ? search->series_uid : NULL));
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)search->matches, name, value)
        if (json_is_string(value))
            VW_TRY(match_key(clause, search, vw_tag_named(name), json_string_value(value)));
    return vw_clause_add(
        clause, NULL,
        " ORDER BY studies.study_date DESC, studies.number DESC%s LIMIT %lld OFFSET %lld)"
        " CROSS JOIN studies ON studies.number = study%s",
        of_series ? ", CAST(series.facts ->> 'series_number' AS INTEGER), series.series_uid" : "",
        (long long)limit, (long long)VW_MIN(offset, INT32_MAX),
        of_series ? " CROSS JOIN series ON series.rowid = one" : "");
}

static vw_status find_rows(vw_store *store, const vw_search *search, uint64_t offset,
                           uint64_t limit, json_t **rows) {
    enquiry self = {0};
    return finish(store, &self, build(&self.clause, search, offset, limit), rows);
}

static void set_count(json_t *result, uint32_t tag, const json_t *count) {
    char text[24];
    (void)snprintf(text, sizeof text, "%.0f", json_number_value(count));
    vw_dicom_json_set(result, tag, "IS", text);
}

static void describe_row(const json_t *row, json_t *result) {
    const json_t *totals = json_array_get(row, 1);
    const json_t *series = json_array_get(row, 2);
    vw_dicom_json_set(result, TAG_SPECIFIC_CHARACTER_SET, "CS", "ISO_IR 192");
    for (const vw_dicom_key *key = vw_dicom_keys; key->name; key++) {
        const json_t *facts = key->of_series ? series : json_array_get(row, 0);
        const char *text = json_string_value(json_object_get(facts, key->name));
        if (text || (facts && key->always))
            vw_dicom_json_set(result, key->tag, key->vr, text);
    }
    char modalities[256];
    const char *listed = json_string_value(json_array_get(totals, 0));
    (void)snprintf(modalities, sizeof modalities, "%s", listed ? listed : "");
    for (char *comma; (comma = strchr(modalities, ','));)
        *comma = '\\';
    vw_dicom_json_set(result, TAG_INSTANCE_AVAILABILITY, "CS", "ONLINE");
    vw_dicom_json_set(result, TAG_MODALITIES_IN_STUDY, "CS", modalities);
    set_count(result, TAG_NUMBER_OF_STUDY_RELATED_SERIES, json_array_get(totals, 1));
    set_count(result, TAG_NUMBER_OF_STUDY_RELATED_INSTANCES, json_array_get(totals, 2));
    if (series)
        set_count(result, TAG_NUMBER_OF_SERIES_RELATED_INSTANCES, json_array_get(row, 3));
}

static json_t *attribute(const json_t *set, uint32_t tag, char key[9]) {
    (void)snprintf(key, 9, "%08X", tag);
    return json_object_get(set, key);
}

static bool instance_matches(const vw_search *search, const json_t *metadata) {
    const char *name = NULL;
    json_t *value = NULL;
    char key[9];
    json_object_foreach ((json_t *)search->matches, name, value) {
        uint32_t tag = vw_tag_named(name);
        if (tag && !key_of(tag) && tag != TAG_MODALITIES_IN_STUDY && json_is_string(value) &&
            !vw_attribute_matches(attribute(metadata, tag, key), json_string_value(value)))
            return false;
    }
    return true;
}

static void copy_attribute(const json_t *metadata, uint32_t tag, json_t *result) {
    char key[9];
    json_t *found = attribute(metadata, tag, key);
    if (found)
        json_object_set(result, key, found);
}

static json_t *describe_instance(const vw_search *search, const json_t *row, json_t *metadata) {
    static const uint32_t usual[] = {
        TAG_SOP_CLASS_UID, TAG_SOP_INSTANCE_UID, TAG_INSTANCE_NUMBER, TAG_NUMBER_OF_FRAMES,
        TAG_ROWS,          TAG_COLUMNS,          TAG_BITS_ALLOCATED};
    json_t *result = json_object();
    describe_row(row, result);
    for (size_t i = 0; i < VW_COUNT(usual); i++)
        copy_attribute(metadata, usual[i], result);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)search->matches, name, value)
        copy_attribute(metadata, vw_tag_named(name), result);
    for (const char *rest = search->include; rest && *rest;) {
        char word[96];
        size_t length = strcspn(rest, ",");
        (void)snprintf(word, sizeof word, "%.*s", (int)length, rest);
        rest += length + (rest[length] != '\0');
        if (strcmp(word, "all") == 0)
            json_object_update(result, metadata);
        copy_attribute(metadata, vw_tag_named(word), result);
    }
    return result;
}

typedef struct page {
    const vw_search *search;
    uint64_t skip, limit;
    json_t *results;
} page;

static vw_status add_instances(page *found, const json_t *row, vw_series *series) {
    for (size_t i = 0;
         i < vw_series_count(series) && json_array_size(found->results) < found->limit; i++) {
        json_t *metadata = NULL;
        VW_TRY(vw_series_metadata(series, i, NULL, &metadata));
        bool matches = instance_matches(found->search, metadata);
        if (matches && found->skip == 0)
            json_array_append_new(found->results, describe_instance(found->search, row, metadata));
        found->skip -= matches && found->skip > 0;
        json_decref(metadata);
    }
    return vw_ok();
}

// The catalogue stops at series, so instances are read from those that match.
static vw_status find_instances(vw_store *store, page *found) {
    vw_status status = vw_ok();
    for (size_t first = 0, count = SERIES_PER_STEP; count == SERIES_PER_STEP && !VW_FAILED(status);
         first += count) {
        json_t *rows = NULL;
        VW_TRY(find_rows(store, found->search, first, SERIES_PER_STEP, &rows));
        for (count = 0; count < json_array_size(rows) && !VW_FAILED(status) &&
                        json_array_size(found->results) < found->limit;
             count++) {
            const json_t *row = json_array_get(rows, count);
            vw_series *series = NULL;
            status = vw_series_open(vw_store_folder(store),
                                    json_string_value(json_array_get(row, 4)), &series);
            if (!VW_FAILED(status))
                status = add_instances(found, row, series);
            vw_series_close(series);
            status = status.code == VW_NOT_FOUND ? vw_ok() : status;
        }
        json_decref(rows);
    }
    return status;
}

static vw_status find_above_instances(vw_store *store, page *found) {
    json_t *rows = NULL;
    VW_TRY(find_rows(store, found->search, found->skip, found->limit, &rows));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_t *result = json_object();
        describe_row(json_array_get(rows, i), result);
        json_array_append_new(found->results, result);
    }
    json_decref(rows);
    return vw_ok();
}

vw_status vw_store_search(vw_store *store, const vw_search *search, json_t **results, bool *more) {
    uint64_t limit = search->limit ? VW_MIN(search->limit, VW_MAX_RESULTS) : VW_MAX_RESULTS;
    page found = {search, search->offset, limit + 1, json_array()};
    vw_status status = search->level == VW_FIND_INSTANCES ? find_instances(store, &found)
                                                          : find_above_instances(store, &found);
    *more = json_array_remove(found.results, limit) == 0;
    *results = VW_FAILED(status) ? NULL : json_incref(found.results);
    json_decref(found.results);
    return status;
}

vw_status vw_store_series_of(vw_store *store, const char *study_uid, json_t **uids) {
    enquiry self = {0};
    VW_TRY(finish(store, &self,
                  vw_clause_add(&self.clause, json_string_nocheck(study_uid),
                                "SELECT json_quote(series_uid) FROM series WHERE study_uid = ?"
                                " ORDER BY CAST(facts ->> 'series_number' AS INTEGER), series_uid"),
                  uids));
    if (json_array_size(*uids))
        return vw_ok();
    json_decref(*uids);
    *uids = NULL;
    return vw_fail(VW_NOT_FOUND, "there is no such study");
}

vw_status vw_store_next_to_settle(vw_store *store, double quiet_s, char key[VW_KEY_SIZE]) {
    enquiry self = {0};
    json_t *rows = NULL;
    // At random, so that a series that keeps failing does not hold up the others.
    VW_TRY(finish(store, &self,
                  vw_clause_add(&self.clause, json_integer(time(NULL) - (json_int_t)quiet_s),
                                "SELECT json_quote(shelf) FROM series WHERE waiting_since <= ?"
                                " ORDER BY random() LIMIT 1"),
                  &rows));
    const char *found = json_string_value(json_array_get(rows, 0));
    (void)snprintf(key, VW_KEY_SIZE, "%s", found ? found : "");
    json_decref(rows);
    return vw_ok();
}
