// A client's view of a panorama. docs/panoramas.md has the keys.
#pragma once

#include "gpu/image.h"
#include "gpu/sphere.h"

#include <jansson.h>

typedef struct vw_panorama_view {
    vw_viewport viewport; // without pixels
    vw_image_format format;
    int quality;
    double time_s;
} vw_panorama_view;

extern const char *const vw_sphere_filter_names[2];

vw_status vw_read_panorama_view(const json_t *json, vw_panorama_view *view);
