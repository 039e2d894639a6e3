#include "server/panorama/path.h"

#include "protocol/portable.h"
#include "server/disk/disk.h"
#include "server/disk/rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct reading {
    const vw_viewport *usual;
    vw_view_path *path;
} reading;

static vw_status read_view(void *context, const double *numbers, int count) {
    const reading *job = context;
    vw_view_path *path = job->path;
    double values[5] = {0, 0, 0, job->usual->roll_deg, job->usual->fov_deg};
    if (count < 3 || count > 5)
        return vw_fail(VW_INVALID, "it is not \"time yaw pitch [roll [fov]]\"");
    memcpy(values, numbers, count * sizeof *numbers);
    if (values[4] < 1 || values[4] > 179)
        return vw_fail(VW_INVALID, "the field of view must be from 1 to 179");
    if (values[0] < 0 || (path->count && values[0] <= path->points[path->count - 1].time_s))
        return vw_fail(VW_INVALID, "the times must ascend from 0");
    if (!vw_grow(&path->points, path->count, sizeof *path->points))
        return vw_no_memory();
    path->points[path->count++] =
        (vw_waypoint){values[0], values[1], values[2], values[3], values[4]};
    return vw_ok();
}

vw_status vw_read_view_path(const char *file, const vw_viewport *usual, vw_view_path *path) {
    static const char *const names[] = {"time", "yaw", "pitch", "roll", "fov", NULL};
    *path = (vw_view_path){0};
    vw_status status = vw_each_row(file, names, read_view, &(reading){usual, path});
    if (!VW_FAILED(status) && path->count == 0)
        status = vw_in_context(vw_fail(VW_INVALID, "it holds no views"), file);
    if (VW_FAILED(status)) {
        free(path->points);
        *path = (vw_view_path){0};
    }
    return status;
}

void vw_follow_view_path(const vw_view_path *path, double time_s, vw_viewport *viewport) {
    size_t low = 0;
    size_t high = path->count - 1;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(path->points[middle].time_s <= time_s ? &low : &high) = middle;
    }
    const vw_waypoint *from = &path->points[low];
    const vw_waypoint *to = &path->points[high];
    double share =
        low == high ? 0 : VW_CLAMP((time_s - from->time_s) / (to->time_s - from->time_s), 0, 1);
    viewport->yaw_deg = from->yaw_deg + share * remainder(to->yaw_deg - from->yaw_deg, 360);
    viewport->pitch_deg = from->pitch_deg + share * (to->pitch_deg - from->pitch_deg);
    viewport->roll_deg = from->roll_deg + share * remainder(to->roll_deg - from->roll_deg, 360);
    viewport->fov_deg = from->fov_deg + share * (to->fov_deg - from->fov_deg);
}
