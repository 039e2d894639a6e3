// From a parsed brick to its coefficients: each thread joins the planes and signs of one word.
#pragma once

#include "gpu/cuda/decode/job.cuh"

typedef uint32_t vw_bits;
#include "protocol/codec/octet.h"

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

enum {
    VW_DEPTH = VW_WIDE_LANES ? VW_WIDE_DEPTH : VW_NARROW_DEPTH,
    VW_OCTETS = (VW_DEPTH + 1) / 8,
    VW_WORD_WARPS = VW_WORDS / VW_WARP,
};

namespace {

// Shared memory while the planes are read.
struct word_space {
    uint64_t bits[VW_DEPTH][VW_WORDS]; // by the bit's place in a coefficient, not by plane
    uint16_t signs[VW_MAX_PLANES][VW_WORD_WARPS]; // how many each warp reads in a plane
    // For each mask of four groups: how to permute bytes into them, and above that, 8 times its count.
    uint32_t spreads[16];
};

struct word {
    uint64_t signs, nonzero;
    int top; // the bit that the first segment holds
};

} // namespace

VW_DEVICE_INLINE void fill_spreads(word_space &space) {
    if (threadIdx.x >= VW_COUNT(space.spreads))
        return;
    uint32_t entry = 0, count = 0;
    for (uint32_t i = 0; i < 4; i++)
        entry |= (threadIdx.x >> i & 1 ? count++ : 4 + i) << 4 * i;
    space.spreads[threadIdx.x] = entry | 8 * count << 16;
}

// __byte_perm, but a selector's top bit fills the byte with its sign.
VW_DEVICE_INLINE uint32_t permute(uint32_t low, uint32_t high, uint32_t selector) {
    uint32_t result;
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(selector));
    return result;
}

// Gives the groups that `mask` names the next bytes of a stream.
VW_DEVICE_INLINE void spread(const word_space &space, const uint8_t *stream, uint32_t at,
                             uint32_t mask, uint2 &bytes) {
    if (!mask)
        return;
    uint64_t next = vw_peek(stream, 8 * at);
    uint32_t low = space.spreads[mask % 16], high = space.spreads[mask / 16];
    bytes.x = permute((uint32_t)next, bytes.x, low);
    bytes.y = permute(__funnelshift_rc((uint32_t)next, (uint32_t)(next >> 32), low >> 16), bytes.y, high);
}

VW_DEVICE_INLINE void gather_planes(vw_parsed *parsed, int plane_count, bool wanted, const word &own,
                                    word_space &space) {
    auto warp = cooperative_groups::tiled_partition<VW_WARP>(cooperative_groups::this_thread_block());
    const vw_parsed_plane *plane = vw_planes_of(parsed);
    uint32_t half = threadIdx.x / 4, place = threadIdx.x % 4 * 8;
    // For each stream, this word's groups, and how many groups come before them in the half.
    uint32_t latest = 0, older = 0, latest_before = 0, older_before = 0;
    uint64_t nonzero = 0;
    for (int i = 0; i < plane_count; i++, plane++) {
        uint32_t signs = 0, bit = own.top - i;
        if (wanted && bit < VW_DEPTH) {
            vw_parsed_half found = plane->halves[half];
            uint32_t first = found.new_groups >> place & 0xff;
            uint32_t first_before = __popc(found.new_groups & ((1U << place) - 1));
            uint2 bytes = {0, 0};
            if (older)
                spread(space, plane->bytes, plane->older_start + plane->older_at[half] + older_before, older, bytes);
            spread(space, parsed->symbols, (found.symbols_at >> 16) + latest_before, latest, bytes);
            spread(space, parsed->symbols, (found.symbols_at & 0xffff) + first_before, first, bytes);
            older |= latest;
            older_before += latest_before;
            latest = first;
            latest_before = first_before;
            uint64_t bits = space.bits[bit][threadIdx.x] = bytes.x | (uint64_t)bytes.y << 32;
            signs = vw_popcount(bits & ~nonzero);
            nonzero |= bits;
        }
        signs = cooperative_groups::reduce(warp, signs, cooperative_groups::plus<uint32_t>());
        if (warp.thread_rank() == 0)
            space.signs[i][threadIdx.x / VW_WARP] = signs;
    }
}

VW_DEVICE_INLINE void read_signs(const vw_decode_job &job, vw_parsed *parsed, int plane_count,
                                 bool wanted, word &own, const word_space &space) {
    const vw_parsed_plane *planes = vw_planes_of(parsed);
    uint32_t lane = threadIdx.x % VW_WARP, warp = threadIdx.x / VW_WARP;
    uint32_t start = 0, count = 0; // of this warp's signs, in the plane that the lane stands for
    if (lane < plane_count) {
        start = planes[lane].signs_at;
        for (uint32_t other = 0; other < warp; other++)
            start += space.signs[lane][other];
        count = space.signs[lane][warp];
        bool is_last = warp == (8 * vw_families_at_level(job.output.level) - 1) / VW_WARP;
        if (is_last && !vw_signs_fit(start + count, planes[lane].older_start, job.output.level))
            *job.damaged = 1;
    }
    for (uint32_t rest = __ballot_sync(VW_ALL_LANES, count > 0); rest; rest &= rest - 1) {
        uint32_t i = __ffs(rest) - 1, bit = own.top - i;
        uint64_t fresh = wanted && bit < VW_DEPTH ? space.bits[bit][threadIdx.x] & ~own.nonzero : 0;
        uint32_t signs = vw_popcount(fresh);
        uint32_t at = __shfl_sync(VW_ALL_LANES, start, i) + vw_warp_scan(signs) - signs;
        own.signs |= vw_deposit(vw_peek(planes[i].bytes, at), fresh);
        own.nonzero |= fresh;
    }
}

// Fetches the word's planes from shared memory, low and high half apart, and guesses the missing.
VW_DEVICE_INLINE void load_bits(const word &own, int plane_count, const word_space &space,
                                vw_bits rows[2][8 * VW_OCTETS]) {
    int missing = own.top + 1 - plane_count;
    VW_UNROLL
    for (int bit = 0; bit < 8 * VW_OCTETS; bit++) {
        uint64_t bits = 0;
        if (bit < VW_DEPTH && (uint32_t)(own.top - bit) < plane_count)
            bits = space.bits[bit][threadIdx.x];
        rows[0][bit] = (uint32_t)bits;
        rows[1][bit] = (uint32_t)(bits >> 32);
    }
    if (missing < 2)
        return;
    VW_UNROLL
    for (int bit = 0; bit < VW_DEPTH; bit++) {
        if (vw_guesses_one(bit, missing)) {
            rows[0][bit] = (uint32_t)own.nonzero;
            rows[1][bit] = (uint32_t)(own.nonzero >> 32);
        }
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
