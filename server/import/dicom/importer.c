#include "gpu/cpu/parallel.h"
#include "server/disk/disk.h"
#include "server/import/dicom/samples.h"
#include "server/import/dicom/set.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BATCH = 256 };

// Older files have no preamble, and start with one of the first few attributes.
static bool recognises(const vw_head *head, __attribute__((unused)) const char *name) {
    const uint8_t *bytes = head->bytes;
    bool bare = head->size > 128 && (bytes[0] == 2 || bytes[0] == 8) && bytes[1] == 0 &&
                bytes[2] <= 0x20 && bytes[3] == 0;
    return !head->gzipped && (bare || memcmp(bytes + 128, "DICM", 4) == 0);
}

vw_status vw_dicom_spill(vw_dicom_set *set, const void *bytes, size_t size, vw_span *span) {
    pthread_mutex_lock(&set->lock);
    *span = (vw_span){set->spilled, size};
    vw_status status = vw_disk_write(set->spill, bytes, size);
    set->spilled += size;
    pthread_mutex_unlock(&set->lock);
    return status;
}

typedef struct batch {
    vw_dicom_set *set;
    vw_instance *instances;
} batch;

// An image that is held is not compressed yet, but it must decode before it is acknowledged.
static vw_status try_frames(const vw_instance *instance) {
    vw_dicom *file = NULL;
    vw_status status = vw_dicom_open(instance->entry->path, &file);
    for (uint32_t i = 0; i < instance->frame_count && !VW_FAILED(status); i++) {
        uint8_t *samples = NULL;
        status = vw_dicom_samples(file, i, &samples, &(size_t){0});
        free(samples);
    }
    vw_dicom_close(file);
    return status;
}

static vw_status parse(void *context, size_t index) {
    const batch *work = context;
    vw_instance *instance = &work->instances[index];
    vw_status status = vw_instance_read(work->set, instance);
    if (!VW_FAILED(status) && work->set->scan->options.hold && !instance->is_object)
        status = try_frames(instance);
    if (!VW_FAILED(status) || status.code == VW_IO || status.code == VW_NO_MEMORY)
        return status;
    instance->problem = strdup(status.message);
    return instance->problem ? vw_ok() : vw_no_memory();
}

static vw_status stack_all(vw_dicom_set *set) {
    size_t count = 0;
    for (size_t i = 0; i < set->count; i++)
        count += set->instances[i].frame_count;
    vw_frame **frames = calloc(count + 1, sizeof(vw_frame *));
    if (!frames)
        return vw_no_memory();
    for (size_t i = 0, next = 0; i < set->count; i++)
        for (uint32_t j = 0; j < set->instances[i].frame_count; j++)
            frames[next++] = &set->instances[i].frames[j];
    vw_status status = vw_stack_frames(set, frames, count);
    free(frames);
    return status;
}

static vw_status add_files(vw_dicom_set *set, vw_entry *const *entries, size_t count) {
    size_t end = set->count + count;
    vw_instance *grown = reallocarray(set->instances, end, sizeof *grown);
    if (!grown)
        return vw_no_memory();
    set->instances = grown;
    for (size_t i = 0; i < set->count; i++)
        for (uint32_t j = 0; j < grown[i].frame_count; j++)
            grown[i].frames[j].instance = &grown[i];
    for (size_t i = 0; i < count; i++)
        grown[set->count++] = (vw_instance){.entry = entries[i]};
    for (size_t first = end - count; first < end; first += BATCH) {
        vw_scan_progress(set->scan, "sorting", first, end);
        VW_TRY(vw_parallel(VW_MIN(BATCH, end - first), parse, &(batch){set, grown + first}));
    }
    for (const vw_instance *each = grown + end - count; each < grown + end; each++)
        if (each->problem && !each->is_object)
            vw_scan_problem(set->scan, each->entry->name, vw_fail(VW_DAMAGED, "%s", each->problem));
    return vw_ok();
}

static vw_status gather(vw_scan *scan, vw_entry **entries, size_t count) {
    char path[PATH_MAX];
    VW_TRY(vw_path(path, "%s/headers", scan->scratch));
    vw_dicom_set *set = scan->dicom = malloc(sizeof *set);
    if (!set)
        return vw_no_memory();
    *set = (vw_dicom_set){.scan = scan,
                          .spill = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600),
                          .lock = PTHREAD_MUTEX_INITIALIZER};
    if (set->spill < 0)
        return vw_fail_errno("cannot write in %s", scan->scratch);
    VW_TRY(add_files(set, entries, count));
    VW_TRY(vw_keep_objects(set));
    if (scan->options.hold)
        return vw_ok();
    size_t given = scan->entry_count;
    if (scan->options.recall)
        VW_TRY(vw_recall_stacks(set));
    if (scan->entry_count > given)
        VW_TRY(add_files(set, scan->entries + given, scan->entry_count - given));
    return stack_all(set);
}

void vw_dicom_set_free(vw_dicom_set *set) {
    if (!set)
        return;
    for (size_t i = 0; i < set->count; i++) {
        free(set->instances[i].problem);
        free(set->instances[i].frames);
        free(set->instances[i].listed);
        json_decref(set->instances[i].names);
    }
    if (set->spill >= 0)
        close(set->spill);
    free(set->instances);
    free(set);
}

const vw_importer vw_dicom_importer = {.recognises = recognises, .gather = gather};
