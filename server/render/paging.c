// Brings the pages that rays ask for into the atlas, and evicts others to make room.
#include "server/render/cache_state.h"

#include <stdlib.h>
#include <string.h>

enum {
    NEIGHBORHOOD = 27,
    PLANNED = VW_SLOT_MASK, // in a field's `slots` while a brick is on its way
    AGES = 256,
    ROOMY_PAGES = 16384,
    // In casts. Pages that no ray has sampled start old, so that they do not push out those in use.
    UNTRIED_AGE = 100,
    LENDER_AGE = 1000,
};

// One field's part of a turn.
typedef struct vw_plan {
    vw_cached_field *field;
    uint32_t allowance; // how many more slots it may pin
    uint32_t seal_count, arrival_count;
    uint32_t seals[VW_ROUND_PAGES];
    vw_arrival arrivals[VW_ROUND_PAGES];
    uint32_t bricks[VW_ROUND_PAGES];
    vw_target targets[VW_ROUND_PAGES];
} vw_plan;

vw_status vw_paging_open(vw_cache *cache, vw_queue *queue) {
    uint32_t capacity = vw_atlas_slots(cache->atlas);
    cache->slots = calloc(capacity, sizeof *cache->slots);
    cache->free_slots = malloc(capacity * sizeof *cache->free_slots);
    cache->plan = malloc(sizeof *cache->plan);
    if (!cache->slots || !cache->free_slots || !cache->plan)
        return vw_no_memory();
    for (uint32_t i = 0; i < capacity; i++)
        cache->free_slots[i] = capacity - 1 - i;
    cache->free_count = cache->capacity = capacity;
    // A GPU wants all bricks in one launch, and a CPU wants them still in its cache afterwards.
    uint64_t most = vw_device_is_cpu(vw_queue_device(queue)) ? 8 << 20 : 256 << 20;
    cache->scratch_bytes = VW_MIN(cache->budget_bytes / 24, most);
    VW_TRY(vw_queue_alloc(queue, cache->scratch_bytes, &cache->scratch));
    VW_TRY(vw_queue_alloc(queue, sizeof cache->plan->arrivals, &cache->lists));
    return vw_queue_wait(queue);
}

void vw_paging_close(vw_cache *cache, vw_queue *queue) {
    vw_queue_free(queue, cache->scratch);
    vw_queue_free(queue, cache->lists);
    free(cache->slots);
    free(cache->free_slots);
    free(cache->plan);
}

bool vw_cache_is_roomy_for(const vw_cache *cache, uint64_t pages) {
    return pages <= VW_MIN(cache->capacity, (uint32_t)ROOMY_PAGES);
}

void vw_free_page(vw_cache *cache, vw_cached_field *field, uint32_t page) {
    uint32_t slot = (uint32_t)field->slots[page] & VW_SLOT_MASK;
    field->slots[page] = 0;
    cache->slots[slot].field = NULL;
    cache->free_slots[cache->free_count++] = slot;
}

// The first marked page from `page` on, or a number past the last.
static uint32_t next_marked(const uint8_t *marks, uint32_t page, uint32_t pages) {
    for (uint64_t eight; page < pages && !marks[page];) {
        memcpy(&eight, marks + (page & ~7U), sizeof eight);
        page = eight ? page + 1 : (page | 7) + 1;
    }
    return page;
}

#define EACH_MARKED(page, marks, pages)                                  \
    for (uint32_t page = next_marked(marks, 0, pages); (page) < (pages); \
         (page) = next_marked(marks, (page) + 1, pages))

static void pin(vw_cache *cache, vw_plan *plan, int32_t entry) {
    vw_slot *slot = &cache->slots[entry & VW_SLOT_MASK];
    plan->allowance -= slot->pinned != cache->round && plan->allowance > 0;
    slot->pinned = cache->round;
}

