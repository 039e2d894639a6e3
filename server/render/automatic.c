// The presets, and what a view shows where it does not say.
#include "server/embedded.h"
#include "server/render/view.h"
#include "server/volume/engine.h"

#include <string.h>

extern const vw_embedded vw_preset_files[];

json_t *vw_presets(void) {
    json_t *presets = json_object();
    for (const vw_embedded *file = vw_preset_files; presets && file->name; file++)
        json_object_setn_new(presets, file->name, strcspn(file->name, "."),
                             json_loadb((const char *)file->bytes, file->size, 0, NULL));
    return presets;
}

// The value that `share` of the histogram's counts from bin `first` on lie below.
static double quantile(const vw_description *description, int first, double share) {
    double total = 0, bin = VW_HISTOGRAM_BINS;
    for (int i = first; i < VW_HISTOGRAM_BINS; i++)
        total += (double)description->histogram[i];
    double left = total * share;
    for (int i = first; total > 0 && i < VW_HISTOGRAM_BINS; i++) {
        double count = (double)description->histogram[i];
        if (count > 0 && count >= left) {
            bin = i + left / count;
            break;
        }
        left -= count;
    }
    const double *range = description->histogram_range;
    return range[0] + (range[1] / VW_HISTOGRAM_BINS - range[0] / VW_HISTOGRAM_BINS) * bin;
}

void vw_usual_range(const vw_source *source, double range[2]) {
    range[0] = VW_CLAMP(quantile(source->description, 0, 0.001), -1e38, 1e38);
    range[1] = VW_CLAMP(quantile(source->description, 1, 0.995), -1e38, 1e38);
    if (range[0] - source->description->histogram_range[0] < (range[1] - range[0]) / 50)
        range[0] = source->description->histogram_range[0];
    if (source->shape->channels >= 3 && source->shape->type == VW_U8) {
        range[0] = 0;
        range[1] = UINT8_MAX;
    }
    if (!(range[1] > range[0])) { // a constant volume shows as white, unless it is 0
        range[0] = fmin(range[1], 0) * 2;
        range[1] = range[1] == 0 ? 1 : range[1];
    }
}

// Formats without a modality give CT away by its air, and tissue near 0.
static bool is_ct(const vw_source *source) {
    const vw_description *description = source->description;
    if (description->modality[0] || description->units[0])
        return strcmp(description->modality, "CT") == 0 || strcmp(description->units, "HU") == 0;
    double air = quantile(description, 0, 0.02), dense = quantile(description, 0, 0.995);
    return air > -3100 && air < -850 && dense > 0 && dense < 3100 &&
           (air < -1900 || dense < -air * 0.9 || quantile(description, 0, 0.1) < -850);
}

const char *vw_automatic_preset(const vw_source *source) {
    const char *modality = source->description->modality;
    if (source->shape->labels)
        return NULL;
    if (is_ct(source))
        return "bone";
    return strcmp(modality, "PT") == 0 || strcmp(modality, "NM") == 0 ? "pet" : "mr";
}

void vw_automatic_window(const vw_source *source, vw_view *view) {
    static const double ct_windows[][2] = {[VW_MODE_MIP] = {750, 1900},
                                           [VW_MODE_MINIP] = {-700, 700},
                                           [VW_MODE_AVERAGE] = {-450, 1100},
                                           [VW_MODE_XRAY] = {250, 1500},
                                           [VW_MODE_SLICE] = {40, 400}};
    const vw_description *description = source->description;
    double range[2];
    vw_usual_range(source, range);
    bool ct = is_ct(source), projected = view->mode < VW_MODE_SLICE;
    view->attenuation = (ct ? 8 : 6) / source->grid.diagonal_mm;
    if (source->shape->channels < 3 && !ct && view->mode == VW_MODE_MIP)
        range[1] = fmin(range[1] + (range[1] - range[0]) / 2, description->histogram_range[1]);
    if (source->shape->channels < 3 && !ct && view->mode == VW_MODE_AVERAGE)
        range[1] -= (range[1] - range[0]) / 2;
    view->window[0] = (range[0] + range[1]) / 2;
    view->window[1] = range[1] > range[0] ? range[1] - range[0] : 1;
    if (ct)
        memcpy(view->window, ct_windows[projected ? view->mode : VW_MODE_SLICE],
               sizeof view->window);
    if (!projected && description->window_width > 0) {
        view->window[0] = description->window_center;
        view->window[1] = description->window_width;
    }
    view->voi_lut = !projected && description->voi_lut.count > 0;
}
