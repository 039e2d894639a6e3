#include "server/store/shelving.h"

#include "server/disk/disk.h"
#include "server/export/series.h"
#include "server/import/dicom/identity.h"
#include "server/import/digest.h"
#include "server/source/kept.h"
#include "server/store/entry.h"
#include "server/store/relation.h"
#include "server/store/verify.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

static const char *text_of(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

// NULL for a file that cannot be read, which then relates to nothing.
static const json_t *identity_of(vw_shelving *shelving, const vw_shelf *shelf,
                                 const vw_shelved *volume) {
    json_t *identity = json_object_get(shelving->identities, volume->version);
    if (!identity && !VW_FAILED(vw_shelved_identity(shelf, volume, &identity)) &&
        json_object_set_new(shelving->identities, volume->version, identity) != 0)
        return NULL;
    return identity;
}

static vw_marks marks_of(const json_t *identity) {
    vw_marks marks = {0};
    marks.at = vw_identity_marks(identity, &marks.count);
    marks.count = marks.at ? marks.count : 0;
    return marks;
}

typedef struct arrival {
    vw_shelving *shelving;
    const vw_original *source;
    const char *path;
    vw_marks marks;
    vw_shelved volume;
    const char *outcome;
} arrival;

static vw_relation relate(const arrival *new, const vw_shelf *shelf, const vw_shelved *old) {
    if (strcmp(old->version, new->volume.version) == 0)
        return VW_SAME;
    if (!old->current)
        return VW_UNRELATED;
    const json_t *identity = identity_of(new->shelving, shelf, old);
    vw_marks marks = marks_of(identity);
    vw_relation relation = vw_relate(new->marks, marks);
    free(marks.at);
    bool now_labels =
        new->source->shape.labels && !json_is_true(json_object_get(identity, "labels"));
    return relation == VW_SAME && now_labels ? VW_WHOLE : relation;
}

// Sending a volume again mends its file, should that have been damaged since.
static vw_status accept_duplicate(arrival *new, const vw_shelf *shelf, const vw_shelved *old) {
    char path[PATH_MAX];
    bool identical = strcmp(old->version, new->volume.version) == 0;
    new->volume = *old;
    new->outcome = "duplicate";
    VW_TRY(vw_shelf_path(shelf, old->name, path));
    if (!identical || !VW_FAILED(vw_verify_volume(path)))
        return vw_ok();
    new->outcome = "mended";
    return vw_shelf_replace(shelf, new->path, old->name);
}

static void choose_id(const vw_shelf *shelf, vw_shelved *volume) {
    uint32_t tail = (uint32_t)strtoul(volume->version + VW_KEY_DIGITS, NULL, 16);
    for (bool taken = true; taken; tail++) {
        (void)snprintf(volume->id, VW_ID_SIZE, "%s%08x", shelf->key, tail);
        taken = false;
        for (size_t i = 0; i < shelf->volume_count; i++)
            taken |= strcmp(shelf->volumes[i].id, volume->id) == 0;
    }
}

static vw_status place_volume(void *context, const vw_shelf *shelf) {
    arrival *new = context;
    const vw_shelved *superseded = NULL;
    const vw_shelved *rival = NULL;
    for (size_t i = 0; i < shelf->volume_count; i++) {
        const vw_shelved *old = &shelf->volumes[i];
        vw_relation relation = relate(new, shelf, old);
        if (relation == VW_SAME || relation == VW_PART)
            return accept_duplicate(new, shelf, old);
        superseded = !superseded && relation == VW_WHOLE ? old : superseded;
        rival = !rival && relation == VW_CLASHING ? old : rival;
    }
    new->outcome = superseded ? "updated" : rival ? "conflict" : "stored";
    choose_id(shelf, &new->volume);
    if (superseded) {
        memcpy(new->volume.id, superseded->id, VW_ID_SIZE);
        memcpy(new->volume.conflict_of, superseded->conflict_of, VW_ID_SIZE);
    } else if (rival) {
        memcpy(new->volume.conflict_of, rival->id, VW_ID_SIZE);
    }
    VW_TRY(vw_shelf_add_volume(shelf, new->path, &new->volume));
    // Parts that came apart are now one volume.
    for (size_t i = 0; superseded && i < shelf->volume_count; i++)
        if (&shelf->volumes[i] != superseded &&
            relate(new, shelf, &shelf->volumes[i]) == VW_WHOLE) {
            VW_TRY(vw_sync_folder(shelf->path));
            VW_TRY(vw_shelf_discard(shelf, shelf->volumes[i].id));
        }
    return vw_ok();
}

vw_status vw_shelve_volume(vw_shelving *shelving, const vw_original *source, const char *path,
                           json_t **line) {
    const json_t *identity = source->identity;
    arrival new = {shelving, source, path, .marks = marks_of(identity)};
    char key[VW_KEY_SIZE];
    (void)snprintf(new.volume.version, VW_ID_SIZE, "%s", text_of(identity, "content"));
    (void)snprintf(key, sizeof key, "%.*s", VW_KEY_DIGITS, new.volume.version);
    if (*text_of(identity, "series_uid"))
        vw_series_key(text_of(identity, "study_uid"), text_of(identity, "series_uid"), key);
    vw_status status = vw_shelf_change(shelving->store, key, place_volume, &new);
    free(new.marks.at);
    VW_TRY(status);
    *line = json_pack("{ss ss ss ss*}", "id", new.volume.id, "version", new.volume.version,
                      "outcome", new.outcome, "conflict_of",
                      *new.volume.conflict_of ? new.volume.conflict_of : NULL);
    json_object_update_new(*line, vw_volume_entry(&source->shape, &source->description, identity));
    return vw_ok();
}

// The version is also the ID, so a shelf holds one such source at most.
static vw_status place_kept(void *context, const vw_shelf *shelf) {
    arrival *new = context;
    for (size_t i = 0; i < shelf->volume_count; i++)
        if (strcmp(shelf->volumes[i].id, new->volume.id) == 0)
            return accept_duplicate(new, shelf, &shelf->volumes[i]);
    return vw_shelf_add_volume(shelf, new->path, &new->volume);
}

vw_status vw_shelve_kept(vw_shelving *shelving, json_t *entry, const char *original,
                         json_t **line) {
    char path[PATH_MAX];
    char key[VW_KEY_SIZE];
    arrival new = {shelving, .path = path, .outcome = "stored"};
    VW_TRY(vw_path(path, "%s/new.%s", shelving->scratch, text_of(entry, "kind")));
    VW_TRY(vw_kept_write(path, entry, original));
    (void)snprintf(new.volume.version, VW_ID_SIZE, "%s", text_of(entry, "version"));
    (void)snprintf(key, sizeof key, "%.*s", VW_KEY_DIGITS, new.volume.version);
    memcpy(new.volume.id, new.volume.version, VW_ID_SIZE);
    VW_TRY(vw_shelf_change(shelving->store, key, place_kept, &new));
    *line = json_pack("{ss ss}", "id", new.volume.id, "outcome", new.outcome);
    json_object_update(*line, entry);
    return vw_ok();
}

typedef struct delivery {
    char path[PATH_MAX];
    vw_loose loose;
    const char *outcome;
} delivery;

static vw_status place_object(void *context, const vw_shelf *shelf) {
    delivery *new = context;
    new->outcome = "stored";
    for (size_t i = 0; i < shelf->loose_count; i++) {
        if (shelf->loose[i].uid != new->loose.uid)
            continue;
        char path[PATH_MAX];
        VW_TRY(vw_shelf_path(shelf, shelf->loose[i].name, path));
        bool identical = shelf->loose[i].content == new->loose.content;
        bool same =
            identical || vw_dicom_file_hash(path, false) == vw_dicom_file_hash(new->path, false);
        new->outcome = same ? "duplicate" : "conflict";
        if (same)
            return identical ? vw_shelf_replace(shelf, new->path, shelf->loose[i].name) : vw_ok();
    }
    return vw_shelf_add_loose(shelf, new->path, &new->loose);
}

vw_status vw_shelve_object(vw_shelving *shelving, const vw_object *object, json_t **line) {
    delivery new = {.loose = {.uid = object->uid, .waiting = object->is_image}};
    char key[VW_KEY_SIZE];
    vw_series_key(text_of(object->names, "study_uid"), text_of(object->names, "series_uid"), key);
    VW_TRY(vw_path(new.path, "%s/object", shelving->scratch));
    uint8_t *bytes = NULL;
    size_t size = 0;
    VW_TRY(vw_disk_load(object->entry->path, &bytes, &size));
    vw_status status = vw_disk_save(new.path, bytes, size, true);
    free(bytes);
    VW_TRY(status);
    new.loose.content = vw_dicom_file_hash(new.path, true);
    status = vw_shelf_change(shelving->store, key, place_object, &new);
    unlink(new.path);
    VW_TRY(status);
    *line = json_pack("{so ss ss}", "file", vw_json_string(object->entry->name), "id", key,
                      "outcome", new.outcome);
    json_object_update(*line, object->names);
    return vw_ok();
}

static vw_status recall_instances(vw_shelving *shelving, vw_scan *scan, vw_series *series,
                                  vw_marks present) {
    for (size_t i = 0; i < vw_series_count(series); i++) {
        const char *uid = vw_series_instance(series, i)->uid;
        if (vw_has_instance(present, XXH3_64bits(uid, strlen(uid))))
            continue;
        char path[PATH_MAX];
        uint8_t *bytes = NULL;
        size_t size = 0;
        vw_scan_progress(scan, "merging", i, vw_series_count(series));
        VW_TRY(vw_path(path, "%s/recalled-%zu", scan->scratch, shelving->recalled++));
        // It stays in its volume if it cannot be put together from this one alone.
        if (VW_FAILED(vw_series_file(series, i, VW_AS_STORED, &bytes, &size)))
            continue;
        vw_status status = vw_disk_save(path, bytes, size, false);
        free(bytes);
        VW_TRY(status);
        VW_TRY(vw_scan_add_entry(scan, path, "an instance that was stored earlier", 0));
        scan->entries[scan->entry_count - 1]->recalled = true;
    }
    return vw_ok();
}

static vw_status recall_volume(vw_shelving *shelving, vw_scan *scan, const vw_shelf *shelf,
                               const vw_shelved *volume, const vw_stack *stack) {
    const json_t *identity = identity_of(shelving, shelf, volume);
    if (strcmp(text_of(identity, "family"), stack->family) != 0)
        return vw_ok();
    vw_marks present = {stack->marks, stack->count};
    vw_marks held = marks_of(identity);
    bool competes = vw_marks_compete(present, held);
    bool has_more = false;
    vw_sort_by_instance(present);
    for (size_t i = 0; i < held.count; i++)
        has_more |= !vw_has_instance(present, held.at[i].instance);
    free(held.at);
    char path[PATH_MAX];
    vw_series *series = NULL;
    VW_TRY(vw_shelf_path(shelf, volume->name, path));
    if (competes || !has_more || VW_FAILED(vw_series_open_volume(path, &series)))
        return vw_ok();
    vw_status status = recall_instances(shelving, scan, series, present);
    vw_series_close(series);
    return status;
}

// Only a stack with a new instance can make more of what is stored.
static vw_status recall_from(vw_shelving *shelving, vw_scan *scan, const vw_shelf *shelf,
                             const vw_stack *stack) {
    vw_marks held;
    bool has_new = false;
    VW_TRY(vw_shelf_marks(shelf, &held));
    for (size_t i = 0; i < stack->count; i++)
        has_new |= !vw_has_instance(held, stack->marks[i].instance);
    free(held.at);
    for (size_t i = 0; has_new && i < shelf->volume_count; i++)
        if (shelf->volumes[i].current && !*shelf->volumes[i].conflict_of)
            VW_TRY(recall_volume(shelving, scan, shelf, &shelf->volumes[i], stack));
    return vw_ok();
}

vw_status vw_recall(vw_shelving *shelving, vw_scan *scan, const vw_stack *stack) {
    vw_shelf shelf;
    VW_TRY(vw_shelf_read(shelving->store, stack->key, &shelf));
    vw_status status = recall_from(shelving, scan, &shelf, stack);
    vw_shelf_free(&shelf);
    return status;
}
