#include "server/api/session/adapt.h"

#include "protocol/portable.h"

#include <math.h>

// The server and the link work at the same time, so each may take most of a frame.
static const double SERVER_S = 0.040;
static const double LINK_S = 0.028;

enum { DEFAULT_SIDE = 512, DEFAULT_QUALITY = 85, LEAST_QUALITY = 45, LEAST_SIDE = 64, STEPS = 16 };

void vw_adapt(vw_adaptation *adaptation, double server_s, double link_s) {
    // Cost goes with the square of the scale. Half of each correction is made, because more
    // pictures are already on their way, and one slow picture may be a cold cache.
    double strain = VW_MAX(server_s / SERVER_S, link_s / LINK_S);
    double change = VW_CLAMP(pow(VW_MAX(strain, 1e-3), -0.25), 0.7, 1.25);
    adaptation->scale = VW_CLAMP(adaptation->scale * change, 2.0 / STEPS, 1);
}

double vw_adapted_scale(vw_adaptation *adaptation, double side) {
    if (adaptation->scale == 0)
        adaptation->scale = VW_MIN(1, DEFAULT_SIDE / side);
    // In steps, so that the picture does not shimmer.
    double scale = round(adaptation->scale * STEPS) / STEPS;
    return VW_MIN(1, VW_MAX(scale, LEAST_SIDE / side));
}

int vw_adapted_quality(double scale) {
    return (int)(LEAST_QUALITY + (DEFAULT_QUALITY - LEAST_QUALITY) * sqrt(scale));
}

json_t *vw_preview_of(vw_adaptation *adaptation, json_t *view) {
    json_t *preview = json_copy(view);
    json_object_set_new(preview, "format", json_string("jpeg"));
    double size[2] = {DEFAULT_SIDE, DEFAULT_SIDE};
    json_t *asked = json_object_get(view, "size");
    if (asked && !json_is_null(asked) &&
        (json_unpack(asked, "[FF!]", &size[0], &size[1]) != 0 || VW_MIN(size[0], size[1]) < 1 ||
         VW_MAX(size[0], size[1]) > 1e6))
        return preview; // the engine names the fault

    double scale = vw_adapted_scale(adaptation, VW_MAX(size[0], size[1]));
    if (scale == 1)
        return preview;
    json_object_set_new(preview, "size",
                        json_pack("[ii]", (int)VW_MAX(1, round(size[0] * scale)),
                                  (int)VW_MAX(1, round(size[1] * scale))));
    const json_t *given = json_object_get(view, "quality");
    int quality = vw_adapted_quality(scale);
    if (!given || json_number_value(given) > quality)
        json_object_set_new(preview, "quality", json_integer(quality));
    if (scale <= 0.5 && !json_object_get(view, "step"))
        json_object_set_new(preview, "step", json_integer(1));
    return preview;
}

json_t *vw_final_of(json_t *view) {
    json_t *final = json_copy(view);
    json_object_set_new(final, "format", json_string("png"));
    return final;
}
