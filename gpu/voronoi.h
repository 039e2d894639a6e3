// Voronoi diagrams of balls on a device: labelling voxels, measuring faces, and drawing.
//
// gpu/kernels/voronoi/diagram.h describes the data. A diagram does not change once it is open, so
// after a wait any queue of its device may use it.
#pragma once

#include "gpu/device.h"
#include "gpu/kernels/voronoi/portrait.h"

#ifdef __cplusplus
extern "C" {
#endif

// Balls on a grid, in host memory.
typedef struct vw_packing {
    const vw_ball *balls;
    uint32_t count;
    int32_t dims[3];
    float voxel[3];
    float probe;      // or VW_WHOLE_BOX
    bool brute_force; // tries every atom everywhere: the peer for tests and benchmarks
} vw_packing;

// What the tiles' lists have to serve. Drawing includes labelling.
typedef enum vw_purpose { VW_FOR_LABELS, VW_FOR_FACES, VW_FOR_DRAWING } vw_purpose;

// How many slices a piece can have in `budget_bytes`, beside the caller's `voxel_bytes` for each
// voxel. Fails if that is not even one layer of tiles.
vw_status vw_piece_depth(const vw_packing *packing, uint64_t budget_bytes, size_t voxel_bytes,
                         int32_t *depth);

// Uploads the balls and builds the tiles' lists for up to `depth` slices from `first_z`.
vw_status vw_diagram_open(vw_queue *queue, const vw_packing *packing, vw_purpose purpose,
                          int32_t first_z, int32_t depth, vw_diagram *diagram);
void vw_diagram_close(vw_queue *queue, vw_diagram *diagram);

// Fills the piece's voxels, x fastest, in device memory. `distances` may be NULL.
vw_status vw_queue_label(vw_queue *queue, const vw_diagram *diagram, uint32_t *labels,
                         float *distances);

// The diagram is the whole grid, opened for drawing.
vw_status vw_queue_portray(vw_queue *queue, const vw_diagram *diagram, const vw_portrait *portrait);

typedef struct vw_face {
    uint32_t atoms[2]; // ascending; the second is the number of atoms for the solvent
    double area;
    int64_t swept; // adds to the first atom's volume, and takes from the second's
} vw_face;

// The volume that 1 of `swept` stands for.
double vw_swept_unit(const vw_packing *packing);

// Measures the whole grid, in as many pieces as the budget needs, and waits. `faces` comes from
// malloc, in no particular order. `progress` may be NULL, and gets slices.
vw_status vw_measure_faces(vw_queue *queue, const vw_packing *packing, uint64_t budget_bytes,
                           void (*progress)(uint64_t done, uint64_t total), vw_face **faces,
                           size_t *count);

#ifdef __cplusplus
}
#endif
