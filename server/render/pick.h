// What lies under a pixel.
#pragma once

#include "server/render/lane.h"

// After vw_lane_draw of a view that was staged as a pick. `about` is as docs/views.md says.
vw_status vw_describe_pick(vw_lane *lane, const vw_staging *staging, json_t **about);
