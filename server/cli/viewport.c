// voxwire viewport: a flat picture of a panorama, or a flat video along a path of views.
#include "server/cli/volumes.h"
#include "server/disk/disk.h"
#include "server/panorama/film.h"
#include "server/panorama/path.h"
#include "server/panorama/video.h"
#include "server/panorama/view.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { STILL_FRAMES_PER_S = 30 };

typedef struct job {
    const char *input, *output;
    double duration_s; // INFINITY where absent
    vw_panorama_view view;
    vw_view_path path;
    vw_queue *queue;
    vw_image_encoder *encoder;
    vw_video *video;
    vw_moment moment;
} job;

static vw_status shoot(job *self, double time_s, uint8_t **bytes, size_t *size) {
    vw_viewport viewport = self->view.viewport;
    if (self->path.count)
        vw_follow_view_path(&self->path, time_s, &viewport);
    VW_TRY(vw_moment_cut(self->queue, &self->moment, &viewport, 1));
    const vw_image image = {viewport.pixels, viewport.width, viewport.height, self->view.format,
                            self->view.quality};
    return vw_image_encode(self->encoder, &image, bytes, size);
}

static vw_status write_picture(job *self) {
    uint8_t *bytes = NULL;
    size_t size = 0;
    vw_draft draft;
    VW_TRY(shoot(self, self->view.time_s, &bytes, &size));
    vw_status status = vw_draft_open(self->output, &draft);
    if (!VW_FAILED(status))
        status = vw_draft_close(&draft, vw_disk_write(draft.descriptor, bytes, size));
    free(bytes);
    return status;
}

static vw_status write_frames(job *self, vw_film *film, double end_s) {
    bool still = vw_video_media(self->video)->facts.still;
    double start_s = self->view.time_s;
    double time_s = start_s;
    for (int64_t frame = 1; time_s < end_s - 1e-6; frame++) {
        uint8_t *pixels = NULL;
        VW_TRY(shoot(self, time_s, &pixels, &(size_t){0}));
        vw_status status = vw_film_write(film, pixels, time_s - start_s);
        free(pixels);
        VW_TRY(status);
        vw_show_progress("Writing", (uint64_t)((time_s - start_s) * 1e3),
                         (uint64_t)((end_s - start_s) * 1e3));
        time_s = start_s + (double)frame / STILL_FRAMES_PER_S;
        if (still)
            continue;
        status = vw_video_next(self->video, &time_s);
        if (status.code == VW_NOT_FOUND)
            break;
        VW_TRY(status);
        VW_TRY(vw_video_load(self->video, &self->moment));
    }
    vw_show_progress("", 0, 0);
    return vw_ok();
}

static vw_status write_film(job *self) {
    const vw_media_facts *facts = &vw_video_media(self->video)->facts;
    double end_s = self->view.time_s + self->duration_s;
    if (!facts->still)
        end_s = fmin(end_s, facts->duration_s);
    else if (isinf(end_s) && self->path.count)
        end_s = self->path.points[self->path.count - 1].time_s;
    if (isinf(end_s) || end_s <= self->view.time_s)
        return vw_fail(VW_INVALID,
                       "the video would be empty; for a still, give --path or --duration");
    vw_film *film = NULL;
    VW_TRY(vw_film_open(self->output, self->view.viewport.width, self->view.viewport.height,
                        facts->still ? STILL_FRAMES_PER_S : facts->frame_rate, &film));
    return vw_film_close(film, write_frames(self, film, end_s));
}

static vw_status load_first_frame(job *self) {
    VW_TRY(vw_video_open(&(vw_media_input){self->input, .kept = vw_is_kept(self->input)},
                         self->queue, &self->video));
    const vw_media_facts *facts = &vw_video_media(self->video)->facts;
    if (!facts->still && self->view.time_s > facts->duration_s)
        return vw_fail(VW_INVALID, "the time is past the end, at %.3f s", facts->duration_s);
    VW_TRY(vw_video_seek(self->video, facts->still ? 0 : self->view.time_s, &(double){0}));
    return vw_video_load(self->video, &self->moment);
}

static vw_status work(job *self, vw_device *device) {
    vw_viewport *viewport = &self->view.viewport;
    VW_TRY(vw_queue_open(device, &self->queue));
    VW_TRY(vw_image_encoder_open(self->queue, &self->encoder));
    VW_TRY(vw_queue_alloc(self->queue, (size_t)viewport->width * viewport->height * 3,
                          (void **)&viewport->pixels));
    VW_TRY(vw_in_context(load_first_frame(self), self->input));
    return vw_is_film_name(self->output) ? write_film(self) : write_picture(self);
}

