// The zerotree: how a brick's coefficients are grouped, and what one plane says about the groups.
//
// A group is 4x2 coefficients of a slice, so one plane of it is a byte. A word is the 8 groups of
// an 8x8 tile. A family is the 8 words of a tile in 8 slices, so a mask of its groups has 64 bits.
// Families form a tree, from the coarsest tiles to the finest. They are numbered so that a quarter
// resolution needs the first, and half resolution the first four.
#pragma once

#include "protocol/codec/bits.h"
#include "protocol/codec/brick.h"

enum {
    VW_FAMILIES = 32,
    VW_WORDS = 8 * VW_FAMILIES,
    VW_GROUPS = 8 * VW_WORDS,
    VW_TREE_LEVELS = 3,
    VW_CHUNK_SYMBOLS = 256, // Huffman symbols that decode on their own
    VW_MAX_CHUNKS = 2 * (VW_GROUPS / VW_CHUNK_SYMBOLS + VW_MAX_PLANES),
};

// The streams of a plane's bytes, by how long ago their group became significant.
enum { VW_FIRST, VW_SECOND, VW_OLDER, VW_STREAMS };

typedef struct vw_tile {
    int x, y, z; // in tiles of 8 coefficients
} vw_tile;

VW_INLINE int vw_families_at_level(int level) {
    return level == 0 ? VW_FAMILIES : level == 1 ? 4 : 1;
}

VW_INLINE vw_tile vw_family_tile(int family) {
    int branch = (family - 8) / 4, corner = family % 4, side = branch % 3 + 1;
    vw_tile coarse = {corner % 2, corner / 2, family / 4};
    vw_tile fine = {side % 2 * 2 + coarse.x, side / 2 * 2 + coarse.y, branch / 3};
    return family < 8 ? coarse : fine;
}

VW_INLINE int vw_tile_band(int x, int y) {
    return x < 2 && y < 2 ? x + 2 * y : 3 + x / 2 + y / 2 * 2;
}

// Families that may open at one level of the tree, given those that are open.
VW_INLINE uint32_t vw_tree_candidates(uint32_t open, int level) {
    uint32_t children = level == 0 ? 0x11 : level == 1 ? (open & 0x11) * 0xe : 0;
    if (level == 2) {
        VW_UNROLL
        for (int branch = 0; branch < 6; branch++)
            children |= (open >> (branch + 1 + branch / 3) & 1) * (0xf00U << 4 * branch);
    }
    return children & ~open;
}

// Reads which families stop being zerotrees in this plane.
VW_INLINE uint32_t vw_read_tree(const uint8_t *bytes, uint32_t *at, uint32_t open) {
    VW_UNROLL
    for (int level = 0; level < VW_TREE_LEVELS; level++) {
        uint32_t candidates = vw_tree_candidates(open, level);
        if (candidates)
            open |= (uint32_t)vw_take_under(bytes, at, candidates);
    }
    return open;
}

// A line of `length` samples is split into lows from position 0, and details from `half`.
VW_INLINE bool vw_position_exists(int position, int half, uint32_t length) {
    return position < half ? 2 * position < (int)length : 2 * (position - half) + 1 < (int)length;
}

// The groups of a family that hold a coefficient. Bricks at a volume's far faces lack some.
VW_INLINE uint64_t vw_existing_groups(const vw_brick *brick, vw_tile tile) {
    const uint8_t *size = brick->size;
    if (size[0] * size[1] * size[2] == VW_BRICK_VOXELS)
        return ~0ULL;
    int band = vw_tile_band(tile.x, tile.y);
    int level = band == 0 ? 2 : band < VW_COARSE_BANDS ? 1 : 0;
    int z_level = tile.z == 0 && band < VW_COARSE_BANDS;
    int half = VW_BRICK_X / 2 >> level;
    uint64_t groups = 0, words = 0;
    for (int i = 0; i < 8; i++) {
        if (vw_position_exists(tile.x * 8 + i % 2 * 4, half, vw_at_level(size[0], level)) &&
            vw_position_exists(tile.y * 8 + i / 2 * 2, half, vw_at_level(size[1], level)))
            groups |= 1U << i;
        if (vw_position_exists(tile.z * 8 + i, VW_BRICK_Z / 2 >> z_level,
                               vw_at_level(size[2], z_level)))
            words |= 1ULL << 8 * i;
    }
    return groups * words;
}

