#include "gpu/cuda/jpeg.h"

#include <pthread.h>
#include <string.h>
#include <turbojpeg.h>

enum { FRAME = 0xc0, HUFFMAN_TABLE = 0xc4, SCAN = 0xda, STEPS = 0xdb };

static vw_jpeg_headers headers;

static void read_codes(const uint8_t *table) {
    uint32_t *codes = headers.codes[table[0] & 1][table[0] >> 4];
    const uint8_t *symbol = table + 17;
    for (uint32_t length = 1, code = 0; length <= 16; length++, code *= 2)
        for (int i = 0; i < table[length]; i++)
            codes[*symbol++] = code++ << 8 | length;
}

// libjpeg-turbo gives each table a segment of its own.
static void find_parts(const uint8_t *header) {
    uint32_t at = 2;
    for (uint8_t marker = 0; marker != SCAN; at += 2 + (header[at + 2] << 8 | header[at + 3])) {
        marker = header[at + 1];
        if (marker == FRAME)
            headers.dimensions_at = at + 5;
        else if (marker == STEPS)
            headers.steps_at[header[at + 4]] = at + 5;
        else if (marker == HUFFMAN_TABLE)
            read_codes(header + at + 4);
    }
    headers.size = at;
}

static bool make_header(tjhandle turbo, int quality) {
    bool is_full = quality >= VW_FULL_CHROMA_QUALITY;
    uint8_t *jpeg = NULL;
    size_t size = 0;
    bool made = !tj3Set(turbo, TJPARAM_QUALITY, quality) &&
                !tj3Set(turbo, TJPARAM_SUBSAMP, is_full ? TJSAMP_444 : TJSAMP_420) &&
                !tj3Set(turbo, TJPARAM_RESTARTBLOCKS, VW_INTERVAL_BLOCKS / (is_full ? 3 : 6)) &&
                !tj3Compress8(turbo, (const uint8_t[3]){0}, 1, 0, 1, TJPF_RGB, &jpeg, &size);
    if (made)
        memcpy(headers.of[quality - 1], jpeg, VW_MIN(size, VW_JPEG_HEADER_ROOM));
    tj3Free(jpeg);
    return made;
}

static void make_headers(void) {
    tjhandle turbo = tj3Init(TJINIT_COMPRESS);
    bool made = turbo;
    for (int quality = 1; made && quality <= 100; quality++)
        made = make_header(turbo, quality);
    if (made)
        find_parts(headers.of[0]);
    tj3Destroy(turbo);
}

const vw_jpeg_headers *vw_get_jpeg_headers(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_headers);
    return headers.size ? &headers : NULL;
}
