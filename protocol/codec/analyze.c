// From a brick's integers to its planes. Compiled for each width of sample and instruction set.
#include "protocol/codec/block.h"

typedef VW_VECTOR(int32_t, VW_LANES) integer_lanes;
typedef VW_VECTOR(uint8_t, VW_LANES) byte_lanes;

static void load_slices(const vw_integers *integers, int first_z, vw_lane *slice) {
    for (int y = 0; y < VW_BRICK_Y; y++) {
        for (int x = 0; x < VW_BRICK_X; x += VW_LANES) {
            vw_lane square[VW_LANES];
            VW_UNROLL
            for (int z = 0; z < VW_LANES; z++)
                square[z] = __builtin_convertvector(
                    *(const integer_lanes *)&integers->at[first_z + z][y][x], vw_lane);
            vw_transpose(square);
            __builtin_memcpy(&slice[y * VW_ROW_VECTORS + x], square, sizeof square);
        }
    }
}

VW_INLINE void lift_line(vw_lane *line, ptrdiff_t step, int room, int length,
                         const vw_lifter *lifter) {
    if (length == room)
        vw_lift(line, step, line, line + step, 2 * step, room, room, lifter);
    else
        vw_lift(line, step, line, line + step, 2 * step, room, length, lifter);
}

VW_INLINE void lift_level(vw_lane *slice, const vw_brick *brick, const vw_bank *bank, int level) {
    int room = VW_BRICK_X >> level;
    int width = (int)vw_at_level(brick->size[0], level);
    int height = (int)vw_at_level(brick->size[1], level);
    ptrdiff_t across = 1 << level, down = VW_ROW_VECTORS << level;
    vw_lifter columns = vw_lifter_of(&bank->xy[level][VW_COLUMNS], true);
    for (int x = 0; x < width; x++)
        lift_line(slice + x * across, down, room, height, &columns);
    for (int parity = 0; parity < 2; parity++) {
        vw_lifter rows = vw_lifter_of(vw_row_filter(bank, level, parity), true);
        for (int y = parity; y < height; y += 2)
            lift_line(slice + y * down, across, room, width, &rows);
    }
}

static void lift_column(vw_lane column[VW_BRICK_Z], const vw_bank *bank, int band, int depth) {
    enum { HALF = VW_BRICK_Z / 2 };
    vw_lane lows[HALF], details[HALF];
    vw_lifter lifter = vw_lifter_of(&bank->z[band], false);
    vw_lift(column, 1, lows, details, 1, VW_BRICK_Z, depth, &lifter);
    __builtin_memcpy(column, lows, sizeof lows);
    __builtin_memcpy(column + HALF, details, sizeof details);
    if (band < VW_COARSE_BANDS) {
        lifter = vw_lifter_of(&bank->second_z[band], false);
        vw_lift(lows, 1, column, column + HALF / 2, 1, HALF, (depth + 1) / 2, &lifter);
    }
}

// Lifts a tile along z and splits it into bytes. Sets the bits that each four slices' magnitudes
// use.
static void split_tile(const vw_block *block, const vw_brick *brick, const vw_bank *bank,
                       vw_tile tile, vw_tile_bytes *bytes, int bits[4]) {
    vw_lane magnitudes[4] = {0};
    const uint16_t *offsets = vw_tile_offsets(tile);
    for (int first = 0; first < VW_TILE_VOXELS; first += VW_LANES) {
        vw_lane column[VW_BRICK_Z];
        VW_UNROLL
        for (size_t v = 0; v < VW_Z_VECTORS; v++) {
            VW_UNROLL
            for (int i = 0; i < VW_LANES; i++)
                column[v * VW_LANES + i] = ((const vw_lane *)block->at[v])[offsets[first + i]];
            vw_transpose(column + v * VW_LANES);
        }
        lift_column(column, bank, vw_tile_band(tile.x, tile.y), brick->size[2]);
        VW_UNROLL
        for (int z = 0; z < VW_BRICK_Z; z++) {
            vw_lane negative = (vw_lane)((vw_signed_lane)column[z] < 0);
            magnitudes[z / 4] |= (column[z] ^ negative) - negative;
            VW_UNROLL
            for (int octet = 0; octet < VW_OCTETS; octet++)
                *(byte_lanes *)((uint8_t *)bytes->at[octet][z] + first) =
                    __builtin_convertvector(column[z] >> 8 * octet, byte_lanes);
        }
    }
    for (int quarter = 0; quarter < 4; quarter++) {
        uint32_t all = 0;
        for (int i = 0; i < VW_LANES; i++)
            all |= magnitudes[quarter][i];
        bits[quarter] = vw_bit_length(all);
    }
}

