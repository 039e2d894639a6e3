#include "protocol/codec/encode.h"

#include "protocol/codec/runs.h"

#include <string.h>

// Runs are tried on a brick where at most one voxel in this many differs from the one before. They
// arrive first and whole, so they must also be half the wavelet's size.
enum { FLAT_SHARE = 6, RUNS_ADVANTAGE = 2 };

// Returns the size, which is above `room` if the runs did not fit.
static uint32_t write_runs(const vw_quantized *quantized, int bits, uint8_t *out, uint32_t room) {
    const vw_brick *brick = &quantized->brick;
    vw_runs_odds odds;
    vw_runs_slice slices[2];
    vw_runs_coder coder = vw_runs_start(NULL, out, room, &odds);
    vw_runs_before_first(brick, &slices[1]);
    for (int z = 0; z < brick->size[2] && coder.used <= room; z++) {
        memcpy(slices[z % 2].values, quantized->values[z], sizeof quantized->values[z]);
        vw_runs_code_slice(&coder, brick, bits, &slices[z % 2], &slices[1 - z % 2], true);
    }
    vw_runs_shift(&coder, true);
    return coder.used;
}

static uint32_t become_runs(vw_encoded *encoded, uint32_t size) {
    vw_brick *brick = &encoded->brick;
    brick->flags = VW_RUNS;
    brick->planes = 0;
    brick->exponent = 0;
    encoded->sizes[0] = size;
    return size;
}

// Returns the size, or 0 where a coefficient does not fit even in 32-bit arithmetic.
static uint32_t write_wavelet(const vw_routines *routines, const vw_quantized *quantized,
                              const vw_bank *bank, vw_encoded *encoded) {
    vw_brick *brick = &encoded->brick;
    vw_planes planes;
    int count = -1;
    if (vw_kind(brick) == VW_NARROW)
        count = routines->analyze[0](brick, bank, &quantized->integers, &planes);
    if (count < 0) {
        brick->flags = (brick->flags & ~VW_KIND_MASK) | VW_WIDE;
        count = routines->analyze[1](brick, bank, &quantized->integers, &planes);
    }
    if (count < 0)
        return 0;
    brick->planes = (uint8_t)count;
    if (brick->flags & VW_PADDED)
        memcpy(encoded->bytes, quantized->spans, VW_SPAN_BYTES);
    routines->write_planes(brick, bank, &planes, encoded->bytes, encoded->sizes);
    uint32_t size = 0;
    for (int i = 0; i < count; i++)
        size += encoded->sizes[i];
    if (brick->flags & VW_TAIL) {
        encoded->sizes[count] = vw_write_tail(quantized, encoded->bytes + size);
        size += encoded->sizes[count];
    }
    return size;
}

bool vw_is_flat(const vw_quantized *quantized) {
    const uint8_t *size = quantized->brick.size;
    return quantized->changes <= (uint32_t)size[0] * size[1] * size[2] / FLAT_SHARE;
}

uint32_t vw_encode_brick(const vw_routines *routines, const vw_source *source, const vw_bank *bank,
                         vw_use_of_runs use, vw_encoded *encoded) {
    vw_quantized quantized;
    vw_quantize(source, &quantized);
    encoded->brick = quantized.brick;
    if (vw_kind(&quantized.brick) == VW_CONSTANT)
        return 0;
    int bits = 8 * (int)vw_type_bytes(source->type);
    uint32_t size = use == VW_ALWAYS_RUNS ? 0 : write_wavelet(routines, &quantized, bank, encoded);
    if (size == 0)
        return become_runs(encoded,
                           write_runs(&quantized, bits, encoded->bytes, VW_MAX_BRICK_BYTES));

    if (use == VW_RUNS_WHERE_SMALLER && vw_is_flat(&quantized)) {
        uint8_t runs[VW_MAX_BRICK_BYTES / RUNS_ADVANTAGE];
        uint32_t runs_size = write_runs(&quantized, bits, runs, size / RUNS_ADVANTAGE);
        if (runs_size <= size / RUNS_ADVANTAGE) {
            memcpy(encoded->bytes, runs, runs_size);
            return become_runs(encoded, runs_size);
        }
    }
    return size;
}
