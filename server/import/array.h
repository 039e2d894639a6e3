// A source whose voxels lie one after another in a file, plain or gzipped, as in NIfTI and NRRD.
#pragma once

#include "server/import/original.h"

#include <limits.h>
#include <zlib.h>

// Bytes from a place in a file. Only plain ones may be read out of order, or by several threads.
typedef struct vw_stream {
    char path[PATH_MAX];
    bool gzipped;
    uint64_t start; // in the file, where the plain or gzipped bytes begin
    int descriptor;
    gzFile inflater;
    bool is_open;
} vw_stream;

vw_status vw_stream_read(vw_stream *stream, void *bytes, size_t size, uint64_t offset);
void vw_stream_close(vw_stream *stream);

typedef struct vw_array {
    vw_original source;
    vw_stream header, data;
    const char *header_kind;
    size_t header_bytes;
    uint64_t offset; // of the first voxel in `data`
    bool big_endian;
    bool wide;     // the file has 64-bit integers, which must fit the shape's 32-bit type
    bool expanded; // `data` is a file in the scan's scratch folder
} vw_array;

// NULL when out of memory.
vw_array *vw_array_new(const char *format, const char *path, const char *name);

// How many bytes of voxels the header promises.
uint64_t vw_array_bytes(const vw_array *array);

// Checks a filled-in array against its file.
vw_status vw_array_check(vw_array *array);

typedef enum vw_coding { VW_PLAIN, VW_DEFLATED, VW_BZIPPED, VW_DECIMAL, VW_HEXADECIMAL } vw_coding;

// Some of an array's voxels, in a file.
typedef struct vw_data_part {
    const char *path;
    vw_coding coding;
    uint64_t start;       // in the file
    uint64_t skip, size;  // of the decoded bytes
    bool counts_as_input; // it did not come out of an archive
} vw_data_part;

// Decodes a part onto the end of a scratch file, which becomes the array's data.
vw_status vw_array_append(vw_scan *scan, vw_array *array, const vw_data_part *part);

void vw_swap_bytes(void *values, size_t count, size_t width);