// Turns the bytes of four slices into the planes of half a family, below plane `used`.
static void pack_half(const vw_tile_bytes *bytes, size_t z, int bits, int shift, size_t first_word,
                      int used, vw_planes *planes) {
    const vw_bits zero = {0};
    int octets = bits / 8 + 1;
    for (size_t part = 0; part < 4; part += VW_VECTOR_WORDS) {
        vw_bits rows[8 * VW_OCTETS], seen = zero;
        for (size_t octet = 0; octet < (size_t)octets; octet++) {
            VW_UNROLL
            for (int i = 0; i < 8; i++) {
                vw_word_vector row;
                VW_UNROLL
                for (size_t w = 0; w < VW_VECTOR_WORDS; w++)
                    row[w] = bytes->at[octet][z + part + w][i];
                rows[8 * octet + i] = (vw_bits)row;
            }
            vw_transpose_octet(rows + 8 * octet);
        }
        vw_bits signs = rows[8 * octets - 1];
        *(vw_bits *)&planes->signs[first_word + part] = signs;
        for (size_t octet = 0; octet < (size_t)octets; octet++)
            vw_negate_octet(rows + 8 * octet, signs, &seen);
        for (int plane = 0; plane < used; plane++)
            *(vw_bits *)&planes->bits[plane][first_word + part] =
                plane >= shift && plane - shift < bits ? rows[plane - shift] : zero;
    }
}

// Returns the family's number of planes, or -1.
static int pack_family(const vw_tile_bytes *bytes, const int bits[2], const vw_bank *bank,
                       int family, vw_planes *planes) {
    vw_tile tile = vw_family_tile(family);
    int used = 0;
    for (int half = 0; half < 2; half++) {
        if (bits[half] >= 8 * VW_OCTETS)
            return -1;
        if (bits[half])
            used = VW_MAX(used, bits[half] + vw_shift(bank, tile, half));
    }
    planes->used[family] = (uint8_t)used;
    for (size_t half = 0; used && half < 2; half++)
        pack_half(bytes, 8 * (size_t)tile.z + 4 * half, bits[half], vw_shift(bank, tile, (int)half),
                  8 * (size_t)family + 4 * half, used, planes);
    return used;
}

int VW_WIDTH_VARIANT(vw_analyze)(const vw_brick *brick, const vw_bank *bank,
                                 const vw_integers *integers, vw_planes *planes) {
    vw_block block;
    for (int z = 0; z < VW_BRICK_Z; z += VW_LANES) {
        vw_lane *slice = (vw_lane *)block.at[z / VW_LANES];
        load_slices(integers, z, slice);
        lift_level(slice, brick, bank, 0);
        lift_level(slice, brick, bank, 1);
        lift_level(slice, brick, bank, 2);
    }
    int count = 0;
    for (int tile = 0; tile < VW_FAMILIES / 2; tile++) {
        int family = vw_lower_family(tile), bits[4];
        vw_tile_bytes bytes;
        split_tile(&block, brick, bank, vw_family_tile(family), &bytes, bits);
        int lower = pack_family(&bytes, bits, bank, family, planes);
        int upper = pack_family(&bytes, bits + 2, bank, vw_upper_family(family), planes);
        if (lower < 0 || upper < 0)
            return -1;
        count = VW_MAX(count, VW_MAX(lower, upper));
    }
    return count;
}
