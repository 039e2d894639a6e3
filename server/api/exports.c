// The routes that give a volume in another format.
#include "server/api/dicomweb/retrieval.h"
#include "server/api/importer.h"
#include "server/disk/disk.h"
#include "server/export/zarr.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_EXPORTS = 16 };

static void name_download(const vw_visit *visit, const char *suffix) {
    vw_http_add_header(visit->exchange, "Content-Disposition", "attachment; filename=\"%s.%s\"",
                       visit->volume, suffix);
}

// The file stays open, and its folder goes.
static vw_status convert(vw_visit *visit, const char *folder, int *file) {
    const char *format = vw_http_parameter(visit->exchange, "format");
    char path[PATH_MAX];
    bool resample = false;
    VW_TRY(vw_flag_parameter(visit, "resample", &resample));
    VW_TRY(vw_path(path, "%s/volume.%s", folder, format));
    char source[PATH_MAX];
    VW_TRY(vw_store_find(visit->service->store, visit->volume,
                         vw_http_parameter(visit->exchange, "version"), source, NULL));
    const char *words[] = {source, "-o", path, "--device=cpu", "--resample"};
    json_t *report = NULL;
    vw_status status = vw_run_import(
        visit->service, &(vw_import_order){words, 4 + resample, .exporting = true}, &report);
    json_decref(report);
    VW_TRY(status);
    *file = open(path, O_RDONLY | O_CLOEXEC);
    return *file < 0 ? vw_fail_errno("cannot read the export") : vw_ok();
}

static vw_status answer_converted(vw_visit *visit) {
    char folder[PATH_MAX];
    int file = -1;
    VW_TRY(vw_store_begin_upload(visit->service->store, folder));
    vw_status status = convert(visit, folder, &file);
    vw_store_end_upload(visit->service->store, folder);
    if (file < 0)
        return status;
    name_download(visit, vw_http_parameter(visit->exchange, "format"));
    return vw_http_respond_file(visit->exchange, 200, "application/octet-stream", file, 0,
                                lseek(file, 0, SEEK_END));
}

static void run_export(vw_call *call) {
    vw_visit *visit = VW_OWNER(call, vw_visit, step);
    vw_service *service = visit->service;
    vw_status status = answer_converted(visit);
    service->counters[VW_COUNT_EXPORTS]--;
    if (VW_FAILED(status))
        vw_answer_error(visit->exchange, 0, status);
}

static vw_status start_export(vw_visit *visit) {
    vw_service *service = visit->service;
    visit->step.run = run_export;
    if (++service->counters[VW_COUNT_EXPORTS] <= MOST_EXPORTS) {
        vw_pool_post(service->import_pool, &visit->step);
        return vw_ok();
    }
    service->counters[VW_COUNT_EXPORTS]--;
    vw_answer_error(visit->exchange, 429,
                    vw_fail(VW_LIMIT, "%d exports are under way; try again", MOST_EXPORTS));
    return vw_ok();
}

vw_status vw_get_export(vw_visit *visit) {
    static const char *const converted[] = {"nii", "nii.gz", "nrrd"};
    const char *format = vw_http_parameter(visit->exchange, "format");
    if (format && strcmp(format, "dicom") == 0) {
        vw_series *series = NULL;
        VW_TRY(vw_series_open_volume(visit->path, &series));
        name_download(visit, "zip");
        return vw_answer_zipped(visit, series);
    }
    for (size_t i = 0; format && i < VW_COUNT(converted); i++)
        if (strcmp(format, converted[i]) == 0)
            return start_export(visit);
    return vw_fail(VW_INVALID, "format must be nii, nii.gz, nrrd or dicom");
}

vw_status vw_get_zarr(vw_visit *visit) {
    static const char resampled[] = "resampled/";
    vw_conversion conversion = {.resample =
                                    strncmp(visit->rest, resampled, sizeof resampled - 1) == 0};
    const char *key = visit->rest + (conversion.resample ? sizeof resampled - 1 : 0);
    vw_decoding decoding;
    uint8_t *bytes = NULL;
    size_t size = 0;
    VW_TRY(vw_decoding_open(visit->path, VW_WHOLE_FILE, "cpu", &decoding));
    vw_status status = vw_zarr_object(&decoding, conversion, key, &bytes, &size);
    vw_decoding_close(&decoding);
    VW_TRY(status);
    vw_http_respond(visit->exchange, 200,
                    strchr(key, '.') ? "application/json" : "application/octet-stream",
                    vw_buffer_copy(bytes, size));
    free(bytes);
    return vw_ok();
}
