// From a brick's segments to its planes of bits: the tree, the Huffman chunks, then the bytes.
#include "protocol/codec/routines.h"

enum {
    TOGETHER = 4,   // chunks decoded side by side, to hide the table's latency
    PER_REFILL = 5, // symbols that fit in the 57 bits of one load
    // A short chunk is decoded as far as the longest beside it, so each has room for that.
    CHUNK_ROOM = VW_CHUNK_SYMBOLS,
};

typedef struct chunk {
    const uint8_t *bytes;
    const uint16_t *table;
    uint8_t *out;
    uint32_t at, symbols;
} chunk;

typedef struct plane_layout {
    uint64_t groups[VW_FAMILIES][VW_STREAMS];
    const uint8_t *streams[VW_STREAMS];
    const uint8_t *bytes;
    uint32_t signs_at, older_start;
} plane_layout;

typedef struct reader {
    vw_family families[VW_FAMILIES];
    uint32_t open;
    uint32_t lacking_words, lacking_groups; // families in which some are not yet significant
    int most_shift;
    int wanted, depth; // families to decode; bits in a coefficient
    int chunk_count;
    chunk chunks[VW_MAX_CHUNKS + TOGETHER];
    uint8_t symbols[VW_MAX_CHUNKS + 1][CHUNK_ROOM];
    plane_layout layouts[VW_MAX_PLANES];
} reader;

VW_INLINE uint64_t live_groups(const reader *r, int family, int plane, bool all_live) {
    return all_live ? r->families[family].existing
                    : vw_live_groups(&r->families[family], plane, r->depth);
}

VW_INLINE uint32_t read_groups(reader *r, int plane, uint32_t at, bool all_live) {
    plane_layout *layout = &r->layouts[plane];
    const uint8_t *bytes = layout->bytes;
    uint64_t new_words[VW_FAMILIES] = {0};
    uint32_t open = r->open = vw_read_tree(bytes, &at, r->open), full = 0;
    for (uint32_t rest = open & r->lacking_words; rest; rest &= rest - 1) {
        int f = __builtin_ctz(rest);
        uint64_t candidates =
            vw_word_candidates(&r->families[f], live_groups(r, f, plane, all_live));
        new_words[f] = vw_take_under(bytes, &at, candidates);
        full |= (uint32_t)(all_live && new_words[f] == candidates) << f;
    }
    r->lacking_words &= ~full;
    full = 0;
    if (open != UINT32_MAX)
        __builtin_memset(layout->groups, 0, sizeof layout->groups);
    for (uint32_t rest = open & ~r->lacking_groups; rest; rest &= rest - 1) {
        int f = __builtin_ctz(rest);
        vw_advance_family(&r->families[f], live_groups(r, f, plane, all_live), 0,
                          layout->groups[f]);
    }
    for (uint32_t rest = open & r->lacking_groups; rest; rest &= rest - 1) {
        int f = __builtin_ctz(rest);
        vw_family *family = &r->families[f];
        uint64_t live = live_groups(r, f, plane, all_live);
        uint64_t new_groups =
            vw_take_under(bytes, &at, vw_group_candidates(family, live, new_words[f]));
        vw_advance_family(family, live, new_groups, layout->groups[f]);
        full |= (uint32_t)((family->latest | family->older) == family->existing) << f;
    }
    r->lacking_groups &= ~full;
    return at;
}

static uint32_t count_bytes(const plane_layout *layout, int stream, int from, int to) {
    uint32_t count = 0;
    for (int f = from; f < to; f++)
        count += vw_popcount(layout->groups[f][stream]);
    return count;
}

// Each segment lies in another part of the file, too far apart for the processor to foresee.
VW_INLINE void prefetch(vw_bytes segment, uint32_t from, uint32_t to) {
    for (uint32_t at = from; at < VW_MIN(to, segment.size); at += 64)
        __builtin_prefetch(segment.data + at, 0, 2);
}

