#include "server/render/transfer.h"

#include <string.h>

enum { ENTRIES = 2048 };

static const double DEEPEST = 8;         // an X-ray's table ends at this optical depth
static const double FEWEST_LEVELS = 256; // that a view's values may get from the whole domain

typedef struct span {
    double low, high;
} span;

// A colour and an opacity, each from 0 to 1.
typedef struct look {
    double color[3], opacity;
} look;

static const vw_curve palettes[] = {
    [VW_GRAY] = {2, {{0, 0, 0, 0}, {1, 1, 1, 1}}},
    [VW_HOT] = {4, {{0, 0, 0, 0}, {0.35, 0.9, 0.1, 0}, {0.7, 1, 0.8, 0}, {1, 1, 1, 1}}},
    [VW_RAINBOW] = {6,
                    {{0, 0, 0, 0},
                     {0.15, 0.1, 0.1, 0.9},
                     {0.4, 0, 0.8, 0.8},
                     {0.55, 0.1, 0.85, 0.1},
                     {0.75, 1, 0.9, 0},
                     {1, 1, 0.1, 0.05}}},
};

static void evaluate(const vw_curve *curve, double value, int parts, double *result) {
    int below = 0;
    for (int left = curve->count; left > 1; left -= left / 2)
        below += curve->points[below + left / 2][0] <= value ? left / 2 : 0;
    const double *from = curve->points[below];
    const double *to = curve->points[VW_MIN(below + 1, curve->count - 1)];
    double share = value > from[0] && to[0] > from[0] ? (value - from[0]) / (to[0] - from[0]) : 0;
    for (int i = 1; i <= parts; i++)
        result[i - 1] = from[i] + share * (to[i] - from[i]);
}

static span span_of(const vw_curve *curve) {
    return (span){curve->points[0][0], curve->points[VW_MAX(curve->count - 1, 0)][0]};
}

static bool composites(const vw_transfer *transfer) {
    return transfer->view->mode >= VW_MODE_VOLUME;
}

static span window_of(const vw_transfer *transfer) {
    const vw_view *view = transfer->view;
    const vw_lut *lut = &transfer->source->description->voi_lut;
    if (!transfer->overlay && view->voi_lut)
        return (span){lut->first, lut->first + VW_MAX(lut->count - 1, 1)};
    const double *window = transfer->overlay ? view->overlay.window : view->window;
    return (span){window[0] - window[1] / 2, window[0] + window[1] / 2};
}

// The values that this view tells apart.
static span interest_of(const vw_transfer *transfer) {
    const vw_view *view = transfer->view;
    if (transfer->overlay || !composites(transfer))
        return window_of(transfer);
    span opacity = span_of(&view->opacity);
    if (view->mode == VW_MODE_VOLUME && opacity.high > opacity.low)
        return opacity;
    double edge = view->mode == VW_MODE_VOLUME ? opacity.low : view->iso, usual[2];
    vw_usual_range(transfer->source, usual);
    double reach = fmin(usual[1] - usual[0], edge == 0 ? INFINITY : 4 * fabs(edge));
    return (span){edge - reach, edge + reach};
}

vw_reduction vw_reduction_for(const vw_transfer *transfer) {
    static const vw_reduction reductions[] = {
        [VW_MODE_MIP] = VW_MAXIMUM,    [VW_MODE_MINIP] = VW_MINIMUM,
        [VW_MODE_AVERAGE] = VW_MEAN,   [VW_MODE_XRAY] = VW_INTEGRAL,
        [VW_MODE_SLICE] = VW_MAXIMUM,  [VW_MODE_VOLUME] = VW_COMPOSITE,
        [VW_MODE_SURFACE] = VW_SURFACE};
    const vw_view *view = transfer->view;
    vw_reduction reduction =
        reductions[view->mode == VW_MODE_SLICE && view->slab_mm > 0 ? view->slab : view->mode];
    bool sums = reduction == VW_MEAN || reduction == VW_INTEGRAL;
    return sums && (transfer->picking || transfer->source->shape->labels) ? VW_MAXIMUM : reduction;
}

vw_domain vw_domain_for(const vw_transfer *transfer) {
    const vw_shape *shape = transfer->source->shape;
    const vw_description *description = transfer->source->description;
    if (shape->labels)
        return (vw_domain){0, VW_TOP_TEXEL - 1};
    vw_domain whole = {VW_CLAMP(description->min, -1e39, 1e39),
                       VW_CLAMP(description->max, -1e39, 1e39)};
    if (!(whole.high - whole.low > 1e-60))
        whole.high = whole.low + fmax(fabs(whole.low), 1);
    span interest = interest_of(transfer);
    double width = interest.high - interest.low;
    bool fits = vw_type_bytes(shape->type) <= 2 && !description->slice_rescale &&
                !description->modality_lut.count;
    if (fits || width * vw_texels_per_unit(whole) >= FEWEST_LEVELS || !(width > 1e-60))
        return whole;
    // Snapped, so that small changes of the view keep their pages.
    double unit = exp2(ceil(log2(16 * width))), low = (floor(interest.low / unit) - 1) * unit;
    vw_domain narrow = {fmax(low, whole.low), fmin(low + 4 * unit, whole.high)};
    return narrow.high > narrow.low ? narrow : whole;
}