// How many planes the first or second four words of a family are moved up.
VW_INLINE int vw_shift(const vw_bank *bank, vw_tile tile, int half) {
    return bank->shift[vw_tile_band(tile.x, tile.y)][tile.z ? 2 : half];
}

// One family while its planes are read or written, from the top one down.
typedef struct vw_family {
    uint64_t existing;
    uint64_t latest; // groups that became significant in the plane before
    uint64_t older;  // and before that
    int shift[2];
} vw_family;

VW_INLINE vw_family vw_start_family(const vw_brick *brick, const vw_bank *bank, int index) {
    vw_tile tile = vw_family_tile(index);
    vw_family family = {
        vw_existing_groups(brick, tile), 0, 0, {vw_shift(bank, tile, 0), vw_shift(bank, tile, 1)}};
    return family;
}

// The groups that have a bit in this plane.
VW_INLINE uint64_t vw_live_groups(const vw_family *family, int plane, int depth) {
    uint64_t first = (unsigned)(plane - family->shift[0]) < (unsigned)depth ? 0xffffffffU : 0;
    uint64_t second = (unsigned)(plane - family->shift[1]) < (unsigned)depth ? 0xffffffffU : 0;
    return family->existing & (first | second << 32);
}

// Words that may become significant, as the lowest bit of their byte.
VW_INLINE uint64_t vw_word_candidates(const vw_family *family, uint64_t live) {
    return vw_nonzero_bytes(live) & ~vw_nonzero_bytes(family->latest | family->older);
}

// Groups that may become significant: the rest of the words that are significant, or just became
// so.
VW_INLINE uint64_t vw_group_candidates(const vw_family *family, uint64_t live, uint64_t new_words) {
    uint64_t significant = family->latest | family->older;
    return (new_words | vw_nonzero_bytes(significant)) * 0xff & live & ~significant;
}

// Says which groups have a byte in each stream of this plane, and moves on to the next.
VW_INLINE void vw_advance_family(vw_family *family, uint64_t live, uint64_t new_groups,
                                 uint64_t streams[VW_STREAMS]) {
    streams[VW_FIRST] = new_groups;
    streams[VW_SECOND] = family->latest & live;
    streams[VW_OLDER] = family->older & live;
    family->older |= family->latest;
    family->latest = new_groups;
}

// The width of the field that gives a chunk's length in bits.
VW_INLINE int vw_chunk_length_bits(uint32_t symbols) {
    return vw_bit_length(symbols * VW_CODE_BITS);
}

typedef struct vw_chunk_head {
    uint32_t code, bits;
} vw_chunk_head;

VW_INLINE vw_chunk_head vw_read_chunk_head(const uint8_t *bytes, uint32_t *at, int stream,
                                           uint32_t symbols) {
    uint32_t field = vw_take(bytes, at, VW_SELECTOR_BITS + vw_chunk_length_bits(symbols));
    vw_chunk_head head = {stream * VW_CODES_PER_STREAM + field % VW_CODES_PER_STREAM,
                          field >> VW_SELECTOR_BITS};
    return head;
}

// The bit of a segment where its plane starts.
VW_INLINE uint32_t vw_plane_start(const vw_brick *brick, int segment) {
    return segment == 0 && brick->flags & VW_PADDED ? 8 * VW_SPAN_BYTES : 0;
}

// Whether the signs, which end at bit `at`, meet the older groups' bytes as they should.
VW_INLINE bool vw_signs_fit(uint32_t at, uint32_t older_start, int level) {
    return level == 0 ? VW_CEIL_DIV(at, 8) == older_start : at <= 8 * older_start;
}
