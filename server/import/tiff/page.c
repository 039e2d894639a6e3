#include "server/import/tiff/tiff.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MAX_PAGE_BYTES (1ULL << 31)

__attribute__((format(printf, 4, 0))) static int
note_error(__attribute__((unused)) TIFF *file, void *error,
           __attribute__((unused)) const char *module, const char *format, va_list arguments) {
    if (error)
        (void)vsnprintf(error, sizeof((vw_tiff *)NULL)->error, format, arguments);
    return 1;
}

static vw_status damaged(const vw_tiff *tiff) {
    return vw_fail(VW_DAMAGED, "the file is cut short or damaged (%s)", tiff->error);
}

vw_status vw_tiff_open(const char *path, vw_tiff *tiff) {
    *tiff = (vw_tiff){0};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return vw_fail_errno("cannot open");
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (options) {
        TIFFOpenOptionsSetErrorHandlerExtR(options, note_error, tiff->error);
        TIFFOpenOptionsSetWarningHandlerExtR(options, note_error, NULL);
        TIFFOpenOptionsSetMaxSingleMemAlloc(options, (tmsize_t)MAX_PAGE_BYTES);
        tiff->file = TIFFFdOpenExt(descriptor, "TIFF", "rmc", options);
        TIFFOpenOptionsFree(options);
    }
    if (!tiff->file)
        close(descriptor);
    return tiff->file ? vw_ok() : damaged(tiff);
}

void vw_tiff_close(vw_tiff *tiff) {
    if (tiff->file)
        TIFFClose(tiff->file);
    tiff->file = NULL;
}

static uint16_t short_field(TIFF *file, uint32_t tag, uint16_t absent) {
    TIFFGetFieldDefaulted(file, tag, &absent);
    return absent;
}

