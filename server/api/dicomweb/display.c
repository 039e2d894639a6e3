#include "server/api/dicomweb/display.h"

#include "protocol/portable.h"
#include "server/api/dicomweb/bundle.h"
#include "server/import/dicom/tags.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TAG_VOI_LUT_FUNCTION = 0x00281056 };

typedef struct table {
    uint8_t *bytes; // NULL where the file has none
    size_t count, width;
    double first, top; // the value that its first entry is for, and the largest entry possible
} table;

typedef struct frame_job {
    vw_series *series;
    size_t index;
    const json_t *attributes;
    uint32_t frame;
    uint8_t *samples;
    size_t size, pixels;
    int bits, stored, shift;
    bool is_signed, is_float;
    const char *photometric;
    table tables[3];
    float *values;
} frame_job;

static double number_of(const json_t *set, uint32_t tag, double otherwise) {
    const json_t *value = vw_first_value(set, tag);
    return json_is_number(value) ? json_number_value(value) : otherwise;
}

// Where an attribute of this functional group is: with the frame, shared, or in the data set.
static const json_t *group_of(const frame_job *job, uint32_t tag) {
    const json_t *frames = json_object_get(json_object_get(job->attributes, "52009230"), "Value");
    const json_t *own = vw_first_value(json_array_get(frames, job->frame), tag);
    const json_t *shared =
        vw_first_value(vw_first_value(job->attributes, TAG_SHARED_FUNCTIONAL_GROUPS_SEQUENCE), tag);
    return own ? own : shared ? shared : job->attributes;
}

static double sample_at(const frame_job *job, size_t index) {
    if (job->bits == 1)
        return job->samples[index / 8] >> index % 8 & 1;
    union {
        uint64_t bits;
        float single;
        double wide;
    } sample = {0};
    memcpy(&sample, job->samples + index * (job->bits / 8), job->bits / 8);
    if (job->is_float)
        return job->bits == 32 ? sample.single : sample.wide;
    uint64_t top = sample.bits >> job->shift << (64 - job->stored);
    return job->is_signed ? (double)((int64_t)top >> (64 - job->stored))
                          : (double)(top >> (64 - job->stored));
}

// `path` leads to the data, and `set` has the descriptor. An absent table is left empty.
static void load_table(const frame_job *job, const json_t *set, uint32_t descriptor_tag,
                       const char *path, table *loaded) {
    char key[9];
    (void)snprintf(key, sizeof key, "%08X", descriptor_tag);
    double count = 0;
    double bits = 0;
    size_t size = 0;
    if (json_unpack(json_object_get(set, key), "{s[FFF]}", "Value", &count, &loaded->first,
                    &bits) ||
        VW_FAILED(vw_series_bulk(job->series, job->index, path, &loaded->bytes, &size)))
        return;
    count = count <= 0 ? count + 65536 : count;
    loaded->width = bits <= 8 && (double)size < 2 * count ? 1 : 2;
    loaded->count = VW_MIN((size_t)VW_CLAMP(count, 0, 65536), size / loaded->width);
    loaded->top = exp2(VW_CLAMP(bits, 1, 16)) - 1;
    if (job->is_signed && loaded->first > INT16_MAX)
        loaded->first -= 65536;
}

static double look_up(const table *self, double value) {
    size_t index = (size_t)fmin(fmax(value - self->first, 0), (double)self->count - 1);
    const uint8_t *entry = self->bytes + index * self->width;
    return self->width == 1 ? entry[0] : entry[0] | entry[1] << 8;
}

static uint8_t to_byte(double share) {
    return (uint8_t)(fmin(fmax(share, 0), 1) * 255 + 0.5); // NaN gives 0
}

static double apply_window(vw_window window, double value) {
    if (window.shape == VW_SIGMOID)
        return 1 / (1 + exp(-4 * (value - window.center) / window.width));
    if (window.shape == VW_LINEAR_EXACT)
        return (value - window.center) / window.width + 0.5;
    return (value - (window.center - 0.5)) / fmax(window.width - 1, 1e-9) + 0.5;
}

