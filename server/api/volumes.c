// The routes that list, describe and download volumes.
#include "server/api/route.h"
#include "server/net/media.h"
#include "server/source/kept.h"
#include "server/volume/file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

vw_status vw_get_volumes(vw_visit *visit) {
    const vw_exchange *exchange = visit->exchange;
    const char *kind = vw_http_parameter(exchange, "kind");
    vw_query query = {
        .kind = !kind                      ? "volume"
                : strcmp(kind, "all") != 0 ? kind
                                           : NULL,
        .text = vw_http_parameter(exchange, "q"),
        .patient = vw_http_parameter(exchange, "patient"),
        .patient_id = vw_http_parameter(exchange, "patient_id"),
        .description = vw_http_parameter(exchange, "description"),
        .modality = vw_http_parameter(exchange, "modality"),
        .study_uid = *visit->study ? visit->study : vw_http_parameter(exchange, "study_uid"),
        .accession = vw_http_parameter(exchange, "accession"),
        .date_from = vw_http_parameter(exchange, "date_from"),
        .date_to = vw_http_parameter(exchange, "date_to"),
    };
    VW_TRY(vw_number_parameter(visit, "offset", &query.offset));
    VW_TRY(vw_number_parameter(visit, "limit", &query.limit));
    json_t *page = NULL;
    VW_TRY(vw_store_list(visit->service->store, &query, &page));
    vw_answer_json(visit->exchange, 200, page);
    return vw_ok();
}

vw_status vw_volume_details(const vw_visit *visit, json_t **details) {
    if (vw_is_kept(visit->path)) {
        *details = json_incref(visit->entry);
        return vw_ok();
    }
    vw_file *file = NULL;
    VW_TRY(vw_file_open(visit->path, VW_WHOLE_FILE, &file));
    json_t *description = vw_description_to_json(vw_file_description(file), vw_file_shape(file));
    vw_file_close(file);
    if (json_object_set_new(visit->entry, "description", description) != 0)
        return vw_no_memory();
    *details = json_incref(visit->entry);
    return vw_ok();
}

vw_status vw_get_volume(vw_visit *visit) {
    json_t *details = NULL;
    VW_TRY(vw_volume_details(visit, &details));
    vw_answer_json(visit->exchange, 200, details);
    return vw_ok();
}

// The suffix of the name that a source came with, if a header can hold it as it is.
static const char *original_suffix(const json_t *entry) {
    const char *name = json_string_value(json_object_get(entry, "name"));
    const char *suffix = name ? strrchr(name, '.') : NULL;
    return suffix && vw_is_name(suffix + 1) ? suffix : "";
}

// For other kinds of source it is the original, which ends the stored file.
vw_status vw_get_file(vw_visit *visit) {
    vw_exchange *exchange = visit->exchange;
    const json_t *original = json_object_get(visit->entry, "original_bytes");
    uint64_t stored = json_integer_value(json_object_get(visit->entry, "bytes"));
    uint64_t size = original ? (uint64_t)json_integer_value(original) : stored;
    if (size > stored)
        return vw_fail(VW_DAMAGED, "the stored file is cut short");
    char tag[VW_NAME_SIZE];
    (void)snprintf(tag, sizeof tag, "\"%s\"",
                   json_string_value(json_object_get(visit->entry, "version")));
    const char *condition = vw_http_header(exchange, "If-Range");
    uint64_t start = 0;
    uint64_t end = size;
    bool partial = (!condition || strcmp(condition, tag) == 0) &&
                   vw_parse_range(vw_http_header(exchange, "Range"), size, &start, &end);
    if (partial && start == end) {
        vw_http_add_header(exchange, "Content-Range", "bytes */%" PRIu64, size);
        vw_answer_error(exchange, 416, vw_fail(VW_INVALID, "the range lies outside the file"));
        return vw_ok();
    }
    int file = open(visit->path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return vw_fail_errno("cannot open the stored file");
    if (partial)
        vw_http_add_header(exchange, "Content-Range", "bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64,
                           start, end - 1, size);
    vw_http_add_header(exchange, "Content-Disposition", "attachment; filename=\"%s%s\"",
                       visit->volume, original ? original_suffix(visit->entry) : ".vxw");
    vw_http_add_header(exchange, "Accept-Ranges", "bytes");
    vw_http_add_header(exchange, "ETag", "%s", tag);
    return vw_http_respond_file(exchange, partial ? 206 : 200, "application/octet-stream", file,
                                stored - size + start, end - start);
}
