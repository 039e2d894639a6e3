// The diagrams that an engine keeps on its device, so that turning a molecule costs only rays.
//
// Any thread may call, each with a queue of its own. Those used longest ago give way.
#pragma once

#include "server/molecule/results.h"

#include <limits.h>

enum { VW_CHAIN_LIST_SIZE = 256 };

// All that a diagram depends on.
typedef struct vw_study_key {
    char path[PATH_MAX]; // of a stored molecule
    char chains[VW_CHAIN_LIST_SIZE];
    int model;
    bool hydrogens, waters, hetero;
    vw_lattice_options lattice;
} vw_study_key;

typedef struct vw_study {
    vw_molecule molecule;
    vw_lattice lattice;
    vw_diagram diagram;
    uint32_t *labels; // in device memory
} vw_study;

typedef struct vw_studies vw_studies;

vw_status vw_studies_open(vw_device *device, uint64_t budget_bytes, vw_studies **opened);
void vw_studies_close(vw_studies *studies);
void vw_studies_forget(vw_studies *studies, const char *path);

// A study stays as it is until it is released, by when the queue must have finished with it. A
// key's voxel of 0 means the usual one for that molecule.
vw_status vw_study_acquire(vw_studies *studies, vw_queue *queue, const vw_study_key *key,
                           const vw_study **study);
void vw_study_release(vw_studies *studies, const vw_study *study);

// They are measured when first asked for, and belong to the study.
vw_status vw_study_results(vw_studies *studies, vw_queue *queue, const vw_study *study,
                           const vw_results **results);

// Fine enough to look smooth, and coarse enough to come at once on a CPU.
double vw_usual_voxel(const vw_molecule *molecule);
