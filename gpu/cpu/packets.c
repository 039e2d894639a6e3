#include "gpu/cpu/packets.h"

#include "gpu/cpu/sampler.h"

#include "gpu/kernels/cast.h"
#include "gpu/kernels/occlusion.h"
#include "gpu/kernels/plain.h"

#include <string.h>

enum {
    PACKET_X = VW_LANES == 4 ? 2 : 4,
    PACKET_Y = VW_LANES / PACKET_X,
    TILE_PACKETS = VW_TILE * VW_TILE / VW_LANES,
};

typedef struct pixels {
    vw_ints x, y;
} pixels;

VW_INLINE pixels pixels_of(vw_tile tile, int packet) {
    vw_ints lanes = {0};
    VW_UNROLL
    for (int lane = 0; lane < VW_LANES; lane++)
        lanes[lane] = lane;
    int left = tile.left + packet % (VW_TILE / PACKET_X) * PACKET_X;
    int top = tile.top + packet / (VW_TILE / PACKET_X) * PACKET_Y;
    return (pixels){left + (lanes & (PACKET_X - 1)), top + lanes / PACKET_X};
}

#define CASTER(name, reduction, simple)                                  \
    static void name(const vw_sampler *sampler, vw_tile tile) {          \
        for (int packet = 0; packet < TILE_PACKETS; packet++) {          \
            pixels at = pixels_of(tile, packet);                         \
            vw_cast(sampler, tile.scene, reduction, at.x, at.y, simple); \
        }                                                                \
    }

CASTER(cast_composite, VW_COMPOSITE, true)
CASTER(cast_banded, VW_BANDED, true)
CASTER(cast_surface, VW_SURFACE, true)
CASTER(cast_maximum, VW_MAXIMUM, true)
CASTER(cast_minimum, VW_MINIMUM, true)
CASTER(cast_mean, VW_MEAN, true)
CASTER(cast_integral, VW_INTEGRAL, true)
CASTER(cast_anything, tile.scene->reduction, false)

static void cast(const uint16_t *atlas, vw_tile tile) {
    static void (*const simple[])(const vw_sampler *, vw_tile) = {
        [VW_COMPOSITE] = cast_composite, [VW_BANDED] = cast_banded,   [VW_SURFACE] = cast_surface,
        [VW_MAXIMUM] = cast_maximum,     [VW_MINIMUM] = cast_minimum, [VW_MEAN] = cast_mean,
        [VW_INTEGRAL] = cast_integral};
    const vw_sampler sampler = {atlas};
    if (vw_scene_is_simple(tile.scene))
        simple[tile.scene->reduction](&sampler, tile);
    else
        cast_anything(&sampler, tile);
}

static void cast_plainly(const uint16_t *texels, vw_tile tile) {
    const vw_dense dense = {texels, tile.scene->channel[0].field.dims};
    for (int packet = 0; packet < TILE_PACKETS; packet++) {
        pixels at = pixels_of(tile, packet);
        vw_cast_plainly(&dense, tile.scene, tile.scene->reduction, at.x, at.y);
    }
}

static void occlude(vw_tile tile) {
    for (int packet = 0; packet < TILE_PACKETS; packet++) {
        pixels at = pixels_of(tile, packet);
        vw_occlude(tile.scene, at.x, at.y);
    }
}

VW_INLINE uint16_t *texel_of(uint16_t *atlas, int32_t slot, int32_t x, int32_t y, int32_t z) {
    return atlas + (size_t)slot * VW_SLOT_TEXELS + (z * VW_LAYER + y * VW_ROW + x);
}

// The two halves of vw_texel, so that the usual one becomes SIMD.
VW_INLINE void convert_row(const vw_conversion *conversion, vw_type type, vw_ramp ramp,
                           const void *voxels, int first, int count, uint16_t *restrict row) {
    if (conversion->labels || conversion->lut || count < VW_BRICK_X) {
        for (int x = 0; x < count; x++)
            row[x] = (uint16_t)vw_texel(conversion, ramp, vw_stored_at(voxels, type, first + x));
        return;
    }
    for (int x = 0; x < VW_BRICK_X; x++) {
        double stored = vw_stored_at(voxels, type, first + x);
        int32_t texel = vw_ramp_texel(ramp, stored);
        row[x] = (uint16_t)(vw_is_hole(conversion, stored) ? VW_HOLE : texel);
    }
}

