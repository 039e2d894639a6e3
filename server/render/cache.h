// The brick cache: what all users share of one device's memory, under one budget.
//
// It holds fields, their decoded pages and, where they fit, their compressed bricks, and gives up
// whichever was used longest ago. Any thread may call, each with a queue of its own.
#pragma once

#include "gpu/render.h"
#include "server/render/field.h"

enum { VW_LEAST_BUDGET = 4 << 20 };

typedef struct vw_cache vw_cache;

vw_status vw_cache_open(vw_queue *queue, vw_sources *sources, uint64_t budget_bytes,
                        vw_cache **opened);
void vw_cache_close(vw_cache *cache, vw_queue *queue);

// Adds the budget, what the cache holds and its counters to a JSON object.
void vw_cache_report(vw_cache *cache, json_t *report);

// A field stays until it is released. Its pages may go at any time outside a cast.
vw_status vw_cache_acquire(vw_cache *cache, vw_queue *queue, const vw_field_key *key,
                           vw_cached_field **field);
void vw_cache_release(vw_cache *cache, vw_queue *queue, vw_cached_field *field);

// Drops the fields of forgotten sources that nobody uses.
void vw_cache_sweep(vw_cache *cache, vw_queue *queue);

// Whether this many pages are so few that loading some in vain costs less than another pass.
bool vw_cache_is_roomy_for(const vw_cache *cache, uint64_t pages);

// What a pass found out about one field: the host's copy of what gpu/kernels/scene.h describes.
typedef struct vw_demand {
    vw_cached_field *field;
    const uint8_t *needed, *ahead; // each padded with zeros to a multiple of 8
    int32_t urgent;                // a page, or -1
} vw_demand;

// Brings in every urgent page and as many of the others as is sensible. With a `count` of 0 it
// waits only for pages that are being published. If it succeeds, the atlas stays as it is until
// vw_cache_end_cast. Adds the bricks that it decoded to `decoded`.
vw_status vw_cache_begin_cast(vw_cache *cache, vw_queue *queue, const vw_demand *demands, int count,
                              uint64_t *decoded, const vw_atlas **atlas);

// Call it once the queue has finished. Notes the pages that were needed as just used.
void vw_cache_end_cast(vw_cache *cache, const vw_demand *demands, int count);
