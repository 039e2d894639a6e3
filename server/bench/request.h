// Times one request to an engine, for the benchmarks of whole pictures.
#pragma once

#include "server/volume/engine.h"

typedef struct vw_cost {
    double ms, cast_ms; // from the request to the encoded picture, and the rays' part of that
    json_int_t decoded_bricks, passes;
} vw_cost;

// The side of a timed picture: 1024 on a GPU and 512 on the CPU.
int vw_timed_side(vw_engine *engine);

// Takes the reference to `view`, and sets its size and its camera's yaw. An overlay in it is
// the volume itself.
vw_status vw_time_picture(vw_engine *engine, const char *path, json_t *view, double yaw_deg,
                          vw_cost *cost);
