#include "server/render/field.h"

#include "gpu/render.h"

#include <stdlib.h>
#include <string.h>

// Where each array lies in a field's memory. All before `slots` is uploaded, and the rest cleared.
typedef struct layout {
    size_t ramps, stations, page_ranges, lut, slots, cell_ranges, end;
} layout;

static layout layout_of(const vw_source *source) {
    size_t pages = vw_bricks_per_layer(source->shape), slices = source->shape->dims[2];
    layout at = {0};
    at.stations = at.ramps + slices * sizeof(vw_ramp);
    at.page_ranges = at.stations + (source->grid.stations ? slices * sizeof(vw_station) : 0);
    at.lut = at.page_ranges + pages * sizeof(int32_t);
    at.slots =
        VW_ROUND_UP(at.lut + source->description->modality_lut.count * sizeof(uint16_t), 128);
    at.cell_ranges = VW_ROUND_UP(at.slots + pages * sizeof(int32_t), 128);
    at.end = at.cell_ranges + pages * VW_PAGE_CELLS * sizeof(int32_t);
    return at;
}

size_t vw_field_bytes(const vw_source *source) {
    return layout_of(source).end;
}

// Its arrays are those at `memory`.
static vw_conversion conversion_of(const vw_source *source, const char *memory, layout at) {
    const vw_description *description = source->description;
    const double *padding = description->padding;
    const vw_lut *lut = &description->modality_lut;
    return (vw_conversion){
        .type = vw_brick_type(source->shape->type),
        .labels = source->shape->labels,
        .padding = {description->padded ? fmin(padding[0], padding[1]) : INFINITY,
                    description->padded ? fmax(padding[0], padding[1]) : -INFINITY},
        .ramps = (const vw_ramp *)(memory + at.ramps),
        .lut = lut->count ? (const uint16_t *)(memory + at.lut) : NULL,
        .lut_first = lut->first,
        .lut_count = lut->count};
}

typedef struct bounds {
    int32_t lowest, highest;
} bounds;

static void widen(bounds *range, int32_t texel) {
    range->lowest = VW_MIN(range->lowest, texel);
    range->highest = VW_MAX(range->highest, texel);
}

// The texels that stored values within `stored` can have in `slices` slices from `ramps` on.
static bounds bound_brick(const vw_conversion *conversion, const double stored[2],
                          const vw_ramp *ramps, uint32_t slices, bool lut_ascends) {
    const double *padding = conversion->padding;
    if (!(stored[0] <= stored[1]) || (stored[0] >= padding[0] && stored[1] <= padding[1]))
        return (bounds){VW_HOLE, VW_HOLE};
    bool ordered = conversion->labels ? stored[0] >= 0 && stored[1] < VW_TOP_TEXEL
                                      : !conversion->lut || lut_ascends;
    if (!ordered && stored[0] < stored[1])
        return (bounds){VW_HOLE, VW_TOP_TEXEL};
    vw_conversion unpadded = *conversion;
    unpadded.padding[0] = INFINITY;
    bounds range = {VW_TOP_TEXEL, VW_HOLE};
    for (uint32_t i = 0; i < 2 * slices; i++)
        widen(&range, vw_texel(&unpadded, ramps[i / 2], stored[i % 2]));
    if (!conversion->labels) // a device may round the other way
        range = (bounds){VW_MAX(range.lowest - 1, 0), VW_MIN(range.highest + 1, VW_TOP_TEXEL)};
    if (conversion->type == VW_F32 || (stored[1] >= padding[0] && stored[0] <= padding[1]))
        range.lowest = VW_HOLE;
    return range;
}

// A page's samples also touch the next brick along each axis.
static void spread_bounds(const int32_t along[3], uint32_t pages, bounds *ranges) {
    uint32_t stride = 1;
    for (int axis = 0; axis < 3; axis++) {
        uint32_t line = stride * (uint32_t)along[axis];
        for (uint32_t next = stride; next < pages; next++)
            if (next % line >= stride) {
                widen(&ranges[next - stride], ranges[next].lowest);
                widen(&ranges[next - stride], ranges[next].highest);
            }
        stride = line;
    }
}

