#include "server/molecule/show/study.h"

#include "server/source/kept.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum { MOST_IDLE = 8, BYTES_PER_ATOM = 1024 };

static const double USUAL_VOXELS = 16e6, FINEST_USUAL_VOXEL = 0.2;

typedef struct entry {
    vw_study study;
    vw_study_key key;
    pthread_mutex_t lock; // held while the study or its results are made
    bool built, measured;
    vw_results results;

    // The list's lock guards the rest.
    TAILQ_ENTRY(entry) link;
    int holders;
    bool read, forgotten; // once it is read, others may copy its molecule
    uint64_t bytes;
} entry;

struct vw_studies {
    pthread_mutex_t lock;
    TAILQ_HEAD(entries, entry) entries; // the newest first
    vw_queue *queue;                    // for freeing
    uint64_t budget_bytes, bytes;
};

double vw_usual_voxel(const vw_molecule *molecule) {
    double low[3], high[3], volume = 1, longest = 0;
    vw_molecule_bounds(molecule, low, high);
    for (int axis = 0; axis < 3; axis++) {
        volume *= high[axis] - low[axis] + 2 * VW_USUAL_PROBE;
        longest = fmax(longest, high[axis] - low[axis] + 2 * VW_USUAL_PROBE);
    }
    double voxel = fmax(cbrt(volume / USUAL_VOXELS), 2 * longest / VW_MAX_GRID_SIDE);
    return fmax(ceil(voxel * 20) / 20, FINEST_USUAL_VOXEL);
}

vw_status vw_studies_open(vw_device *device, uint64_t budget_bytes, vw_studies **opened) {
    vw_studies *studies = malloc(sizeof *studies);
    if (!studies)
        return vw_no_memory();
    *studies = (vw_studies){.lock = PTHREAD_MUTEX_INITIALIZER, .budget_bytes = budget_bytes};
    TAILQ_INIT(&studies->entries);
    vw_status status = vw_queue_open(device, &studies->queue);
    if (VW_FAILED(status))
        free(studies);
    else
        *opened = studies;
    return status;
}

static void drop(vw_studies *studies, entry *old) {
    TAILQ_REMOVE(&studies->entries, old, link);
    studies->bytes -= old->bytes;
    vw_queue_free(studies->queue, old->study.labels);
    vw_diagram_close(studies->queue, &old->study.diagram);
    vw_lattice_close(&old->study.lattice);
    vw_molecule_free(&old->study.molecule);
    vw_results_free(&old->results);
    free(old);
}

// Drops idle studies that are forgotten or too many, or that stand in the way of `wanted` bytes.
static void sweep(vw_studies *studies, uint64_t wanted) {
    int idle = 0;
    entry *old = NULL, *newer = NULL;
    TAILQ_FOREACH (old, &studies->entries, link)
        idle += old->holders == 0;
    for (old = TAILQ_LAST(&studies->entries, entries); old; old = newer) {
        newer = TAILQ_PREV(old, entries, link);
        bool crowded = idle > MOST_IDLE || studies->bytes + wanted > studies->budget_bytes;
        if (old->holders == 0 && (crowded || old->forgotten)) {
            drop(studies, old);
            idle--;
        }
    }
}

void vw_studies_forget(vw_studies *studies, const char *path) {
    pthread_mutex_lock(&studies->lock);
    entry *old = NULL;
    TAILQ_FOREACH (old, &studies->entries, link)
        old->forgotten |= !path || strcmp(old->key.path, path) == 0;
    sweep(studies, 0);
    pthread_mutex_unlock(&studies->lock);
}

void vw_studies_close(vw_studies *studies) {
    vw_studies_forget(studies, NULL);
    vw_queue_close(studies->queue);
    free(studies);
}

static bool same_atoms(const vw_study_key *a, const vw_study_key *b) {
    return strcmp(a->path, b->path) == 0 && strcmp(a->chains, b->chains) == 0 &&
           a->model == b->model && a->hydrogens == b->hydrogens && a->waters == b->waters &&
           a->hetero == b->hetero;
}

static bool same_study(const vw_study_key *a, const vw_study_key *b) {
    return same_atoms(a, b) && a->lattice.voxel == b->lattice.voxel &&
           a->lattice.probe == b->lattice.probe && a->lattice.whole_box == b->lattice.whole_box;
}

// Moving a slider does not parse the file again.
static vw_status read_atoms(vw_studies *studies, entry *own) {
    const vw_study_key *key = &own->key;
    pthread_mutex_lock(&studies->lock);
    const entry *twin = TAILQ_FIRST(&studies->entries);
    while (twin && !(twin->read && same_atoms(&twin->key, key)))
        twin = TAILQ_NEXT(twin, link);
    vw_status status =
        twin ? vw_molecule_copy(&twin->study.molecule, &own->study.molecule) : vw_ok();
    pthread_mutex_unlock(&studies->lock);
    if (twin)
        return status;
    vw_kept kept;
    VW_TRY(vw_kept_open(key->path, &kept));
    const vw_selection selection = {key->model,   key->chains,  !key->hydrogens,
                                    !key->waters, !key->hetero, NULL};
    status = vw_molecule_read(kept.descriptor, kept.offset, &selection, &own->study.molecule);
    vw_kept_close(&kept);
    return status;
}

