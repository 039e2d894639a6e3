// What a back end supplies to voronoi.c.
#pragma once

#include "gpu/voronoi.h"

typedef struct vw_voronoi_backend {
    // Fills a level's spans from those of the level before.
    vw_status (*cull)(vw_queue *queue, const vw_diagram *diagram, int level);
    vw_status (*label)(vw_queue *queue, const vw_diagram *diagram, uint32_t *labels,
                       float *distances);
    vw_status (*measure)(vw_queue *queue, const vw_diagram *diagram, const vw_face_table *table);
    vw_status (*portray)(vw_queue *queue, const vw_diagram *diagram, const vw_portrait *portrait);
} vw_voronoi_backend;

#ifdef __cplusplus
extern "C" {
#endif

const vw_voronoi_backend *vw_cpu_voronoi(void);
const vw_voronoi_backend *vw_cuda_voronoi(void);

#ifdef __cplusplus
}
#endif
