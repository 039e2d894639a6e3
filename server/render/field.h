// One channel of one time point, as the cache holds it on the device.
#pragma once

#include "server/render/transfer.h"
#include "server/volume/bricks.h"

typedef struct vw_field_key {
    vw_source *source;
    uint32_t time, channel;
    vw_domain domain;
} vw_field_key;

typedef struct vw_cached_field {
    // These do not change.
    vw_field_key key;
    uint32_t pages, first_brick;
    vw_field field;
    vw_conversion conversion;
    const vw_station *stations;
    void *memory; // holds the three above's arrays
    size_t bytes;

    atomic_uint *used; // for each page, the cache's clock when a ray last needed it

    // The cache's turn guards these.
    int32_t *slots; // what field.slots becomes when it is next published
    bool stale;     // a page that the device takes for sealed has lost its slot
    bool has_lost_pages;
    vw_bricks *compressed;     // all of its bricks, or NULL
    uint64_t compressed_bytes; // what they take or would take; 0 until measured

    // The cache's lock guards these.
    int users;
    struct vw_cached_field *older;
} vw_cached_field;

// The device memory that vw_field_open takes.
size_t vw_field_bytes(const vw_source *source);

// Starts without pages. It waits for the queue, so that any other may use the field.
vw_status vw_field_open(vw_queue *queue, const vw_field_key *key, vw_cached_field **opened);
void vw_field_close(vw_queue *queue, vw_cached_field *field);
