#include "server/render/cache_state.h"

#include <stdlib.h>

// Each field keeps a file open.
enum { MAX_FIELDS = 512 };

// Shares of the budget. The rest is for bricks on their way in.
static const double ATLAS_SHARE = 0.78, SIDE_SHARE = 0.13;

void vw_take_turn(vw_cache *cache) {
    pthread_mutex_lock(&cache->lock);
    for (uint64_t ticket = cache->next_ticket++; cache->serving != ticket;)
        pthread_cond_wait(&cache->turn_ended, &cache->lock);
    pthread_mutex_unlock(&cache->lock);
}

void vw_end_turn(vw_cache *cache) {
    pthread_mutex_lock(&cache->lock);
    cache->serving++;
    pthread_cond_broadcast(&cache->turn_ended);
    pthread_mutex_unlock(&cache->lock);
}

static void drop_compressed(vw_cache *cache, vw_queue *queue, vw_cached_field *field) {
    if (!field->compressed)
        return;
    vw_bricks_free(queue, field->compressed);
    field->compressed = NULL;
    cache->side_bytes -= field->compressed_bytes;
    cache->compressed_bytes -= field->compressed_bytes;
}

static bool is_idle(const vw_cached_field *field) {
    return field->users == 0;
}

static bool is_abandoned(const vw_cached_field *field) {
    return field->users == 0 && field->key.source->forgotten;
}

static bool has_idle_bricks(const vw_cached_field *field) {
    return field->users == 0 && field->compressed;
}

static bool has_bricks(const vw_cached_field *field) {
    return field->compressed;
}

// With the turn. If `take`, the field also leaves the list.
static vw_cached_field *oldest(vw_cache *cache, bool (*suits)(const vw_cached_field *), bool take) {
    pthread_mutex_lock(&cache->lock);
    vw_cached_field **found = NULL;
    for (vw_cached_field **place = &cache->newest; *place; place = &(*place)->older)
        if (suits(*place))
            found = place;
    vw_cached_field *field = found ? *found : NULL;
    if (field && take) {
        *found = field->older;
        cache->field_count--;
    }
    pthread_mutex_unlock(&cache->lock);
    return field;
}

// With the turn.
static bool drop_oldest(vw_cache *cache, vw_queue *queue, bool (*suits)(const vw_cached_field *)) {
    vw_cached_field *field = oldest(cache, suits, true);
    if (!field)
        return false;
    for (uint32_t page = 0; page < field->pages; page++)
        if (field->slots[page])
            vw_free_page(cache, field, page);
    drop_compressed(cache, queue, field);
    cache->side_bytes -= field->bytes;
    vw_source *source = field->key.source;
    vw_field_close(queue, field);
    vw_source_release(cache->sources, source);
    return true;
}

bool vw_make_side_room(vw_cache *cache, vw_queue *queue, uint64_t bytes) {
    while (bytes <= cache->side_limit && cache->side_bytes + bytes > cache->side_limit) {
        vw_cached_field *field = oldest(cache, has_idle_bricks, false);
        if (field)
            drop_compressed(cache, queue, field);
        else if (!drop_oldest(cache, queue, is_idle))
            return false;
    }
    return bytes <= cache->side_limit;
}

// Uses the field of `key` and makes it the newest. If there is none, `fresh` becomes it.
static vw_cached_field *find(vw_cache *cache, const vw_field_key *key, vw_cached_field *fresh) {
    pthread_mutex_lock(&cache->lock);
    vw_cached_field **place = &cache->newest;
    for (; *place; place = &(*place)->older) {
        const vw_field_key *own = &(*place)->key;
        if (own->source == key->source && own->time == key->time && own->channel == key->channel &&
            own->domain.low == key->domain.low && own->domain.high == key->domain.high)
            break;
    }
    vw_cached_field *found = *place ? *place : fresh;
    if (found) {
        cache->field_count += found == fresh;
        *place = found->older;
        found->older = cache->newest;
        cache->newest = found;
        found->users++;
    }
    pthread_mutex_unlock(&cache->lock);
    return found;
}

