#include "protocol/codec/decode.h"

#include "protocol/codec/runs.h"
#include "protocol/codec/values.h"

static uint8_t *row_at(const vw_brick_output *output, size_t y, size_t z) {
    return output->voxels + z * output->slice_stride + y * output->row_stride;
}

// Takes every `step`th of the values. Each width has its own loop, so that it vectorizes.
VW_INLINE void set_row(uint8_t *row, uint32_t voxel_bytes, size_t count, const uint32_t *values,
                       size_t step) {
    for (size_t x = 0; voxel_bytes == 1 && x < count; x++)
        vw_set_voxel(row, 1, x, values[x * step]);
    for (size_t x = 0; voxel_bytes == 2 && x < count; x++)
        vw_set_voxel(row, 2, x, values[x * step]);
    for (size_t x = 0; voxel_bytes == 4 && x < count; x++)
        vw_set_voxel(row, 4, x, values[x * step]);
}

static void fill(const vw_brick_output *output, uint32_t bits) {
    uint32_t row[VW_BRICK_X];
    size_t bytes = (size_t)output->size[0] * output->voxel_bytes;
    set_row((uint8_t *)row, output->voxel_bytes, VW_BRICK_X, &bits, 0);
    for (size_t z = 0; z < output->size[2]; z++) {
        for (size_t y = 0; y < output->size[1]; y++) {
            size_t done = 0;
            for (; done + 16 <= bytes; done += 16)
                __builtin_memcpy(row_at(output, y, z) + done, row, 16);
            if (done < bytes)
                __builtin_memcpy(row_at(output, y, z) + done, row, bytes - done);
        }
    }
}

static bool decode_runs(const vw_brick *brick, vw_bytes segment, const vw_brick_output *output) {
    vw_runs_odds odds;
    vw_runs_slice slices[2];
    vw_runs_coder coder = vw_runs_start(segment.data, NULL, segment.size, &odds);
    size_t step = 1U << output->level;
    vw_runs_before_first(brick, &slices[1]);
    for (size_t z = 0; z < brick->size[2]; z++) {
        vw_runs_code_slice(&coder, brick, 8 * (int)output->voxel_bytes, &slices[z % 2],
                           &slices[1 - z % 2], false);
        for (size_t y = 0; z % step == 0 && y < output->size[1]; y++) {
            const uint32_t *values = slices[z % 2].values + y * step * VW_BRICK_X;
            uint8_t *row = row_at(output, y, z / step);
            if (step == 1)
                set_row(row, output->voxel_bytes, output->size[0], values, 1);
            else
                set_row(row, output->voxel_bytes, output->size[0], values, step);
        }
    }
    return vw_runs_ended_well(&coder);
}

static void restore_padding(const vw_brick *brick, const uint8_t *spans,
                            const vw_brick_output *output) {
    size_t width = output->size[0];
    for (size_t y = 0; y < output->size[1]; y++) {
        const uint8_t *span = spans + 2 * (y << output->level);
        size_t start = VW_MIN(vw_at_level(span[0], output->level), width);
        size_t end = VW_MIN(vw_at_level(span[1], output->level), width);
        for (size_t z = 0; z < output->size[2]; z++) {
            uint8_t *row = row_at(output, y, z);
            set_row(row, output->voxel_bytes, start, &brick->min, 0);
            set_row(row + end * output->voxel_bytes, output->voxel_bytes, width - end, &brick->min,
                    0);
        }
    }
}

// Replaces the integers that stand in the output with floats, or with values that have their tail.
static bool finish_values(const vw_batch *batch, const vw_brick *brick,
                          const vw_brick_output *output) {
    const vw_brick copy = *brick; // which the output cannot alias
    for (size_t z = 0; z < output->size[2]; z++) {
        if (vw_uses_tail(brick, output->level)) {
            if (!vw_apply_tail(&copy, vw_segment_bytes(batch, brick, brick->planes), (int)z,
                               (uint32_t *)row_at(output, 0, z), output->row_stride / 4))
                return false;
            continue;
        }
        for (size_t y = 0, width = output->size[0]; y < output->size[1]; y++) {
            uint32_t *row = (uint32_t *)row_at(output, y, z);
            for (size_t x = 0; x < width; x++)
                row[x] = vw_value(&copy, (int32_t)row[x]);
        }
    }
    return true;
}

static bool decode_wavelet(const vw_routines *routines, const vw_batch *batch,
                           const vw_brick *brick, const vw_brick_output *output) {
    vw_planes planes;
    if (!routines->read_planes(batch, brick, output->level, &planes))
        return false;
    bool direct = !(brick->flags & VW_FLOAT) && !vw_uses_tail(brick, output->level);
    routines->synthesize[vw_kind(brick) == VW_WIDE](brick, &batch->banks[brick->bank], &planes,
                                                    direct ? brick->min : 0,
                                                    direct ? brick->exponent : 0, output);
    const uint8_t *spans = vw_spans(batch, brick);
    if (spans)
        restore_padding(brick, spans, output);
    return direct || finish_values(batch, brick, output);
}

bool vw_decode_brick(const vw_routines *routines, const vw_batch *batch, const vw_brick *brick,
                     const vw_output *output, uint64_t offset) {
    uint32_t bytes = vw_type_bytes(batch->type);
    vw_brick_output own = {.voxels = (uint8_t *)output->voxels + offset * bytes,
                           .row_stride = (size_t)output->row_stride * bytes,
                           .slice_stride = (size_t)output->slice_stride * bytes,
                           .voxel_bytes = bytes,
                           .level = output->level};
    for (int axis = 0; axis < 3; axis++)
        own.size[axis] = vw_at_level(brick->size[axis], output->level);
    if (!vw_has_data(brick)) {
        fill(&own, vw_flat_value(brick));
        return true;
    }
    return vw_kind(brick) == VW_RUNS ? decode_runs(brick, vw_segment_bytes(batch, brick, 0), &own)
                                     : decode_wavelet(routines, batch, brick, &own);
}
