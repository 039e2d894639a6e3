#include "gpu/kernels/panorama.h"

#include <math.h>
#include <stdlib.h>

static vw_levels lay_out(int32_t width, int32_t height) {
    enum { BORDER = VW_SPHERE_BORDER, ROW_STEP = 16 };
    vw_levels levels = {
        1, width + 2 * BORDER, height + 2 * BORDER, {{BORDER, BORDER, width, height}}};
    // The smaller levels stand side by side below the first.
    vw_level next = {BORDER, height + 3 * BORDER, width, height};
    for (; levels.count < VW_SPHERE_LEVELS && next.width > 4 && next.height > 2; levels.count++) {
        next.width = (next.width + 1) / 2;
        next.height = (next.height + 1) / 2;
        levels.at[levels.count] = next;
        levels.width = VW_MAX(levels.width, next.left + next.width + BORDER);
        levels.height = VW_MAX(levels.height, next.top + next.height + BORDER);
        next.left += next.width + 2 * BORDER;
    }
    levels.width = VW_ROUND_UP(levels.width, ROW_STEP);
    return levels;
}

vw_status vw_sphere_open(vw_device *device, int32_t width, int32_t height, vw_sphere **sphere) {
    if (width < 1 || height < 1 || width > VW_MAX_SPHERE_SIDE || height > VW_MAX_SPHERE_SIDE)
        return vw_fail(VW_LIMIT, "a panorama has 1 to %d pixels each way", VW_MAX_SPHERE_SIDE);
    const vw_sphere_backend *backend = vw_cpu_sphere_backend();
#ifdef VW_HAVE_CUDA
    if (!vw_device_is_cpu(device))
        backend = vw_cuda_sphere_backend();
#endif
    vw_levels levels = lay_out(width, height);
    VW_TRY(backend->open(device, &levels, sphere));
    **sphere = (vw_sphere){backend, levels};
    return vw_ok();
}

void vw_sphere_close(vw_sphere *sphere) {
    if (sphere)
        sphere->backend->close(sphere);
}

static void set_matrix(const vw_frame *frame, float to_rgb[3][4]) {
    static const double weights[][2] = {
        [VW_BT601] = {0.299, 0.114}, [VW_BT709] = {0.2126, 0.0722}, [VW_BT2020] = {0.2627, 0.0593}};
    double step = ldexp(1, frame->bits - 8), most = 256 * step - 1;
    double luma = 255 / (frame->full_range ? most : 219 * step),
           black = frame->full_range ? 0 : 16 * step;
    double chroma = frame->matrix == VW_GREY ? 0 : 510 / (frame->full_range ? most : 224 * step);
    double red = weights[frame->matrix][0], blue = weights[frame->matrix][1],
           green = 1 - red - blue;
    const double mix[3][2] = {
        {0, 1 - red}, {-blue * (1 - blue) / green, -red * (1 - red) / green}, {1 - blue, 0}};
    for (int i = 0; i < 3; i++) {
        double row[4] = {0, 0, 0, -black * luma};
        row[frame->matrix == VW_RGB_PARTS ? i : 0] = luma;
        for (int k = 0; k < 2 && frame->matrix != VW_RGB_PARTS; k++) {
            row[1 + k] = chroma * mix[i][k];
            row[3] -= 128 * step * row[1 + k];
        }
        for (int k = 0; k < 4; k++)
            to_rgb[i][k] = (float)row[k];
    }
}

vw_status vw_sphere_load(vw_queue *queue, vw_sphere *sphere, const vw_frame *frame) {
    if (frame->width != sphere->levels.at[0].width || frame->height != sphere->levels.at[0].height)
        return vw_fail(VW_INVALID, "a frame's size differs from the panorama's");
    if (frame->bits < 8 || frame->bits > 16 || (uint32_t)frame->matrix > VW_BT2020 ||
        (uint32_t)frame->chroma_shift[0] > 2 || (uint32_t)frame->chroma_shift[1] > 2)
        return vw_fail(VW_UNSUPPORTED, "the panorama's pixel format is not supported");
    vw_frame_colours colours = {.frame = *frame};
    if (frame->matrix == VW_GREY) {
        colours.frame.parts[1] = colours.frame.parts[2] = frame->parts[0];
        colours.frame.chroma_shift[0] = colours.frame.chroma_shift[1] = 0;
    }
    set_matrix(frame, colours.to_rgb);
    return sphere->backend->load(queue, sphere, &colours);
}

