#include "server/render/pick.h"

static vw_status read_value(vw_queue *queue, const vw_source *source, uint32_t time,
                            const uint32_t voxel[3], json_t **value) {
    const vw_shape *shape = source->shape;
    double stored[VW_MAX_CHANNELS];
    const vw_read read = {{{voxel[0], voxel[1], voxel[2]}, {1, 1, 1}}, .time = time};
    VW_TRY(vw_read_box(source->file, queue, &read, stored));
    vw_rescale rescale = vw_slice_rescale(source->description, shape, time, voxel[2]);
    json_t *values = json_array();
    for (uint32_t c = 0; c < shape->channels; c++) {
        double real =
            vw_real_value(source->description, rescale, vw_value_at(stored, shape->type, c));
        json_array_append_new(values, isfinite(real) ? json_real(real) : json_null());
    }
    *value = json_incref(shape->channels == 1 ? json_array_get(values, 0) : values);
    json_decref(values);
    return vw_ok();
}

vw_status vw_describe_pick(vw_lane *lane, const vw_staging *staging, json_t **about) {
    const vw_scene *scene = &staging->scene;
    const vw_view *view = staging->transfers[0].view;
    const vw_source *source = staging->transfers[0].source;
    float depth = 0;
    VW_TRY(vw_queue_download(lane->queue, &depth, scene->depths, sizeof depth));
    VW_TRY(vw_queue_wait(lane->queue));
    if (!(depth < VW_NO_DEPTH)) {
        *about = json_pack("{sb}", "hit", false);
        return *about ? vw_ok() : vw_no_memory();
    }
    double at[3];
    uint32_t voxel[3];
    json_t *value = NULL;
    vw_point_on_ray(&view->camera, &staging->sampling, scene->left, scene->top, depth, at);
    vw_nearest_voxel(&source->grid, at, voxel);
    VW_TRY(read_value(lane->host_queue, source, (uint32_t)view->time, voxel, &value));
    *about = json_pack("{sb s[fff] s[iii] so}", "hit", true, "position_mm", at[0], at[1], at[2],
                       "voxel", voxel[0], voxel[1], voxel[2], "value", value);
    return *about ? vw_ok() : vw_no_memory();
}
