// A volume that was found in the input and has not been read yet. Each importer makes its own kind.
#pragma once

#include "server/volume/description.h"
#include "server/volume/file.h"

#include <math.h>

typedef struct vw_original vw_original;
typedef struct vw_scan vw_scan;

// Hashes that tell, slice by slice, how two imports of one series relate.
typedef struct vw_slice_marks {
    uint64_t instance; // of the UID and frame that it came from
    uint64_t place;    // of its geometry and its time point
    uint64_t content;  // of its headers; vw_digest mixes the voxels in
} vw_slice_marks;

typedef struct vw_original_methods {
    // `index` is time * slices + z. Channels are interleaved.
    vw_status (*read_slice)(vw_original *source, size_t index, void *voxels, vw_slice_marks *marks);
    // Optional. Called after the last slice.
    vw_status (*each_header)(vw_original *source, vw_header_visitor visit, void *context);
    // Optional. After a failed read: reports the bad files, and adds what the rest makes to the
    // scan.
    bool (*salvage)(vw_original *source);
    // Optional. Releases what reading took. It may be called more than once.
    void (*release)(vw_original *source);
} vw_original_methods;

struct vw_original {
    const vw_original_methods *methods;
    bool in_order;      // slices must be read one after another, not on many threads
    bool measured;      // the description has its statistics already
    const char *origin; // the file that messages name
    vw_shape shape;
    vw_description description;
    json_t *identity; // docs/import.md lists its keys
};

// Allocates `size` zeroed bytes that start with a vw_original of one voxel. NULL when out of
// memory.
void *vw_original_new(size_t size, const vw_original_methods *methods, const char *format,
                      const char *origin);
void vw_original_free(vw_original *source);

// Adds a line to the identity's warnings, which stay with the volume.
__attribute__((format(printf, 2, 3))) void vw_original_warn(vw_original *source, const char *format,
                                                            ...);

size_t vw_slice_bytes(const vw_shape *shape);

// The reverse of vw_value_at. Whole types round, and keep the low bits.
static inline void vw_set_value(void *values, vw_type type, size_t index, double value) {
    long long whole = type < VW_F32 ? llrint(value) : 0;
    if (type == VW_F64)
        ((double *)values)[index] = value;
    else if (type == VW_F32)
        ((float *)values)[index] = (float)value;
    else if (type >= VW_U32)
        ((uint32_t *)values)[index] = (uint32_t)whole;
    else if (type >= VW_U16)
        ((uint16_t *)values)[index] = (uint16_t)whole;
    else
        ((uint8_t *)values)[index] = (uint8_t)whole;
}

// Text as JSON. Bytes that are not UTF-8 are taken as Latin-1.
json_t *vw_json_string(const char *text);
