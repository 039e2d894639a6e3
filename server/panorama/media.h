// Opens a panorama's file or live input with FFmpeg, and says what it holds.
//
// A file is read through its descriptor alone: whatever it holds, FFmpeg opens nothing else for it.
// A media belongs to one thread at a time.
#pragma once

#include "server/source/kept.h"

typedef struct vw_media_input {
    const char *path; // of a file, or
    const char *url;  // of a live input, which only the operator may name
    bool kept;        // the file is in the store's form
    bool flat;        // it is ordinary footage, so its projection and eyes do not matter
    // Optional. Ends a wait for the network.
    bool (*should_stop)(void *context);
    void *context;
} vw_media_input;

typedef enum vw_stereo { VW_MONO, VW_TOP_BOTTOM, VW_SIDE_BY_SIDE } vw_stereo;

typedef struct vw_media_facts {
    int width, height; // of one eye
    double duration_s; // 0 for a still or a live input
    double frame_rate; // the average
    bool still, live, has_sound;
    bool segmented; // it arrives in bursts, as HLS does
    vw_stereo stereo;
    bool left_is_second;
    double pose_deg[3]; // the yaw, pitch and roll at which the frame's centre is to be seen
    const char *codec;
} vw_media_facts;

typedef struct vw_media {
    vw_media_facts facts;
    struct AVFormatContext *format;
    struct AVStream *picture, *sound; // the second may be NULL
    double start_s;                   // the first picture's time, which counts as 0

    vw_media_input input;
    vw_kept file;
    struct vw_srt *srt;
    struct AVIOContext *reader;
    uint64_t position;
    double heard_s;
} vw_media;

// `media` must not move while it is open. Closing one that is closed or zeroed does nothing.
vw_status vw_media_open(const vw_media_input *input, vw_media *media);
void vw_media_close(vw_media *media);

// Fails with VW_NOT_FOUND at the end.
struct AVPacket;
vw_status vw_media_read(vw_media *media, struct AVPacket *packet);
// Goes to a key frame at or before this time, as far as the container knows.
vw_status vw_media_seek(vw_media *media, double time_s);
double vw_media_time(const vw_media *media, const struct AVStream *stream, int64_t stamp);

// Opens a decoder for a stream. `prepare` may be NULL, or adjust it first.
struct AVCodecContext;
vw_status vw_open_decoder(const struct AVStream *stream,
                          void (*prepare)(struct AVCodecContext *decoder, void *context),
                          void *context, struct AVCodecContext **decoder);

// Success unless FFmpeg's `result` is negative.
vw_status vw_av_status(int result, const char *doing);
