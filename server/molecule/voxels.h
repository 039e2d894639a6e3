// A diagram's voxels as a volume, to be exported or stored like any that was imported.
#pragma once

#include "server/import/original.h"
#include "server/molecule/lattice.h"

typedef enum vw_voxel_kind {
    VW_LABEL_VOXELS,    // the nearest atom's index + 1, and 0 outside the domain
    VW_DISTANCE_VOXELS, // to that atom's ball, and the probe outside the domain
    VW_BOUNDARY_VOXELS, // 1 where a face may pass
    VW_VOXEL_KINDS,
} vw_voxel_kind;

// The queue and the lattice must outlast the volume, which computes its slices a piece at a time.
typedef struct vw_voxel_request {
    vw_queue *queue;
    const vw_lattice *lattice;
    vw_voxel_kind kind;
    uint64_t budget_bytes;
    const char *origin; // the structure's file
    bool for_nifti;     // which turns x and y round, so they are turned here first
} vw_voxel_request;

vw_status vw_diagram_volume(const vw_voxel_request *request, vw_original **source);
