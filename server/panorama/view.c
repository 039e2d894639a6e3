#include "server/panorama/view.h"

#include "server/render/keys.h"
#include "server/render/view.h"

enum { DEFAULT_SIDE = 512, DEFAULT_FOV_DEG = 90, DEFAULT_QUALITY = 85 };

const char *const vw_sphere_filter_names[2] = {"bilinear", "bicubic"};

vw_status vw_read_panorama_view(const json_t *json, vw_panorama_view *view) {
    *view = (vw_panorama_view){.viewport.fov_deg = DEFAULT_FOV_DEG, .quality = DEFAULT_QUALITY};
    vw_viewport *viewport = &view->viewport;
    int size[2] = {DEFAULT_SIDE, DEFAULT_SIDE};
    int filter = VW_BILINEAR;
    int format = VW_JPEG;
    const vw_key keys[] = {
        {"yaw_deg", VW_KEY_NUMBERS, &viewport->yaw_deg, 1, -1e6, 1e6, NULL},
        {"pitch_deg", VW_KEY_NUMBERS, &viewport->pitch_deg, 1, -1e6, 1e6, NULL},
        {"roll_deg", VW_KEY_NUMBERS, &viewport->roll_deg, 1, -1e6, 1e6, NULL},
        {"fov_deg", VW_KEY_NUMBERS, &viewport->fov_deg, 1, 1, 179, NULL},
        {"time_s", VW_KEY_NUMBERS, &view->time_s, 1, 0, 1e9, NULL},
        {"size", VW_KEY_WHOLES, size, 2, 1, VW_MAX_VIEWPORT_SIDE, NULL},
        {"quality", VW_KEY_WHOLES, &view->quality, 1, 1, 100, NULL},
        {"filter", VW_KEY_CHOICE, &filter, 2, 0, 0, vw_sphere_filter_names},
        {"format", VW_KEY_CHOICE, &format, VW_IMAGE_FORMAT_COUNT, 0, 0, vw_format_names},
        {.name = "step", .kind = VW_KEY_OTHER}, // adaptation adds it to any small preview
        {0},
    };
    VW_TRY(vw_read_keys(json, "view", keys));
    viewport->width = size[0];
    viewport->height = size[1];
    viewport->filter = filter;
    view->format = format;
    return vw_ok();
}
