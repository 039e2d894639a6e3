// Takes an upload into a folder of its own in the store, and imports that folder.
#include "server/api/importer.h"
#include "server/api/route.h"
#include "server/net/multipart.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_UPLOADS = 32, MOST_FILES = 200000, MOST_FOLDER_DEPTH = 32 };

static const double PROGRESS_S = 0.1;

typedef struct upload {
    vw_visit *visit;
    vw_call import;
    char folder[PATH_MAX];
    int spool; // the body's file
    bool multipart, streaming;
    int files;
    double reported_s;
} upload;

// Appends a client's file name to `path`, and makes its folders. Whatever the name, the result lies
// below `path`. Names matter: they are titles, and one file may name another.
static vw_status add_name(char path[PATH_MAX], const char *name) {
    size_t start = strlen(path);
    size_t used = start;
    int depth = 0;
    for (size_t size; *(name += strspn(name, "/\\")); name += size) {
        size = strcspn(name, "/\\");
        if (strspn(name, ".") >= size)
            continue;
        if (size > NAME_MAX || used + 1 + size >= PATH_MAX || ++depth > MOST_FOLDER_DEPTH)
            return vw_fail(VW_INVALID, "a file's name is too long");
        if (mkdir(path, 0700) != 0 && errno != EEXIST)
            return vw_fail_errno("cannot store the upload");
        used += snprintf(path + used, PATH_MAX - used, "/%.*s", (int)size, name);
    }
    return used > start ? vw_ok() : vw_fail(VW_INVALID, "a file's name holds only dots or slashes");
}

static vw_status create_file(upload *self, const char *name, int *file) {
    if (++self->files > MOST_FILES)
        return vw_fail(VW_LIMIT, "an upload may hold at most %d files", MOST_FILES);
    char path[PATH_MAX];
    memcpy(path, self->folder, PATH_MAX);
    VW_TRY(add_name(path, name));
    *file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (*file < 0 && errno == EEXIST) { // files from several folders, sent without them
        char number[16];
        (void)snprintf(number, sizeof number, "(%d)", self->files);
        memcpy(path, self->folder, PATH_MAX);
        VW_TRY(add_name(path, number));
        VW_TRY(add_name(path, name));
        *file = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    }
    return *file < 0 ? vw_fail_errno("cannot store the upload") : vw_ok();
}

static vw_status save_part(void *context, const vw_part *part) {
    if (!*part->file_name)
        return vw_ok();
    int file = -1;
    VW_TRY(create_file(context, part->file_name, &file));
    bool written = vw_write_all(file, part->bytes, part->size);
    written &= close(file) == 0;
    return written ? vw_ok() : vw_fail_errno("cannot store the upload");
}

static vw_status unpack(upload *self) {
    off_t size = lseek(self->spool, 0, SEEK_END);
    if (size <= 0)
        return vw_fail(VW_INVALID, "the upload is empty");
    if (!self->multipart)
        return vw_ok();
    void *body = mmap(NULL, size, PROT_READ, MAP_SHARED, self->spool, 0);
    if (body == MAP_FAILED)
        return vw_fail_errno("cannot read the upload");
    vw_status status = vw_each_part(vw_http_header(self->visit->exchange, "Content-Type"), body,
                                    size, save_part, self);
    munmap(body, size);
    return status;
}

static void report_progress(void *context, __attribute__((unused)) double share, const char *line) {
    upload *self = context;
    if (self->streaming && vw_now_s() - self->reported_s >= PROGRESS_S) {
        self->reported_s = vw_now_s();
        vw_http_send_line(self->visit->exchange, line);
    }
}

static void discard(upload *self) {
    vw_service *service = self->visit->service;
    if (self->spool >= 0)
        close(self->spool);
    if (*self->folder)
        vw_store_end_upload(service->store, self->folder);
    service->counters[VW_COUNT_UPLOADS]--;
    free(self);
}

// Takes the reference to `report`, which may be NULL.
static void conclude(upload *self, vw_status status, json_t *report) {
    vw_visit *visit = self->visit;
    bool streaming = self->streaming;
    discard(self);
    size_t index = 0;
    const json_t *volume = NULL;
    json_array_foreach (json_object_get(report, "volumes"), index, volume)
        vw_audit(visit->service->store, &visit->principal, "store",
                 json_string_value(json_object_get(volume, "id")));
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

static void run_import(vw_call *call) {
    upload *self = VW_OWNER(call, upload, import);
    vw_status status = unpack(self);
    if (close(self->spool) != 0)
        status = vw_fail_errno("cannot store the upload");
    self->spool = -1;
    const char *labels = vw_http_parameter(self->visit->exchange, "labels");
    const char *words[] = {self->folder, "--labels"};
    vw_import_order order = {words, labels && strcmp(labels, "true") == 0 ? 2 : 1, report_progress,
                             self};
    json_t *report = NULL;
    if (!VW_FAILED(status))
        status = vw_run_import(self->visit->service, &order, &report);
    conclude(self, status, report);
}

static void received(vw_exchange *exchange, vw_status status) {
    const vw_visit *visit = exchange->memo;
    upload *self = visit->state;
    if (VW_FAILED(status)) {
        conclude(self, status, NULL);
        return;
    }
    const char *accepted = vw_http_header(exchange, "Accept");
    self->streaming = accepted && strstr(accepted, "application/x-ndjson");
    if (self->streaming)
        vw_http_begin_lines(exchange, "application/x-ndjson");
    vw_pool_post(visit->service->import_pool, &self->import);
}

static vw_status open_spool(upload *self) {
    const vw_exchange *exchange = self->visit->exchange;
    const char *labels = vw_http_parameter(exchange, "labels");
    if (labels && strcmp(labels, "true") != 0 && strcmp(labels, "false") != 0)
        return vw_fail(VW_INVALID, "labels takes true or false");
    char path[PATH_MAX];
    VW_TRY(vw_store_begin_upload(self->visit->service->store, path));
    memcpy(self->folder, path, PATH_MAX);
    const char *type = vw_http_header(exchange, "Content-Type");
    self->multipart = type && strncasecmp(type, "multipart/form-data", 19) == 0;
    const char *name = vw_http_parameter(exchange, "name");
    if (self->multipart || !name || !*name)
        name = "upload";
    VW_TRY(create_file(self, name, &self->spool));
    if (self->multipart) { // only its parts are imported
        VW_TRY(add_name(path, name));
        unlink(path);
    }
    return vw_ok();
}

vw_status vw_post_volumes(vw_visit *visit) {
    vw_service *service = visit->service;
    upload *self = malloc(sizeof *self);
    if (!self)
        return vw_no_memory();
    *self = (upload){.visit = visit, .import.run = run_import, .spool = -1};
    visit->state = self;
    if (++service->counters[VW_COUNT_UPLOADS] > MOST_UPLOADS) {
        discard(self);
        vw_answer_error(visit->exchange, 429,
                        vw_fail(VW_LIMIT, "%d uploads are under way; try again", MOST_UPLOADS));
        return vw_ok();
    }
    vw_status status = open_spool(self);
    if (VW_FAILED(status))
        discard(self);
    else
        vw_http_receive(visit->exchange, self->spool, service->settings.max_upload_bytes, received);
    return status;
}
