// The trash knows only IDs, so a folder there lists those of a deleted study, as empty files.
#include "server/store/study.h"

#include "server/disk/disk.h"
#include "server/store/search.h"

#include <unistd.h>

static vw_status find_list(vw_store *store, const char *study_uid, char list[PATH_MAX]) {
    char key[VW_KEY_SIZE];
    vw_series_key(study_uid, "", key);
    return vw_path(list, "%s/trash/study-%s", vw_store_folder(store), key);
}

static vw_status discard_listed(const vw_shelf *shelf, const char *list, const char *id) {
    char path[PATH_MAX];
    VW_TRY(vw_make_folder(list));
    VW_TRY(vw_path(path, "%s/%s", list, id));
    unlink(path);
    VW_TRY(vw_disk_save(path, "", 0, false));
    VW_TRY(vw_sync_folder(list));
    return vw_shelf_discard(shelf, id);
}

static vw_status discard_all(void *list, const vw_shelf *shelf) {
    for (size_t i = 0; i < shelf->volume_count; i++)
        if (shelf->volumes[i].current)
            VW_TRY(discard_listed(shelf, list, shelf->volumes[i].id));
    return shelf->loose_count ? discard_listed(shelf, list, shelf->key) : vw_ok();
}

vw_status vw_store_delete_study(vw_store *store, const char *study_uid) {
    char list[PATH_MAX];
    json_t *series = NULL;
    VW_TRY(find_list(store, study_uid, list));
    VW_TRY(vw_store_series_of(store, study_uid, &series));
    vw_status status = vw_ok();
    for (size_t i = 0; i < json_array_size(series) && !VW_FAILED(status); i++) {
        const char *series_uid = json_string_value(json_array_get(series, i));
        char key[VW_KEY_SIZE];
        vw_series_key(study_uid, series_uid ? series_uid : "", key);
        status = vw_shelf_change(vw_store_folder(store), key, discard_all, list);
    }
    json_decref(series);
    return status;
}

// What has come back by itself is no failure.
static vw_status restore_listed(void *store, __attribute__((unused)) const char *list,
                                const char *id) {
    vw_status status = vw_store_restore(vw_store_folder(store), id);
    return status.code == VW_CONFLICT || status.code == VW_NOT_FOUND ? vw_ok() : status;
}

vw_status vw_store_restore_study(vw_store *store, const char *study_uid) {
    char list[PATH_MAX];
    VW_TRY(find_list(store, study_uid, list));
    if (access(list, F_OK) != 0)
        return vw_fail(VW_NOT_FOUND, "that study is not in the trash");
    VW_TRY(vw_each_name(list, restore_listed, store));
    vw_remove_tree(list);
    return vw_ok();
}