// With the turn.
static vw_status add_field(vw_cache *cache, vw_queue *queue, const vw_field_key *key,
                           vw_cached_field **field) {
    size_t bytes = vw_field_bytes(key->source);
    if (bytes > cache->side_limit)
        return vw_fail(VW_NO_MEMORY, "this volume needs a memory budget of at least %.0f MiB",
                       ceil((double)bytes / SIDE_SHARE / (1 << 20)));
    while (!vw_make_side_room(cache, queue, bytes)) {
        vw_cached_field *other = oldest(cache, has_bricks, false);
        if (!other)
            return vw_fail(VW_NO_MEMORY, "the memory budget is taken up by other volumes in use");
        drop_compressed(cache, queue, other);
    }
    if (cache->field_count >= MAX_FIELDS)
        drop_oldest(cache, queue, is_idle);
    VW_TRY(vw_field_open(queue, key, field));
    cache->side_bytes += bytes;
    vw_source_hold(cache->sources, key->source);
    find(cache, key, *field);
    return vw_ok();
}

vw_status vw_cache_acquire(vw_cache *cache, vw_queue *queue, const vw_field_key *key,
                           vw_cached_field **field) {
    *field = find(cache, key, NULL);
    if (*field)
        return vw_ok();
    vw_take_turn(cache);
    *field = find(cache, key, NULL);
    vw_status status = *field ? vw_ok() : add_field(cache, queue, key, field);
    vw_end_turn(cache);
    return status;
}

void vw_cache_sweep(vw_cache *cache, vw_queue *queue) {
    vw_take_turn(cache);
    while (drop_oldest(cache, queue, is_abandoned))
        continue;
    vw_end_turn(cache);
}

void vw_cache_release(vw_cache *cache, vw_queue *queue, vw_cached_field *field) {
    pthread_mutex_lock(&cache->lock);
    field->users--;
    bool abandoned = is_abandoned(field);
    pthread_mutex_unlock(&cache->lock);
    if (abandoned)
        vw_cache_sweep(cache, queue);
}

void vw_cache_report(vw_cache *cache, json_t *report) {
    pthread_mutex_lock(&cache->lock);
    int fields = cache->field_count;
    pthread_mutex_unlock(&cache->lock);
    uint64_t pages = cache->capacity - cache->free_count;
    const struct {
        const char *name;
        uint64_t value;
    } figures[] = {
        {"budget_bytes", cache->budget_bytes},
        {"cached_bytes", pages * VW_SLOT_TEXELS * sizeof(uint16_t) + cache->side_bytes},
        {"compressed_bytes", cache->compressed_bytes},
        {"cached_fields", (uint64_t)fields},
        {"cached_bricks", pages},
        {"brick_capacity", cache->capacity},
        {"decoded_bricks", cache->decoded_bricks},
        {"evicted_bricks", cache->evicted_pages},
    };
    for (size_t i = 0; i < VW_COUNT(figures); i++)
        json_object_set_new(report, figures[i].name, json_integer((json_int_t)figures[i].value));
}

vw_status vw_cache_open(vw_queue *queue, vw_sources *sources, uint64_t budget_bytes,
                        vw_cache **opened) {
    if (budget_bytes < VW_LEAST_BUDGET)
        return vw_fail(VW_INVALID, "the memory budget must be at least 4 MiB");
    vw_cache *cache = calloc(1, sizeof *cache);
    if (!cache)
        return vw_no_memory();
    cache->sources = sources;
    cache->budget_bytes = budget_bytes;
    cache->side_limit = (uint64_t)((double)budget_bytes * SIDE_SHARE);
    // Casts follow each other without a pause, and would otherwise keep new pages out for good.
    cache->casting = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    cache->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    cache->turn_ended = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    vw_status status = vw_atlas_open(vw_queue_device(queue),
                                     (uint64_t)((double)budget_bytes * ATLAS_SHARE), &cache->atlas);
    if (!VW_FAILED(status))
        status = vw_paging_open(cache, queue);
    if (VW_FAILED(status))
        vw_cache_close(cache, queue);
    else
        *opened = cache;
    return vw_in_context(status, "cannot reserve the memory budget");
}

void vw_cache_close(vw_cache *cache, vw_queue *queue) {
    if (!cache)
        return;
    while (drop_oldest(cache, queue, is_idle))
        continue;
    vw_paging_close(cache, queue);
    vw_atlas_close(cache->atlas);
    free(cache);
}
