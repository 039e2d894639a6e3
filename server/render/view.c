#include "server/render/view.h"

#include "server/render/keys.h"

#include <string.h>

static const double MOST_VALUE = 1e39, MOST_MM = 1e9;

const char *const vw_mode_names[] = {"mip",   "minip",  "average", "xray",
                                     "slice", "volume", "surface"};
const char *const vw_format_names[] = {"jpeg", "png", "rgb"};
static const char *const palette_names[] = {"gray", "hot", "rainbow"};

#define FLAG(name, variable) {name, VW_KEY_FLAG, .value = &(variable)}
#define NUMBERS(name, variable, count, least, most) \
    {name, VW_KEY_NUMBERS, &(variable), count, least, most, NULL}
#define WHOLES(name, variable, count, least, most) \
    {name, VW_KEY_WHOLES, &(variable), count, least, most, NULL}
#define CHOICE(name, variable, count, choices) \
    {name, VW_KEY_CHOICE, &(variable), count, 0, 0, choices}
#define OTHER(name) {name, VW_KEY_OTHER, .value = NULL}

// real = offset + scale * given
typedef struct units {
    double offset, scale;
} units;

static vw_status read_curve(const json_t *object, const char *name, size_t parts, units in,
                            vw_curve *curve) {
    const json_t *json = vw_given(object, name);
    size_t count = json_array_size(json);
    if (json && (count < 1 || count > VW_MAX_CURVE_POINTS))
        return vw_fail(VW_INVALID, "view: %s is an array of 1 to %d points", name,
                       VW_MAX_CURVE_POINTS);
    for (size_t i = 0; i < count; i++) {
        double *point = curve->points[i];
        bool sound = vw_read_numbers(json_array_get(json, i), 1 + parts, MOST_VALUE, point);
        for (size_t part = 1; sound && part <= parts; part++)
            sound = point[part] >= 0 && point[part] <= 1;
        if (!sound)
            return vw_fail(VW_INVALID, "view: each point of %s is a value, then %s from 0 to 1",
                           name, parts == 1 ? "an opacity" : "red, green and blue");
        point[0] = in.offset + in.scale * point[0];
        if (i > 0 && point[0] < curve->points[i - 1][0])
            return vw_fail(VW_INVALID, "view: the points of %s must ascend by value", name);
        curve->count = (int)count;
    }
    return vw_ok();
}

static vw_status settle_window(const json_t *object, units in, double window[2]) {
    if (!vw_given(object, "window"))
        return vw_ok();
    window[0] = in.offset + in.scale * window[0];
    window[1] *= in.scale;
    return window[1] > 0 ? vw_ok() : vw_fail(VW_INVALID, "view: a window's width is more than 0");
}

static vw_status read_cuts(const json_t *object, const vw_shape *shape, vw_view *view) {
    const json_t *crop = vw_given(object, "crop"), *clip = vw_given(object, "clip");
    bool sound = !crop || json_array_size(crop) == 2;
    for (size_t i = 0; crop && sound && i < 2; i++)
        sound = vw_read_numbers(json_array_get(crop, i), 3, MOST_MM, view->crop[i]);
    for (int axis = 0; sound && axis < 3; axis++)
        sound = fmax(view->crop[0][axis], 0) < fmin(view->crop[1][axis], shape->dims[axis]);
    if (!sound)
        return vw_fail(VW_INVALID,
                       "view: crop is [[x0, y0, z0], [x1, y1, z1]] around at least one voxel");
    if (!clip)
        return vw_ok();
    sound = json_is_array(clip) && json_array_size(clip) <= VW_MAX_CLIP_PLANES;
    for (view->planes = 0; sound && (size_t)view->planes < json_array_size(clip); view->planes++) {
        double *plane = view->clip[view->planes];
        sound = vw_read_numbers(json_array_get(clip, (size_t)view->planes), 4, MOST_MM, plane) &&
                (plane[0] != 0 || plane[1] != 0 || plane[2] != 0);
    }
    return sound
               ? vw_ok()
               : vw_fail(VW_INVALID, "view: clip is up to %d planes [nx, ny, nz, d], with n not 0",
                         VW_MAX_CLIP_PLANES);
}

