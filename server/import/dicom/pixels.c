#include "server/disk/disk.h"
#include "server/import/dicom/samples.h"
#include "server/import/dicom/set.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

typedef struct reading {
    vw_dicom_set *set;
    vw_frame *frame;
    const vw_instance *instance;
    vw_dicom *file;
    size_t pixels, width; // width is a sample's bytes
    size_t size;          // of the frame's samples, as the file or its decoder gives them
    size_t first_bit;
    bool is_ybr;
} reading;

bool vw_frame_needs_file(const vw_frame *frame) {
    return frame->instance->facts.native_offset == 0 || frame->instance->photometric == VW_PALETTE;
}

static vw_status read_native(const reading *job, uint64_t offset, uint8_t *samples) {
    const vw_instance *instance = job->instance;
    if (job->file) {
        VW_TRY(vw_dicom_native(job->file, offset, samples, job->size));
        // DCMTK swaps big-endian pixel data as 16-bit words.
        if (instance->facts.big_endian && job->width == 4 && !instance->facts.is_float)
            for (uint32_t *value = (uint32_t *)samples, *end = value + job->size / 4; value < end;
                 value++)
                *value = *value << 16 | *value >> 16;
        return vw_ok();
    }
    int descriptor = open(instance->entry->path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return vw_fail_errno("cannot open");
    vw_status status =
        vw_disk_read(descriptor, samples, job->size, instance->facts.native_offset + offset);
    close(descriptor);
    return status;
}

static vw_status read_samples(reading *job, uint8_t *samples) {
    uint32_t index = job->frame->index;
    vw_pixel_coding coding = job->instance->facts.coding;
    if (coding == VW_PIXELS_NATIVE)
        return read_native(
            job, job->instance->bits_allocated == 1 ? index * job->pixels / 8 : index * job->size,
            samples);
    if (coding == VW_PIXELS_ENCAPSULATED)
        return vw_dicom_decode(job->file, index, samples, job->size, &job->is_ybr);
    uint8_t *bytes = NULL;
    size_t size = 0;
    VW_TRY(vw_dicom_codestream(job->file, index, &bytes, &size));
    vw_status status = vw_jpeg2000_decode(bytes, size, job->instance, samples);
    free(bytes);
    return status;
}

static bool is_signed(const vw_instance *instance) {
    return instance->type == VW_I8 || instance->type == VW_I16 || instance->type == VW_I32;
}

// Shifts values down, masks them to Bits Stored and extends their sign. With `changes` it does so,
// and notes the bits that it flipped; without, it only says whether it would flip any.
#define DEFINE_MASK(name, type)                                                             \
    VW_VECTORIZED static bool name(const vw_instance *instance, void *voxels, size_t count, \
                                   void *changes) {                                         \
        type(*values) = voxels;                                                             \
        int shift = (int)(instance->high_bit + 1 - instance->bits_stored);                  \
        type mask = (type)((1ULL << instance->bits_stored) - 1);                            \
        type sign = is_signed(instance) ? (type)(1U << (instance->bits_stored - 1)) : 0;    \
        type outside = 0;                                                                   \
        for (size_t i = 0; !changes && i < count; i++)                                      \
            outside |= (type)(values[i] + sign);                                            \
        for (size_t i = 0; changes && i < count; i++) {                                     \
            type value = (type)((((values[i] >> shift) & mask) ^ sign) - sign);             \
            ((type *)changes)[i] = value ^ values[i];                                       \
            values[i] = value;                                                              \
        }                                                                                   \
        return shift || outside > mask;                                                     \
    }
DEFINE_MASK(mask_8, uint8_t)
DEFINE_MASK(mask_16, uint16_t)
DEFINE_MASK(mask_32, uint32_t)

static vw_status mask_bits(const reading *job, void *voxels) {
    const vw_instance *instance = job->instance;
    bool (*mask)(const vw_instance *, void *, size_t, void *) = job->width == 1   ? mask_8
                                                                : job->width == 2 ? mask_16
                                                                                  : mask_32;
    size_t count = job->pixels * instance->samples;
    if (instance->bits_stored == instance->bits_allocated || !mask(instance, voxels, count, NULL))
        return vw_ok();
    void *changes = malloc(job->size);
    if (!changes)
        return vw_no_memory();
    mask(instance, voxels, count, changes);
    // A codestream has no unused bits to give back.
    vw_status status = vw_ok();
    if (instance->facts.coding == VW_PIXELS_NATIVE && !instance->verbatim) {
        job->frame->mask_hash = XXH3_64bits(changes, job->size);
        status = vw_dicom_spill(job->set, changes, job->size, &job->frame->mask);
    }
    free(changes);
    return status;
}

// A segment is painted over what the slice holds already.
static void unpack_bits(const reading *job, const uint8_t *samples, void *voxels) {
    for (size_t i = 0; i < job->pixels; i++) {
        size_t bit = job->first_bit + i;
        uint8_t set = samples[bit / 8] >> bit % 8 & 1;
        if (!job->instance->binary_segments)
            ((uint8_t *)voxels)[i] = set;
        else if (set)
            ((uint16_t *)voxels)[i] = (uint16_t)job->frame->segment;
    }
}

static vw_status apply_palette(const reading *job, const uint8_t *samples, uint8_t *voxels) {
    for (uint32_t channel = 0; channel < 3; channel++) {
        vw_description table = {0};
        int bits = 0;
        VW_TRY(vw_item_lut(
            vw_dicom_root(job->file), TAG_RED_PALETTE_COLOR_LOOKUP_TABLE_DESCRIPTOR + channel,
            TAG_RED_PALETTE_COLOR_LOOKUP_TABLE_DATA + channel, false, &table.modality_lut, &bits));
        for (size_t i = 0; i < job->pixels; i++) {
            double index = vw_value_at(samples, job->width == 1 ? VW_U8 : VW_U16, i);
            int value = (int)vw_real_value(&table, table.rescale, index);
            voxels[3 * i + channel] = (uint8_t)(value >> VW_MAX(bits - 8, 0));
        }
        vw_description_free(&table);
    }
    return vw_ok();
}

static void interleave(const reading *job, const uint8_t *samples, uint8_t *voxels) {
    if (job->size < 3 * job->pixels) {
        // Each pair of pixels is Y, Y, Cb, Cr.
        for (size_t i = 0; i < job->pixels; i++) {
            voxels[3 * i] = samples[i / 2 * 4 + i % 2];
            memcpy(voxels + 3 * i + 1, samples + i / 2 * 4 + 2, 2);
        }
    } else if (job->instance->planar) {
        for (size_t i = 0; i < 3 * job->pixels; i++)
            memcpy(voxels + i * job->width, samples + (i % 3 * job->pixels + i / 3) * job->width,
                   job->width);
    } else {
        memcpy(voxels, samples, job->size);
    }
}

static void ybr_to_rgb(uint8_t *voxels, size_t pixels) {
    for (uint8_t *pixel = voxels; pixels--; pixel += 3) {
        float y = pixel[0] + 0.5F;
        float blue = pixel[1] - 128.0F;
        float red = pixel[2] - 128.0F;
        float rgb[] = {y + 1.402F * red, y - 0.344136F * blue - 0.714136F * red, y + 1.772F * blue};
        for (int i = 0; i < 3; i++)
            pixel[i] = (uint8_t)VW_CLAMP(rgb[i], 0, 255);
    }
}

static vw_status convert(reading *job, uint8_t *samples, uint8_t *voxels) {
    const vw_instance *instance = job->instance;
    VW_TRY(read_samples(job, samples));
    if (instance->bits_allocated == 1) {
        unpack_bits(job, samples, voxels);
    } else if (instance->photometric == VW_PALETTE) {
        VW_TRY(apply_palette(job, samples, voxels));
    } else if (job->is_ybr && job->width == 1 && instance->samples == 3) {
        interleave(job, samples, voxels);
        ybr_to_rgb(voxels, job->pixels);
    } else {
        if (instance->samples == 3)
            interleave(job, samples, voxels);
        else
            memcpy(voxels, samples, job->size);
        return mask_bits(job, voxels);
    }
    return vw_ok();
}

static reading plan(vw_dicom_set *set, vw_frame *frame, vw_dicom *file) {
    const vw_instance *instance = frame->instance;
    reading job = {.set = set,
                   .frame = frame,
                   .instance = instance,
                   .file = file,
                   .pixels = (size_t)instance->columns * instance->rows,
                   .width = instance->bits_allocated / 8,
                   .is_ybr = instance->photometric >= VW_YBR};
    bool halved = instance->photometric == VW_YBR_422 && instance->facts.coding == VW_PIXELS_NATIVE;
    job.size = job.pixels * job.width * (halved ? 2 : instance->samples);
    if (job.width == 0) {
        job.first_bit = frame->index * job.pixels % 8;
        job.size = VW_CEIL_DIV(job.first_bit + job.pixels, 8);
    }
    return job;
}

vw_status vw_frame_read(vw_dicom_set *set, vw_frame *frame, vw_dicom *file, void *voxels) {
    reading job = plan(set, frame, file);
    if (job.width > 0 && job.instance->photometric < VW_RGB && job.size % 2 == 0) {
        VW_TRY(read_samples(&job, voxels));
        return mask_bits(&job, voxels);
    }
    uint8_t *samples = calloc(job.size + 1, 1);
    vw_status status = samples ? convert(&job, samples, voxels) : vw_no_memory();
    free(samples);
    return status;
}

static vw_status read_plainly(reading *job, uint8_t *samples) {
    VW_TRY(read_samples(job, samples));
    if (job->width == 0) { // a frame of bits may start inside a byte
        job->size = VW_CEIL_DIV(job->pixels, 8);
        for (size_t i = 0; i < job->size; i++)
            samples[i] = (uint8_t)((samples[i] | samples[i + 1] << 8) >> job->first_bit);
    }
    if (job->instance->facts.coding == VW_PIXELS_NATIVE)
        return vw_ok();
    if (job->is_ybr && job->width == 1 && job->instance->samples == 3)
        ybr_to_rgb(samples, job->pixels);
    return job->instance->photometric == VW_PALETTE ? vw_ok() : mask_bits(job, samples);
}

vw_status vw_dicom_samples(vw_dicom *file, uint32_t index, uint8_t **samples, size_t *size) {
    vw_instance instance = {0};
    vw_frame frame = {.instance = &instance, .index = index};
    uint32_t frames = 0;
    VW_TRY(vw_instance_read_format(file, &instance, &frames));
    if (index >= frames)
        return vw_fail(VW_NOT_FOUND, "there is no such frame");
    reading job = plan(NULL, &frame, file);
    *samples = calloc(job.size + 1, 1);
    vw_status status = *samples ? read_plainly(&job, *samples) : vw_no_memory();
    *size = job.size;
    if (VW_FAILED(status)) {
        free(*samples);
        *samples = NULL;
    }
    return status;
}
