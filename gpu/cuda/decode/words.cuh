// From a parsed brick to its coefficients: each thread joins the planes and signs of one word.
#pragma once

#include "gpu/cuda/decode/block.cuh"

typedef uint32_t vw_bits;
#include "protocol/codec/octet.h"

enum {
    VW_DEPTH = VW_WIDE_LANES ? VW_WIDE_DEPTH : VW_NARROW_DEPTH,
    VW_OCTETS = (VW_DEPTH + 1) / 8,
};

// Until it has turned them into coefficients, a thread keeps its word's planes in that word's tile.
struct vw_word {
    uint64_t signs, nonzero;
    int top;        // the bit of a coefficient that the first segment holds
    uint32_t first; // the offset of the tile's first row
};

typedef uint64_t __attribute__((may_alias)) vw_word_bits;

VW_DEVICE_INLINE vw_word_bits *bits_of(uint8_t *block, const vw_word &own, uint32_t bit) {
    return (vw_word_bits *)(block + (own.first ^ bit % 16 * 8) +
                            (VW_WIDE_LANES ? bit / 16 * VW_PART_BYTES : 0));
}

// For each mask of a word's groups: how to permute bytes into its low and its high four. Above the
// first selector is 8 times the number of bytes that it takes.
struct vw_spreads {
    uint2 of[256];
    constexpr vw_spreads() : of() {
        for (uint32_t mask = 0; mask < 256; mask++) {
            uint32_t low = 0, high = 0;
            for (uint32_t i = 0; i < 4; i++) {
                of[mask].x |= (mask >> i & 1 ? low++ : 4 + i) << 4 * i;
                of[mask].y |= (mask >> (4 + i) & 1 ? high++ : 4 + i) << 4 * i;
            }
            of[mask].x |= 8 * low << 16;
        }
    }
};
static __device__ const vw_spreads spreads;

// __byte_perm, but a selector's top bit fills the byte with its sign.
VW_DEVICE_INLINE uint32_t permute(uint32_t low, uint32_t high, uint32_t selector) {
    uint32_t result;
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(selector));
    return result;
}

// Gives the groups that `mask` names the next bytes of a stream.
VW_DEVICE_INLINE void spread(const uint32_t *stream, uint32_t at, uint32_t mask, uint2 &bytes) {
    uint64_t next = vw_peek_words(stream + at / 4, 8 * at);
    uint2 how = __ldg(&spreads.of[mask]);
    bytes.x = permute((uint32_t)next, bytes.x, how.x);
    bytes.y = permute(__funnelshift_rc((uint32_t)next, (uint32_t)(next >> 32), how.x >> 16),
                      bytes.y, how.y);
}

VW_DEVICE_INLINE void gather_planes(vw_parsed *parsed, int plane_count, bool wanted,
                                    const vw_word &own, uint8_t *block) {
    VW_UNROLL
    for (uint32_t bit = 0; bit < VW_DEPTH; bit += 2)
        *(uint4 *)bits_of(block, own, bit) = {};
    uint32_t warp = threadIdx.x / VW_WARP, start = parsed->first_plane[warp];
    vw_parsed_plane *plane = vw_planes_of(parsed) + start;
    const uint32_t *symbols = (const uint32_t *)parsed->symbols;
    uint32_t half = threadIdx.x / 4, place = threadIdx.x % 4 * 8;
    // For each stream, this word's groups, and how many groups come before them in the half.
    uint32_t latest = 0, older = 0, latest_before = 0, older_before = 0;
    uint64_t nonzero = 0;
    for (int i = start; i < plane_count; i++, plane++) {
        uint32_t signs = 0, bit = own.top - i;
        if (wanted && bit < VW_DEPTH) {
            vw_parsed_half found = plane->halves[half];
            uint32_t first = found.new_groups >> place & 0xff;
            uint32_t first_before = __popc(found.new_groups & ((1U << place) - 1));
            uint2 bytes = {0, 0};
            if (older)
                spread(plane->older, plane->older_at[half] + older_before, older, bytes);
            spread(symbols, (found.symbols_at >> 16) + latest_before, latest, bytes);
            spread(symbols, (found.symbols_at & 0xffff) + first_before, first, bytes);
            older |= latest;
            older_before += latest_before;
            latest = first;
            latest_before = first_before;
            uint64_t bits = *bits_of(block, own, bit) = bytes.x | (uint64_t)bytes.y << 32;
            signs = vw_popcount(bits & ~nonzero);
            nonzero |= bits;
        }
        signs = vw_warp_sum(signs);
        if (threadIdx.x % VW_WARP == 0)
            plane->signs[warp] = signs;
    }
}