vw_status vw_read_camera(const json_t *json, vw_camera *camera) {
    double angles[3] = {0}, forward[3] = {0}, up[3] = {0};
    const vw_key keys[] = {NUMBERS("yaw_deg", angles[0], 1, -1e9, 1e9),
                           NUMBERS("pitch_deg", angles[1], 1, -1e9, 1e9),
                           NUMBERS("roll_deg", angles[2], 1, -1e9, 1e9),
                           NUMBERS("forward", forward, 3, -MOST_MM, MOST_MM),
                           NUMBERS("up", up, 3, -MOST_MM, MOST_MM),
                           NUMBERS("center_mm", camera->center_mm, 3, -MOST_MM, MOST_MM),
                           NUMBERS("height_mm", camera->height_mm, 1, 1e-9, MOST_MM),
                           NUMBERS("fov_deg", camera->fov_deg, 1, 0, 150),
                           {0}};
    VW_TRY(vw_read_keys(json, "camera", keys));
    bool turned =
        vw_given(json, "yaw_deg") || vw_given(json, "pitch_deg") || vw_given(json, "roll_deg");
    bool aimed = vw_given(json, "forward") || vw_given(json, "up");
    if (turned && aimed)
        return vw_fail(VW_INVALID, "camera: give either angles, or forward and up");
    if (turned)
        vw_camera_turn(camera, angles[0], angles[1], angles[2]);
    if (aimed && !vw_camera_look(camera, forward, up))
        return vw_fail(VW_INVALID,
                       "camera: forward and up go together, and cannot be 0 or parallel");
    return vw_ok();
}

static vw_status read_overlay(const json_t *json, const vw_source *source, vw_view *view) {
    if (!source)
        return json ? vw_fail(VW_INVALID, "overlay: it names no volume") : vw_ok();
    double range[2];
    vw_usual_range(source, range);
    double span = range[1] - range[0];
    vw_overlay *overlay = &view->overlay;
    *overlay = (vw_overlay){0.6,
                            {range[0] + 0.8 * span, 1.4 * span},
                            VW_HOT,
                            VW_MIN(view->time, (int)source->shape->times - 1),
                            false};
    const vw_key keys[] = {OTHER("volume"),
                           NUMBERS("opacity", overlay->opacity, 1, 0, 1),
                           NUMBERS("window", overlay->window, 2, -MOST_VALUE, MOST_VALUE),
                           CHOICE("palette", overlay->palette, 3, palette_names),
                           WHOLES("time", overlay->time, 1, 0, source->shape->times - 1),
                           FLAG("force", overlay->force),
                           {0}};
    VW_TRY(vw_read_keys(json, "overlay", keys));
    return settle_window(json, (units){0, 1}, overlay->window);
}

static vw_status read_plain_keys(const json_t *json, const vw_shape *shape, vw_view *view,
                                 bool *relative) {
    const vw_key keys[] = {CHOICE("mode", view->mode, VW_COUNT(vw_mode_names), vw_mode_names),
                           CHOICE("slab", view->slab, VW_MODE_AVERAGE + 1, vw_mode_names),
                           CHOICE("palette", view->palette, 3, palette_names),
                           CHOICE("format", view->format, VW_IMAGE_FORMAT_COUNT, vw_format_names),
                           NUMBERS("opacity_mm", view->opacity_mm, 1, 1e-9, MOST_MM),
                           NUMBERS("window", view->window, 2, -MOST_VALUE, MOST_VALUE),
                           NUMBERS("iso", view->iso, 1, -MOST_VALUE, MOST_VALUE),
                           NUMBERS("attenuation", view->attenuation, 1, 0, 1e9),
                           NUMBERS("slab_mm", view->slab_mm, 1, 0, MOST_MM),
                           NUMBERS("background", view->background, 3, 0, 1),
                           NUMBERS("step", view->step, 1, 0.1, 8),
                           WHOLES("time", view->time, 1, 0, shape->times - 1),
                           WHOLES("size", view->size, 2, 1, VW_MAX_PICTURE_SIDE),
                           WHOLES("pixel", view->pixel, 2, 0, VW_MAX_PICTURE_SIDE - 1),
                           WHOLES("quality", view->quality, 1, 1, 100),
                           FLAG("shading", view->shading),
                           FLAG("occlusion", view->occlusion),
                           FLAG("jitter", view->jitter),
                           FLAG("explain", view->explain),
                           FLAG("relative", *relative),
                           OTHER("preset"),
                           OTHER("opacity"),
                           OTHER("color"),
                           OTHER("camera"),
                           OTHER("crop"),
                           OTHER("clip"),
                           OTHER("overlay"),
                           {0}};
    return vw_read_keys(json, "view", keys);
}

