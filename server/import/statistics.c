#include "server/import/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SAMPLES = 1 << 18, BLOCK = 1 << 15 };

typedef struct summary {
    double low, high, sum;
} summary;

struct vw_statistics {
    const vw_shape *shape;
    const vw_description *description;
    size_t slice_values, slices;
    summary *summaries;
    // Every stride-th real value, for the histogram; NaN for padding.
    size_t stride, sample_count;
    double *samples;
};

// These loops are plain so that they vectorise. A block's sum fits in `total_type`.
#define DEFINE_SUMMARY(name, type, total_type)                                     \
    VW_VECTORIZED static summary name(const void *voxels, size_t count) {          \
        const type *values = voxels;                                               \
        type low = values[0];                                                      \
        type high = values[0];                                                     \
        double sum = 0;                                                            \
        for (size_t start = 0; start < count; start += BLOCK) {                    \
            total_type total = 0;                                                  \
            for (size_t i = start, end = VW_MIN(count, i + BLOCK); i < end; i++) { \
                low = VW_MIN(low, values[i]);                                      \
                high = VW_MAX(high, values[i]);                                    \
                total += values[i];                                                \
            }                                                                      \
            sum += (double)total;                                                  \
        }                                                                          \
        return (summary){low, high, sum};                                          \
    }
DEFINE_SUMMARY(summarise_u8, uint8_t, int32_t)
DEFINE_SUMMARY(summarise_i8, int8_t, int32_t)
DEFINE_SUMMARY(summarise_u16, uint16_t, int32_t)
DEFINE_SUMMARY(summarise_i16, int16_t, int32_t)
DEFINE_SUMMARY(summarise_u32, uint32_t, int64_t)
DEFINE_SUMMARY(summarise_i32, int32_t, int64_t)

static void include(summary *all, summary part) {
    all->low = VW_MIN(all->low, part.low);
    all->high = VW_MAX(all->high, part.high);
    all->sum += part.sum;
}

static summary summarise(const vw_statistics *statistics, vw_rescale rescale, const void *voxels) {
    static summary (*const whole_numbers[VW_TYPE_COUNT])(const void *, size_t) = {
        summarise_u8, summarise_i8, summarise_u16, summarise_i16, summarise_u32, summarise_i32};
    vw_type type = statistics->shape->type;
    size_t count = statistics->slice_values;
    bool has_table = statistics->description->modality_lut.count > 0;
    if (whole_numbers[type] && !has_table) {
        summary stored = whole_numbers[type](voxels, count);
        double a = stored.low * rescale.slope + rescale.intercept;
        double b = stored.high * rescale.slope + rescale.intercept;
        return (summary){VW_MIN(a, b), VW_MAX(a, b),
                         stored.sum * rescale.slope + (double)count * rescale.intercept};
    }
    summary real = {INFINITY, -INFINITY, 0};
    for (size_t i = 0; i < count; i++) {
        double value =
            type == VW_F32 && !has_table
                ? ((const float *)voxels)[i] * rescale.slope + rescale.intercept
                : vw_real_value(statistics->description, rescale, vw_value_at(voxels, type, i));
        if (isfinite(value))
            include(&real, (summary){value, value, value});
    }
    return real;
}

static size_t common_divisor(size_t a, size_t b) {
    return b ? common_divisor(b, a % b) : a;
}

vw_statistics *vw_statistics_new(const vw_shape *shape, const vw_description *description) {
    vw_statistics *statistics = malloc(sizeof *statistics);
    if (!statistics)
        return NULL;
    size_t slice_values = (size_t)shape->dims[0] * shape->dims[1] * shape->channels;
    size_t slices = (size_t)shape->dims[2] * shape->times;
    size_t stride = VW_MAX(VW_CEIL_DIV(slice_values * slices, MAX_SAMPLES), 1);
    // Otherwise the samples would fall on the same few columns.
    while (common_divisor(stride, slice_values) > 1)
        stride++;
    size_t sample_count = VW_CEIL_DIV(slice_values * slices, stride);
    *statistics = (vw_statistics){.shape = shape,
                                  .description = description,
                                  .slice_values = slice_values,
                                  .slices = slices,
                                  .summaries = calloc(slices, sizeof(summary)),
                                  .stride = stride,
                                  .sample_count = sample_count,
                                  .samples = calloc(sample_count, sizeof(double))};
    if (statistics->summaries && statistics->samples)
        return statistics;
    vw_statistics_free(statistics);
    return NULL;
}

void vw_statistics_free(vw_statistics *statistics) {
    if (!statistics)
        return;
    free(statistics->summaries);
    free(statistics->samples);
    free(statistics);
}

void vw_statistics_add(vw_statistics *statistics, size_t index, const void *voxels) {
    const vw_description *description = statistics->description;
    const vw_shape *shape = statistics->shape;
    vw_rescale rescale = vw_slice_rescale(description, shape, (uint32_t)(index / shape->dims[2]),
                                          (uint32_t)(index % shape->dims[2]));
    statistics->summaries[index] = summarise(statistics, rescale, voxels);

    size_t first = index * statistics->slice_values;
    size_t end = VW_CEIL_DIV(first + statistics->slice_values, statistics->stride);
    for (size_t i = VW_CEIL_DIV(first, statistics->stride); i < end; i++) {
        double stored = vw_value_at(voxels, shape->type, i * statistics->stride - first);
        bool is_padding = description->padded && stored >= description->padding[0] &&
                          stored <= description->padding[1];
        statistics->samples[i] = is_padding ? NAN : vw_real_value(description, rescale, stored);
    }
}

static void fill_histogram(const vw_statistics *statistics, vw_description *description) {
    summary range = {description->min, description->max, 0};
    if (description->padded) {
        range = (summary){INFINITY, -INFINITY, 0};
        for (size_t i = 0; i < statistics->sample_count; i++)
            if (isfinite(statistics->samples[i]))
                include(&range, (summary){statistics->samples[i], statistics->samples[i], 0});
    }
    memset(description->histogram, 0, sizeof description->histogram);
    if (range.low > range.high)
        return;
    description->histogram_range[0] = range.low;
    description->histogram_range[1] = range.high;
    double scale = VW_HISTOGRAM_BINS / (range.high - range.low);
    for (size_t i = 0; i < statistics->sample_count; i++) {
        double bin = (statistics->samples[i] - range.low) * scale;
        if (isfinite(statistics->samples[i]))
            description->histogram[bin > 0 ? (int)VW_MIN(bin, VW_HISTOGRAM_BINS - 1) : 0]++;
    }
}

void vw_statistics_finish(const vw_statistics *statistics, vw_description *description) {
    summary all = {INFINITY, -INFINITY, 0};
    for (size_t i = 0; i < statistics->slices; i++)
        include(&all, statistics->summaries[i]);
    if (all.low > all.high)
        all = (summary){0, 0, 0};
    description->min = all.low;
    description->max = all.high;
    description->sum = all.sum;
    fill_histogram(statistics, description);
}
