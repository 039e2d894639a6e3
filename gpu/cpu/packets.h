// The CPU's loops over rays and texels. packets.c is compiled once for each instruction set.
#pragma once

#include "gpu/kernels/scene.h"

enum { VW_TILE = 32 }; // pixels each way in one task

typedef struct vw_tile {
    const vw_scene *scene;
    int left, top;
} vw_tile;

typedef struct vw_packets {
    int rays;
    void (*cast)(const uint16_t *atlas, vw_tile tile);
    void (*cast_plainly)(const uint16_t *texels, vw_tile tile);
    void (*occlude)(vw_tile tile);
    void (*install)(uint16_t *atlas, const vw_field *field, const vw_conversion *conversion,
                    const void *voxels, vw_arrival arrival);
    void (*seal)(uint16_t *atlas, const vw_field *field, uint32_t page);
} vw_packets;

extern const vw_packets vw_packets_baseline, vw_packets_avx2, vw_packets_avx512;

// That this processor can run, within vw_limit_packets.
const vw_packets *vw_widest_packets(void);
