// What series.c, which finds a series' instances, shares with instance.c, which gives them back.
#pragma once

#include "server/export/series.h"
#include "server/import/dicom/dcmtk.h"
#include "server/store/shelf.h"

typedef struct vw_held_frame {
    const char *volume; // the path of the .vxw file with its voxels; NULL if none has them
    uint32_t slice;     // time * slices + z
    void *mask;         // zstd of the bits to flip in them, or NULL
    size_t mask_size;
} vw_held_frame;

typedef struct vw_holding {
    vw_held about;
    bool whole;  // `bytes` or the loose file has the pixel data too
    char *loose; // its path, or NULL
    uint8_t *bytes;
    size_t size;
    vw_held_frame *frames; // unless it is whole
    size_t frame_bytes;
    bool is_float;
} vw_holding;

struct vw_series {
    char store[PATH_MAX], key[VW_KEY_SIZE];
    uint64_t names_hash; // of the shelf's files
    int references;
    vw_holding *instances;
    size_t count;
    json_t *places; // the index of each UID
    json_t *paths;  // owns the frames' paths
};

// Copies one slice's stored values. Any thread may call.
vw_status vw_cached_slice(const char *path, uint32_t slice, void *voxels, size_t size);
