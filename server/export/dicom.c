// Writes a series' instances as files.
#include "gpu/cpu/parallel.h"
#include "server/disk/disk.h"
#include "server/export/export.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BATCH = 32 };

typedef struct writing {
    vw_series *series;
    const char *folder;
    char scratch[PATH_MAX];
    size_t first;
} writing;

// A UID comes from a file, so it names one only if it is sound and the series has it once.
static vw_status name_file(const writing *job, const char *folder, size_t index,
                           char path[PATH_MAX]) {
    const char *uid = vw_series_instance(job->series, index)->uid;
    size_t first = 0;
    VW_TRY(vw_series_find(job->series, uid, &first));
    return *uid && *uid != '.' && !uid[strspn(uid, "0123456789.")] && first == index
               ? vw_path(path, "%s/%s.dcm", folder, uid)
               : vw_path(path, "%s/instance-%zu.dcm", folder, index + 1);
}

static vw_status check_existing(const char *path, const uint8_t *bytes, size_t size) {
    uint8_t *existing = NULL;
    size_t existing_size = 0;
    if (VW_FAILED(vw_disk_load(path, &existing, &existing_size)))
        return vw_ok();
    bool same = existing_size == size && memcmp(existing, bytes, size) == 0;
    free(existing);
    return same ? vw_ok() : vw_fail(VW_CONFLICT, "%s exists and holds something else", path);
}

static vw_status write_draft(void *context, size_t place) {
    const writing *job = context;
    char draft[PATH_MAX];
    char path[PATH_MAX];
    uint8_t *bytes = NULL;
    size_t size = 0;
    VW_TRY(name_file(job, job->scratch, job->first + place, draft));
    VW_TRY(name_file(job, job->folder, job->first + place, path));
    VW_TRY(vw_series_file(job->series, job->first + place, VW_AS_STORED, &bytes, &size));
    vw_status status = check_existing(path, bytes, size);
    if (!VW_FAILED(status))
        status = vw_disk_save(draft, bytes, size, false);
    free(bytes);
    return status;
}

static vw_status put_in_place(void *folder, const char *scratch, const char *name) {
    char from[PATH_MAX];
    char to[PATH_MAX];
    VW_TRY(vw_path(from, "%s/%s", scratch, name));
    VW_TRY(vw_path(to, "%s/%s", (const char *)folder, name));
    return rename(from, to) == 0 ? vw_ok() : vw_fail_errno("cannot write %s", to);
}

vw_status vw_export_series(vw_series *series, const char *folder, vw_progress progress) {
    writing job = {series, .folder = folder};
    size_t count = vw_series_count(series);
    VW_TRY(vw_make_folders(folder));
    VW_TRY(vw_scratch_open(folder, job.scratch));
    vw_status status = vw_ok();
    for (; job.first < count && !VW_FAILED(status); job.first += BATCH) {
        progress(NULL, "writing", job.first, count);
        status = vw_parallel(VW_MIN(BATCH, count - job.first), write_draft, &job);
    }
    if (!VW_FAILED(status))
        status = vw_each_name(job.scratch, put_in_place, (void *)folder);
    vw_scratch_close(job.scratch);
    return status;
}