// Plans to seal a page, and to decode what that needs. Returns false once the plan is full.
static bool plan_page(vw_cache *cache, vw_plan *plan, uint32_t page) {
    vw_cached_field *field = plan->field;
    if (field->slots[page] & VW_SEALED)
        return true;
    if (plan->allowance < NEIGHBORHOOD || plan->seal_count == VW_ROUND_PAGES ||
        plan->arrival_count > VW_ROUND_PAGES - NEIGHBORHOOD)
        return false;
    const int32_t *pages = field->field.pages;
    int32_t x = (int32_t)page % pages[0], y = (int32_t)page / pages[0] % pages[1];
    int32_t z = (int32_t)page / pages[0] / pages[1];
    for (int32_t k = VW_MAX(z - 1, 0); k < VW_MIN(z + 2, pages[2]); k++)
        for (int32_t j = VW_MAX(y - 1, 0); j < VW_MIN(y + 2, pages[1]); j++)
            for (int32_t i = VW_MAX(x - 1, 0); i < VW_MIN(x + 2, pages[0]); i++) {
                int32_t *entry = &field->slots[(k * pages[1] + j) * pages[0] + i];
                if (*entry & VW_DECODED) {
                    pin(cache, plan, *entry);
                } else if (!*entry) {
                    *entry = PLANNED;
                    plan->arrival_count++;
                    plan->allowance--;
                }
            }
    plan->seals[plan->seal_count++] = page;
    return true;
}

static void make_plan(vw_cache *cache, const vw_demand *demands, int count, int index) {
    const vw_demand *demand = &demands[index];
    vw_plan *plan = cache->plan;
    vw_cached_field *field = plan->field = demand->field;
    plan->allowance = plan->seal_count = plan->arrival_count = 0;
    cache->round++;
    for (int i = 0; i < count; i++)
        if (demands[i].urgent >= 0 && demands[i].field->slots[demands[i].urgent])
            pin(cache, plan, demands[i].field->slots[demands[i].urgent]);
    plan->allowance = VW_MAX(cache->capacity * 3 / 4 / (uint32_t)count, (uint32_t)NEIGHBORHOOD);

    bool room = demand->urgent < 0 || plan_page(cache, plan, (uint32_t)demand->urgent);
    EACH_MARKED(page, demand->needed, field->pages) {
        room = room && ((int32_t)page == demand->urgent || plan_page(cache, plan, page));
    }
    EACH_MARKED(page, demand->ahead, field->pages) {
        room = room && (demand->needed[page] || plan_page(cache, plan, page));
    }
    for (uint32_t page = 0, found = 0; found < plan->arrival_count; page++)
        if (field->slots[page] == PLANNED) {
            field->slots[page] = 0;
            plan->arrivals[found++].page = page;
        }
}

// Exact for recent pages and coarser for old ones. A page that only lent its texels goes sooner.
static int age_of(const vw_cache *cache, const vw_slot *slot, uint32_t now) {
    if (!slot->field || slot->pinned == cache->round)
        return -1;
    uint32_t ticks =
        now - atomic_load_explicit(&slot->field->used[slot->page], memory_order_relaxed);
    float age = (ticks > INT32_MAX ? 0 : (float)ticks) + 1;
    if (!(slot->field->slots[slot->page] & VW_SEALED))
        age = 4 * age + LENDER_AGE;
    int exponent = 0;
    float fraction = frexpf(age, &exponent);
    return VW_MIN(exponent * 8 + (int)(fraction * 16) - 16, AGES - 1);
}

static vw_status publish(vw_queue *queue, vw_cached_field *field) {
    field->stale = false;
    return vw_queue_upload(queue, field->field.slots, field->slots,
                           field->pages * sizeof *field->slots);
}

// Frees the oldest pages until `wanted` slots are free. Ages only fall while it runs.
static void free_oldest(vw_cache *cache, uint32_t wanted) {
    uint32_t now = cache->clock, counts[AGES] = {0};
    for (uint32_t i = 0; i < cache->capacity; i++) {
        int age = age_of(cache, &cache->slots[i], now);
        counts[VW_MAX(age, 0)] += age >= 0;
    }
    int youngest = AGES - 1;
    uint32_t left = wanted - cache->free_count; // in the end, how many of the youngest age go
    while (youngest > 0 && counts[youngest] < left)
        left -= counts[youngest--];
    for (uint32_t i = 0; i < cache->capacity; i++) {
        vw_slot *slot = &cache->slots[i];
        int age = age_of(cache, slot, now);
        if (age < youngest || (age == youngest && left == 0))
            continue;
        left -= age == youngest;
        slot->field->stale |= (slot->field->slots[slot->page] & VW_SEALED) != 0;
        slot->field->has_lost_pages = true;
        cache->evicted_pages++;
        vw_free_page(cache, slot->field, slot->page);
    }
}

