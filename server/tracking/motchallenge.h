// MOTChallenge text: a line of frame, track, left, top, width, height and score for each box.
#pragma once

#include "server/tracking/tracker.h"

// Appends to `list`, whose memory the caller frees after a failure too. Tracks in the file are
// ignored.
vw_status vw_read_motchallenge(const char *path, const vw_canvas *canvas, vw_detections *list);
vw_status vw_write_motchallenge(const char *path, const vw_canvas *canvas,
                                const vw_detections *list);
