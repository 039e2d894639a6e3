#include "server/panorama/kind.h"

#include "server/net/loop.h"
#include "server/panorama/player.h"
#include "server/panorama/video.h"
#include "server/panorama/view.h"
#include "server/render/lane.h"
#include "server/render/view.h"

#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 256, FIRST_FRAME_S = 15 };

static size_t bytes_of(const vw_viewport *viewport) {
    return VW_ROUND_UP((size_t)viewport->width * viewport->height * 3, ALIGNMENT);
}

// Cuts into the lane's memory.
static vw_status cut(vw_lane *lane, const vw_moment *moment, vw_viewport *viewports,
                     vw_image *images, uint32_t count) {
    size_t total = 0;
    for (uint32_t i = 0; i < count; i++)
        total += bytes_of(&viewports[i]);
    VW_TRY(vw_lane_reserve(lane, total));
    uint8_t *pixels = (uint8_t *)lane->memory;
    for (uint32_t i = 0; i < count; pixels += bytes_of(&viewports[i++])) {
        images[i].pixels = viewports[i].pixels = pixels;
        images[i].width = viewports[i].width;
        images[i].height = viewports[i].height;
    }
    return vw_moment_cut(lane->queue, moment, viewports, count);
}

static vw_status draw(vw_lane *lane, const vw_moment *moment, vw_panorama_view *view,
                      vw_answer *answer) {
    vw_image image = {.format = view->format, .quality = view->quality};
    VW_TRY(cut(lane, moment, &view->viewport, &image, 1));
    VW_TRY(vw_image_encode(lane->encoder, &image, &answer->bytes, &answer->size));
    answer->about = json_pack("{si si ss sf}", "width", image.width, "height", image.height,
                              "format", vw_format_names[image.format], "time_s", moment->time_s);
    return answer->about ? vw_ok() : vw_no_memory();
}

static vw_status draw_video(vw_lane *lane, const vw_media_input *input, vw_panorama_view *view,
                            vw_answer *answer) {
    vw_video *video = NULL;
    vw_moment moment = {0};
    VW_TRY(vw_video_open(input, lane->queue, &video));
    double duration_s = vw_video_media(video)->facts.duration_s;
    vw_status status = view->time_s > duration_s
                           ? vw_fail(VW_INVALID, "the time is past the end, at %.3f s", duration_s)
                           : vw_video_seek(video, view->time_s, &moment.time_s);
    if (!VW_FAILED(status))
        status = vw_video_load(video, &moment);
    if (!VW_FAILED(status))
        status = draw(lane, &moment, view, answer);
    vw_video_close(video);
    vw_moment_free(&moment);
    return status;
}

static vw_status draw_player(vw_player *player, vw_lane *lane, vw_panorama_view *view,
                             vw_answer *answer) {
    const vw_moment *moment = NULL;
    VW_TRY(vw_player_hold(player, FIRST_FRAME_S, &moment));
    vw_status status = draw(lane, moment, view, answer);
    vw_player_let_go(player, moment);
    return status;
}

static vw_status answer_picture(vw_players *players, vw_lane *lane, const vw_request *request,
                                vw_answer *answer) {
    vw_panorama_view view;
    vw_kept kept;
    VW_TRY(vw_read_panorama_view(request->parameters, &view));
    VW_TRY(vw_kept_open(request->path, &kept));
    bool is_video = json_object_get(kept.entry, "duration_s");
    vw_kept_close(&kept);
    if (is_video)
        return draw_video(lane, &(vw_media_input){request->path, .kept = true}, &view, answer);
    vw_player *player = NULL;
    VW_TRY(vw_player_acquire(players, request->path, 0, &player));
    vw_status status = draw_player(player, lane, &view, answer);
    vw_player_release(player);
    return status;
}

static vw_status join(const vw_jpeg *jpegs, uint32_t count, vw_answer *answer) {
    json_t *sizes = json_array();
    for (uint32_t i = 0; i < count; i++) {
        answer->size += jpegs[i].size;
        json_array_append_new(sizes, json_integer((json_int_t)jpegs[i].size));
    }
    json_object_set_new(answer->about, "sizes", sizes);
    uint8_t *end = answer->bytes = malloc(answer->size);
    for (uint32_t i = 0; end && i < count; i++)
        end = mempcpy(end, jpegs[i].bytes, jpegs[i].size);
    return end && answer->about ? vw_ok() : vw_no_memory();
}

static vw_status answer_viewports(vw_player *player, vw_lane *lane, const json_t *list,
                                  vw_answer *answer) {
    vw_viewport viewports[VW_BATCH_VIEWPORTS] = {0};
    vw_image images[VW_BATCH_VIEWPORTS] = {0};
    vw_jpeg jpegs[VW_BATCH_VIEWPORTS];
    uint32_t count = json_array_size(list);
    if (count == 0 || count > VW_BATCH_VIEWPORTS)
        return vw_fail(VW_INVALID, "a batch has 1 to %d viewports", VW_BATCH_VIEWPORTS);
    for (uint32_t i = 0; i < count; i++) {
        vw_viewport *each = &viewports[i];
        json_unpack(json_array_get(list, i), "[FFFFiiii]", &each->yaw_deg, &each->pitch_deg,
                    &each->roll_deg, &each->fov_deg, &each->width, &each->height,
                    (int *)&each->filter, &images[i].quality);
    }
    const vw_moment *moment = NULL;
    VW_TRY(vw_player_hold(player, 0, &moment));
    answer->about =
        json_pack("{sf sf}", "clock_s", vw_held_clock_s(moment), "time_s", moment->time_s);
    vw_status status = cut(lane, moment, viewports, images, count);
    if (!VW_FAILED(status))
        status = vw_image_encode_batch(lane->encoder, images, count, jpegs);
    vw_player_let_go(player, moment);
    return VW_FAILED(status) ? status : join(jpegs, count, answer);
}

static vw_status answer(void *players, vw_lane *lane, const vw_request *request,
                        vw_answer *answer) {
    if (request->question == VW_ASK_PICTURE)
        return answer_picture(players, lane, request, answer);
    if (request->question == VW_ASK_PICK)
        return vw_fail(VW_UNSUPPORTED, "a panorama has no values to pick");
    const json_t *asked = request->parameters;
    vw_player *player = NULL;
    VW_TRY(vw_player_acquire(players, request->path,
                             json_integer_value(json_object_get(asked, "playback")), &player));
    const vw_tick tick = {
        .clock_s = json_number_value(json_object_get(asked, "clock_s")),
        .seeks = json_integer_value(json_object_get(asked, "seeks")),
        .edition = json_integer_value(json_object_get(asked, "edition")),
        .listening = json_is_true(json_object_get(asked, "listening")),
        .closing = json_is_true(json_object_get(asked, "closing")),
    };
    vw_status status =
        request->question == VW_ASK_TICK
            ? vw_player_tick(player, &tick, answer)
            : answer_viewports(player, lane, json_object_get(asked, "viewports"), answer);
    vw_player_release(player);
    return status;
}

static vw_status open_players(const vw_workshop *workshop, void **state) {
    return vw_players_open(workshop->device, (vw_players **)state);
}

static void forget(void *players, const char *path) {
    vw_players_forget(players, path);
}

static void close_players(void *players) {
    vw_players_close(players);
}

const vw_source_kind vw_panorama_kind = {
    .name = "panorama",
    .recognises = vw_is_panorama_file,
    .describe = vw_describe_panorama,
    .open = open_players,
    .answer = answer,
    .forget = forget,
    .close = close_players,
};
