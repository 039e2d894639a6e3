// From a brick's planes of bits to its segments.
#include "protocol/codec/routines.h"

typedef struct writer {
    vw_family families[VW_FAMILIES];
    uint32_t open;
    int depth;
    uint8_t streams[VW_STREAMS][VW_GROUPS + 64];
    uint32_t counts[VW_STREAMS];
} writer;

typedef struct chunk {
    const uint8_t *symbols;
    uint32_t count, code;
} chunk;

// A bit for each of a family's groups whose byte is not 0.
VW_INLINE uint64_t nonzero_groups(const uint64_t words[8]) {
    uint64_t groups = 0;
    VW_UNROLL
    for (int w = 0; w < 8; w++)
        groups |= vw_nonzero_bytes(words[w]) * 0x0102040810204080ULL >> 56 << 8 * w;
    return groups;
}

// Appends the bytes of the groups that `groups` names.
VW_INLINE uint32_t collect(const uint64_t words[8], uint64_t groups, uint8_t *out) {
#if defined(__AVX512VBMI2__)
    _mm512_storeu_si512(out, _mm512_maskz_compress_epi8(groups, _mm512_load_si512(words)));
#elif defined(__BMI2__)
    for (uint64_t rest = groups; rest; rest >>= 8) {
        vw_store(out, _pext_u64(*words++, vw_tables.byte_masks[rest & 0xff]), 8);
        out += vw_popcount(rest & 0xff);
    }
#else
    for (uint64_t rest = groups; rest; rest &= rest - 1)
        *out++ = ((const uint8_t *)words)[__builtin_ctzll(rest)];
#endif
    return vw_popcount(groups);
}

static void write_tree(writer *w, const vw_planes *planes, int plane, vw_bit_writer *bits) {
    uint32_t significant = 0;
    for (int f = VW_FAMILIES - 1; f >= 0; f--) {
        uint32_t self = 1U << f;
        uint32_t children = vw_tree_candidates(self, 1) | vw_tree_candidates(self, 2);
        if (planes->used[f] > plane || significant & children)
            significant |= self;
    }
    for (int level = 0; level < VW_TREE_LEVELS; level++) {
        uint32_t candidates = vw_tree_candidates(w->open, level);
        vw_put_under(bits, significant, candidates);
        w->open |= significant & candidates;
    }
}

// Says which words and groups become significant, and sorts the groups' bytes into streams.
static void write_groups(writer *w, const vw_planes *planes, int plane, vw_bit_writer *bits) {
    uint64_t live[VW_FAMILIES], nonzero[VW_FAMILIES];
    for (uint32_t rest = w->open; rest; rest &= rest - 1) {
        size_t f = __builtin_ctz(rest);
        live[f] = vw_live_groups(&w->families[f], plane, w->depth);
        nonzero[f] = planes->used[f] > plane ? nonzero_groups(&planes->bits[plane][8 * f]) : 0;
        vw_put_under(bits, vw_nonzero_bytes(nonzero[f]),
                     vw_word_candidates(&w->families[f], live[f]));
    }
    __builtin_memset(w->counts, 0, sizeof w->counts);
    for (uint32_t rest = w->open; rest; rest &= rest - 1) {
        size_t f = __builtin_ctz(rest);
        uint64_t groups[VW_STREAMS];
        uint64_t candidates =
            vw_group_candidates(&w->families[f], live[f], vw_nonzero_bytes(nonzero[f]));
        vw_put_under(bits, nonzero[f], candidates);
        vw_advance_family(&w->families[f], live[f], nonzero[f] & candidates, groups);
        for (int s = 0; s < VW_STREAMS; s++)
            w->counts[s] +=
                collect(&planes->bits[plane][8 * f], groups[s], w->streams[s] + w->counts[s]);
    }
}

