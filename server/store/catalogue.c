#include "server/store/catalogue.h"

#include "protocol/portable.h"
#include "server/disk/disk.h"
#include "server/embedded.h"
#include "server/import/dicom/identity.h"
#include "server/store/entry.h"
#include "server/store/journal.h"
#include "server/store/relation.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum { BUSY_MS = 600000 }; // another process of this node may be rebuilding it

extern const vw_embedded vw_schema_files[];

static vw_status create_tables(sqlite3 *database) {
    const char *schema = (const char *)vw_schema_files[0].bytes;
    json_int_t wanted = (json_int_t)(XXH3_64bits(schema, strlen(schema)) >> 34) + 1;
    json_t *rows = NULL;
    VW_TRY(vw_sql_script(database,
                         "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                         "PRAGMA cache_size = -32768;"
                         "PRAGMA temp_store = MEMORY; PRAGMA secure_delete = ON; BEGIN IMMEDIATE"));
    VW_TRY(vw_sql(database, "PRAGMA user_version", NULL, &rows));
    json_int_t found = json_integer_value(json_array_get(rows, 0));
    json_decref(rows);
    if (found != 0 && found != wanted)
        return vw_fail(VW_DAMAGED, "the catalogue is of another version");
    if (found == 0)
        VW_TRY(vw_sql_script(database, schema));
    char ending[64];
    (void)snprintf(ending, sizeof ending, "PRAGMA user_version = %lld; COMMIT", wanted);
    return vw_sql_script(database, ending);
}

vw_status vw_catalogue_open(const char *path, sqlite3 **database) {
    // SQLite would make it readable by all. Closing a file that exists would drop SQLite's locks.
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor >= 0)
        close(descriptor);
    vw_status status = vw_fail(VW_IO, "cannot open the catalogue %s", path);
    if (sqlite3_open_v2(path, database, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK) {
        sqlite3_busy_timeout(*database, BUSY_MS);
        status = create_tables(*database);
    }
    if (VW_FAILED(status)) {
        sqlite3_close(*database);
        *database = NULL;
    }
    return status;
}

void vw_catalogue_remove(const char *path) {
    static const char *const suffixes[] = {"-wal", "-shm", ""};
    char each[PATH_MAX];
    for (size_t i = 0; i < VW_COUNT(suffixes); i++)
        if (!VW_FAILED(vw_path(each, "%s%s", path, suffixes[i])))
            unlink(each);
}

// Takes the reference.
static json_t *as_text(json_t *json) {
    char *text = json_dumps(json, JSON_COMPACT);
    json_t *result = text ? json_string_nocheck(text) : json_null();
    free(text);
    json_decref(json);
    return result;
}

// A file that cannot be read is left out, and `voxwire verify` names it.
static vw_status add_volume(sqlite3 *database, const vw_shelf *shelf, const vw_shelved *volume) {
    json_t *entry = NULL;
    json_t *identity = NULL;
    vw_status status = vw_shelved_entry(shelf, volume, &entry, &identity);
    if (VW_FAILED(status)) {
        if (status.code != VW_NOT_FOUND)
            (void)fprintf(stderr, "voxwire: volume %s is not listed: %s\n", volume->id,
                          status.message);
        return status.code == VW_NO_MEMORY ? status : vw_ok();
    }
    json_t *facts = json_object_get(identity, "instances") ? vw_dicom_facts_of(identity) : NULL;
    json_decref(identity);
    return vw_sql(database, "INSERT INTO volumes (shelf, file, entry, facts) VALUES (?, ?, ?, ?)",
                  json_pack("[ssoo]", shelf->key, volume->name, as_text(entry), as_text(facts)),
                  NULL);
}

static vw_status add_new_volumes(sqlite3 *database, const vw_shelf *shelf) {
    json_t *rows = NULL;
    VW_TRY(vw_sql_json(database, "SELECT json_group_object(file, 1) FROM volumes WHERE shelf = ?",
                       json_pack("[s]", shelf->key), &rows));
    vw_status status = vw_ok();
    for (size_t i = 0; i < shelf->volume_count && !VW_FAILED(status); i++)
        if (!json_object_get(json_array_get(rows, 0), shelf->volumes[i].name))
            status = add_volume(database, shelf, &shelf->volumes[i]);
    json_decref(rows);
    return status;
}