// Lays a preset or the client's view over what `view` holds.
static vw_status apply(const json_t *json, const vw_source *source, vw_view *view) {
    bool relative = false;
    VW_TRY(read_plain_keys(json, source->shape, view, &relative));
    double range[2] = {0, 1};
    if (relative)
        vw_usual_range(source, range);
    units in = {range[0], range[1] - range[0]};
    VW_TRY(read_curve(json, "opacity", 1, in, &view->opacity));
    VW_TRY(read_curve(json, "color", 3, in, &view->color));
    VW_TRY(settle_window(json, in, view->window));
    if (vw_given(json, "window"))
        view->voi_lut = false;
    if (vw_given(json, "iso"))
        view->iso = in.offset + in.scale * view->iso;
    if (vw_given(json, "opacity") && !vw_given(json, "opacity_mm"))
        view->opacity_mm = relative ? source->grid.diagonal_mm / 400 : 1;
    VW_TRY(read_cuts(json, source->shape, view));
    return vw_read_camera(vw_given(json, "camera"), &view->camera);
}

static void start_view(const vw_source *source, vw_view *view) {
    const uint32_t *dims = source->shape->dims;
    *view = (vw_view){.mode = dims[2] == 1 ? VW_MODE_SLICE : VW_MODE_VOLUME,
                      .slab = VW_MODE_AVERAGE,
                      .opacity_mm = source->grid.diagonal_mm / 400,
                      .iso = 0.5,
                      .crop = {{0, 0, 0}, {dims[0], dims[1], dims[2]}},
                      .size = {512, 512},
                      .pixel = {-1, -1},
                      .quality = 85,
                      .step = 0.5,
                      .shading = true,
                      .jitter = true};
    memcpy(view->camera.center_mm, source->grid.center_mm, sizeof view->camera.center_mm);
    if (dims[2] == 1)
        vw_camera_face_slices(&view->camera, &source->grid);
    else
        vw_camera_turn(&view->camera, 0, 0, 0);
}

static vw_status find_preset(const json_t *json, const json_t *presets, const json_t **preset) {
    const json_t *name = vw_given(json, "preset");
    if (name && !json_is_string(name))
        return vw_fail(VW_INVALID, "view: preset is a name");
    if (!name || strcmp(json_string_value(name), "auto") == 0)
        return vw_ok();
    *preset = json_object_get(presets, json_string_value(name));
    return *preset ? vw_ok() : vw_fail_quoting("view: unknown preset", json_string_value(name));
}

vw_status vw_view_read(const json_t *json, const json_t *presets, const vw_source *source,
                       const vw_source *overlay, vw_view *view) {
    const json_t *preset = NULL;
    VW_TRY(find_preset(json, presets, &preset));
    start_view(source, view);
    const char *automatic = vw_automatic_preset(source);
    if (automatic)
        VW_TRY(apply(json_object_get(presets, automatic), source, view));

    // The automatic window depends on the mode, and gives way to any other.
    bool relative = false;
    VW_TRY(read_plain_keys(preset, source->shape, view, &relative));
    VW_TRY(read_plain_keys(json, source->shape, view, &relative));
    vw_automatic_window(source, view);
    VW_TRY(apply(preset, source, view));
    VW_TRY(apply(json, source, view));

    vw_camera *camera = &view->camera;
    if (view->mode == VW_MODE_SLICE || camera->fov_deg < 0.01)
        camera->fov_deg = 0;
    if (camera->height_mm == 0)
        camera->height_mm =
            vw_fitting_height_mm(camera, &source->grid, (double)view->size[0] / view->size[1],
                                 view->mode == VW_MODE_SLICE);
    return read_overlay(vw_given(json, "overlay"), overlay, view);
}

static json_t *numbers_to_json(const double *numbers, int count) {
    json_t *array = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(array, json_real(numbers[i]));
    return array;
}

static json_t *curve_to_json(const vw_curve *curve, int parts) {
    json_t *points = curve->count ? json_array() : NULL;
    for (int i = 0; i < curve->count; i++)
        json_array_append_new(points, numbers_to_json(curve->points[i], 1 + parts));
    return points;
}

json_t *vw_view_explain(const vw_view *view) {
    const vw_camera *camera = &view->camera;
    return json_pack("{ss so* sf so* so* sf sf s{so so so sf sf}}", "mode",
                     vw_mode_names[view->mode], "opacity", curve_to_json(&view->opacity, 1),
                     "opacity_mm", view->opacity_mm, "color", curve_to_json(&view->color, 3),
                     "window", view->voi_lut ? NULL : numbers_to_json(view->window, 2), "iso",
                     view->iso, "attenuation", view->attenuation, "camera", "forward",
                     numbers_to_json(camera->forward, 3), "up", numbers_to_json(camera->up, 3),
                     "center_mm", numbers_to_json(camera->center_mm, 3), "height_mm",
                     camera->height_mm, "fov_deg", camera->fov_deg);
}