void vw_viewport_axes(const vw_viewport *viewport, double axes[3][3]) {
    double yaw = viewport->yaw_deg * (M_PI / 180), pitch = viewport->pitch_deg * (M_PI / 180);
    double roll = viewport->roll_deg * (M_PI / 180);
    const double right[3] = {cos(yaw), 0, -sin(yaw)};
    const double down[3] = {sin(yaw) * sin(pitch), cos(pitch), cos(yaw) * sin(pitch)};
    const double forward[3] = {sin(yaw) * cos(pitch), -sin(pitch), cos(yaw) * cos(pitch)};
    for (int i = 0; i < 3; i++) {
        axes[0][i] = right[i] * cos(roll) + down[i] * sin(roll);
        axes[1][i] = down[i] * cos(roll) - right[i] * sin(roll);
        axes[2][i] = forward[i];
    }
}

static vw_status make_lens(const vw_level *frame, const vw_viewport *viewport, vw_lens *lens) {
    if (viewport->width < 1 || viewport->height < 1 || viewport->width > VW_MAX_VIEWPORT_SIDE ||
        viewport->height > VW_MAX_VIEWPORT_SIDE)
        return vw_fail(VW_LIMIT, "a viewport has 1 to %d pixels each way", VW_MAX_VIEWPORT_SIDE);
    if (!(viewport->fov_deg > 0 && viewport->fov_deg < 180))
        return vw_fail(VW_INVALID, "the field of view is above 0 and below 180 degrees");
    if (!(fabs(viewport->yaw_deg) + fabs(viewport->pitch_deg) + fabs(viewport->roll_deg) < 1e12))
        return vw_fail(VW_INVALID, "the yaw, pitch and roll must be finite angles");
    double axes[3][3], pixel = 2 * tan(viewport->fov_deg * (M_PI / 360)) / viewport->width;
    double texel = fmin(2 * M_PI / frame->width, M_PI / frame->height);
    vw_viewport_axes(viewport, axes);
    *lens = (vw_lens){.middle_level = viewport->aliased ? -100 : (float)log2(pixel / texel),
                      .width = viewport->width,
                      .height = viewport->height,
                      .filter = viewport->filter,
                      .pixels = viewport->pixels};
    for (int i = 0; i < 3; i++) {
        lens->across[i] = (float)(pixel * axes[0][i]);
        lens->down[i] = (float)(pixel * axes[1][i]);
        lens->corner[i] = (float)(axes[2][i] - pixel / 2 *
                                                   ((viewport->width - 1) * axes[0][i] +
                                                    (viewport->height - 1) * axes[1][i]));
    }
    return vw_ok();
}

vw_status vw_sphere_cut(vw_queue *queue, const vw_sphere *sphere, const vw_viewport *viewports,
                        uint32_t count) {
    if (count > VW_MAX_VIEWPORTS)
        return vw_fail(VW_LIMIT, "a batch has at most %d viewports", VW_MAX_VIEWPORTS);
    if (count == 0)
        return vw_ok();
    vw_lens *lenses = malloc(count * sizeof *lenses);
    vw_status status = lenses ? vw_ok() : vw_no_memory();
    for (uint32_t i = 0; lenses && i < count && !VW_FAILED(status); i++)
        status = make_lens(&sphere->levels.at[0], &viewports[i], &lenses[i]);
    if (!VW_FAILED(status))
        status = sphere->backend->cut(queue, sphere, lenses, count);
    free(lenses);
    return status;
}