static vw_status evict(vw_cache *cache, vw_queue *queue, uint32_t wanted) {
    if (cache->free_count >= wanted)
        return vw_ok();
    while (cache->free_count < wanted)
        free_oldest(cache, wanted);
    vw_status status = vw_ok();
    pthread_rwlock_wrlock(&cache->casting);
    pthread_mutex_lock(&cache->lock);
    for (vw_cached_field *field = cache->newest; field && !VW_FAILED(status); field = field->older)
        if (field->stale)
            status = publish(queue, field);
    pthread_mutex_unlock(&cache->lock);
    if (!VW_FAILED(status))
        status = vw_queue_wait(queue);
    pthread_rwlock_unlock(&cache->casting);
    return status;
}

// Loads all of a field's bricks to stay, if they fit and many are wanted or will be wanted again.
static vw_status keep_compressed(vw_cache *cache, vw_queue *queue, const vw_plan *plan) {
    vw_cached_field *field = plan->field;
    vw_file *file = field->key.source->file;
    uint64_t most = cache->side_limit - field->bytes;
    uint32_t layers = vw_brick_count(field->key.source->shape) / field->pages;
    if (field->compressed || field->compressed_bytes > most ||
        vw_file_stream_bytes(file) / layers > most ||
        (plan->arrival_count < field->pages / 2 && !field->has_lost_pages))
        return vw_ok();
    uint32_t *all = malloc(field->pages * sizeof *all);
    if (!all)
        return vw_no_memory();
    for (uint32_t page = 0; page < field->pages; page++)
        all[page] = field->first_brick + page;
    vw_status status = field->compressed_bytes ? vw_ok()
                                               : vw_bricks_measure(file, all, field->pages, 0,
                                                                   &field->compressed_bytes);
    if (!VW_FAILED(status) && field->compressed_bytes <= most &&
        vw_make_side_room(cache, queue, field->compressed_bytes))
        status = vw_bricks_load(file, queue, all, field->pages, 0, &field->compressed);
    if (field->compressed) {
        cache->side_bytes += field->compressed_bytes;
        cache->compressed_bytes += field->compressed_bytes;
    }
    free(all);
    return status;
}

static vw_status decode_some(vw_cache *cache, vw_queue *queue, vw_plan *plan,
                             const vw_arrival *arrivals, uint32_t count) {
    vw_cached_field *field = plan->field;
    vw_bricks *bricks = field->compressed;
    for (uint32_t i = 0; i < count; i++) {
        plan->bricks[i] = field->first_brick + arrivals[i].page;
        plan->targets[i] =
            (vw_target){(uint64_t)i * VW_BRICK_VOXELS, bricks ? arrivals[i].page : i};
    }
    if (!bricks)
        VW_TRY(vw_bricks_load(field->key.source->file, queue, plan->bricks, count, 0, &bricks));
    const vw_output output = {cache->scratch, VW_BRICK_X, (uint64_t)VW_BRICK_X * VW_BRICK_Y, 0};
    vw_status status = vw_queue_upload(queue, cache->lists, arrivals, count * sizeof *arrivals);
    if (!VW_FAILED(status))
        status = vw_queue_decode(queue, vw_bricks_batch(bricks), plan->targets, count, &output);
    if (!VW_FAILED(status))
        status = vw_queue_install(queue, cache->atlas, &field->field, &field->conversion,
                                  &(vw_delivery){cache->scratch, cache->lists, count});
    if (!field->compressed)
        vw_bricks_free(queue, bricks);
    return status;
}