// Finds a plane's streams, and lists the chunks that the wanted families need.
static bool lay_out(reader *r, int plane, vw_bytes segment, uint32_t at) {
    plane_layout *layout = &r->layouts[plane];
    layout->bytes = segment.data;
    if (r->wanted == VW_FAMILIES)
        prefetch(segment, 256, segment.size);
    at = plane >= r->most_shift && plane < r->depth ? read_groups(r, plane, at, true)
                                                    : read_groups(r, plane, at, false);
    uint32_t older = count_bytes(layout, VW_OLDER, 0, VW_FAMILIES);
    int first_chunk = r->chunk_count;
    uint32_t coded_bits = 0;
    for (int stream = VW_FIRST; stream <= VW_SECOND; stream++) {
        uint32_t wanted = count_bytes(layout, stream, 0, r->wanted);
        uint32_t total = wanted + count_bytes(layout, stream, r->wanted, VW_FAMILIES);
        layout->streams[stream] = r->symbols[r->chunk_count];
        for (uint32_t done = 0; done < total; done += VW_CHUNK_SYMBOLS) {
            vw_chunk_head head = vw_read_chunk_head(segment.data, &at, stream,
                                                    VW_MIN(total - done, VW_CHUNK_SYMBOLS));
            if (done < wanted) {
                r->chunks[r->chunk_count] =
                    (chunk){segment.data, vw_tables.decode[head.code], r->symbols[r->chunk_count],
                            coded_bits, VW_MIN(wanted - done, VW_CHUNK_SYMBOLS)};
                r->chunk_count++;
            }
            coded_bits += head.bits;
        }
    }
    for (int i = first_chunk; i < r->chunk_count; i++)
        r->chunks[i].at += at;
    layout->signs_at = at + coded_bits;
    if (VW_CEIL_DIV(layout->signs_at, 8) + older > segment.size)
        return false;
    layout->older_start = segment.size - older;
    layout->streams[VW_OLDER] = segment.data + layout->older_start;
    return true;
}

// A marker above each window's bits says afterwards how many of them were used.
VW_INLINE void decode_symbols(const chunk *chunks, uint32_t at[TOGETHER], size_t done, int count) {
    uint64_t windows[TOGETHER];
    const uint16_t *tables[TOGETHER];
    uint8_t *outs[TOGETHER];
    VW_UNROLL
    for (int c = 0; c < TOGETHER; c++) {
        windows[c] = vw_load(chunks[c].bytes + at[c] / 8, 8) >> at[c] % 8 | 1ULL << 63;
        tables[c] = chunks[c].table;
        outs[c] = chunks[c].out + done;
    }
    VW_UNROLL
    for (int i = 0; i < count; i++) {
        VW_UNROLL
        for (int c = 0; c < TOGETHER; c++) {
            uint32_t entry = tables[c][windows[c] % (1 << VW_CODE_BITS)];
            windows[c] >>= entry & 63;
            outs[c][i] = (uint8_t)(entry >> 8);
        }
    }
    VW_UNROLL
    for (int c = 0; c < TOGETHER; c++)
        at[c] += __builtin_clzll(windows[c]);
}

static void decode_chunks(reader *r) {
    chunk *chunks = r->chunks;
    for (int i = 1; i < r->chunk_count; i++) { // longest first, so that neighbours end together
        chunk moved = chunks[i];
        int j = i;
        for (; j > 0 && chunks[j - 1].symbols < moved.symbols; j--)
            chunks[j] = chunks[j - 1];
        chunks[j] = moved;
    }
    for (int i = r->chunk_count; i % TOGETHER; i++)
        chunks[i] = chunks[i - 1];
    for (; chunks < r->chunks + r->chunk_count; chunks += TOGETHER) {
        uint32_t at[TOGETHER], done = 0, symbols = chunks[0].symbols;
        for (int c = 0; c < TOGETHER; c++)
            at[c] = chunks[c].at;
        for (; done + PER_REFILL <= symbols; done += PER_REFILL)
            decode_symbols(chunks, at, done, PER_REFILL);
        for (; done < symbols; done++)
            decode_symbols(chunks, at, done, 1);
    }
}

#ifdef __AVX512VBMI2__
// Gives each of a family's groups its byte of this plane, and moves the streams on.
VW_INLINE void gather(const uint64_t groups[VW_STREAMS], const uint8_t *streams[VW_STREAMS],
                      uint64_t words[8]) {
    __m512i bytes = _mm512_setzero_si512();
    VW_UNROLL
    for (int s = 0; s < VW_STREAMS; s++) {
        bytes = _mm512_mask_expand_epi8(bytes, groups[s], _mm512_loadu_si512(streams[s]));
        streams[s] += vw_popcount(groups[s]);
    }
    _mm512_store_si512(words, bytes);
}
#else
// Spreads the next bytes over the groups of a word that `mask` names.
VW_INLINE uint64_t spread(const uint8_t *bytes, uint8_t mask) {
#if defined(__BMI2__)
    return _pdep_u64(vw_load(bytes, 8), vw_tables.byte_masks[mask]);
#elif defined(__wasm_simd128__)
    typedef uint64_t halves __attribute__((vector_size(16)));
    typedef int8_t lanes __attribute__((vector_size(16)));
    return ((halves)__builtin_wasm_swizzle_i8x16((lanes)(halves){vw_load(bytes, 8)},
                                                 (lanes)(halves){vw_tables.byte_ranks[mask]}))[0];
#else
    if (mask == 0xff)
        return vw_load(bytes, 8);
    uint64_t word = 0;
    for (uint32_t rest = mask; rest; rest &= rest - 1)
        word |= (uint64_t)*bytes++ << 8 * __builtin_ctz(rest);
    return word;
#endif
}