// Fills in the real values, with NaN for padding, and returns the window that spans them.
static vw_window rescale(frame_job *job) {
    const json_t *group = group_of(job, TAG_PIXEL_VALUE_TRANSFORMATION_SEQUENCE);
    double slope = number_of(group, TAG_RESCALE_SLOPE, 1);
    double intercept = number_of(group, TAG_RESCALE_INTERCEPT, 0);
    double padding = number_of(job->attributes, TAG_PIXEL_PADDING_VALUE, NAN);
    double limit = number_of(job->attributes, TAG_PIXEL_PADDING_RANGE_LIMIT, padding);
    table *modality = &job->tables[0];
    load_table(job, vw_first_value(job->attributes, TAG_MODALITY_LUT_SEQUENCE), TAG_LUT_DESCRIPTOR,
               "00283000/0/00283006", modality);
    double low = INFINITY;
    double high = -INFINITY;
    for (size_t i = 0; i < job->pixels; i++) {
        double stored = sample_at(job, i);
        double value = modality->count ? look_up(modality, stored) : stored * slope + intercept;
        if ((stored - padding) * (stored - limit) <= 0)
            value = NAN;
        job->values[i] = (float)value;
        low = isfinite(value) && value < low ? value : low;
        high = isfinite(value) && value > high ? value : high;
    }
    double width = high > low ? high - low : 1;
    return (vw_window){low + width / 2, width, VW_LINEAR_EXACT};
}

static vw_status show_grey(frame_job *job, vw_window window, uint8_t *pixels) {
    job->values = malloc(job->pixels * sizeof *job->values);
    if (!job->values)
        return vw_no_memory();
    vw_window spanning = rescale(job);
    if (window.width <= 0) {
        const json_t *group = group_of(job, TAG_FRAME_VOI_LUT_SEQUENCE);
        const char *shape = json_string_value(vw_first_value(group, TAG_VOI_LUT_FUNCTION));
        window = (vw_window){number_of(group, TAG_WINDOW_CENTER, 0),
                             number_of(group, TAG_WINDOW_WIDTH, 0),
                             !shape || strcmp(shape, "LINEAR") == 0 ? VW_LINEAR
                             : strcmp(shape, "SIGMOID") == 0        ? VW_SIGMOID
                                                                    : VW_LINEAR_EXACT};
    }
    table *voi = &job->tables[1];
    if (window.width <= 0) {
        window = spanning;
        load_table(job, vw_first_value(job->attributes, TAG_VOI_LUT_SEQUENCE), TAG_LUT_DESCRIPTOR,
                   "00283010/0/00283006", voi);
    }
    bool inverted = strcmp(job->photometric, "MONOCHROME1") == 0;
    for (size_t i = 0; i < job->pixels; i++) {
        double value = job->values[i];
        double share = voi->count ? look_up(voi, value) / voi->top : apply_window(window, value);
        memset(pixels + 3 * i, isnan(value) ? 0 : to_byte(inverted ? 1 - share : share), 3);
    }
    return vw_ok();
}

static vw_status show_palette(frame_job *job, uint8_t *pixels) {
    for (int channel = 0; channel < 3; channel++) {
        char path[9];
        (void)snprintf(path, sizeof path, "%08X",
                       TAG_RED_PALETTE_COLOR_LOOKUP_TABLE_DATA + channel);
        table *colours = &job->tables[channel];
        load_table(job, job->attributes, TAG_RED_PALETTE_COLOR_LOOKUP_TABLE_DESCRIPTOR + channel,
                   path, colours);
        if (!colours->count)
            return vw_fail(VW_UNSUPPORTED, "the image's palette is segmented or missing");
        for (size_t i = 0; i < job->pixels; i++)
            pixels[3 * i + channel] = to_byte(look_up(colours, sample_at(job, i)) / colours->top);
    }
    return vw_ok();
}

