#include "server/import/input.h"

#include "server/disk/disk.h"
#include "server/import/digest.h"

#include <string.h>

typedef struct compression {
    vw_scan *scan;
    const char *output;
} compression;

static vw_status write_source(void *context, vw_original *source) {
    const compression *job = context;
    VW_TRY(vw_scan_expect_no_problem(job->scan));
    return vw_digest(source, job->output, &job->scan->options);
}

static vw_status compress_scan(vw_scan *scan, const char *input, const char *output,
                               json_t **warnings) {
    VW_TRY(vw_scan_expect_volumes(scan));
    VW_TRY(vw_scan_expect_no_problem(scan));
    if (scan->source_count > 1)
        return vw_fail(
            VW_INVALID,
            "%s holds %zu volumes; voxwire info lists them, and voxwire import stores all", input,
            scan->source_count);
    VW_TRY(vw_scan_each(scan, write_source, &(compression){scan, output}));
    VW_TRY(vw_scan_expect_no_problem(scan));
    if (warnings)
        *warnings = json_incref(json_object_get(scan->sources[0]->identity, "warnings"));
    return vw_ok();
}

vw_status vw_compress(const char *input, const char *output, const vw_scan_options *options,
                      json_t **warnings) {
    vw_scan *scan = NULL;
    VW_TRY(vw_scan_open((char *const[]){(char *)input}, 1, options, &scan));
    vw_status status = compress_scan(scan, input, output, warnings);
    vw_scan_close(scan);
    return status;
}

static bool is_usable(const char *path, bool labels) {
    vw_file *file = NULL;
    if (VW_FAILED(vw_file_open(path, VW_WHOLE_FILE, &file)))
        return false;
    bool usable = !labels || vw_file_shape(file)->labels;
    vw_file_close(file);
    return usable;
}

vw_status vw_input_open(const char *path, bool labels, vw_input *input) {
    *input = (vw_input){0};
    if (is_usable(path, labels))
        return vw_path(input->path, "%s", path);
    char scratch[PATH_MAX];
    VW_TRY(vw_scratch_open(NULL, scratch));
    memcpy(input->scratch, scratch, PATH_MAX);
    vw_status status = vw_path(input->path, "%s/input.vxw", scratch);
    if (!VW_FAILED(status))
        status = vw_compress(path, input->path, &(vw_scan_options){.labels = labels}, NULL);
    if (VW_FAILED(status))
        vw_input_close(input);
    return status;
}

void vw_input_close(vw_input *input) {
    if (input->scratch[0])
        vw_scratch_close(input->scratch);
    input->scratch[0] = '\0';
}
