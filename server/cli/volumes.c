#include "server/cli/volumes.h"

#include "server/disk/disk.h"
#include "server/store/shelf.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

vw_status vw_data_folder(const char *given, char folder[PATH_MAX]) {
    const char *shared = getenv("XDG_DATA_HOME");
    const char *home = getenv("HOME");
    if (given)
        return vw_path(folder, "%s", given);
    if (shared && *shared)
        return vw_path(folder, "%s/voxwire", shared);
    if (home && *home)
        return vw_path(folder, "%s/.local/share/voxwire", home);
    return vw_fail(VW_INVALID, "HOME is not set, so name a folder with --data");
}

vw_status vw_open_existing_store(const char *given, vw_store **store) {
    char folder[PATH_MAX];
    char absolute[PATH_MAX];
    VW_TRY(vw_data_folder(given, folder));
    VW_TRY(vw_store_locate(folder, absolute));
    return vw_store_open(absolute, NULL, store);
}

int vw_parse_sizes(const char *text, double *values, int most) {
    for (int count = 0; count < most; text++) {
        // strtod alone would read "0x5" as one hexadecimal number.
        char digits[32];
        char *end = NULL;
        size_t length = strcspn(text, "x,");
        (void)snprintf(digits, sizeof digits, "%.*s", (int)length, text);
        values[count] = strtod(digits, &end);
        if (*end || !(values[count] > 0 && values[count] < 1e9))
            return 0;
        count++;
        text += length;
        if (*text == '\0')
            return count;
    }
    return 0;
}

vw_status vw_finish_reading(vw_reading *reading) {
    vw_raw_layout *raw = &reading->raw;
    reading->options.progress = vw_show_stage;
    if (!reading->dims && !reading->type && !reading->spacing && !raw->offset && !raw->big_endian)
        return vw_ok();
    if (!reading->dims || !reading->type)
        return vw_fail(VW_INVALID, "raw voxels need both --dims and --type");
    double dims[] = {1, 1, 1, 1};
    bool sound = vw_parse_sizes(reading->dims, dims, 4) >= 2;
    for (int i = 0; i < 4; i++)
        sound &= dims[i] == floor(dims[i]);
    if (!sound)
        return vw_fail(VW_INVALID, "--dims takes whole numbers, such as 512x512x300");
    raw->shape = (vw_shape){
        {(uint32_t)dims[0], (uint32_t)dims[1], (uint32_t)dims[2]}, 1, .times = (uint32_t)dims[3]};
    while (strcmp(reading->type, vw_type_name(raw->shape.type)) != 0)
        if (++raw->shape.type == VW_TYPE_COUNT)
            return vw_fail(VW_INVALID, "--type takes int8, int16, int32, the same with a u, "
                                       "float32 or float64");
    if (reading->spacing && vw_parse_sizes(reading->spacing, raw->spacing_mm, 3) < 2)
        return vw_fail(VW_INVALID, "--spacing takes millimetres, such as 0.7x0.7x1.25");
    reading->options.raw = raw;
    return vw_ok();
}

vw_status vw_parse_export(vw_arguments *arguments, const char **data, const char **output,
                          vw_export_options *options) {
    static const char *const levels[] = {"full", "half", "quarter"};
    const char *resolution = "full";
    const char *unused = NULL;
    vw_conversion *conversion = &options->conversion;
    *options = (vw_export_options){"auto", VW_WHOLE_FILE, .progress = vw_show_stage};
    const vw_option list[] = {
        VW_DATA_OPTION(*(data ? data : &unused)),
        {"output", 'o', VW_OPTION_TEXT, output, "OUT",
         "A .nii, .nii.gz, .nrrd, .raw or .zarr, or FOLDER/ for DICOM"},
        {"threshold", 0, VW_OPTION_NUMBER, &conversion->threshold, "T",
         "Drop the planes finer than T stored units"},
        {"bytes", 0, VW_OPTION_COUNT, &options->byte_limit, "N", "Use only the first N bytes"},
        {"resolution", 0, VW_OPTION_TEXT, &resolution, "NAME",
         "full (the default), half or quarter"},
        {"resample", 0, VW_OPTION_FLAG, &conversion->resample, NULL,
         "Put unevenly spaced slices on an even grid"},
        {"ignore-positions", 0, VW_OPTION_FLAG, &options->ignore_positions, NULL,
         "Write unevenly spaced slices as if they were even"},
        VW_DEVICE_OPTION(options->device),
        {0},
    };
    VW_TRY(vw_parse_options(arguments, list + !data));
    if (!*output)
        return vw_fail(VW_INVALID, "-o OUT is missing");
    if (conversion->threshold < 0)
        return vw_fail(VW_INVALID, "--threshold cannot be negative");
    while (strcmp(resolution, levels[conversion->level]) != 0)
        if (++conversion->level > VW_MAX_LEVEL)
            return vw_fail(VW_INVALID, "--resolution takes full, half or quarter");
    return vw_ok();
}

void vw_show_stage(__attribute__((unused)) void *context, const char *stage, uint64_t done,
                   uint64_t total) {
    vw_show_progress(stage, done, total);
}

void vw_print_line(FILE *stream, const char *format, ...) {
    char line[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    for (char *c = line; *c; c++)
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            *c = ' ';
    vw_show_progress("", 0, 0);
    (void)fprintf(stream, "%s\n", line);
}

void vw_print_volume(const char *prefix, const json_t *entry) {
    const char *name = "";
    const char *summary = NULL;
    if (json_unpack((json_t *)entry, "{ss ss}", "name", &name, "summary", &summary) == 0) {
        vw_print_line(stdout, "%s%s: %s", prefix, name, summary); // another kind of source
        return;
    }
    const char *type = "";
    int dims[3] = {0};
    int channels = 1;
    int times = 1;
    json_unpack((json_t *)entry, "{ss ss s[iii] si si}", "name", &name, "type", &type, "dims",
                &dims[0], &dims[1], &dims[2], "channels", &channels, "times", &times);
    char more[2][32] = {"", ""};
    if (channels > 1)
        (void)snprintf(more[0], sizeof more[0], ", %d channels", channels);
    if (times > 1)
        (void)snprintf(more[1], sizeof more[1], ", %d time points", times);
    vw_print_line(stdout, "%s%s: %dx%dx%d %s%s%s%s%s", prefix, name, dims[0], dims[1], dims[2],
                  type, more[0], more[1],
                  json_is_true(json_object_get(entry, "labels")) ? ", labels" : "",
                  json_is_true(json_object_get(entry, "lossy")) ? ", lossy" : "");
    const json_t *warnings = json_object_get(entry, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (json_is_string(json_array_get(warnings, i)))
            vw_print_line(stdout, "  warning: %s", json_string_value(json_array_get(warnings, i)));
}

void vw_print_json(const json_t *json, size_t flags) {
    vw_show_progress("", 0, 0);
    (void)json_dumpf(json, stdout, flags);
    (void)putchar('\n');
    (void)fflush(stdout);
}

void vw_print_notes(FILE *stream, const char *prefix, const json_t *notes) {
    for (size_t i = 0; i < json_array_size(notes); i++) {
        const json_t *note = json_array_get(notes, i);
        vw_print_line(stream, "%s%s: %s", prefix, json_string_value(json_object_get(note, "file")),
                      json_string_value(json_object_get(note, "reason")));
    }
}