VW_INLINE void gather(const uint64_t groups[VW_STREAMS], const uint8_t *streams[VW_STREAMS],
                      uint64_t words[8]) {
    if (groups[VW_OLDER] == ~0ULL) {
        __builtin_memcpy(words, streams[VW_OLDER], 64);
        streams[VW_OLDER] += 64;
        return;
    }
    __builtin_memset(words, 0, 64);
    VW_UNROLL
    for (int s = 0; s < VW_STREAMS; s++) {
        if (!groups[s])
            continue;
        VW_UNROLL
        for (int w = 0; w < 8; w++) {
            uint8_t mask = ((const uint8_t *)&groups[s])[w];
            words[w] |= spread(streams[s], mask);
            streams[s] += vw_tables.deposit_rows[mask].count;
        }
    }
}
#endif

// The signs of two words nearly always come with one load.
VW_INLINE void read_signs(const uint8_t *bytes, uint32_t *at, const uint64_t fresh[2],
                          uint64_t signs[2]) {
#ifdef __BMI2__
    uint32_t first = vw_popcount(fresh[0]), both = first + vw_popcount(fresh[1]);
    if (__builtin_expect(both <= 57, 1)) {
        uint64_t bits = vw_load(bytes + *at / 8, 8) >> *at % 8;
        signs[0] |= vw_deposit(bits, fresh[0]);
        signs[1] |= vw_deposit(bits >> first, fresh[1]);
        *at += both;
        return;
    }
#endif
    for (int i = 0; i < 2; i++)
        if (fresh[i])
            signs[i] |= vw_take_under(bytes, at, fresh[i]);
}

// Fills one plane, and reads the signs of the coefficients that it shows not to be 0.
static uint32_t fill_plane(const plane_layout *layout, int plane, int wanted, vw_planes *planes) {
    const uint8_t *streams[VW_STREAMS] = {layout->streams[0], layout->streams[1],
                                          layout->streams[2]};
    const uint8_t *bytes = layout->bytes;
    uint32_t at = layout->signs_at;
    for (size_t f = 0; f < (size_t)wanted; f++) {
        if (!planes->used[f]) {
            if (!layout->groups[f][VW_FIRST])
                continue;
            planes->used[f] = (uint8_t)(plane + 1);
        }
        gather(layout->groups[f], streams, &planes->bits[plane][8 * f]);
        uint64_t fresh[8];
        for (size_t i = 0; i < 8; i++) {
            fresh[i] = planes->bits[plane][8 * f + i] & ~planes->nonzero[8 * f + i];
            planes->nonzero[8 * f + i] |= fresh[i];
        }
        VW_UNROLL
        for (size_t i = 0; i < 8; i += 2)
            read_signs(bytes, &at, fresh + i, &planes->signs[8 * f + i]);
    }
    return at;
}

bool VW_VARIANT(vw_read_planes)(const vw_batch *batch, const vw_brick *brick, int level,
                                vw_planes *planes) {
    reader r;
    r.open = r.most_shift = 0;
    r.lacking_words = r.lacking_groups = UINT32_MAX;
    r.wanted = vw_families_at_level(level);
    r.depth = vw_depth(brick);
    r.chunk_count = 0;
    VW_UNROLL
    for (int f = 0; f < VW_FAMILIES; f++) {
        r.families[f] = vw_start_family(brick, &batch->banks[brick->bank], f);
        r.most_shift = VW_MAX(r.most_shift, VW_MAX(r.families[f].shift[0], r.families[f].shift[1]));
        r.open |= (uint32_t)!r.families[f].existing << f;
    }
    int top = brick->planes - 1, bottom = vw_missing_planes(brick);
    for (int plane = top; plane >= bottom; plane--)
        prefetch(vw_segment_bytes(batch, brick, top - plane), 0, 256);
    for (int plane = top; plane >= bottom; plane--)
        if (!lay_out(&r, plane, vw_segment_bytes(batch, brick, top - plane),
                     vw_plane_start(brick, top - plane)))
            return false;
    decode_chunks(&r);

    __builtin_memset(planes->signs, 0, sizeof(uint64_t[8]) * r.wanted);
    __builtin_memset(planes->nonzero, 0, sizeof(uint64_t[8]) * r.wanted);
    __builtin_memset(planes->used, 0, sizeof planes->used);
    for (int plane = top; plane >= bottom; plane--)
        if (!vw_signs_fit(fill_plane(&r.layouts[plane], plane, r.wanted, planes),
                          r.layouts[plane].older_start, level))
            return false;
    return true;
}
