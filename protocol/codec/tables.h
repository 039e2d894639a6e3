// The codec's look-up tables. They are filled once, before main, and only read after that.
#pragma once

#include "protocol/portable.h"

enum {
    VW_CODE_BITS = 11,    // the longest Huffman code
    VW_SELECTOR_BITS = 2, // a chunk picks one of four codes
    VW_CODES_PER_STREAM = 1 << VW_SELECTOR_BITS,
    VW_CODES = 2 * VW_CODES_PER_STREAM, // for first bytes, then for second bytes
    VW_TILE_VOXELS = 64,
    // In a block (block.h), one spare vector keeps a column's samples out of each other's cache
    // sets.
    VW_ROW_VECTORS = 33,
};

// At the next VW_CODE_BITS bits of input: the symbol above the low byte, and its length in it.
typedef uint16_t vw_code_table[1 << VW_CODE_BITS];

typedef struct vw_deposit_row {
    uint16_t start;
    uint8_t count, used; // the mask's set bits, and as many low ones
} vw_deposit_row;

typedef struct vw_codec_tables {
    vw_code_table decode[VW_CODES] __attribute__((aligned(64)));
    uint16_t encode[VW_CODES][256]; // the code above the low 4 bits, and its length in them
    uint64_t lengths[2][256];       // a symbol's length in each of a stream's codes, 16 bits apiece
    uint64_t byte_masks[256];       // 0xff in each byte whose bit is set
    uint64_t byte_ranks[256];       // in those bytes, how many set bits lie below; 0xff elsewhere
    uint16_t tile_offsets[4][4][VW_TILE_VOXELS]; // from a tile's bytes to a block's slice
    vw_deposit_row deposit_rows[256];
    uint8_t deposits[6561]; // every subset of every byte: 3^8
} vw_codec_tables;

#ifdef __cplusplus
extern "C" {
#endif

extern vw_codec_tables vw_tables;

// Only WebAssembly has to call this.
void vw_fill_tables(void);

#ifdef __cplusplus
}
#endif
