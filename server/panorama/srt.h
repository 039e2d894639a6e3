// Receives a live input over SRT, with the system's libsrt, which is loaded on first use.
//
// A connection belongs to one thread at a time. No message repeats any part of its URL.
#pragma once

#include "protocol/status.h"

#include <libavformat/avio.h>

typedef struct vw_srt vw_srt;

// Calls the sender, or waits for its call. `interrupt` ends that wait, and those of reads.
vw_status vw_srt_open(const char *url, AVIOInterruptCB interrupt, vw_srt **opened);
// Takes NULL too.
void vw_srt_close(vw_srt *srt);

// An AVIOContext's read function, for a vw_srt.
int vw_srt_read(void *opaque, uint8_t *bytes, int room);