static vw_status update_volumes(sqlite3 *database, const vw_shelf *shelf) {
    VW_TRY(add_new_volumes(database, shelf));
    json_t *all = json_array();
    json_t *current = json_array();
    for (size_t i = 0; i < shelf->volume_count; i++) {
        json_array_append_new(all, json_string(shelf->volumes[i].name));
        if (shelf->volumes[i].current)
            json_array_append_new(current, json_string(shelf->volumes[i].name));
    }
    vw_status status =
        vw_sql(database,
               "UPDATE volumes SET current = file IN (SELECT value FROM json_each(?2))"
               " WHERE shelf = ?1",
               json_pack("[so]", shelf->key, as_text(current)), NULL);
    json_t *parameters = json_pack("[so]", shelf->key, as_text(all));
    if (!VW_FAILED(status))
        status = vw_sql(database,
                        "DELETE FROM volumes WHERE shelf = ?"
                        " AND file NOT IN (SELECT value FROM json_each(?))",
                        json_incref(parameters), NULL);
    json_decref(parameters);
    return status;
}

static json_t *waiting_since(const vw_shelf *shelf) {
    struct stat facts;
    for (size_t i = 0; i < shelf->loose_count; i++)
        if (shelf->loose[i].waiting && stat(shelf->path, &facts) == 0)
            return json_integer(facts.st_mtime);
    return json_null();
}

// The series is described by its first volume, or else by a loose file.
static vw_status update_series(sqlite3 *database, const vw_shelf *shelf) {
    char path[PATH_MAX];
    json_t *loose = NULL;
    json_int_t count = 0;
    vw_marks held = {0};
    if (shelf->loose_count)
        VW_TRY(vw_shelf_marks(shelf, &held));
    for (size_t i = 0; i < shelf->loose_count; i++) {
        uint64_t uid = shelf->loose[i].uid;
        count += (i == 0 || uid != shelf->loose[i - 1].uid) && !vw_has_instance(held, uid);
        if (!loose && !VW_FAILED(vw_shelf_path(shelf, shelf->loose[i].name, path)))
            loose = vw_dicom_facts_at(path);
    }
    free(held.at);
    json_t *parameters =
        json_pack("[sIoo]", shelf->key, count, waiting_since(shelf), as_text(loose));
    vw_status status =
        vw_sql(database, "DELETE FROM series WHERE shelf = ?", json_pack("[s]", shelf->key), NULL);
    if (!VW_FAILED(status))
        status = vw_sql(database,
                        "INSERT INTO series (shelf, instances, waiting_since, facts)"
                        " SELECT * FROM (SELECT ?1, ?2 + total(iif(entry ->> 'conflict_of' ISNULL,"
                        " facts ->> 'instances', 0)), ?3, coalesce((SELECT facts FROM volumes WHERE"
                        " shelf = ?1 AND current ORDER BY number), ?4) AS found"
                        " FROM volumes WHERE shelf = ?1 AND current) WHERE found NOTNULL",
                        json_incref(parameters), NULL);
    json_decref(parameters);
    return status;
}

static vw_status update_shelf(void *database, const vw_shelf *shelf) {
    VW_TRY(update_volumes(database, shelf));
    return update_series(database, shelf);
}

static vw_status replay(sqlite3 *database, const char *store, const vw_journal *journal,
                        uint64_t first) {
    char last[VW_KEY_SIZE] = "";
    for (uint64_t record = first; record < journal->records; record++) {
        char key[VW_KEY_SIZE];
        VW_TRY(vw_journal_key(journal, record, key));
        if (!vw_is_hex(key, VW_KEY_DIGITS) || strcmp(key, last) == 0)
            continue;
        memcpy(last, key, sizeof key);
        vw_shelf shelf;
        VW_TRY(vw_shelf_read(store, key, &shelf));
        vw_status status = update_shelf(database, &shelf);
        vw_shelf_free(&shelf);
        VW_TRY(status);
    }
    return vw_ok();
}

static vw_status take_in(sqlite3 *database, const char *store, const vw_journal *journal) {
    json_t *rows = NULL;
    VW_TRY(vw_sql(database, "SELECT records FROM progress WHERE generation = ? AND records <= ?",
                  json_pack("[sI]", journal->generation, (json_int_t)journal->records), &rows));
    bool known = json_array_size(rows) > 0;
    uint64_t first = (uint64_t)json_integer_value(json_array_get(rows, 0));
    json_decref(rows);
    if (known) {
        VW_TRY(replay(database, store, journal, first));
    } else {
        VW_TRY(vw_sql_script(database, "DELETE FROM volumes; DELETE FROM series"));
        VW_TRY(vw_each_shelf(store, update_shelf, database));
    }
    return vw_sql(database, "UPDATE progress SET generation = ?, records = ?",
                  json_pack("[sI]", journal->generation, (json_int_t)journal->records), NULL);
}

vw_status vw_catalogue_update(sqlite3 *database, const char *store) {
    vw_journal journal;
    VW_TRY(vw_sql_begin(database));
    vw_status status = vw_journal_open(store, &journal);
    if (!VW_FAILED(status)) {
        status = take_in(database, store, &journal);
        close(journal.descriptor);
    }
    return vw_sql_end(database, status);
}
