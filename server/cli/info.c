#include "server/cli/volumes.h"
#include "server/import/digest.h"
#include "server/store/entry.h"

typedef struct survey {
    const vw_scan_options *options;
    json_t *volumes;
} survey;

// A .vxw file was measured when it was written.
static vw_status measure(void *context, vw_original *source) {
    const survey *job = context;
    if (!source->measured)
        VW_TRY(vw_digest(source, NULL, job->options));
    json_t *entry = vw_volume_entry(&source->shape, &source->description, source->identity);
    json_t *description = vw_description_to_json(&source->description, &source->shape);
    static const char *const left_out[] = {"spacing_mm", "histogram", "histogram_range"};
    for (size_t i = 0; i < VW_COUNT(left_out); i++)
        json_object_del(description, left_out[i]);
    json_array_append_new(json_object_get(description, "affine"), json_pack("[iiii]", 0, 0, 0, 1));
    json_object_update_new(entry, description);
    json_object_set_new(entry, "file", vw_json_string(source->origin));
    return json_array_append_new(job->volumes, entry) ? vw_no_memory() : vw_ok();
}

static double number(const json_t *entry, const char *key) {
    return json_number_value(json_object_get(entry, key));
}

static void print_entry(const json_t *entry) {
    char spacing[3][24] = {"?", "?", "?"};
    for (size_t axis = 0; axis < 3; axis++) {
        const json_t *step = json_array_get(json_object_get(entry, "spacing"), axis);
        if (json_is_number(step))
            (void)snprintf(spacing[axis], sizeof spacing[axis], "%.6g", json_number_value(step));
    }
    const char *units = json_string_value(json_object_get(entry, "units"));
    vw_print_volume("", entry);
    vw_print_line(stdout, "  spacing: %s x %s x %s mm%s", spacing[0], spacing[1], spacing[2],
                  json_object_get(entry, "positions_mm") ? ", uneven" : "");
    vw_print_line(stdout, "  values: %.7g to %.7g%s%s, sum %.15g", number(entry, "min"),
                  number(entry, "max"), units ? " " : "", units ? units : "", number(entry, "sum"));
    vw_print_line(stdout, "  file: %s", json_string_value(json_object_get(entry, "file")));
}

static vw_status describe(vw_scan *scan, json_t *volumes, bool as_json) {
    VW_TRY(vw_scan_each(scan, measure, &(survey){&scan->options, volumes}));
    VW_TRY(vw_scan_expect_volumes(scan));
    if (as_json)
        vw_print_json(volumes, JSON_INDENT(2));
    for (size_t i = 0; !as_json && i < json_array_size(volumes); i++)
        print_entry(json_array_get(volumes, i));
    vw_print_notes(stderr, "not read: ", scan->problems);
    return vw_ok();
}

static vw_status run(vw_arguments *arguments) {
    bool as_json = false;
    vw_reading reading = {0};
    const vw_option options[] = {
        {"json", 0, VW_OPTION_FLAG, &as_json, NULL,
         "Print an array, with an object for each volume"},
        VW_READING_OPTIONS(reading),
        {0},
    };
    VW_TRY(vw_parse_options(arguments, options));
    VW_TRY(vw_finish_reading(&reading));
    vw_scan *scan = NULL;
    VW_TRY(vw_scan_open(arguments->words, (size_t)arguments->count, &reading.options, &scan));
    json_t *volumes = json_array();
    vw_status status = describe(scan, volumes, as_json);
    json_decref(volumes);
    vw_scan_close(scan);
    return status;
}

const vw_command vw_info_command = {
    "info", "PATH... [--json]", "Describe the volumes in files, folders or archives", 1, INT_MAX,
    run,
};
