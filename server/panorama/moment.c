#include "server/panorama/moment.h"

#include <math.h>

enum { RIGHT, DOWN, FORWARD };

void vw_moment_free(vw_moment *moment) {
    if (moment->sphere)
        vw_sphere_close(moment->sphere);
    moment->sphere = NULL;
}

vw_status vw_moment_load(vw_queue *queue, vw_moment *moment, const vw_frame *frame) {
    if (frame->width != moment->width || frame->height != moment->height)
        vw_moment_free(moment);
    if (!moment->sphere)
        VW_TRY(
            vw_sphere_open(vw_queue_device(queue), frame->width, frame->height, &moment->sphere));
    moment->width = frame->width;
    moment->height = frame->height;
    VW_TRY(vw_sphere_load(queue, moment->sphere, frame));
    return vw_queue_wait(queue);
}

static double dot(const double a[3], const double b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

// Gives the camera's angles against the frame, whose own axes in the world are `pose`.
static void turn(double pose[3][3], vw_viewport *viewport) {
    double world[3][3];
    double axes[3][3];
    vw_viewport_axes(viewport, world);
    for (int axis = 0; axis < 3; axis++)
        for (int i = 0; i < 3; i++)
            axes[axis][i] = dot(world[axis], pose[i]);
    const double *forward = axes[FORWARD];
    viewport->yaw_deg = atan2(forward[0], forward[2]) * 180 / M_PI;
    viewport->pitch_deg = atan2(-forward[1], hypot(forward[0], forward[2])) * 180 / M_PI;
    // Measured against the level camera, so that it also holds at the poles.
    double level[3][3];
    viewport->roll_deg = 0;
    vw_viewport_axes(viewport, level);
    viewport->roll_deg =
        atan2(dot(axes[RIGHT], level[DOWN]), dot(axes[RIGHT], level[RIGHT])) * 180 / M_PI;
}

vw_status vw_moment_cut(vw_queue *queue, const vw_moment *moment, vw_viewport *viewports,
                        uint32_t count) {
    const double *angles = moment->pose_deg;
    if (angles[0] != 0 || angles[1] != 0 || angles[2] != 0) {
        double pose[3][3];
        vw_viewport_axes(
            &(vw_viewport){.yaw_deg = angles[0], .pitch_deg = angles[1], .roll_deg = angles[2]},
            pose);
        for (uint32_t i = 0; i < count; i++)
            turn(pose, &viewports[i]);
    }
    return vw_sphere_cut(queue, moment->sphere, viewports, count);
}
