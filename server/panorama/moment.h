// One frame of a panorama on a device, with its time and the way that its file turns it.
//
// Once it is loaded, any number of queues may cut from it.
#pragma once

#include "gpu/sphere.h"

// Starts zeroed.
typedef struct vw_moment {
    vw_sphere *sphere;
    int width, height;
    double time_s;
    double pose_deg[3]; // as in vw_media_facts
} vw_moment;

void vw_moment_free(vw_moment *moment);

// Waits for the queue. The frame may have another size than the last.
vw_status vw_moment_load(vw_queue *queue, vw_moment *moment, const vw_frame *frame);

// As vw_sphere_cut, after turning `viewports` by the pose.
vw_status vw_moment_cut(vw_queue *queue, const vw_moment *moment, vw_viewport *viewports,
                        uint32_t count);