// A palette only colours the values, as ImageJ's look-up tables do, so the values are kept.
vw_status vw_tiff_read_form(const vw_tiff *tiff, vw_tiff_form *form) {
    TIFF *file = tiff->file;
    uint16_t colours = short_field(file, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    uint16_t format = short_field(file, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
    uint16_t compression = short_field(file, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    uint32_t bits = short_field(file, TIFFTAG_BITSPERSAMPLE, 1);
    bool is_signed = format == SAMPLEFORMAT_INT;
    bool is_float = format == SAMPLEFORMAT_IEEEFP;
    vw_type whole = bits > 16 ? VW_U32 : bits > 8 ? VW_U16 : VW_U8;
    *form = (vw_tiff_form){.samples = short_field(file, TIFFTAG_SAMPLESPERPIXEL, 1),
                           .bits = bits,
                           .type = is_float ? (bits == 64 ? VW_F64 : VW_F32) : whole + is_signed,
                           .as_rgb = colours > PHOTOMETRIC_MASK,
                           .inverted = colours == PHOTOMETRIC_MINISWHITE,
                           .lossy =
                               compression == COMPRESSION_JPEG || compression == COMPRESSION_OJPEG};
    TIFFGetField(file, TIFFTAG_IMAGEWIDTH, &form->width);
    TIFFGetField(file, TIFFTAG_IMAGELENGTH, &form->height);
    if (form->as_rgb) {
        form->samples = 3;
        form->type = VW_U8;
    } else if (format > SAMPLEFORMAT_VOID || bits == 0 ||
               (bits != 8 * vw_type_bytes(form->type) && (is_float || is_signed || bits > 16))) {
        return vw_fail(VW_UNSUPPORTED, "TIFF samples of %u bits in format %u are not supported",
                       bits, format);
    }
    if (!TIFFIsCODECConfigured(compression))
        return vw_fail(VW_UNSUPPORTED, "TIFF compression %u is not supported", compression);
    if ((double)form->width * form->height * form->samples * vw_type_bytes(form->type) >=
        MAX_PAGE_BYTES)
        return vw_fail(VW_LIMIT, "a TIFF page must be under 2 GiB");
    return vw_ok();
}

static vw_status read_as_rgb(vw_tiff *tiff, const vw_tiff_form *form, uint8_t *samples) {
    size_t pixels = (size_t)form->width * form->height;
    uint32_t *rgba = calloc(pixels, sizeof *rgba);
    if (!rgba)
        return vw_no_memory();
    int sound = TIFFReadRGBAImageOriented(tiff->file, form->width, form->height, rgba,
                                          ORIENTATION_TOPLEFT, 1);
    for (size_t i = 0; i < pixels; i++)
        memcpy(samples + 3 * i, &rgba[i], 3);
    free(rgba);
    return sound ? vw_ok() : damaged(tiff);
}

// A strip or a tile, of all samples or of one.
typedef struct block {
    uint32_t x, y, width, height;
    uint32_t first_sample, samples;
    size_t row_bytes;
    uint8_t *bytes;
} block;

static uint16_t packed_value(const uint8_t *row, size_t index, uint32_t bits) {
    uint16_t value = 0;
    for (size_t bit = index * bits; bit < (index + 1) * bits; bit++)
        value = (uint16_t)(value << 1 | (row[bit / 8] >> (7 - bit % 8) & 1));
    return value;
}

static void copy_block(const block *part, const vw_tiff_form *form, uint8_t *samples) {
    size_t size = vw_type_bytes(form->type);
    size_t count = (size_t)VW_MIN(part->width, form->width - part->x) * part->samples;
    size_t step = form->samples / part->samples * size;
    for (uint32_t y = 0; y < VW_MIN(part->height, form->height - part->y); y++) {
        const uint8_t *from = part->bytes + y * part->row_bytes;
        size_t pixel = ((size_t)part->y + y) * form->width + part->x;
        uint8_t *to = samples + (pixel * form->samples + part->first_sample) * size;
        if (step == size && form->bits == 8 * size) {
            memcpy(to, from, count * size);
            continue;
        }
        for (size_t i = 0; i < count; i++) {
            uint64_t packed = form->bits % 8 ? packed_value(from, i, form->bits) : 0;
            memcpy(to + i * step, form->bits % 8 ? (uint8_t *)&packed : from + i * size, size);
        }
    }
}

static vw_status read_block(vw_tiff *tiff, const vw_tiff_form *form, const block *part,
                            uint8_t *samples) {
    TIFF *file = tiff->file;
    uint16_t plane = (uint16_t)part->first_sample;
    tmsize_t wanted = (tmsize_t)(part->row_bytes * VW_MIN(part->height, form->height - part->y));
    tmsize_t got =
        TIFFIsTiled(file)
            ? TIFFReadEncodedTile(file, TIFFComputeTile(file, part->x, part->y, 0, plane),
                                  part->bytes, wanted)
            : TIFFReadEncodedStrip(file, TIFFComputeStrip(file, part->y, plane), part->bytes,
                                   wanted);
    if (got != wanted)
        return damaged(tiff);
    copy_block(part, form, samples);
    return vw_ok();
}

static vw_status read_blocks(vw_tiff *tiff, const vw_tiff_form *form, block part,
                             uint8_t *samples) {
    for (; part.first_sample < form->samples; part.first_sample += part.samples)
        for (part.y = 0; part.y < form->height; part.y += part.height)
            for (part.x = 0; part.x < form->width; part.x += part.width)
                VW_TRY(read_block(tiff, form, &part, samples));
    return vw_ok();
}

vw_status vw_tiff_read_page(vw_tiff *tiff, const vw_tiff_form *form, uint8_t *samples) {
    TIFF *file = tiff->file;
    if (form->as_rgb)
        return read_as_rgb(tiff, form, samples);
    bool planar =
        short_field(file, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) == PLANARCONFIG_SEPARATE;
    block part = {
        .width = form->width, .height = form->height, .samples = planar ? 1 : form->samples};
    uint32_t depth = 1;
    TIFFGetField(file, TIFFTAG_IMAGEDEPTH, &depth);
    if (depth > 1)
        return vw_fail(VW_UNSUPPORTED, "TIFF pages with a depth of their own are not supported");
    TIFFGetField(file, TIFFTAG_TILEWIDTH, &part.width);
    TIFFGetField(file, TIFFIsTiled(file) ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, &part.height);
    part.height = VW_MIN(part.height, form->height);
    part.row_bytes = VW_CEIL_DIV((size_t)part.width * part.samples * form->bits, 8);
    if (part.row_bytes == 0 || part.height == 0 ||
        (double)part.row_bytes * part.height >= MAX_PAGE_BYTES)
        return vw_fail(VW_DAMAGED, "its strips or tiles make no sense");
    part.bytes = malloc(part.row_bytes * part.height);
    vw_status status = part.bytes ? read_blocks(tiff, form, part, samples) : vw_no_memory();
    free(part.bytes);
    return status;
}
