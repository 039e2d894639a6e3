// Reads a file's sound along a player's clock.
#include "server/panorama/playing.h"

#include <libavformat/avformat.h>

// Enough for a client to have each packet in time, and little enough to be dropped at a pause.
static const double LEAD_S = 0.4;
static const double PIECE_S = 0.1;

typedef struct vw_soundtrack {
    vw_status status; // of opening
    vw_media media;
    vw_sound *sound;
    AVPacket *packet;
    int64_t edition;
    double offset_s, read_s; // on the clock: the start of this lap, and of the last packet
} vw_soundtrack;

static vw_status start(vw_player *player, vw_soundtrack *track) {
    track->edition = -1;
    VW_TRY(vw_media_open(&(vw_media_input){player->path, .kept = true}, &track->media));
    if (!track->media.sound)
        return vw_fail(VW_NOT_FOUND, "it has no sound");
    track->media.sound->discard = AVDISCARD_DEFAULT;
    track->media.picture->discard = AVDISCARD_NONKEY; // seeking goes by the key frames
    track->packet = av_packet_alloc();
    if (!track->packet)
        return vw_no_memory();
    return vw_sound_open(&track->media, vw_collect_sound, player, &track->sound);
}

static vw_status go_to(vw_soundtrack *track, double offset_s, double time_s) {
    track->offset_s = offset_s;
    track->read_s = offset_s + time_s;
    return vw_media_seek(&track->media, time_s);
}

static vw_status read_packet(vw_soundtrack *track, double duration_s, double clock_s) {
    const AVPacket *packet = track->packet;
    vw_status status = vw_media_read(&track->media, track->packet);
    if (status.code != VW_NOT_FOUND) {
        VW_TRY(status);
        if (packet->stream_index != track->media.sound->index)
            return vw_ok();
        if (packet->pts != AV_NOPTS_VALUE)
            track->read_s =
                track->offset_s + vw_media_time(&track->media, track->media.sound, packet->pts);
    }
    if (VW_FAILED(status) || track->read_s >= track->offset_s + duration_s)
        return go_to(track, track->offset_s + duration_s, 0);
    if (track->read_s > clock_s - PIECE_S)
        vw_sound_feed(track->sound, packet, track->offset_s);
    return vw_ok();
}

vw_status vw_play_soundtrack(vw_player *player, const vw_tick *tick) {
    vw_soundtrack *track = player->soundtrack;
    if (!track) {
        track = player->soundtrack = calloc(1, sizeof *track);
        if (!track)
            return vw_no_memory();
        track->status = start(player, track);
    }
    VW_TRY(track->status);
    double lap_s = floor(tick->clock_s / player->duration_s) * player->duration_s;
    if (tick->edition != track->edition || track->offset_s < lap_s - player->duration_s ||
        track->read_s < tick->clock_s - 1)
        VW_TRY(go_to(track, lap_s, tick->clock_s - lap_s));
    track->edition = tick->edition;
    // In pieces, so that a thousand listeners get ten messages a second each and not fifty.
    if (track->read_s > tick->clock_s + LEAD_S - PIECE_S)
        return vw_ok();
    while (track->read_s < tick->clock_s + LEAD_S)
        VW_TRY(read_packet(track, player->duration_s, tick->clock_s));
    return vw_ok();
}

void vw_close_soundtrack(vw_player *player) {
    vw_soundtrack *track = player->soundtrack;
    if (!track)
        return;
    vw_sound_close(track->sound);
    av_packet_free(&track->packet);
    vw_media_close(&track->media);
    free(track);
}
