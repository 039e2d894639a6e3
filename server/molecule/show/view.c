#include "server/molecule/show/view.h"

#include "server/render/keys.h"

#include <math.h>
#include <string.h>

static const char *const mode_names[] = {"atoms", "cells", "faces", "interface", "slice", "auto"};
static const char *const coloring_names[] = {"element", "chain", "residue", "atom"};

static vw_status read_text(const json_t *json, const char *what, char *text, size_t size) {
    if (!json_is_string(json) || json_string_length(json) >= size)
        return vw_fail(VW_INVALID, "view: %s takes text of at most %zu characters", what, size - 1);
    memcpy(text, json_string_value(json), json_string_length(json) + 1);
    return vw_ok();
}

static vw_status read_names(const json_t *json, vw_molecule_view *view) {
    const json_t *chains = vw_given(json, "chains"), *sides = vw_given(json, "interface");
    if (chains)
        VW_TRY(read_text(chains, "chains", view->key.chains, sizeof view->key.chains));
    view->has_sides = sides != NULL;
    if (sides && json_array_size(sides) != 2)
        return vw_fail(VW_INVALID, "view: interface is the names of two chains");
    for (size_t i = 0; sides && i < 2; i++)
        VW_TRY(read_text(json_array_get(sides, i), "interface", view->sides[i], VW_NAME_SIZE));
    return vw_ok();
}

vw_status vw_molecule_view_read(const json_t *json, vw_molecule_view *view) {
    *view = (vw_molecule_view){.key = {.model = 1,
                                       .hydrogens = true,
                                       .waters = true,
                                       .hetero = true,
                                       .lattice.probe = VW_USUAL_PROBE},
                               .mode = VW_SHOW_CELLS,
                               .selected = -1,
                               .cut = NAN,
                               .camera = vw_given(json, "camera"),
                               .size = {512, 512},
                               .pixel = {-1, -1},
                               .quality = 85,
                               .occlusion = true};
    vw_study_key *key = &view->key;
    int preset = VW_SHOW_CELLS;
    const vw_key keys[] = {
        {"preset", VW_KEY_CHOICE, &preset, VW_COUNT(mode_names), .names = mode_names},
        {"mode", VW_KEY_CHOICE, &view->mode, VW_SHOW_SLICE + 1, .names = mode_names},
        {"color", VW_KEY_CHOICE, &view->coloring, VW_COUNT(coloring_names),
         .names = coloring_names},
        {"format", VW_KEY_CHOICE, &view->format, VW_IMAGE_FORMAT_COUNT, .names = vw_format_names},
        {"voxel", VW_KEY_NUMBERS, &key->lattice.voxel, 1, 1e-3, 1e4, NULL},
        {"probe", VW_KEY_NUMBERS, &key->lattice.probe, 1, 0, VW_MOST_PROBE, NULL},
        {"cut", VW_KEY_NUMBERS, &view->cut, 1, -1e9, 1e9, NULL},
        {"background", VW_KEY_NUMBERS, view->background, 3, 0, 1, NULL},
        {"model", VW_KEY_WHOLES, &key->model, 1, 1, VW_MAX_ATOMS, NULL},
        {"selected", VW_KEY_WHOLES, &view->selected, 1, 0, VW_MAX_ATOMS, NULL},
        {"size", VW_KEY_WHOLES, view->size, 2, 1, VW_MAX_PICTURE_SIDE, NULL},
        {"pixel", VW_KEY_WHOLES, view->pixel, 2, 0, VW_MAX_PICTURE_SIDE - 1, NULL},
        {"quality", VW_KEY_WHOLES, &view->quality, 1, 1, 100, NULL},
        {"whole_box", VW_KEY_FLAG, .value = &key->lattice.whole_box},
        {"hydrogens", VW_KEY_FLAG, .value = &key->hydrogens},
        {"waters", VW_KEY_FLAG, .value = &key->waters},
        {"hetero", VW_KEY_FLAG, .value = &key->hetero},
        {"occlusion", VW_KEY_FLAG, .value = &view->occlusion},
        {"report", VW_KEY_FLAG, .value = &view->report},
        {"chains", VW_KEY_OTHER, .value = NULL},
        {"interface", VW_KEY_OTHER, .value = NULL},
        {"camera", VW_KEY_OTHER, .value = NULL},
        {"step", VW_KEY_OTHER, .value = NULL}, // sockets add it to previews of any source
        {0}};
    VW_TRY(vw_read_keys(json, "view", keys));
    if (!vw_given(json, "mode") && preset <= VW_SHOW_SLICE)
        view->mode = preset;
    return read_names(json, view);
}

