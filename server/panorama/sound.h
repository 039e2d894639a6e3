// Turns a stream of sound into packets of Opus, each 20 ms of 48 kHz stereo with its time.
//
// A sound belongs to one thread at a time.
#pragma once

#include "server/panorama/media.h"

typedef struct vw_sound vw_sound;

typedef void (*vw_sound_sink)(void *context, double clock_s, const uint8_t *bytes, uint16_t size);

// `media` has sound, and outlives the result.
vw_status vw_sound_open(const vw_media *media, vw_sound_sink sink, void *context,
                        vw_sound **opened);
void vw_sound_close(vw_sound *sound);

// The packet's time plus `offset_s` is its place on the clock. A damaged one leaves a gap.
void vw_sound_feed(vw_sound *sound, const struct AVPacket *packet, double offset_s);
