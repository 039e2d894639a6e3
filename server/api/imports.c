// The route that imports any upload, and answers with its report.
#include "server/api/importer.h"
#include "server/api/upload.h"

#include <stdlib.h>
#include <string.h>

static const double PROGRESS_S = 0.1;

static vw_status save_part(void *upload, const vw_part *part) {
    return *part->file_name ? vw_upload_save(upload, part->file_name, part) : vw_ok();
}

static void begin_answer(vw_upload *self) {
    const char *accepted = vw_http_header(self->visit->exchange, "Accept");
    self->streaming = accepted && strstr(accepted, "application/x-ndjson");
    if (self->streaming)
        vw_http_begin_lines(self->visit->exchange, "application/x-ndjson");
}

static void report_progress(void *context, __attribute__((unused)) double share, const char *line) {
    vw_upload *self = context;
    if (self->streaming && vw_now_s() - self->reported_s >= PROGRESS_S) {
        self->reported_s = vw_now_s();
        vw_http_send_line(self->visit->exchange, line);
    }
}

// Takes the reference to `report`, which may be NULL.
static void conclude(vw_upload *self, vw_status status, json_t *report) {
    vw_visit *visit = self->visit;
    bool streaming = self->streaming;
    vw_upload_end(self);
    size_t index = 0;
    const json_t *volume = NULL;
    json_array_foreach (json_object_get(report, "volumes"), index, volume)
        vw_audit(visit->service->store, &visit->principal, "store", NULL,
                 json_string_value(json_object_get(volume, "id")));
    json_array_foreach (json_object_get(report, "objects"), index, volume)
        vw_audit(visit->service->store, &visit->principal, "store object",
                 json_string_value(json_object_get(volume, "sop_instance_uid")), NULL);
    if (VW_FAILED(status) && !report && !streaming) {
        vw_answer_error(visit->exchange, 0, status);
        return;
    }
    if (VW_FAILED(status)) {
        report = report ? report : json_object();
        json_object_update_new(report, vw_error_json(status));
    }
    if (!streaming) {
        vw_answer_json(visit->exchange, VW_FAILED(status) ? 422 : 200, report);
        return;
    }
    vw_buffer *line = vw_json_text(report);
    if (line)
        vw_http_send_line(visit->exchange, (const char *)line->bytes);
    free(line);
    vw_http_end_lines(visit->exchange);
}

static void run_import(vw_upload *self, vw_status status) {
    bool labels = false;
    (void)vw_flag_parameter(self->visit, "labels", &labels);
    const char *words[] = {self->folder, "--labels"};
    vw_import_order order = {words, 1 + labels, report_progress, .context = self};
    json_t *report = NULL;
    if (!VW_FAILED(status))
        status = vw_run_import(self->visit->service, &order, &report);
    conclude(self, status, report);
}

vw_status vw_post_volumes(vw_visit *visit) {
    static const vw_upload_steps whole = {begin_answer, NULL, run_import};
    static const vw_upload_steps form = {begin_answer, save_part, run_import};
    VW_TRY(vw_flag_parameter(visit, "labels", &(bool){false}));
    const char *type = vw_http_header(visit->exchange, "Content-Type");
    bool multipart = type && strncasecmp(type, "multipart/form-data", 19) == 0;
    return vw_upload_begin(visit, multipart ? &form : &whole,
                           vw_http_parameter(visit->exchange, "name"));
}
