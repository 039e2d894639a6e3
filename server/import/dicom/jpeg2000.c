// JPEG 2000 and HTJ2K frames, through OpenJPEG.
#include "server/import/dicom/set.h"

#include <openjpeg.h>
#include <string.h>

typedef struct cursor {
    const uint8_t *bytes;
    size_t size, place;
} cursor;

static OPJ_SIZE_T read_bytes(void *to, OPJ_SIZE_T size, void *context) {
    cursor *from = context;
    size = VW_MIN(size, from->size - from->place);
    memcpy(to, from->bytes + from->place, size);
    from->place += size;
    return size ? size : (OPJ_SIZE_T)-1;
}

static OPJ_BOOL seek_to(OPJ_OFF_T place, void *context) {
    cursor *from = context;
    if (place < 0 || (size_t)place > from->size)
        return OPJ_FALSE;
    from->place = (size_t)place;
    return OPJ_TRUE;
}

static OPJ_OFF_T skip_bytes(OPJ_OFF_T size, void *context) {
    return seek_to((OPJ_OFF_T)((cursor *)context)->place + size, context) ? size : -1;
}

static bool fits(const opj_image_t *image, const vw_instance *instance) {
    bool sound = image->numcomps == instance->samples;
    for (uint32_t i = 0; sound && i < image->numcomps; i++) {
        const opj_image_comp_t *part = &image->comps[i];
        sound = part->dx > 0 && part->dy > 0 && part->prec <= instance->bits_allocated &&
                part->w == VW_CEIL_DIV(instance->columns, part->dx) &&
                part->h == VW_CEIL_DIV(instance->rows, part->dy);
    }
    return sound;
}

static void copy_component(const opj_image_comp_t *part, const vw_instance *instance, size_t first,
                           void *samples) {
    size_t to = first;
    for (uint32_t y = 0; y < instance->rows; y++) {
        const OPJ_INT32 *row = part->data + (size_t)(y / part->dy) * part->w;
        for (uint32_t x = 0; x < instance->columns; x++, to += instance->samples) {
            OPJ_INT32 value = row[part->dx == 1 ? x : x / part->dx];
            if (instance->bits_allocated == 16)
                ((uint16_t *)samples)[to] = (uint16_t)value;
            else if (instance->bits_allocated == 8)
                ((uint8_t *)samples)[to] = (uint8_t)value;
            else
                ((uint32_t *)samples)[to] = (uint32_t)value;
        }
    }
}

static vw_status decode(opj_codec_t *codec, opj_stream_t *stream, opj_image_t **image,
                        const vw_instance *instance, void *samples) {
    opj_dparameters_t parameters;
    opj_set_default_decoder_parameters(&parameters);
    bool sound = opj_setup_decoder(codec, &parameters) && opj_read_header(stream, codec, image) &&
                 fits(*image, instance) && opj_decode(codec, stream, *image) &&
                 opj_end_decompress(codec, stream) && fits(*image, instance);
    for (uint32_t i = 0; sound && i < instance->samples; i++) {
        sound = (*image)->comps[i].data;
        if (sound)
            copy_component(&(*image)->comps[i], instance, i, samples);
    }
    return sound ? vw_ok()
                 : vw_fail(VW_DAMAGED, "its JPEG 2000 data is damaged or does not fit its header");
}

vw_status vw_jpeg2000_decode(const uint8_t *bytes, size_t size, const vw_instance *instance,
                             void *samples) {
    cursor from = {bytes, size, 0};
    bool boxed = size > 8 && memcmp(bytes + 4, "jP  ", 4) == 0;
    opj_codec_t *codec = opj_create_decompress(boxed ? OPJ_CODEC_JP2 : OPJ_CODEC_J2K);
    opj_stream_t *stream = opj_stream_create(1 << 16, OPJ_TRUE);
    opj_image_t *image = NULL;
    vw_status status = vw_no_memory();
    if (codec && stream) {
        opj_stream_set_user_data(stream, &from, NULL);
        opj_stream_set_user_data_length(stream, size);
        opj_stream_set_read_function(stream, read_bytes);
        opj_stream_set_seek_function(stream, seek_to);
        opj_stream_set_skip_function(stream, skip_bytes);
        status = decode(codec, stream, &image, instance, samples);
    }
    opj_image_destroy(image);
    opj_stream_destroy(stream);
    opj_destroy_codec(codec);
    return status;
}
