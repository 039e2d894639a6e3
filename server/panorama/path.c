#include "server/panorama/path.h"

#include "protocol/portable.h"
#include "server/disk/disk.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATORS " \t,;\""

static vw_status read_line(const char *line, const vw_viewport *usual, vw_view_path *path) {
    double values[5] = {0, 0, 0, usual->roll_deg, usual->fov_deg};
    int count = 0;
    // "0,5;10" is a half and ten, as many spreadsheets write it, and must not pass for three
    // numbers.
    bool sound = !(strchr(line, ',') && strpbrk(line, ";\t"));
    while (sound && *(line += strspn(line, SEPARATORS))) {
        char *end = NULL;
        double value = strtod(line, &end);
        sound = count < 5 && end != line && fabs(value) <= 1e9 && strchr(SEPARATORS, *end);
        values[count++ % 5] = value;
        line = end;
    }
    if (!sound || count < 3)
        return vw_fail(VW_INVALID,
                       "it is not \"time yaw pitch [roll [fov]]\", with a point for decimals");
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

// Columns go by their places, so a heading must not promise another order.
static vw_status check_heading(const char *line) {
    static const char *const names[] = {"time", "yaw", "pitch", "roll", "fov"};
    size_t place = 0;
    for (; *line; line += strspn(line, SEPARATORS)) {
        for (size_t i = 0; i < VW_COUNT(names); i++)
            if (strncasecmp(line, names[i], strlen(names[i])) == 0 && i != place++)
                return vw_fail(VW_INVALID,
                               "the columns must be time, yaw, pitch, roll and fov, in that order");
        line += strcspn(line, SEPARATORS);
    }
    return vw_ok();
}

static vw_status read_lines(char *text, const vw_viewport *usual, vw_view_path *path) {
    text += strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    const char *ending = strchr(text, '\n') ? "\n" : "\r";
    for (size_t number = 1; text; number++) {
        char *line = strsep(&text, ending);
        line[strcspn(line, "#\r")] = '\0';
        line += strspn(line, SEPARATORS);
        bool heading = path->count == 0 && isalpha((unsigned char)*line);
        vw_status status = *line && !heading ? read_line(line, usual, path) : check_heading(line);
        if (VW_FAILED(status))
            return vw_fail(status.code, "line %zu: %s", number, status.message);
    }
    return path->count ? vw_ok() : vw_fail(VW_INVALID, "it holds no views");
}

vw_status vw_read_view_path(const char *file, const vw_viewport *usual, vw_view_path *path) {
    char *text = NULL;
    size_t size = 0;
    *path = (vw_view_path){0};
    VW_TRY(vw_in_context(vw_disk_load(file, (uint8_t **)&text, &size), file));
    vw_status status = strlen(text) == size ? read_lines(text, usual, path)
                                            : vw_fail(VW_INVALID, "it is not UTF-8 text");
    free(text);
    if (VW_FAILED(status)) {
        free(path->points);
        *path = (vw_view_path){0};
    }
    return vw_in_context(status, file);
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
