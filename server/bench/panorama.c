// Times decoding a panorama onto the device, and then the viewports of its last frame.
#include "server/bench/bench.h"
#include "server/panorama/video.h"

enum { MOST_FRAMES = 120 };

static vw_status time_video(vw_queue *queue, vw_video *video, vw_moment *moment) {
    VW_TRY(vw_video_seek(video, 0, &moment->time_s));
    VW_TRY(vw_video_load(video, moment));
    double start_ms = vw_now_ms();
    int frames = 0;
    for (; frames < MOST_FRAMES && !VW_FAILED(vw_video_next(video, &moment->time_s)); frames++)
        VW_TRY(vw_video_load(video, moment));
    if (frames)
        vw_report(frames * 1e3 / (vw_now_ms() - start_ms), "frames/s", "decode %s, and load",
                  vw_video_is_accelerated(video) ? "with NVDEC" : "in software");
    return vw_bench_sphere(queue, moment->sphere);
}

vw_status vw_bench_viewports(const char *path, const char *device_name) {
    vw_device *device = NULL;
    vw_queue *queue = NULL;
    vw_video *video = NULL;
    vw_moment moment = {0};
    VW_TRY(vw_device_open(device_name, &device));
    vw_status status = vw_queue_open(device, &queue);
    if (!VW_FAILED(status))
        status = vw_in_context(vw_video_open(&(vw_media_input){.path = path}, queue, &video), path);
    if (!VW_FAILED(status))
        status = time_video(queue, video, &moment);
    vw_video_close(video);
    vw_moment_free(&moment);
    vw_queue_close(queue);
    vw_device_close(device);
    return status;
}