static vw_status bound_pages(const vw_cached_field *field, const vw_conversion *conversion,
                             int32_t *page_ranges) {
    const vw_source *source = field->key.source;
    double (*stored)[2] = malloc(field->pages * sizeof *stored);
    bounds *ranges = calloc(field->pages, sizeof *ranges);
    vw_status status = stored && ranges ? vw_file_brick_ranges(source->file, field->first_brick,
                                                               field->pages, stored)
                                        : vw_no_memory();
    if (stored && ranges && !VW_FAILED(status)) {
        bool ascends = true;
        for (uint32_t i = 1; i < conversion->lut_count; i++)
            ascends &= conversion->lut[i - 1] <= conversion->lut[i];
        for (uint32_t page = 0; page < field->pages; page++) {
            uint32_t z = page / vw_bricks_per_slab(source->shape) * VW_BRICK_Z;
            uint32_t slices = VW_MIN(source->shape->dims[2] - z, (uint32_t)VW_BRICK_Z);
            ranges[page] = bound_brick(conversion, stored[page], conversion->ramps + z,
                                       source->description->slice_rescale ? slices : 1, ascends);
        }
        spread_bounds(field->field.pages, field->pages, ranges);
        for (uint32_t page = 0; page < field->pages; page++)
            page_ranges[page] =
                vw_texel_range((uint32_t)ranges[page].lowest, (uint32_t)ranges[page].highest);
    }
    free(stored);
    free(ranges);
    return status;
}

static vw_status write_tables(const vw_cached_field *field, layout at, char *host) {
    const vw_field_key *key = &field->key;
    const vw_source *source = key->source;
    const vw_lut *lut = &source->description->modality_lut;
    uint32_t slices = source->shape->dims[2];
    for (uint32_t z = 0; z < slices; z++)
        ((vw_ramp *)(host + at.ramps))[z] = vw_ramp_of(
            key->domain, vw_slice_rescale(source->description, source->shape, key->time, z));
    for (uint32_t i = 0; i < lut->count; i++)
        ((uint16_t *)(host + at.lut))[i] =
            (uint16_t)vw_ramp_texel(vw_ramp_of(key->domain, (vw_rescale){1, 0}), lut->values[i]);
    if (source->grid.stations)
        memcpy(host + at.stations, source->grid.stations, slices * sizeof(vw_station));
    vw_conversion conversion = conversion_of(source, host, at);
    return bound_pages(field, &conversion, (int32_t *)(host + at.page_ranges));
}

static vw_status put_on_device(vw_queue *queue, vw_cached_field *field, layout at, char *host) {
    const vw_source *source = field->key.source;
    VW_TRY(write_tables(field, at, host));
    VW_TRY(vw_queue_alloc(queue, at.end, &field->memory));
    char *memory = field->memory;
    field->conversion = conversion_of(source, memory, at);
    field->stations = source->grid.stations ? (const vw_station *)(memory + at.stations) : NULL;
    field->field.page_ranges = (int32_t *)(memory + at.page_ranges);
    field->field.slots = (int32_t *)(memory + at.slots);
    field->field.cell_ranges = (int32_t *)(memory + at.cell_ranges);
    VW_TRY(vw_queue_upload(queue, memory, host, at.slots));
    VW_TRY(vw_queue_clear(queue, memory + at.slots, at.end - at.slots));
    return vw_queue_wait(queue);
}

vw_status vw_field_open(vw_queue *queue, const vw_field_key *key, vw_cached_field **opened) {
    const vw_shape *shape = key->source->shape;
    layout at = layout_of(key->source);
    vw_cached_field *field = calloc(1, sizeof *field);
    if (!field)
        return vw_no_memory();
    field->key = *key;
    field->pages = vw_bricks_per_layer(shape);
    field->first_brick = vw_layer(shape, key->time, key->channel) * field->pages;
    field->bytes = at.end;
    for (int axis = 0; axis < 3; axis++) {
        field->field.dims[axis] = (int32_t)shape->dims[axis];
        field->field.pages[axis] = (int32_t)vw_bricks_along(shape, axis);
    }
    field->used = calloc(field->pages, sizeof *field->used);
    field->slots = calloc(field->pages, sizeof *field->slots);
    char *host = calloc(1, at.slots);
    vw_status status = field->used && field->slots && host ? put_on_device(queue, field, at, host)
                                                           : vw_no_memory();
    free(host);
    if (VW_FAILED(status))
        vw_field_close(queue, field);
    else
        *opened = field;
    return status;
}

void vw_field_close(vw_queue *queue, vw_cached_field *field) {
    if (field->compressed)
        vw_bricks_free(queue, field->compressed);
    vw_queue_free(queue, field->memory);
    free(field->used);
    free(field->slots);
    free(field);
}