static vw_status reserve(vw_studies *studies, entry *own) {
    const vw_study *study = &own->study;
    const int32_t *dims = study->lattice.packing.dims;
    // The tiles' lists take less than a byte for each voxel.
    uint64_t bytes = (sizeof *study->labels + 1) * VW_ROUND_UP((uint64_t)dims[0], VW_LEAF) *
                         VW_ROUND_UP(dims[1], VW_LEAF) * VW_ROUND_UP(dims[2], VW_LEAF) +
                     (uint64_t)study->molecule.atom_count * BYTES_PER_ATOM;
    if (bytes > studies->budget_bytes)
        return vw_fail(VW_LIMIT,
                       "%d x %d x %d voxels take %.0f MiB, and the memory budget leaves %.0f MiB "
                       "for molecules: choose larger voxels",
                       dims[0], dims[1], dims[2], ceil((double)bytes / (1 << 20)),
                       (double)(studies->budget_bytes >> 20));
    pthread_mutex_lock(&studies->lock);
    own->read = true;
    sweep(studies, bytes);
    bool fits = studies->bytes + bytes <= studies->budget_bytes;
    own->bytes = fits ? bytes : 0;
    studies->bytes += own->bytes;
    pthread_mutex_unlock(&studies->lock);
    return fits ? vw_ok()
                : vw_fail(VW_NO_MEMORY, "the memory budget is taken up by other molecules in use");
}

static vw_status build(vw_studies *studies, vw_queue *queue, entry *own) {
    vw_study *study = &own->study;
    VW_TRY(read_atoms(studies, own));
    vw_lattice_options options = own->key.lattice;
    if (options.voxel == 0)
        options.voxel = vw_usual_voxel(&study->molecule);
    VW_TRY(vw_lattice_open(&study->molecule, &options, &study->lattice));
    VW_TRY(reserve(studies, own));
    const vw_packing *packing = &study->lattice.packing;
    VW_TRY(vw_diagram_open(queue, packing, VW_FOR_DRAWING, 0, packing->dims[2], &study->diagram));
    VW_TRY(vw_queue_alloc(queue, vw_lattice_voxels(&study->lattice) * sizeof *study->labels,
                          (void **)&study->labels));
    return vw_queue_label(queue, &study->diagram, study->labels, NULL);
}

// A new entry comes locked, so that others who want it wait until it is built.
static entry *new_entry(const vw_study_key *key) {
    entry *fresh = malloc(sizeof *fresh);
    if (fresh) {
        *fresh = (entry){.key = *key, .lock = PTHREAD_MUTEX_INITIALIZER};
        pthread_mutex_lock(&fresh->lock);
    }
    return fresh;
}

static entry *hold(vw_studies *studies, const vw_study_key *key, bool *is_new) {
    pthread_mutex_lock(&studies->lock);
    entry *found = TAILQ_FIRST(&studies->entries);
    while (found && (found->forgotten || !same_study(&found->key, key)))
        found = TAILQ_NEXT(found, link);
    *is_new = !found;
    if (found)
        TAILQ_REMOVE(&studies->entries, found, link);
    else
        found = new_entry(key);
    if (found) {
        TAILQ_INSERT_HEAD(&studies->entries, found, link);
        found->holders++;
    }
    pthread_mutex_unlock(&studies->lock);
    return found;
}

vw_status vw_study_acquire(vw_studies *studies, vw_queue *queue, const vw_study_key *key,
                           const vw_study **study) {
    for (;;) {
        bool is_new = false;
        entry *own = hold(studies, key, &is_new);
        if (!own)
            return vw_no_memory();
        vw_status status = vw_ok();
        if (is_new) {
            status = build(studies, queue, own);
            vw_status waited = vw_queue_wait(queue);
            status = VW_FAILED(waited) ? waited : status;
            own->built = !VW_FAILED(status);
        } else {
            pthread_mutex_lock(&own->lock);
        }
        bool built = own->built;
        pthread_mutex_unlock(&own->lock);
        *study = &own->study;
        if (built)
            return status;
        // Whoever waited for a study that failed tries alone, and so gets the reason too.
        pthread_mutex_lock(&studies->lock);
        own->forgotten = true;
        pthread_mutex_unlock(&studies->lock);
        vw_study_release(studies, *study);
        VW_TRY(status);
    }
}

void vw_study_release(vw_studies *studies, const vw_study *study) {
    pthread_mutex_lock(&studies->lock);
    ((entry *)study)->holders--;
    sweep(studies, 0);
    pthread_mutex_unlock(&studies->lock);
}

vw_status vw_study_results(vw_studies *studies, vw_queue *queue, const vw_study *study,
                           const vw_results **results) {
    entry *own = (entry *)study;
    pthread_mutex_lock(&own->lock);
    vw_status status = own->measured
                           ? vw_ok()
                           : vw_measure_molecule(queue, &study->molecule, &study->lattice,
                                                 studies->budget_bytes, NULL, &own->results);
    own->measured = !VW_FAILED(status);
    pthread_mutex_unlock(&own->lock);
    *results = &own->results;
    return status;
}