// The bricks go into the topmost free slots, and keep them only if all decode.
static vw_status decode_plan(vw_cache *cache, vw_queue *queue, vw_plan *plan) {
    vw_cached_field *field = plan->field;
    VW_TRY(keep_compressed(cache, queue, plan));
    VW_TRY(evict(cache, queue, plan->arrival_count));
    for (uint32_t i = 0; i < plan->arrival_count; i++)
        plan->arrivals[i].slot = cache->free_slots[cache->free_count - 1 - i];
    uint32_t batch =
        (uint32_t)(cache->scratch_bytes / VW_BRICK_VOXELS / vw_type_bytes(field->conversion.type));
    vw_status status = vw_ok();
    for (uint32_t first = 0; first < plan->arrival_count && !VW_FAILED(status); first += batch)
        status = decode_some(cache, queue, plan, plan->arrivals + first,
                             VW_MIN(batch, plan->arrival_count - first));
    vw_status waited = vw_queue_wait(queue);
    VW_TRY(VW_FAILED(status) && waited.code != VW_DEVICE ? status : waited);

    for (uint32_t i = 0; i < plan->arrival_count; i++) {
        vw_arrival arrival = plan->arrivals[i];
        cache->slots[arrival.slot] = (vw_slot){field, arrival.page, cache->round};
        field->slots[arrival.page] = (int32_t)arrival.slot | VW_DECODED;
        field->used[arrival.page] = cache->clock;
    }
    cache->free_count -= plan->arrival_count;
    cache->decoded_bricks += plan->arrival_count;
    return vw_ok();
}

static vw_status seal_plan(vw_cache *cache, vw_queue *queue, const vw_plan *plan) {
    vw_cached_field *field = plan->field;
    for (uint32_t i = 0; i < plan->seal_count; i++) {
        field->slots[plan->seals[i]] |= VW_SEALED;
        field->used[plan->seals[i]] = cache->clock - UNTRIED_AGE;
    }
    VW_TRY(publish(queue, field));
    VW_TRY(vw_queue_upload(queue, cache->lists, plan->seals, plan->seal_count * sizeof(uint32_t)));
    VW_TRY(vw_queue_seal(queue, cache->atlas, &field->field, cache->lists, plan->seal_count));
    return vw_queue_wait(queue);
}

static vw_status meet_demands(vw_cache *cache, vw_queue *queue, const vw_demand *demands, int count,
                              uint64_t *decoded) {
    vw_plan *plan = cache->plan;
    for (int i = 0; i < count; i++) {
        make_plan(cache, demands, count, i);
        if (plan->arrival_count)
            VW_TRY(decode_plan(cache, queue, plan));
        *decoded += plan->arrival_count;
        if (!plan->seal_count)
            continue;
        pthread_rwlock_wrlock(&cache->casting);
        vw_status status = seal_plan(cache, queue, plan);
        pthread_rwlock_unlock(&cache->casting);
        VW_TRY(status);
    }
    return vw_ok();
}

vw_status vw_cache_begin_cast(vw_cache *cache, vw_queue *queue, const vw_demand *demands, int count,
                              uint64_t *decoded, const vw_atlas **atlas) {
    *atlas = cache->atlas;
    if (count == 0) {
        pthread_rwlock_rdlock(&cache->casting);
        return vw_ok();
    }
    vw_take_turn(cache);
    vw_status status = meet_demands(cache, queue, demands, count, decoded);
    // Before the turn ends, so that the urgent pages last until the pass has moved a ray on.
    if (!VW_FAILED(status))
        pthread_rwlock_rdlock(&cache->casting);
    vw_end_turn(cache);
    return status;
}

void vw_cache_end_cast(vw_cache *cache, const vw_demand *demands, int count) {
    pthread_rwlock_unlock(&cache->casting);
    uint32_t now = ++cache->clock;
    for (int i = 0; i < count; i++)
        EACH_MARKED(page, demands[i].needed, demands[i].field->pages) {
            atomic_store_explicit(&demands[i].field->used[page], now, memory_order_relaxed);
        }
}
