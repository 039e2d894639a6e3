#include "server/store/entry.h"

#include "server/source/kept.h"
#include "server/volume/file.h"

#include <sys/stat.h>

static json_t *spacing(const vw_description *description, int axis) {
    return description->spacing_mm[axis] > 0 ? json_real(description->spacing_mm[axis])
                                             : json_null();
}

json_t *vw_volume_entry(const vw_shape *shape, const vw_description *description,
                        const json_t *identity) {
    static const char *const texts[] = {"name",
                                        "format",
                                        "patient_name",
                                        "patient_id",
                                        "patient_birth_date",
                                        "patient_sex",
                                        "study_uid",
                                        "study_date",
                                        "study_time",
                                        "study_description",
                                        "accession",
                                        "series_uid",
                                        "series_number",
                                        "series_description",
                                        "frame_of_reference_uid"};
    json_t *entry = json_pack(
        "{ss ss ss s[iii] si si ss sb s[ooo] sb}", "kind", "volume", "name", "Volume", "format",
        "vxw", "dims", (int)shape->dims[0], (int)shape->dims[1], (int)shape->dims[2], "channels",
        (int)shape->channels, "times", (int)shape->times, "type", vw_type_name(shape->type),
        "labels", shape->labels, "spacing", spacing(description, 0), spacing(description, 1),
        spacing(description, 2), "lossy", description->lossy);
    if (*description->modality)
        json_object_set_new(entry, "modality", json_string(description->modality));
    for (size_t i = 0; i < VW_COUNT(texts); i++)
        if (json_is_string(json_object_get(identity, texts[i])))
            json_object_set(entry, texts[i], json_object_get(identity, texts[i]));
    if (json_is_array(json_object_get(identity, "warnings")))
        json_object_set(entry, "warnings", json_object_get(identity, "warnings"));
    return entry;
}

static vw_status kept_entry(const char *path, const char *id, const struct stat *facts,
                            json_t **entry) {
    vw_kept kept;
    VW_TRY(vw_kept_open(path, &kept));
    *entry = json_incref(kept.entry);
    vw_kept_close(&kept);
    json_object_update_new(*entry,
                           json_pack("{ss sI sI}", "id", id, "bytes", (json_int_t)facts->st_size,
                                     "stored_at", (json_int_t)facts->st_mtime));
    return vw_ok();
}

vw_status vw_shelved_entry(const vw_shelf *shelf, const vw_shelved *volume, json_t **entry,
                           json_t **identity) {
    char path[PATH_MAX];
    struct stat facts;
    vw_file *file = NULL;
    VW_TRY(vw_shelf_path(shelf, volume->name, path));
    if (stat(path, &facts) != 0)
        return vw_fail_errno("cannot open");
    *identity = NULL;
    if (vw_is_kept(path))
        return kept_entry(path, volume->id, &facts, entry);
    VW_TRY(vw_file_open(path, VW_WHOLE_FILE, &file));
    vw_status status = vw_file_identity(file, identity);
    if (!VW_FAILED(status)) {
        *entry = vw_volume_entry(vw_file_shape(file), vw_file_description(file), *identity);
        json_object_update_new(*entry,
                               json_pack("{ss ss sI sI sI ss*}", "id", volume->id, "version",
                                         volume->version, "bytes", (json_int_t)facts.st_size,
                                         "stream_bytes", (json_int_t)vw_file_stream_bytes(file),
                                         "stored_at", (json_int_t)facts.st_mtime, "conflict_of",
                                         *volume->conflict_of ? volume->conflict_of : NULL));
    }
    vw_file_close(file);
    return status;
}
