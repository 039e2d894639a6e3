#include "server/cli/volumes.h"
#include "server/store/search.h"

static vw_status export_shelf(const char *store, const char *key, const char *folder) {
    vw_series *series = NULL;
    VW_TRY(vw_series_open(store, key, &series));
    vw_status status = vw_export_series(series, folder, vw_show_stage);
    vw_series_close(series);
    return status;
}

static const char *value_of(const json_t *result, const char *tag) {
    const char *text = json_string_value(
        json_array_get(json_object_get(json_object_get(result, tag), "Value"), 0));
    return text ? text : "";
}

// The UID is a study's or a series'.
static vw_status export_uid(vw_store *store, const char *uid, const char *folder) {
    json_t *found = NULL;
    bool more = false;
    VW_TRY(vw_store_search(store, &(vw_search){VW_FIND_SERIES, .study_uid = uid}, &found, &more));
    if (json_array_size(found) == 0) {
        json_decref(found);
        VW_TRY(
            vw_store_search(store, &(vw_search){VW_FIND_SERIES, .series_uid = uid}, &found, &more));
    }
    vw_status status =
        json_array_size(found) == 0 ? vw_fail(VW_NOT_FOUND, "the store has no %s", uid)
        : more ? vw_fail(VW_LIMIT, "a study of over 5,000 series must be exported by series")
               : vw_ok();
    for (size_t i = 0; i < json_array_size(found) && !VW_FAILED(status); i++) {
        char key[VW_KEY_SIZE];
        const json_t *series = json_array_get(found, i);
        vw_series_key(value_of(series, "0020000D"), value_of(series, "0020000E"), key);
        status = export_shelf(vw_store_folder(store), key, folder);
    }
    json_decref(found);
    return status;
}

static vw_status export_named(vw_store *store, const char *name, const char *output,
                              const vw_export_options *options) {
    char path[PATH_MAX];
    if (vw_is_hex(name, VW_ID_SIZE - 1)) {
        VW_TRY(vw_store_find(store, name, NULL, path, NULL));
        return vw_export(path, output, options);
    }
    if (!vw_means_dicom(output))
        return vw_fail(
            VW_INVALID,
            "a study or series is written to FOLDER/; for other formats, name a volume's ID");
    VW_TRY(vw_check_exact(options));
    return vw_is_hex(name, VW_KEY_DIGITS) ? export_shelf(vw_store_folder(store), name, output)
                                          : export_uid(store, name, output);
}

static vw_status run(vw_arguments *arguments) {
    const char *data = NULL;
    const char *output = NULL;
    vw_export_options options;
    vw_store *store = NULL;
    VW_TRY(vw_parse_export(arguments, &data, &output, &options));
    VW_TRY(vw_open_existing_store(data, &store));
    vw_status status = export_named(store, arguments->words[0], output, &options);
    if (!VW_FAILED(status))
        status = vw_store_audit(store, "command line", "export", arguments->words[0]);
    vw_store_close(store);
    vw_show_progress("", 0, 0);
    return status;
}

const vw_command vw_export_command = {
    "export",
    "ID|UID -o OUT [--data DIR]",
    "Write a stored volume, or a series or study as DICOM",
    1,
    1,
    run,
};