// `native` is false for a frame that was decoded, and so is interleaved red, green and blue.
static void show_colour(const frame_job *job, bool native, bool halved, uint8_t *pixels) {
    bool planar = native && number_of(job->attributes, TAG_PLANAR_CONFIGURATION, 0) == 1;
    bool ybr = native && strncmp(job->photometric, "YBR", 3) == 0;
    double top = exp2(job->stored) - 1;
    for (size_t i = 0; i < job->pixels; i++) {
        double parts[3];
        for (size_t part = 0; part < 3; part++)
            parts[part] = sample_at(job, halved   ? i / 2 * 4 + (part ? part + 1 : i % 2)
                                         : planar ? part * job->pixels + i
                                                  : 3 * i + part) /
                          top;
        double blue = parts[1] - 128.0 / 255;
        double red = parts[2] - 128.0 / 255;
        double rgb[] = {parts[0] + 1.402 * red, parts[0] - 0.344136 * blue - 0.714136 * red,
                        parts[0] + 1.772 * blue};
        for (size_t part = 0; part < 3; part++)
            pixels[3 * i + part] = to_byte(ybr ? rgb[part] : parts[part]);
    }
}

static vw_status show(frame_job *job, vw_window window, vw_display *display) {
    const json_t *set = job->attributes;
    display->width = (int)fmin(fmax(number_of(set, TAG_COLUMNS, 0), 0), UINT16_MAX);
    display->height = (int)fmin(fmax(number_of(set, TAG_ROWS, 0), 0), UINT16_MAX);
    job->pixels = (size_t)display->width * display->height;
    job->bits = (int)fmin(fmax(number_of(set, TAG_BITS_ALLOCATED, 8), 1), 64);
    job->stored = (int)fmin(fmax(number_of(set, TAG_BITS_STORED, job->bits), 1), job->bits);
    job->shift = (int)fmin(fmax(number_of(set, TAG_HIGH_BIT, 0) + 1 - job->stored, 0), 63);
    job->is_signed = number_of(set, TAG_PIXEL_REPRESENTATION, 0) == 1;
    job->is_float = json_object_get(set, "7FE00008") || json_object_get(set, "7FE00009");
    const char *photometric =
        json_string_value(vw_first_value(set, TAG_PHOTOMETRIC_INTERPRETATION));
    job->photometric = photometric ? photometric : "";
    bool colour = number_of(set, TAG_SAMPLES_PER_PIXEL, 1) == 3;
    bool native = !vw_series_instance(job->series, job->index)->compressed_syntax;
    bool halved = native && strcmp(job->photometric, "YBR_FULL_422") == 0;
    size_t samples = !colour  ? job->pixels
                     : halved ? 2 * VW_ROUND_UP(job->pixels, 2)
                              : 3 * job->pixels;
    if (job->pixels == 0 || (job->bits > 1 && job->bits % 8) || job->size * 8 < samples * job->bits)
        return vw_fail(VW_DAMAGED, "the image's pixels do not fit its attributes");
    display->pixels = malloc(3 * job->pixels);
    if (!display->pixels)
        return vw_no_memory();
    if (!colour)
        return strcmp(job->photometric, "PALETTE COLOR") == 0
                   ? show_palette(job, display->pixels)
                   : show_grey(job, window, display->pixels);
    show_colour(job, native, halved, display->pixels);
    return vw_ok();
}

vw_status vw_display_frame(vw_series *series, size_t index, const json_t *attributes,
                           uint32_t frame, vw_window window, vw_display *display) {
    frame_job job = {series, index, attributes, .frame = frame};
    *display = (vw_display){0};
    VW_TRY(vw_series_frame(series, index, frame, VW_UNCOMPRESSED, &job.samples, &job.size));
    vw_status status = show(&job, window, display);
    if (VW_FAILED(status))
        free(display->pixels);
    for (size_t i = 0; i < VW_COUNT(job.tables); i++)
        free(job.tables[i].bytes);
    free(job.samples);
    free(job.values);
    return status;
}
