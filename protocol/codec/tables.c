#include "protocol/codec/tables.h"

vw_codec_tables vw_tables;

// The length of each byte's code, as a hexadecimal digit. 0 is no code: a first byte is never 0.
static const char *const code_lengths[VW_CODES] = {
    "03565879388a699935889aab8abbabbb58798bab9bbbabbb6899abbbabbbbbbb"
    "598a7bab8bbb9bbb8abbbbbbbbbbbbbb7aababbbabbbbbbb9bbbbbbbbbbbbbbb"
    "389a8bab5aab8bbb8abbbbbbabbbbbbb8bbbbbbbabbbbbbb9bbbbbbbbbbbbbbb"
    "6aab9bbb8bbb9bbb9bbbbbbbbbbbbbbb9bbbbbbbbbbbbbbb9bbbbbbbbbbbbbb9",

    "04464778477969894678799a799a9aab4779799a799a9bab68999aab9abbabbb"
    "4779799a799b9aab799a9abb9bbbabbb799a9bab9bbbabbb8aababbbabbbbbbb"
    "4779799a699a8aab799a9bbb9abbabbb799a9bbb9bababbb9aabbbbbabbbbbbb"
    "699a9aab8aab9bbb9abbabbbabbbbbbb8aababbbabbbbbbb9bbbbbbbbbbbbbbb",

    "05565778567868895678788978898999577878897889899a6888899989999aaa"
    "577878897889899a7889899a899a9aaa7889899a899a9aaa89999aaa9aaaaaaa"
    "57787889688989996889899a899999aa7889899a899a9aaa89999aaa99aa9aaa"
    "6889899a8999899a89999aaa99aa9aaa899a9aaa9aaa9aaa99aaaaaa9aaaaaaa",

    "0788888878888888788888888888888888888888888988888888888888888888"
    "8888888888888988888888988898888888888988899888888888888888888888"
    "7888888888888888888888988888888888888998888888888898888888888888"
    "8888888888888888888898888888888888888888888888888888888888888886",

    "25565778587969894677899a89aaabbb5778899a8a9b9bab67899aaaabbbbbbb"
    "5889799a7a9b8bab799a9aababbbbbbb799a9aab9bababbb8aaaabbbbbbbbbbb"
    "588a7a9b699b7aab89ababbb9abbbbbb7a9b9bab9bababbb9abbbbbbbbbbbbbb"
    "6a9b8bab7bab8bab9bbbbbbbabbbbbbb8bababbbabbbabbb9bbbbbbbbbbbbbba",

    "3557577857787889567878897889899a677878897989899a7889899a899a9aab"
    "677878897989899a7889899a899a9aab7889899a899a9aab899a9aaa9aababbb"
    "577878896889899a7899999a899a9aab7889899a899a9aab899a9aab9aababbb"
    "7889899a899a9aab899a9aab9aababbb899a9aaa9aababab9aababbbabbbbbbb",

    "566767786778788867787888788888896778788878888989788888898889899a"
    "6778788878898889788888898899899a788888898989899a8889899a899a9aaa"
    "6778788878888889788888998889899a788889898889899a8889999a899a9aaa"
    "78888889888989998899899a899a9aaa8889899a899a9aaa89999aaa9aaa9aaa",

    "7888888888888888888888888888888888888888888888888888888888888888"
    "8888888888888888888888888888888888888888888888888888888888888888"
    "8888888888888888888888888888888888888888888888888888888888888889"
    "8888888888888888888888888888888988888888888888888888888888888888",
};

static uint32_t reversed(uint32_t code, int length) {
    uint32_t result = 0;
    for (int i = 0; i < length; i++)
        result |= (code >> i & 1) << (length - 1 - i);
    return result;
}

// Canonical codes: shorter first, and by symbol within a length.
static void fill_code(int which) {
    uint32_t next = 0;
    for (int length = 1; length <= VW_CODE_BITS; length++, next *= 2) {
        for (int symbol = 0; symbol < 256; symbol++) {
            if (code_lengths[which][symbol] != "0123456789ab"[length])
                continue;
            uint32_t code = reversed(next++, length);
            vw_tables.encode[which][symbol] = (uint16_t)(code << 4 | length);
            vw_tables.lengths[which / VW_CODES_PER_STREAM][symbol] |=
                (uint64_t)length << 16 * (which % VW_CODES_PER_STREAM);
            for (; code < 1U << VW_CODE_BITS; code += 1U << length)
                vw_tables.decode[which][code] = (uint16_t)(symbol << 8 | length);
        }
    }
}

static void fill_masks(void) {
    uint16_t start = 0;
    for (uint32_t mask = 0; mask < 256; mask++) {
        uint8_t count = 0;
        uint64_t bytes = 0, ranks = 0;
        for (int i = 0; i < 8; i++) {
            bytes |= (mask >> i & 1) * (0xffULL << 8 * i);
            ranks |= (uint64_t)(mask >> i & 1 ? count++ : 0xff) << 8 * i;
        }
        vw_tables.byte_masks[mask] = bytes;
        vw_tables.byte_ranks[mask] = ranks;
        vw_tables.deposit_rows[mask] = (vw_deposit_row){start, count, (uint8_t)((1 << count) - 1)};
        uint32_t subset = 0;
        do {
            vw_tables.deposits[start++] = (uint8_t)subset;
            subset = (subset - mask) & mask;
        } while (subset);
    }
}

static void fill_offsets(int tile_x, int tile_y) {
    for (int i = 0; i < VW_TILE_VOXELS; i++) {
        int x = tile_x * 8 + i % 2 * 4 + i / 8 % 4, y = tile_y * 8 + i / 2 % 4 * 2 + i / 32;
        int half = (x | y) >= 16 ? 16 : (x | y) >= 8 ? 8 : 4;
        int column = 2 * (x % half) + x / half, row = 2 * (y % half) + y / half;
        vw_tables.tile_offsets[tile_y][tile_x][i] =
            (uint16_t)((row * VW_ROW_VECTORS + column) * (16 / half));
    }
}

#ifndef __wasm__
__attribute__((constructor))
#endif
void vw_fill_tables(void) {
    for (int which = 0; which < VW_CODES; which++)
        fill_code(which);
    fill_masks();
    for (int tile = 0; tile < 16; tile++)
        fill_offsets(tile % 4, tile / 4);
}
