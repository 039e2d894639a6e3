// Writes a flat video, frame by frame. It appears at its path whole or not at all.
//
// A film belongs to one thread at a time.
#pragma once

#include "protocol/status.h"

#include <stdint.h>

typedef struct vw_film vw_film;

// Whether the name ends in .mp4, .mov or .mkv, which get H.264, or in .webm, which gets VP9.
bool vw_is_film_name(const char *path);

// Both sides are even. `frame_rate` is the average.
vw_status vw_film_open(const char *path, int width, int height, double frame_rate,
                       vw_film **opened);

// `pixels` are rows of red, green and blue in the host's memory. Times ascend from 0.
vw_status vw_film_write(vw_film *film, const uint8_t *pixels, double time_s);

// Finishes the file if `status` is a success, and otherwise discards it. Returns the outcome.
vw_status vw_film_close(vw_film *film, vw_status status);