double vw_noise_for(const vw_transfer *transfer) {
    if (transfer->source->shape->labels)
        return 0.25;
    span interest = interest_of(transfer);
    double texels = (interest.high - interest.low) * vw_texels_per_unit(vw_domain_for(transfer));
    double share = transfer->view->mode == VW_MODE_SURFACE ? 0.0002 : 0.02;
    return fmax(fmin(texels, VW_TOP_TEXEL) * share, 1);
}

// Hues by the golden ratio, so that labels with nearby numbers differ most.
static void label_color(double label, double color[3]) {
    double hue = fmod(label * 0.6180339887, 1) * 6, level = 1 - 0.22 * fmod(label * 0.3819, 1);
    for (int i = 0; i < 3; i++) {
        double sector = fmod(5 - 2 * i + hue, 6);
        color[i] = level * (1 - 0.62 * VW_CLAMP(fmin(sector, 4 - sector), 0, 1));
    }
}

static double per_step(const vw_transfer *transfer, double opacity, double thickness_mm) {
    if (opacity <= 0 || opacity >= 1)
        return opacity;
    return -expm1f(log1pf((float)-opacity) * (float)(transfer->step_mm / thickness_mm));
}

static look overlay_look(const vw_transfer *transfer, double value, double share) {
    const vw_overlay *overlay = &transfer->view->overlay;
    look seen = {.opacity = overlay->opacity};
    if (transfer->source->shape->labels) {
        label_color(value, seen.color);
        seen.opacity *= value > 0;
    } else {
        evaluate(&palettes[overlay->palette], 0.15 + 0.85 * share, 3, seen.color);
        seen.opacity *= composites(transfer) ? 0.3 * share * share : fmin(4 * share, 1);
    }
    if (composites(transfer))
        seen.opacity = per_step(transfer, seen.opacity, transfer->source->grid.diagonal_mm / 400);
    return seen;
}

static look material_look(const vw_transfer *transfer, double value) {
    const vw_view *view = transfer->view;
    bool labels = transfer->source->shape->labels, surface = view->mode == VW_MODE_SURFACE;
    look seen = {.opacity = value > 0 ? 0.9 : 0};
    if (view->color.count)
        evaluate(&view->color, surface && !labels ? view->iso : value, 3, seen.color);
    else
        label_color(value, seen.color);
    if (view->opacity.count)
        evaluate(&view->opacity, value, 1, &seen.opacity);
    if (surface)
        seen.opacity = !labels || seen.opacity > 0;
    if (!composites(transfer) && seen.opacity == 0)
        memcpy(seen.color, view->background, sizeof seen.color);
    seen.opacity = per_step(transfer, seen.opacity, view->opacity_mm);
    return seen;
}

// `share` is how far along the table `value` lies.
static look look_of(const vw_transfer *transfer, double value, double share) {
    const vw_view *view = transfer->view;
    const vw_description *description = transfer->source->description;
    if (transfer->overlay)
        return overlay_look(transfer, value, share);
    if (composites(transfer) || transfer->source->shape->labels)
        return material_look(transfer, value);
    double brightness = share;
    if (view->mode == VW_MODE_XRAY)
        brightness = -expm1(-share * DEEPEST);
    else if (view->voi_lut)
        brightness = description->voi_lut.values[lround(share * (description->voi_lut.count - 1))];
    look seen = {.opacity = 1};
    evaluate(&palettes[view->palette], description->inverted ? 1 - brightness : brightness, 3,
             seen.color);
    return seen;
}

static int32_t pack(const double color[3]) {
    int32_t packed = 0;
    for (int i = 0; i < 3; i++)
        packed |= (int32_t)(color[i] * 255 + 0.5) << 8 * i;
    return packed;
}

static int entry_count(const vw_transfer *transfer) {
    const vw_description *description = transfer->source->description;
    if (!transfer->source->shape->labels)
        return ENTRIES;
    bool few = description->min >= 0 && description->max < ENTRIES - 1 &&
               description->rescale.slope == 1 && description->rescale.intercept == 0;
    return few ? (int)VW_MAX(description->max, 0) + 2 : VW_TOP_TEXEL;
}

size_t vw_table_bytes(const vw_transfer *transfer) {
    return (size_t)entry_count(transfer) * (sizeof(float) + 2 * sizeof(int32_t));
}

