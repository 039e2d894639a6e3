#include "server/store/intake.h"

#include "server/disk/disk.h"
#include "server/import/digest.h"
#include "server/source/kind.h"
#include "server/store/relation.h"
#include "server/store/shelving.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

struct vw_intake {
    vw_shelving shelving;
    vw_scan_options options;
    vw_progress progress;
    void *context;
    json_t *report;
    const char *study_uid; // or NULL
};

static vw_status add_line(vw_intake *intake, const char *list, json_t *line) {
    return json_array_append_new(json_object_get(intake->report, list), line) ? vw_no_memory()
                                                                              : vw_ok();
}

static void show_progress(void *context, const char *stage, uint64_t done, uint64_t total) {
    const vw_intake *intake = context;
    if (intake->progress)
        intake->progress(intake->context, stage, done, total);
}

static vw_status keep(void *context, const vw_object *object) {
    vw_intake *intake = context;
    json_t *line = NULL;
    show_progress(intake, "storing", 0, 1);
    const char *study_uid = json_string_value(json_object_get(object->names, "study_uid"));
    if (intake->study_uid && strcmp(study_uid, intake->study_uid) != 0) {
        line =
            json_pack("{so ss}", "file", vw_json_string(object->entry->name), "outcome", "refused");
        json_object_update(line, object->names);
        return add_line(intake, "objects", line);
    }
    VW_TRY(vw_shelve_object(&intake->shelving, object, &line));
    return add_line(intake, "objects", line);
}

static vw_status recall(void *context, vw_scan *scan, const vw_stack *stack) {
    return vw_recall(&((vw_intake *)context)->shelving, scan, stack);
}

static vw_status set_up(vw_intake *intake, const char *folder) {
    char uploads[PATH_MAX];
    char scratch[PATH_MAX];
    if (!intake->report || !intake->shelving.identities)
        return vw_no_memory();
    VW_TRY(vw_store_prepare(folder, intake->shelving.store));
    VW_TRY(vw_path(uploads, "%s/uploads", intake->shelving.store));
    VW_TRY(vw_scratch_open(uploads, scratch));
    memcpy(intake->shelving.scratch, scratch, PATH_MAX);
    return vw_ok();
}

vw_status vw_intake_open(const char *folder, const vw_scan_options *options, vw_intake **opened) {
    vw_intake *intake = malloc(sizeof *intake);
    if (!intake)
        return vw_no_memory();
    *intake = (vw_intake){
        .shelving.identities = json_object(),
        .options = *options,
        .progress = options->progress,
        .context = options->context,
        .report = json_pack("{s[]s[]s[]s[]}", "volumes", "objects", "problems", "ignored")};
    intake->options.scratch_parent = intake->shelving.scratch;
    intake->options.progress = show_progress;
    intake->options.other_kinds = !options->hold && !options->labels;
    intake->options.keep = keep;
    intake->options.recall = recall;
    intake->options.context = intake;
    vw_status status = set_up(intake, folder);
    if (VW_FAILED(status))
        vw_intake_close(intake);
    else
        *opened = intake;
    return status;
}

void vw_intake_close(vw_intake *intake) {
    if (intake->shelving.scratch[0])
        vw_scratch_close(intake->shelving.scratch);
    json_decref(intake->shelving.identities);
    json_decref(intake->report);
    free(intake);
}

void vw_intake_expect_study(vw_intake *intake, const char *study_uid) {
    intake->study_uid = study_uid;
}

json_t *vw_intake_report(const vw_intake *intake) {
    return intake->report;
}

vw_status vw_intake_source(vw_intake *intake, vw_original *source) {
    char path[PATH_MAX];
    json_t *line = NULL;
    VW_TRY(vw_path(path, "%s/new.vxw", intake->shelving.scratch));
    VW_TRY(vw_digest(source, path, &intake->options));
    VW_TRY(vw_shelve_volume(&intake->shelving, source, path, &line));
    json_object_set_new(line, "file", vw_json_string(source->origin));
    return add_line(intake, "volumes", line);
}

static vw_status take_source(void *intake, vw_original *source) {
    return vw_intake_source(intake, source);
}

vw_status vw_intake_kept(vw_intake *intake, json_t *entry, const char *original) {
    json_t *line = NULL;
    show_progress(intake, "storing", 0, 1);
    VW_TRY(vw_shelve_kept(&intake->shelving, entry, original, &line));
    json_object_set(line, "file", json_object_get(entry, "name"));
    return add_line(intake, "volumes", line);
}

