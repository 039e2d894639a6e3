// A simulated audience. Every viewer turns its head its own way, sends a view for each frame at a
// moment of its own, and reads and acknowledges every picture, as a browser does.
#pragma once

#include "server/load/line.h"

typedef struct vw_audience {
    struct sockaddr_storage address;
    const char *host, *token;
    const json_t *videos; // their entries; the rooms take them in turn
    int viewers, stalled, rooms, threads;
    int width, height, quality;
    bool adapt, members;
    double link_bytes_per_s; // of each viewer; 0 for no limit
    double warm_up_s, duration_s;
} vw_audience;

// Connects, warms up and measures. `report` is a new object; docs/panoramas.md has its keys.
vw_status vw_run_audience(const vw_audience *audience, json_t **report);