double vw_enclose(const vw_molecule *molecule, double center[3]) {
    double low[3], high[3], radius = 0;
    vw_molecule_bounds(molecule, low, high);
    for (int axis = 0; axis < 3; axis++)
        center[axis] = (low[axis] + high[axis]) / 2;
    for (const vw_atom *atom = molecule->atoms; atom < molecule->atoms + molecule->atom_count;
         atom++) {
        double squared = 0;
        for (int axis = 0; axis < 3; axis++)
            squared += (atom->center[axis] - center[axis]) * (atom->center[axis] - center[axis]);
        radius = fmax(radius, sqrt(squared) + atom->radius);
    }
    return radius;
}

static vw_status place_camera(const vw_molecule_view *view, const vw_study *study,
                              vw_camera *camera) {
    *camera = (vw_camera){0};
    vw_camera_turn(camera, 0, 0, 0);
    if (!vw_given(view->camera, "center_mm") || !vw_given(view->camera, "height_mm")) {
        double radius = vw_enclose(&study->molecule, camera->center_mm) + view->key.lattice.probe;
        if (view->key.lattice.whole_box) {
            const int32_t *dims = study->lattice.packing.dims;
            radius = hypot(hypot(dims[0], dims[1]), dims[2]) * study->lattice.packing.voxel[0] / 2;
        }
        camera->height_mm =
            2.04 * fmax(radius, 1e-3) / fmin((double)view->size[0] / view->size[1], 1);
    }
    VW_TRY(vw_read_camera(view->camera, camera));
    return camera->fov_deg > 0
               ? vw_fail(VW_INVALID, "camera: a molecule's is parallel, so fov_deg is 0")
               : vw_ok();
}

vw_status vw_aim_portrait(const vw_molecule_view *view, const vw_study *study,
                          vw_portrait *portrait) {
    vw_camera camera;
    VW_TRY(place_camera(view, study, &camera));
    double pixel = camera.height_mm / view->size[1], across = (1 - view->size[0]) / 2.0,
           down = (1 - view->size[1]) / 2.0;
    *portrait = (vw_portrait){(vw_portrait_mode)view->mode, view->size[0], view->size[1],
                              .pixel = (float)pixel, .cut = (float)view->cut};
    if (isnan(view->cut))
        portrait->cut = view->mode == VW_SHOW_SLICE ? 0 : -VW_NO_DEPTH;
    if (view->pixel[0] >= 0) {
        if (view->pixel[0] >= view->size[0] || view->pixel[1] >= view->size[1])
            return vw_fail(VW_INVALID, "view: pixel lies outside the picture");
        across += view->pixel[0];
        down += view->pixel[1];
        portrait->width = portrait->height = 1;
    }
    for (int axis = 0; axis < 3; axis++) {
        portrait->corner[axis] =
            (float)(camera.center_mm[axis] - study->lattice.corner[axis] +
                    pixel * (across * camera.right[axis] - down * camera.up[axis]));
        portrait->right[axis] = (float)camera.right[axis];
        portrait->up[axis] = (float)camera.up[axis];
        portrait->forward[axis] = (float)camera.forward[axis];
        portrait->background |= (uint32_t)lround(view->background[axis] * 255) << 8 * axis;
    }
    return vw_ok();
}