// Picks the code that makes a chunk shortest, and writes the chunk's head.
static chunk start_chunk(const uint8_t *symbols, uint32_t count, int stream, vw_bit_writer *bits) {
    uint64_t lengths = 0;
    for (uint32_t i = 0; i < count; i++)
        lengths += vw_tables.lengths[stream][symbols[i]];
    uint32_t best = 0;
    for (uint32_t code = 1; code < VW_CODES_PER_STREAM; code++)
        if ((uint16_t)(lengths >> 16 * code) < (uint16_t)(lengths >> 16 * best))
            best = code;
    vw_put(bits, (lengths >> 16 * best & 0xffff) << VW_SELECTOR_BITS | best,
           VW_SELECTOR_BITS + vw_chunk_length_bits(count));
    return (chunk){symbols, count, stream * VW_CODES_PER_STREAM + best};
}

VW_INLINE void put_symbols(vw_bit_writer *bits, const uint16_t *codes, const uint8_t *symbols,
                           int count) {
    uint64_t joined = 0;
    uint32_t length = 0;
    VW_UNROLL
    for (int i = 0; i < count; i++) {
        joined |= (uint64_t)(codes[symbols[i]] >> 4) << length;
        length += codes[symbols[i]] & 15;
    }
    vw_put(bits, joined, length);
}

static void write_chunks(const writer *w, vw_bit_writer *shared) {
    chunk chunks[VW_MAX_CHUNKS];
    int count = 0;
    for (int s = VW_FIRST; s <= VW_SECOND; s++)
        for (uint32_t done = 0; done < w->counts[s]; done += VW_CHUNK_SYMBOLS)
            chunks[count++] = start_chunk(w->streams[s] + done,
                                          VW_MIN(w->counts[s] - done, VW_CHUNK_SYMBOLS), s, shared);
    vw_bit_writer bits = *shared; // a local one stays in registers
    for (int c = 0; c < count; c++) {
        const uint16_t *codes = vw_tables.encode[chunks[c].code];
        const uint8_t *next = chunks[c].symbols, *end = next + chunks[c].count;
        for (; next + 5 <= end; next += 5)
            put_symbols(&bits, codes, next, 5);
        for (; next < end; next++)
            put_symbols(&bits, codes, next, 1);
    }
    *shared = bits;
}

static uint8_t *write_signs(vw_planes *planes, int plane, vw_bit_writer bits) {
    for (size_t f = 0; f < VW_FAMILIES; f++) {
        if (planes->used[f] <= plane)
            continue;
        for (size_t word = 8 * f; word < 8 * f + 8; word++) {
            uint64_t fresh = planes->bits[plane][word] & ~planes->nonzero[word];
            planes->nonzero[word] |= fresh;
            vw_put_under(&bits, planes->signs[word], fresh);
        }
    }
    return vw_writer_end(&bits);
}

void VW_VARIANT(vw_write_planes)(const vw_brick *brick, const vw_bank *bank, vw_planes *planes,
                                 uint8_t *out, uint32_t *sizes) {
    writer w;
    w.open = 0;
    w.depth = vw_depth(brick);
    for (int f = 0; f < VW_FAMILIES; f++) {
        w.families[f] = vw_start_family(brick, bank, f);
        w.open |= (uint32_t)!w.families[f].existing << f;
    }
    __builtin_memset(planes->nonzero, 0, sizeof planes->nonzero);
    for (int segment = 0; segment < brick->planes; segment++) {
        int plane = brick->planes - 1 - segment;
        vw_bit_writer bits = {out + vw_plane_start(brick, segment) / 8, 0, 0};
        write_tree(&w, planes, plane, &bits);
        write_groups(&w, planes, plane, &bits);
        write_chunks(&w, &bits);
        uint8_t *older = write_signs(planes, plane, bits);
        __builtin_memcpy(older, w.streams[VW_OLDER], w.counts[VW_OLDER]);
        sizes[segment] = (uint32_t)(older - out) + w.counts[VW_OLDER];
        out += sizes[segment];
    }
}
