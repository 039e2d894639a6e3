#include "protocol/codec/tables.h"

vw_codec_tables vw_tables;

// The length of each byte's code, as a hexadecimal digit. 0 is no code: a first byte is never 0.
static const char *const code_lengths[VW_CODES] = {
    "0447477a477a7aab477a7aab7aababbb477a7aab7aababbb7aababbbabbbbbbb"
    "377a7aab7aababbb7aababbbabbbbbbb7aababbbabbbbbbbabbbbbbbbbbbbbbb"
    "377a7aab7aababbb7aababbbabbbbbbb6aababbbabbbbbbbabbbbbbbbbbbbbbb"
    "699b9bbb9bbbbbbb9bbbbbbbbbbbbbbb9bbbbbbbbbbbbbbbabbbbbbbbbbbbbbb",

    "044747794779799b4779799b799b9bbb4779799b799b9bbb799b9bbb9bbbbbbb"
    "4779699b699b9bbb699b9bbb9bbbbbbb699b9bbb9bbbbbbb9bbbbbbbbbbbbbbb"
    "4669699b699b9bbb699b9bbb9bbbbbbb699b9bbb9bbbbbbb9bbbbbbbbbbbbbbb"
    "699b9bbb8bbbbbbb8bbbbbbbbbbbbbbb8bbbbbbbbbbbbbbbabbbbbbbbbbbbbbb",

    "055757785668688a5668688a688a8aab5668688a688a8aab688a8aab8aababbb"
    "5668688a688a8aab688a8aab8aababbb688a8aab8aababbb8aababbbabbbbbbb"
    "5668688a688a8aab688a8aab8aababbb688a8aab8aababbb8aababbbabbbbbbb"
    "688a8aab8aababbb8aababbbabbbbbbb8aab9bbb9bbbbbbb9bbbbbbbabbbbbbb",

    "076767786778788867787888788888896778788878888889788888898889899a"
    "677878887888888978888889888989997888888988898999888989998999999a"
    "677878887888888978888889888989997888888988898999888989998999999a"
    "7888888988898999888989998999999a888989998999999a8999999a999a9aaa",

    "2557577a577a799b5779799b799b9bbb4779799b799b9bbb799b9bbb9bbbbbbb"
    "4779799b799b9bbb799b9bbb9bbbbbbb799b9bbb9bbbbbbb9bbbbbbbbbbbbbbb"
    "4779799b799b9bbb799b9bbb9bbbbbbb799b9bbb9bbbbbbb9bbbbbbbbbbbbbbb"
    "799b9bbb9bbbbbbb9bbbbbbbbbbbbbbb9bbbbbbbbbbbbbbbabbbbbbbbbbbbbbb",

    "455757785778788a5778788a788a899b577878897889899b7889899b899b9bbb"
    "577878897889899b6889899b899b9bbb6889899b899b9bbb899b9bbb9bbbbbbb"
    "566868896889899b6889899b899b9bbb6889899b899b9bbb899b9bbb9bbbbbbb"
    "6889899b899b9bbb899b9bbb9bbbbbbb899b9bbb9bbbbbbb9bbbbbbbabbbbbbb",

    "566767786778788967787889788989896778788878888889788888898889899b"
    "6778788878888889788888898889899a788888898889899a8889899a899a9aab"
    "6778788878888889788888898889899a788888898889899a8889899a899a9aab"
    "788888898889899a8889899a899a9aab8889899a899a9aab899a9aab9aababbb",

    "8888888888888888888888888888888888888888888888888888888888888888"
    "8888888888888888888888888888888888888888888888888888888888888888"
    "8888888888888888888888888888888888888888888888888888888888888888"
    "8888888888888888888888888888888888888888888888888888888888888888",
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

#ifndef __wasm__
__attribute__((constructor))
#endif
void vw_fill_tables(void) {
    for (int which = 0; which < VW_CODES; which++)
        fill_code(which);
    fill_masks();
}
