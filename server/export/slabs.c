// Frames are asked for one at a time but decode 16 at a time, so recent slabs are kept.
#include "server/export/holding.h"
#include "server/import/original.h"
#include "server/volume/decoding.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum { BUDGET_BYTES = 256 << 20, MOST_SLABS = 256 };

typedef struct slab {
    TAILQ_ENTRY(slab) link;
    uint32_t first, count; // of its slices
    size_t slice_bytes;
    int users;
    pthread_mutex_t decoding;
    uint8_t *voxels; // NULL until it is decoded
    char path[];
} slab;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, slab) slabs = TAILQ_HEAD_INITIALIZER(slabs); // least recently used first
static size_t held_bytes, held_slabs;

static void trim(void) {
    for (slab *each = TAILQ_FIRST(&slabs), *next;
         each && (held_bytes > BUDGET_BYTES || held_slabs > MOST_SLABS); each = next) {
        next = TAILQ_NEXT(each, link);
        if (each->users)
            continue;
        TAILQ_REMOVE(&slabs, each, link);
        held_bytes -= each->count * each->slice_bytes;
        held_slabs--;
        free(each->voxels);
        free(each);
    }
}

static slab *add_empty(const char *path, uint32_t slice, const vw_shape *shape) {
    slab *added = malloc(sizeof *added + strlen(path) + 1);
    if (!added)
        return NULL;
    uint32_t z = slice % shape->dims[2];
    *added = (slab){.first = slice - z % VW_BRICK_Z,
                    .count = VW_MIN(VW_BRICK_Z, shape->dims[2] - z + z % VW_BRICK_Z),
                    .slice_bytes = vw_slice_bytes(shape),
                    .decoding = PTHREAD_MUTEX_INITIALIZER};
    memcpy(added->path, path, strlen(path) + 1);
    held_bytes += added->count * added->slice_bytes;
    held_slabs++;
    trim();
    return added;
}

// Finds the slab, or makes an empty one if the volume's shape is given.
static slab *take(const char *path, uint32_t slice, const vw_shape *shape) {
    slab *found = NULL;
    pthread_mutex_lock(&lock);
    TAILQ_FOREACH (found, &slabs, link)
        if (slice - found->first < found->count && strcmp(found->path, path) == 0)
            break;
    if (found)
        TAILQ_REMOVE(&slabs, found, link);
    else if (shape)
        found = add_empty(path, slice, shape);
    if (found) {
        found->users++;
        TAILQ_INSERT_TAIL(&slabs, found, link);
    }
    pthread_mutex_unlock(&lock);
    return found;
}

static vw_status decode(slab *wanted) {
    vw_decoding decoding;
    VW_TRY(vw_decoding_open(wanted->path, VW_WHOLE_FILE, "cpu", &decoding));
    const uint32_t *dims = vw_file_shape(decoding.file)->dims;
    vw_read read = {.box = {{0, 0, wanted->first % dims[2]}, {dims[0], dims[1], wanted->count}},
                    .time = wanted->first / dims[2]};
    uint8_t *voxels = malloc(wanted->count * wanted->slice_bytes);
    vw_status status =
        voxels ? vw_read_box(decoding.file, decoding.queue, &read, voxels) : vw_no_memory();
    vw_decoding_close(&decoding);
    if (VW_FAILED(status))
        free(voxels);
    else
        wanted->voxels = voxels;
    return status;
}

vw_status vw_cached_slice(const char *path, uint32_t slice, void *voxels, size_t size) {
    slab *found = take(path, slice, NULL);
    if (!found) {
        vw_file *file = NULL;
        VW_TRY(vw_file_open(path, VW_WHOLE_FILE, &file));
        found = take(path, slice, vw_file_shape(file));
        vw_file_close(file);
    }
    if (!found)
        return vw_no_memory();
    pthread_mutex_lock(&found->decoding);
    vw_status status = found->voxels ? vw_ok() : decode(found);
    pthread_mutex_unlock(&found->decoding);
    if (size != found->slice_bytes)
        status = vw_fail(VW_DAMAGED, "an instance does not fit its volume");
    if (!VW_FAILED(status))
        memcpy(voxels, found->voxels + (slice - found->first) * size, size);
    pthread_mutex_lock(&lock);
    found->users--;
    pthread_mutex_unlock(&lock);
    return status;
}
