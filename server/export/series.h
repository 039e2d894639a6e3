// The DICOM instances of a stored series, given back with their attributes and pixel values.
//
// A series is a snapshot that any number of threads may read. Calls wait for the disk and decode on
// the CPU, so keep them off event loops. Recent series and 256 MiB of decoded slices are cached for
// the process, so opening a series for each request is cheap. Bytes that come back are from malloc.
#pragma once

#include "protocol/status.h"

#include <jansson.h>
#include <stdint.h>

#define VW_EXPLICIT_LITTLE_ENDIAN "1.2.840.10008.1.2.1"

typedef struct vw_series vw_series;

typedef struct vw_held {
    char uid[72], class_uid[72];
    uint32_t frames; // 0 for an object without pixels
    // The transfer syntax of an instance that is still held compressed, or NULL. Only colour and
    // lossy images, video, and images that have not joined a volume yet are.
    const char *compressed_syntax;
} vw_held;

typedef enum vw_encoding {
    VW_AS_STORED,    // implicit VR and big-endian stay so; files that were kept whole are unchanged
    VW_EXPLICIT,     // in compressed_syntax if there is one, else Explicit VR Little Endian
    VW_UNCOMPRESSED, // Explicit VR Little Endian; VW_UNSUPPORTED for video
} vw_encoding;

// `store` is its folder, and `key` is what vw_series_key or a search gives. Where two volumes have
// an instance of one UID, the first to arrive counts. VW_NOT_FOUND if there is no instance.
vw_status vw_series_open(const char *store, const char *key, vw_series **series);
// The instances of one .vxw file.
vw_status vw_series_open_volume(const char *path, vw_series **series);
void vw_series_close(vw_series *series);

// Instances come slice by slice, which is also the fastest order to read them in.
size_t vw_series_count(const vw_series *series);
const vw_held *vw_series_instance(const vw_series *series, size_t index);
vw_status vw_series_find(const vw_series *series, const char *uid, size_t *index);

// A whole file of PS3.10.
vw_status vw_series_file(vw_series *series, size_t index, vw_encoding encoding, uint8_t **bytes,
                         size_t *size);

// One frame, from 0: its codestream if it is held compressed and `encoding` allows that, or else
// its samples, little-endian. Compressed colour decodes to interleaved RGB.
vw_status vw_series_frame(vw_series *series, size_t index, uint32_t frame, vw_encoding encoding,
                          uint8_t **bytes, size_t *size);

// A new reference to the attributes as DICOM JSON (PS3.18 F), in UTF-8. Pixel data and binary
// values past 1 KiB get the BulkDataURI `bulk_url`/PATH, or are left out if `bulk_url` is NULL. A
// PATH is a tag, after any tags and item numbers that lead to it: "7FE00010",
// "54000100/0/54001010".
vw_status vw_series_metadata(vw_series *series, size_t index, const char *bulk_url, json_t **json);

// The value at a PATH, little-endian. Pixel data comes uncompressed, all frames together.
vw_status vw_series_bulk(vw_series *series, size_t index, const char *path, uint8_t **bytes,
                         size_t *size);
