// Reads a panorama's frames in order, onto a device. A still is a video of one frame.
//
//     while (!VW_FAILED(status = vw_video_next(video, &time_s))) {
//         vw_video_load(video, &moment);
//         vw_moment_cut(queue, &moment, viewports, count);
//     }
//
// A video belongs to the thread of its queue. NVDEC decodes it where the device can.
#pragma once

#include "server/panorama/media.h"
#include "server/panorama/moment.h"

typedef struct vw_video vw_video;

vw_status vw_video_open(const vw_media_input *input, vw_queue *queue, vw_video **opened);
void vw_video_close(vw_video *video);

const vw_media *vw_video_media(const vw_video *video);
bool vw_video_is_accelerated(const vw_video *video); // known once a frame is decoded

// Decodes the next frame, and gives its presentation time. Fails with VW_NOT_FOUND at the end.
vw_status vw_video_next(vw_video *video, double *time_s);
// Decodes the frame that shows at `wanted_s` instead.
vw_status vw_video_seek(vw_video *video, double wanted_s, double *time_s);

// Puts the frame that was last decoded into `moment`, and waits for the queue.
vw_status vw_video_load(vw_video *video, vw_moment *moment);

// A live input's packets of sound go to `hear` as they are read.
void vw_video_overhear(vw_video *video, void (*hear)(void *context, const struct AVPacket *packet),
                       void *context);