VW_DEVICE_INLINE void read_signs(const vw_decode_job &job, vw_parsed *parsed, int plane_count,
                                 vw_word &own, uint8_t *block) {
    const vw_parsed_plane *planes = vw_planes_of(parsed);
    uint32_t lane = threadIdx.x % VW_WARP, warp = threadIdx.x / VW_WARP;
    uint32_t start = 0, count = 0; // of this warp's signs, in the plane that the lane stands for
    if (lane < plane_count) {
        start = planes[lane].signs_at;
        uint4 counts = *(const uint4 *)planes[lane].signs;
        const uint32_t pairs[4] = {counts.x, counts.y, counts.z, counts.w};
        VW_UNROLL
        for (uint32_t other = 0; other < VW_WORDS / VW_WARP; other++) {
            uint32_t theirs = pairs[other / 2] >> other % 2 * 16 & 0xffff;
            start += other < warp ? theirs : 0;
            count = other == warp ? theirs : count;
        }
        bool is_last = warp == (8 * vw_families_at_level(job.output.level) - 1) / VW_WARP;
        if (is_last && !vw_signs_fit(start + count, planes[lane].older_start, job.output.level))
            *job.damaged = 1;
    }
    for (uint32_t rest = __ballot_sync(VW_ALL_LANES, count > 0); rest; rest &= rest - 1) {
        uint32_t i = __ffs(rest) - 1, bit = own.top - i;
        uint64_t fresh = bit < VW_DEPTH ? *bits_of(block, own, bit) & ~own.nonzero : 0;
        uint32_t signs = vw_popcount(fresh);
        uint32_t at = __shfl_sync(VW_ALL_LANES, start, i) + vw_warp_scan(signs) - signs;
        own.signs |= vw_deposit(vw_peek_words(planes[i].words + at / 32, at), fresh);
        own.nonzero |= fresh;
    }
}

// Guesses the planes that are missing, and fetches all, with the low and the high half apart.
VW_DEVICE_INLINE void load_bits(const vw_word &own, int plane_count, uint8_t *block,
                                vw_bits rows[2][8 * VW_OCTETS]) {
    int missing = own.top + 1 - plane_count;
#pragma unroll 1
    for (int bit = 0; bit < VW_MIN(missing, VW_DEPTH); bit++)
        if (vw_guesses_one(bit, missing))
            *bits_of(block, own, bit) = own.nonzero;
    VW_UNROLL
    for (int bit = 0; bit < VW_DEPTH; bit += 2) {
        uint4 both = *(const uint4 *)bits_of(block, own, bit);
        rows[0][bit] = both.x, rows[1][bit] = both.y, rows[0][bit + 1] = both.z,
        rows[1][bit + 1] = both.w;
    }
}

// Turns the planes of four groups into bytes of two's complement: at [8 * octet + place in the
// group], a byte for each group. Where all of the warp's values fit in one octet it returns false.
VW_DEVICE_INLINE bool to_bytes(vw_bits rows[8 * VW_OCTETS], uint32_t signs) {
    vw_bits seen = 0, high = 0;
    VW_UNROLL
    for (int bit = 7; bit < VW_DEPTH; bit++)
        high |= rows[bit];
    vw_negate_octet(rows, signs, &seen);
    vw_transpose_octet(rows);
    if (!VW_WIDE_LANES && !__any_sync(VW_ALL_LANES, high != 0))
        return false;
    VW_UNROLL
    for (int octet = 1; octet < VW_OCTETS; octet++) {
        vw_negate_octet(rows + 8 * octet, signs, &seen);
        vw_transpose_octet(rows + 8 * octet);
    }
    return true;
}