VW_INLINE void convert_brick(uint16_t *atlas, const vw_field *field, vw_conversion conversion,
                             vw_type type, const void *voxels, vw_arrival arrival) {
    int32_t origin[3];
    vw_page_origin(field, arrival.page, origin);
    int width = VW_MIN(VW_BRICK_X, field->dims[0] - origin[0]);
    for (int z = 0; z < VW_MIN(VW_BRICK_Z, field->dims[2] - origin[2]); z++)
        for (int y = 0; y < VW_MIN(VW_BRICK_Y, field->dims[1] - origin[1]); y++)
            convert_row(
                &conversion, type, conversion.ramps[origin[2] + z], voxels,
                (z * VW_BRICK_Y + y) * VW_BRICK_X, width,
                texel_of(atlas, (int32_t)arrival.slot, VW_APRON, y + VW_APRON, z + VW_APRON));
}

static void install(uint16_t *atlas, const vw_field *field, const vw_conversion *conversion,
                    const void *voxels, vw_arrival arrival) {
    VW_UNROLL
    for (vw_type type = 0; type <= VW_F32; type++)
        if (type == conversion->type)
            convert_brick(atlas, field, *conversion, type, voxels, arrival);
}

static const uint16_t *source_of(uint16_t *atlas, const vw_field *field, const int32_t origin[3],
                                 int32_t x, int32_t y, int32_t z) {
    int32_t at[3] = {x, y, z};
    int32_t slot = vw_apron_source(field, origin, at);
    return texel_of(atlas, slot, at[0], at[1], at[2]);
}

// Other threads read this page's own voxels meanwhile, so it leaves those alone.
static void fill_apron(uint16_t *atlas, const vw_field *field, uint32_t page, int32_t slot) {
    int32_t origin[3];
    vw_page_origin(field, page, origin);
    int end = VW_APRON + VW_MIN(VW_BRICK_X, field->dims[0] - origin[0]);
    for (int z = 0; z < VW_SLOT_Z; z++)
        for (int y = 0; y < VW_SLOT_Y; y++) {
            uint16_t *row = texel_of(atlas, slot, 0, y, z);
            const uint16_t *middle = source_of(atlas, field, origin, VW_APRON, y, z);
            if (middle != row + VW_APRON)
                memcpy(row + VW_APRON, middle, (size_t)(end - VW_APRON) * sizeof *row);
            row[0] = *source_of(atlas, field, origin, 0, y, z);
            const uint16_t *right = source_of(atlas, field, origin, end, y, z);
            bool more = origin[0] + end < field->dims[0];
            for (int x = end; x < VW_SLOT_X; x++)
                row[x] = right[more && x > end];
        }
}

typedef struct column_ranges {
    uint16_t lowest[VW_BRICK_X + 1], highest[VW_BRICK_X + 1];
} column_ranges;

// For each x, of the rows that a line of cells touches.
static column_ranges measure_columns(const uint16_t *first) {
    column_ranges ranges;
    memcpy(ranges.lowest, first, sizeof ranges.lowest);
    memcpy(ranges.highest, first, sizeof ranges.highest);
    for (int z = 0; z <= VW_CELL; z++)
        for (int y = 0; y <= VW_CELL; y++)
            for (int x = 0; x <= VW_BRICK_X; x++) {
                uint16_t texel = first[z * VW_LAYER + y * VW_ROW + x];
                ranges.lowest[x] = VW_MIN(ranges.lowest[x], texel);
                ranges.highest[x] = VW_MAX(ranges.highest[x], texel);
            }
    return ranges;
}

static void seal(uint16_t *atlas, const vw_field *field, uint32_t page) {
    int32_t slot = field->slots[page] & VW_SLOT_MASK;
    fill_apron(atlas, field, page, slot);
    int32_t *cell = field->cell_ranges + (size_t)page * VW_PAGE_CELLS;
    uint32_t page_lowest = VW_TOP_TEXEL, page_highest = 0;
    for (int line = 0; line < VW_CELLS_Y * VW_CELLS_Z; line++) {
        column_ranges ranges =
            measure_columns(texel_of(atlas, slot, VW_APRON, VW_APRON + line % VW_CELLS_Y * VW_CELL,
                                     VW_APRON + line / VW_CELLS_Y * VW_CELL));
        for (int first = 0; first < VW_BRICK_X; first += VW_CELL) {
            uint32_t lowest = VW_TOP_TEXEL, highest = 0;
            for (int x = first; x <= first + VW_CELL; x++) {
                lowest = VW_MIN(lowest, ranges.lowest[x]);
                highest = VW_MAX(highest, ranges.highest[x]);
            }
            *cell++ = vw_texel_range(lowest, highest);
            page_lowest = VW_MIN(page_lowest, lowest);
            page_highest = VW_MAX(page_highest, highest);
        }
    }
    field->page_ranges[page] = vw_texel_range(page_lowest, page_highest);
}

const vw_packets VW_PACKETS = {VW_LANES, cast, cast_plainly, occlude, install, seal};