static vw_status work_on(job *self, const char *device_name) {
    vw_device *device = NULL;
    VW_TRY(vw_device_open(device_name, &device));
    vw_status status = work(self, device);
    vw_video_close(self->video);
    vw_moment_free(&self->moment);
    vw_image_encoder_close(self->encoder);
    if (self->queue)
        vw_queue_free(self->queue, self->view.viewport.pixels);
    vw_queue_close(self->queue);
    vw_device_close(device);
    return status;
}

static const char *format_for(const char *output) {
    if (vw_has_suffix(output, ".jpg") || vw_has_suffix(output, ".jpeg"))
        return "jpeg";
    if (vw_has_suffix(output, ".png"))
        return "png";
    return vw_has_suffix(output, ".rgb") || vw_is_film_name(output) ? "rgb" : NULL;
}

static vw_status run(vw_arguments *arguments) {
    job self = {.duration_s = INFINITY};
    double yaw_deg = 0, pitch_deg = 0, roll_deg = 0, fov_deg = 90, time_s = 0, quality = 90;
    const char *size = "1280x720", *filter = "bilinear", *path = NULL, *device = "auto";
    const vw_option options[] = {
        {"output", 'o', VW_OPTION_TEXT, &self.output, "OUT",
         "A .png, .jpg or .rgb, or a video: .mp4, .mov, .mkv or .webm"},
        {"yaw", 0, VW_OPTION_NUMBER, &yaw_deg, "DEGREES", "To the right of the frame's centre"},
        {"pitch", 0, VW_OPTION_NUMBER, &pitch_deg, "DEGREES", "Then up"},
        {"roll", 0, VW_OPTION_NUMBER, &roll_deg, "DEGREES", "Then clockwise"},
        {"fov", 0, VW_OPTION_NUMBER, &fov_deg, "DEGREES", "Horizontal; 90 by default"},
        {"size", 0, VW_OPTION_TEXT, &size, "WxH", "1280x720 by default"},
        {"filter", 0, VW_OPTION_TEXT, &filter, "NAME", "bilinear (the default) or bicubic"},
        {"quality", 0, VW_OPTION_NUMBER, &quality, "N", "Of a JPEG; 90 by default"},
        {"time", 0, VW_OPTION_NUMBER, &time_s, "SECONDS",
         "Of the picture, or where the video starts"},
        {"duration", 0, VW_OPTION_NUMBER, &self.duration_s, "SECONDS",
         "Of the video; all of IN by default"},
        {"path", 0, VW_OPTION_TEXT, &path, "FILE",
         "Views to move through: lines of time yaw pitch [roll [fov]]"},
        VW_DEVICE_OPTION(device),
        {0},
    };
    VW_TRY(vw_parse_options(arguments, options));
    self.input = arguments->words[0];
    double sides[2];
    if (!self.output || !format_for(self.output))
        return vw_fail(VW_INVALID, "-o must name a .png, .jpg, .rgb, .mp4, .mov, .mkv or .webm");
    if (vw_parse_sizes(size, sides, 2) != 2)
        return vw_fail(VW_INVALID, "--size is like 1280x720");
    json_t *view = json_pack("{sf sf sf sf sf sf s[ff] so ss}", "yaw_deg", yaw_deg, "pitch_deg",
                             pitch_deg, "roll_deg", roll_deg, "fov_deg", fov_deg, "time_s", time_s,
                             "quality", quality, "size", sides[0], sides[1], "filter",
                             json_string_nocheck(filter), "format", format_for(self.output));
    vw_status status = view ? vw_read_panorama_view(view, &self.view) : vw_no_memory();
    json_decref(view);
    if (!VW_FAILED(status) && path)
        status = vw_read_view_path(path, &self.view.viewport, &self.path);
    if (!VW_FAILED(status))
        status = work_on(&self, device);
    free(self.path.points);
    return status;
}

const vw_command vw_viewport_command = {
    "viewport",
    "IN -o OUT.png [--yaw D] [--pitch D] [--fov D] [--size WxH]",
    "Write a flat picture or video of a panorama",
    1,
    1,
    run,
};
