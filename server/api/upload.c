#include "server/api/upload.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_UPLOADS = 32, MOST_FILES = 200000, MOST_FOLDER_DEPTH = 32 };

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

static vw_status create_file(vw_upload *self, const char *name, int *file) {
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

vw_status vw_upload_save(vw_upload *self, const char *name, const vw_part *part) {
    int file = -1;
    VW_TRY(create_file(self, name, &file));
    bool written = vw_write_all(file, part->bytes, part->size);
    written &= close(file) == 0;
    return written ? vw_ok() : vw_fail_errno("cannot store the upload");
}

static vw_status unpack(vw_upload *self) {
    off_t size = lseek(self->spool, 0, SEEK_END);
    if (size <= 0)
        return vw_fail(VW_INVALID, "the upload is empty");
    if (!self->steps->take_part)
        return vw_ok();
    void *body = mmap(NULL, size, PROT_READ, MAP_SHARED, self->spool, 0);
    if (body == MAP_FAILED)
        return vw_fail_errno("cannot read the upload");
    vw_status status = vw_each_part(vw_http_header(self->visit->exchange, "Content-Type"), body,
                                    size, self->steps->take_part, self);
    munmap(body, size);
    return status;
}

void vw_upload_end(vw_upload *self) {
    vw_service *service = self->visit->service;
    if (self->spool >= 0)
        close(self->spool);
    if (*self->folder)
        vw_store_end_upload(service->store, self->folder);
    service->counters[VW_COUNT_UPLOADS]--;
    free(self);
}

static void finish(vw_call *call) {
    vw_upload *self = VW_OWNER(call, vw_upload, call);
    vw_status status = unpack(self);
    if (close(self->spool) != 0)
        status = vw_fail_errno("cannot store the upload");
    self->spool = -1;
    self->steps->finish(self, status);
}

static void received(vw_exchange *exchange, vw_status status) {
    const vw_visit *visit = exchange->memo;
    vw_upload *self = visit->state;
    if (VW_FAILED(status)) {
        vw_upload_end(self);
        vw_answer_error(exchange, 0, status);
        return;
    }
    if (self->steps->arrived)
        self->steps->arrived(self);
    vw_pool_post(visit->service->import_pool, &self->call);
}

static vw_status open_spool(vw_upload *self, const char *name) {
    char path[PATH_MAX];
    VW_TRY(vw_store_begin_upload(self->visit->service->store, path));
    memcpy(self->folder, path, PATH_MAX);
    if (self->steps->take_part || !name || !*name)
        name = "upload";
    VW_TRY(create_file(self, name, &self->spool));
    if (self->steps->take_part) { // only its parts are imported
        VW_TRY(add_name(path, name));
        unlink(path);
    }
    return vw_ok();
}

static bool store_is_full(vw_service *service) {
    uint64_t bytes = 0;
    return service->settings.max_store_bytes &&
           !VW_FAILED(vw_store_bytes(service->store, &bytes)) &&
           bytes >= service->settings.max_store_bytes;
}

vw_status vw_upload_begin(vw_visit *visit, const vw_upload_steps *steps, const char *name) {
    vw_service *service = visit->service;
    if (store_is_full(service)) {
        vw_answer_error(visit->exchange, 507,
                        vw_fail(VW_LIMIT, "the store is full; see the setting max-store"));
        return vw_ok();
    }
    vw_upload *self = malloc(sizeof *self);
    if (!self)
        return vw_no_memory();
    *self = (vw_upload){.visit = visit, .steps = steps, .call.run = finish, .spool = -1};
    visit->state = self;
    if (++service->counters[VW_COUNT_UPLOADS] > MOST_UPLOADS) {
        vw_upload_end(self);
        vw_answer_error(visit->exchange, 429,
                        vw_fail(VW_LIMIT, "%d uploads are under way; try again", MOST_UPLOADS));
        return vw_ok();
    }
    vw_status status = open_spool(self, name);
    if (VW_FAILED(status))
        vw_upload_end(self);
    else
        vw_http_receive(visit->exchange, self->spool, service->settings.max_upload_bytes, received);
    return status;
}
