// From a brick's planes to its voxels. Compiled for each width of sample and instruction set.
#include "protocol/codec/block.h"

// Fills the bytes of four slices from half a family. Returns how many octets hold their values.
VW_INLINE int unpack_half(const vw_planes *planes, size_t family, size_t half, int shift,
                          int bottom, vw_tile_bytes *bytes, size_t z) {
    static const uint64_t zeros[4] __attribute__((aligned(32)));
    const vw_bits zero = {0};
    int used = planes->used[family];
    int octets = VW_CLAMP(used - shift, 0, 8 * VW_OCTETS - 1) / 8 + 1;
    for (size_t part = 0; part < 4; part += VW_VECTOR_WORDS) {
        size_t word = 8 * family + 4 * half + part;
        vw_bits signs = *(const vw_bits *)&planes->signs[word], seen = zero;
        vw_bits nonzero = *(const vw_bits *)&planes->nonzero[word];
        for (int octet = 0; octet < octets; octet++) {
            vw_bits rows[8];
            int first = 8 * octet + shift;
            VW_UNROLL
            for (int i = 0; i < 8; i++)
                rows[i] =
                    *(const vw_bits *)(first + i < used ? &planes->bits[first + i][word] : zeros);
            if (first < bottom) {
                VW_UNROLL
                for (int i = 0; i < 8; i++)
                    if (first + i < bottom)
                        rows[i] = vw_guesses_one(first + i, bottom) ? nonzero : zero;
            }
            vw_negate_octet(rows, signs, &seen);
            vw_transpose_octet(rows);
            VW_UNROLL
            for (int i = 0; i < 8; i++) {
                VW_UNROLL
                for (size_t w = 0; w < VW_VECTOR_WORDS; w++)
                    bytes->at[octet][z + part + w][i] = ((vw_word_vector)rows[i])[w];
            }
        }
    }
    return octets;
}

VW_INLINE vw_lane join_octets(const vw_tile_bytes *bytes, int octets, int z, int first) {
    // NOLINTNEXTLINE(*ArrayBound): unpack_half gives 1 to VW_OCTETS
    vw_lane lane = vw_widen((const int8_t *)bytes->at[octets - 1][z] + first);
    for (int octet = octets - 2; octet >= 0; octet--)
        lane = lane << 8 | (vw_widen((const int8_t *)bytes->at[octet][z] + first) & 0xff);
    return lane;
}

VW_INLINE void place_tile(const vw_brick *brick, const vw_bank *bank, const vw_planes *planes,
                          int lower, int depth, int level, vw_block *block) {
    const vw_lane zero = {0};
    vw_tile_bytes bytes;
    int octets[4] = {0};
    for (int quarter = 0; quarter < 4 >> level; quarter++) {
        int family = quarter < 2 ? lower : vw_upper_family(lower);
        if (planes->used[family])
            octets[quarter] = unpack_half(planes, family, quarter % 2,
                                          vw_shift(bank, vw_family_tile(family), quarter % 2),
                                          vw_missing_planes(brick), &bytes, 4 * (size_t)quarter);
    }
    vw_tile tile = vw_family_tile(lower);
    const uint16_t *offsets = vw_tile_offsets(tile);
    bool empty = !(octets[0] | octets[1] | octets[2] | octets[3]);
    for (int first = 0; first < VW_TILE_VOXELS; first += VW_LANES) {
        vw_lane column[VW_BRICK_Z];
        VW_UNROLL
        for (int quarter = 0; quarter < 4; quarter++) {
            VW_UNROLL
            for (int z = 4 * quarter; z < 4 * quarter + 4; z++)
                column[z] = octets[quarter] == 1 ? join_octets(&bytes, 1, z, first)
                            : octets[quarter]    ? join_octets(&bytes, octets[quarter], z, first)
                                                 : zero;
        }
        if (!empty)
            vw_unlift_column(column, bank, vw_tile_band(tile.x, tile.y), depth, level);
        VW_UNROLL
        for (size_t v = 0; v < VW_Z_VECTORS; v++) {
            vw_transpose(column + v * VW_LANES);
            VW_UNROLL
            for (int i = 0; i < VW_LANES; i++)
                ((vw_lane *)block->at[v])[offsets[first + i]] = column[v * VW_LANES + i];
        }
    }
}

static void place_whole_tile(const vw_brick *brick, const vw_bank *bank, const vw_planes *planes,
                             int lower, vw_block *block) {
    place_tile(brick, bank, planes, lower, VW_BRICK_Z, 0, block);
}

static void place_any_tile(const vw_brick *brick, const vw_bank *bank, const vw_planes *planes,
                           int lower, int level, vw_block *block) {
    place_tile(brick, bank, planes, lower, brick->size[2], level, block);
}

// One line in place. `room` is constant at each call, and so is the length of a whole line.
VW_INLINE void unlift_line(vw_lane *line, ptrdiff_t step, int room, int length,
                           const vw_lifter *lifter) {
    if (length == room)
        vw_unlift(line, line + step, 2 * step, line, step, room, room, lifter);
    else
        vw_unlift(line, line + step, 2 * step, line, step, room, length, lifter);
}

