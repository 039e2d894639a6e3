// What cache.c, which keeps the fields, shares with paging.c, which keeps the atlas's slots.
//
// Locks are taken in this order: the turn, `casting`, `lock`. One thread at a time has the turn, in
// the order of asking, and only it changes what is on the device. Casts go on meanwhile, except
// while it changes which pages are sealed.
#pragma once

#include "server/render/cache.h"

enum { VW_ROUND_PAGES = 8192 }; // the most that one turn decodes or seals for a field

typedef struct vw_slot {
    vw_cached_field *field; // NULL where it is free
    uint32_t page;
    uint32_t pinned; // it cannot be evicted while this is the cache's `round`
} vw_slot;

struct vw_cache {
    vw_sources *sources;
    vw_atlas *atlas;
    uint32_t capacity; // in slots
    uint64_t budget_bytes, side_limit;
    pthread_rwlock_t casting;
    atomic_uint clock; // ticks with each cast

    // The turn guards these.
    vw_slot *slots;
    uint32_t *free_slots; // a stack
    uint32_t round;
    void *scratch, *lists; // on the device: decoded bricks, and what kernels are told to do
    size_t scratch_bytes;
    struct vw_plan *plan;

    // Changed with the turn, and read by the report.
    atomic_uint free_count;
    atomic_ullong side_bytes; // fields' tables and compressed bricks
    atomic_ullong compressed_bytes, decoded_bricks, evicted_pages;

    pthread_mutex_t
        lock; // guards the rest; the list changes only with the turn too, except in order
    pthread_cond_t turn_ended;
    uint64_t next_ticket, serving;
    vw_cached_field *newest;
    int field_count;
};

void vw_take_turn(vw_cache *cache);
void vw_end_turn(vw_cache *cache);

// With the turn: frees other fields' memory until `bytes` more fit beside the atlas, if it can.
bool vw_make_side_room(vw_cache *cache, vw_queue *queue, uint64_t bytes);

// With the turn: frees the slot of a page that no cast can reach.
void vw_free_page(vw_cache *cache, vw_cached_field *field, uint32_t page);

vw_status vw_paging_open(vw_cache *cache, vw_queue *queue);
void vw_paging_close(vw_cache *cache, vw_queue *queue);