// The values of the table's first and last entry.
static span table_span(const vw_transfer *transfer, vw_domain domain) {
    if (transfer->source->shape->labels)
        return (span){0, entry_count(transfer) - 1};
    if (transfer->overlay || !composites(transfer))
        return window_of(transfer);
    span opacity = span_of(&transfer->view->opacity), color = span_of(&transfer->view->color);
    double texel = 1 / vw_texels_per_unit(domain); // a step at an end needs entries on both sides
    span both = {fmax(fmin(opacity.low, color.low) - texel, domain.low),
                 fmin(fmax(opacity.high, color.high) + texel, domain.high)};
    return both.high > both.low ? both : (span){domain.low, domain.high};
}

static float bounded(double texels) {
    return (float)fmin(fmax(texels, -1e9), 1e9);
}

// Sets `scale` and `offset` to take the texels of a span's ends to 0 and `top`.
static void map_span(vw_domain domain, span values, double top, float *scale, float *offset) {
    double low = bounded(vw_texel_of(domain, values.low));
    double high = fmax(bounded(vw_texel_of(domain, values.high)), low + 0.5);
    *scale = (float)(top / (high - low));
    *offset = (float)(-low * top / (high - low));
}

// Bounds the texels with any opacity. Returns whether some between the bounds have none.
static bool bound_opacity(const float *opacities, int count, int32_t *next_shown,
                          vw_channel *channel) {
    int next = count, last = -1;
    bool banded = false;
    for (int i = count - 1; i >= 0; i--) {
        if (opacities[i] > 0) {
            banded |= next < count && next > i + 1;
            last = VW_MAX(last, i);
            next = i;
        }
        next_shown[i] = next;
    }
    if (next > 0)
        channel->lowest = fmaxf(((float)next - channel->table_offset) / channel->table_scale, 0.5F);
    if (last < count - 1)
        channel->highest = ((float)last + 1 - channel->table_offset) / channel->table_scale;
    if (last < 0)
        channel->lowest = 2 * VW_TOP_TEXEL;
    return banded;
}

// Lets a projection skip what is too dark to see, and stop at what is as bright as can be.
static void bound_projection(const vw_transfer *transfer, vw_domain domain, int32_t darkest,
                             vw_channel *channel) {
    const vw_view *view = transfer->view;
    vw_reduction reduction = vw_reduction_for(transfer);
    span window = table_span(transfer, domain);
    float bottom = bounded(vw_texel_of(domain, window.low));
    float top = bounded(vw_texel_of(domain, window.high));
    channel->enough = reduction == VW_MINIMUM ? floorf(bottom) : fmaxf(ceilf(top), 1);
    if (reduction == VW_MAXIMUM && !transfer->picking && darkest == pack(view->background))
        channel->lowest = fmaxf(bottom + (channel->labels ? 0.5F : 0), 0.5F);
    if (reduction == VW_INTEGRAL) {
        channel->lowest = bottom;
        channel->table_scale = bounded(transfer->step_mm * view->attenuation /
                                       fmaxf(top - bottom, 0.5F) * (ENTRIES - 1) / DEEPEST);
        channel->table_offset = 0.5F;
    }
}

bool vw_build_tables(const vw_transfer *transfer, void *host, const void *device,
                     vw_channel *channel) {
    vw_domain domain = vw_domain_for(transfer);
    span values = table_span(transfer, domain);
    int count = entry_count(transfer);
    float *opacities = host;
    int32_t *colors = (int32_t *)(opacities + count);
    for (int i = 0; i < count; i++) {
        double share = (double)i / (count - 1);
        double value =
            transfer->source->shape->labels ? i : values.low + share * (values.high - values.low);
        look seen = look_of(transfer, value, share);
        opacities[i] = (float)seen.opacity;
        colors[i] = pack(seen.color);
    }

    channel->labels = transfer->source->shape->labels;
    channel->opacities = device;
    channel->colors = (const int32_t *)(channel->opacities + count);
    channel->last_entry = (float)(count - 1);
    map_span(domain, values, count - 1, &channel->table_scale, &channel->table_offset);
    channel->table_offset += 0.5F;
    map_span(domain, window_of(transfer), 1, &channel->window_scale, &channel->window_offset);
    channel->lowest = 0.5F;
    channel->highest = 2 * VW_TOP_TEXEL;
    channel->next_shown = channel->colors + count;

    bool banded = false;
    if (!transfer->overlay && !composites(transfer))
        bound_projection(transfer, domain, colors[0], channel);
    else
        banded = bound_opacity(opacities, count, colors + count, channel);
    if (!transfer->overlay && transfer->view->mode == VW_MODE_SURFACE)
        channel->lowest =
            fmaxf(bounded(vw_texel_of(domain, transfer->view->iso) - (channel->labels ? 0 : 0.5)),
                  channel->lowest);
    return banded;
}