VW_INLINE void unlift_level(vw_lane *slice, const vw_brick *brick, const vw_bank *bank, int level) {
    int room = VW_BRICK_X >> level;
    int width = (int)vw_at_level(brick->size[0], level);
    int height = (int)vw_at_level(brick->size[1], level);
    ptrdiff_t across = 1 << level, down = VW_ROW_VECTORS << level;
    for (int parity = 0; parity < 2; parity++) {
        vw_lifter rows = vw_lifter_of(vw_row_filter(bank, level, parity), true);
        for (int y = parity; y < height; y += 2)
            unlift_line(slice + y * down, across, room, width, &rows);
    }
    vw_lifter columns = vw_lifter_of(&bank->xy[level][VW_COLUMNS], true);
    for (int x = 0; x < width; x++)
        unlift_line(slice + x * across, down, room, height, &columns);
}

// Writes the first `count` lanes of clamped, centred integers as voxels.
VW_INLINE void store_voxels(uint8_t *out, vw_lane lane, uint32_t base, int scale,
                            uint32_t voxel_bytes, size_t count) {
    typedef VW_VECTOR(uint8_t, VW_LANES) bytes;
    typedef VW_VECTOR(uint16_t, VW_LANES) shorts;
    typedef VW_VECTOR(uint32_t, VW_LANES) words;
    if (voxel_bytes == 4) {
        words voxels = (__builtin_convertvector((vw_signed_lane)lane, words) << scale) + base;
        __builtin_memcpy(out, &voxels, count * 4);
        return;
    }
    shorts voxels = __builtin_convertvector(lane << scale, shorts) + (uint16_t)base;
    bytes small = __builtin_convertvector(voxels, bytes);
    if (voxel_bytes == 2)
        __builtin_memcpy(out, &voxels, count * 2);
    else
        __builtin_memcpy(out, &small, count);
}

// Writes the slices from `first_z`, which are the lanes of `slice`.
VW_INLINE void store_slices(const vw_lane *slice, const vw_brick *brick, uint32_t base, int scale,
                            vw_brick_output output, uint32_t first_z) {
    int32_t centre = vw_centre(brick);
    vw_sample low = (vw_sample)(brick->low - centre), high = (vw_sample)(brick->high - centre);
    base += (uint32_t)centre << scale;
    for (size_t y = 0; y < output.size[1]; y++) {
        const vw_lane *row = slice + (y * VW_ROW_VECTORS << output.level);
        vw_lane squares[VW_BRICK_X];
        for (size_t x = 0; x < output.size[0]; x += VW_LANES) {
            vw_lane square[VW_LANES];
            VW_UNROLL
            for (size_t i = 0; i < VW_LANES; i++)
                square[i] = vw_clamp(row[((x + i) << output.level) % VW_BRICK_X], low, high);
            vw_transpose(square);
            VW_UNROLL
            for (size_t i = 0; i < VW_LANES; i++)
                squares[x + i] = square[i];
        }
        // Slices often share a cache set, so each row is finished before the next slice is touched.
        uint8_t *out = output.voxels + first_z * output.slice_stride + y * output.row_stride;
        uint32_t slices = VW_MIN(VW_LANES, output.size[2] - first_z);
        for (uint32_t z = 0; z < slices; z++, out += output.slice_stride) {
            size_t x = 0;
            for (; x + VW_LANES <= output.size[0]; x += VW_LANES)
                store_voxels(out + x * output.voxel_bytes, squares[x + z], base, scale,
                             output.voxel_bytes, VW_LANES);
            if (x < output.size[0])
                store_voxels(out + x * output.voxel_bytes, squares[x + z], base, scale,
                             output.voxel_bytes, output.size[0] - x);
        }
    }
}

void VW_WIDTH_VARIANT(vw_synthesize)(const vw_brick *brick, const vw_bank *bank,
                                     const vw_planes *planes, uint32_t base, int scale,
                                     const vw_brick_output *output) {
    vw_block block;
    int level = output->level;
    for (int tile = 0; tile < 16 >> 2 * level; tile++) {
        if (level == 0 && brick->size[2] == VW_BRICK_Z)
            place_whole_tile(brick, bank, planes, vw_lower_family(tile), &block);
        else
            place_any_tile(brick, bank, planes, vw_lower_family(tile), level, &block);
    }
    for (uint32_t z = 0; z < output->size[2]; z += VW_LANES) {
        vw_lane *slice = (vw_lane *)block.at[z / VW_LANES];
        unlift_level(slice, brick, bank, 2);
        if (level <= 1)
            unlift_level(slice, brick, bank, 1);
        if (level == 0)
            unlift_level(slice, brick, bank, 0);
        // The usual case gets a copy of the loop in which all of this is constant.
        vw_brick_output usual = {output->voxels,
                                 output->row_stride,
                                 output->slice_stride,
                                 2,
                                 {VW_BRICK_X, output->size[1], VW_BRICK_Z},
                                 0};
        if (output->voxel_bytes == 2 && scale == 0 && output->size[0] == VW_BRICK_X &&
            output->size[2] == VW_BRICK_Z)
            store_slices(slice, brick, base, 0, usual, z % VW_BRICK_Z / VW_LANES * VW_LANES);
        else
            store_slices(slice, brick, base, scale, *output, z);
    }
}