static vw_status take_other_kinds(vw_intake *intake, vw_scan *scan, size_t *taken) {
    for (size_t i = 0; i < scan->entry_count; i++) {
        const vw_entry *file = scan->entries[i];
        json_t *entry = NULL;
        if (!file->kind || file->used)
            continue;
        vw_status status =
            file->kind->describe(file->path, file->name, scan->source_count == 0, &entry);
        if (status.code == VW_NOT_FOUND) {
            vw_scan_ignore(scan, file->name, status.message);
        } else if (VW_FAILED(status)) {
            vw_scan_problem(scan, file->name, status);
        } else {
            json_object_update_missing_new(entry,
                                           json_pack("{ss so}", "kind", file->kind->name, "name",
                                                     vw_json_string(vw_base_name(file->name))));
            status = vw_intake_kept(intake, entry, file->path);
            json_decref(entry);
            VW_TRY(status);
            ++*taken;
        }
    }
    return vw_ok();
}

vw_status vw_intake_paths(vw_intake *intake, char *const *paths, size_t count) {
    vw_scan *scan = NULL;
    VW_TRY(vw_scan_open(paths, count, &intake->options, &scan));
    vw_status status = vw_scan_each(scan, take_source, intake);
    size_t others = 0;
    if (!VW_FAILED(status))
        status = take_other_kinds(intake, scan, &others);
    json_array_extend(json_object_get(intake->report, "problems"), scan->problems);
    json_array_extend(json_object_get(intake->report, "ignored"), scan->ignored);
    if (!VW_FAILED(status) && !others &&
        json_array_size(json_object_get(intake->report, "objects")) == 0)
        status = vw_scan_expect_volumes(scan);
    vw_scan_close(scan);
    return status;
}

typedef struct settling {
    vw_intake *intake;
    char **paths; // from malloc
    size_t count;
} settling;

static bool had_problem(const vw_intake *intake, const char *path) {
    const json_t *problems = json_object_get(intake->report, "problems");
    for (size_t i = 0; i < json_array_size(problems); i++) {
        const char *file = json_string_value(json_object_get(json_array_get(problems, i), "file"));
        if (strcmp(vw_base_name(file), vw_base_name(path)) == 0)
            return true;
    }
    return false;
}

// A file goes only if a volume has its instance. The others stop waiting, and stay as they are.
static vw_status clear_settled(void *context, const vw_shelf *shelf) {
    const settling *job = context;
    vw_marks held;
    VW_TRY(vw_shelf_marks(shelf, &held));
    vw_status status = vw_ok();
    for (size_t i = 0; i < job->count && !VW_FAILED(status); i++) {
        vw_loose loose;
        const char *path = job->paths[i];
        if (!vw_parse_loose(vw_base_name(path), &loose) || access(path, F_OK) != 0)
            continue;
        loose.waiting = false;
        if (vw_has_instance(held, loose.uid) && !had_problem(job->intake, path))
            unlink(path);
        else
            status = vw_shelf_add_loose(shelf, path, &loose);
    }
    free(held.at);
    return status;
}

static vw_status list_waiting(settling *job, const vw_shelf *shelf) {
    for (const vw_loose *each = shelf->loose; each < shelf->loose + shelf->loose_count; each++) {
        if (!each->waiting)
            continue;
        if (!vw_grow(&job->paths, job->count, sizeof *job->paths) ||
            asprintf(&job->paths[job->count], "%s/%s", shelf->path, each->name) < 0)
            return vw_no_memory();
        job->count++;
    }
    return vw_ok();
}

static vw_status settle(settling *job, const char *key) {
    vw_shelf shelf;
    VW_TRY(vw_shelf_read(job->intake->shelving.store, key, &shelf));
    vw_status status = shelf.loose ? list_waiting(job, &shelf) : vw_ok();
    vw_shelf_free(&shelf);
    VW_TRY(status);
    if (job->count == 0)
        return vw_ok();
    status = vw_intake_paths(job->intake, job->paths, job->count);
    if (VW_FAILED(status) && status.code != VW_INVALID)
        return status;
    return vw_shelf_change(job->intake->shelving.store, key, clear_settled, job);
}

vw_status vw_intake_settle(vw_intake *intake, const char *key) {
    char folder[PATH_MAX];
    if (!vw_is_hex(key, VW_KEY_DIGITS))
        return vw_fail(VW_INVALID, "%s is not the ID of a series", key);
    VW_TRY(vw_path(folder, "%s/shelves/%s", intake->shelving.store, key));
    int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0)
        return vw_fail_errno("cannot open series %s", key);
    (void)flock(lock, LOCK_EX); // two at once would only repeat each other's work
    settling job = {.intake = intake};
    vw_status status = settle(&job, key);
    close(lock);
    for (size_t i = 0; i < job.count; i++)
        free(job.paths[i]);
    free(job.paths);
    return status;
}
