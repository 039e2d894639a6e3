// A path of views: lines of "time yaw pitch [roll [fov]]", in seconds and degrees.
#pragma once

#include "gpu/sphere.h"

typedef struct vw_waypoint {
    double time_s, yaw_deg, pitch_deg, roll_deg, fov_deg;
} vw_waypoint;

typedef struct vw_view_path {
    vw_waypoint *points; // from malloc
    size_t count;
} vw_view_path;

// `usual` gives the roll and the field of view where a line has none.
vw_status vw_read_view_path(const char *file, const vw_viewport *usual, vw_view_path *path);

// Aims the viewport. Between points it moves evenly and turns the shorter way; beyond them it
// rests.
void vw_follow_view_path(const vw_view_path *path, double time_s, vw_viewport *viewport);
