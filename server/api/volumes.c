// The routes that list, describe, download and delete volumes.
#include "server/api/route.h"
#include "server/api/session/session.h"
#include "server/source/kept.h"
#include "server/volume/file.h"

#include <ctype.h>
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
        .study_uid = vw_http_parameter(exchange, "study_uid"),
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

vw_status vw_delete_volume(vw_visit *visit) {
    vw_service *service = visit->service;
    if (vw_http_parameter(visit->exchange, "version"))
        return vw_fail(VW_INVALID, "deleting takes all versions of a volume, so name none");
    VW_TRY(vw_store_delete(service->store, visit->volume));
    vw_audit(service->store, &visit->principal, "delete", visit->volume);
    vw_review_sessions(service, visit->volume);
    vw_scheduler_forget(service->scheduler, visit->path);
    vw_http_respond(visit->exchange, 204, NULL, NULL);
    return vw_ok();
}

// Reads digits, if there are any.
static bool take_number(const char **text, uint64_t *number) {
    if (!isdigit((unsigned char)**text))
        return false;
    *number = strtoull(*text, (char **)text, 10);
    return true;
}

// Whether the header asks for one range. Others are ignored, as RFC 9110 allows. The range is
// empty if it lies outside the file.
static bool parse_range(const char *text, uint64_t size, uint64_t *start, uint64_t *end) {
    if (!text || strncasecmp(text, "bytes=", 6) != 0)
        return false;
    text += 6;
    uint64_t first = 0;
    uint64_t last = UINT64_MAX;
    bool has_first = take_number(&text, &first);
    if (*text++ != '-')
        return false;
    bool has_last = take_number(&text, &last);
    if (*text || (!has_first && !has_last) || last < first)
        return false;
    *start = has_first ? VW_MIN(first, size) : size - VW_MIN(last, size);
    *end = has_first && last < size ? last + 1 : size;
    return true;
}

vw_status vw_get_file(vw_visit *visit) {
    vw_exchange *exchange = visit->exchange;
    uint64_t size = json_integer_value(json_object_get(visit->entry, "bytes"));
    char tag[VW_NAME_SIZE];
    (void)snprintf(tag, sizeof tag, "\"%s\"",
                   json_string_value(json_object_get(visit->entry, "version")));
    const char *condition = vw_http_header(exchange, "If-Range");
    uint64_t start = 0;
    uint64_t end = size;
    bool partial = (!condition || strcmp(condition, tag) == 0) &&
                   parse_range(vw_http_header(exchange, "Range"), size, &start, &end);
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
    vw_http_add_header(exchange, "Content-Type", "application/octet-stream");
    vw_http_add_header(exchange, "Content-Disposition", "attachment; filename=\"%s.vxw\"",
                       visit->volume);
    vw_http_add_header(exchange, "Accept-Ranges", "bytes");
    vw_http_add_header(exchange, "ETag", "%s", tag);
    vw_http_respond_file(exchange, partial ? 206 : 200, file, start, end - start);
    return vw_ok();
}
