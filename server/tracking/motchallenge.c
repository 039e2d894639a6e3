#include "server/tracking/motchallenge.h"

#include "server/disk/disk.h"
#include "server/disk/rows.h"

#include <math.h>
#include <stdio.h>

typedef struct reading {
    const vw_canvas *canvas;
    vw_detections *list;
} reading;

static vw_status read_box(void *context, const double *numbers, int count) {
    const reading *job = context;
    if (count < 6)
        return vw_fail(VW_INVALID, "it is not \"frame, track, left, top, width, height, score\"");
    vw_rectangle box = {numbers[2], numbers[3], numbers[4], numbers[5]};
    double score = count == 6 || numbers[6] == -1 ? 1 : numbers[6];
    double down = box.top + box.height / 2 - job->canvas->origin[1];
    if (numbers[0] < 0 || numbers[0] != floor(numbers[0]))
        return vw_fail(VW_INVALID, "the frame is %g, and not a whole number from 0", numbers[0]);
    if (score < 0 || score > 1)
        return vw_fail(VW_INVALID, "the score is %g; scale it to lie between 0 and 1", score);
    if (box.width < 0 || box.height < 0)
        return vw_fail(VW_INVALID, "the box has a negative size");
    if (fabs(down) > job->canvas->height / 2)
        return vw_fail(VW_INVALID, "the box lies above or below the frame");
    if (box.width < 1e-6 || box.height < 1e-6) // detectors leave these where they clip a box
        return vw_ok();
    return vw_add_detection(
        job->list, (vw_detection){vw_bounds_of(job->canvas, box), score, (int32_t)numbers[0], 0});
}

vw_status vw_read_motchallenge(const char *path, const vw_canvas *canvas, vw_detections *list) {
    static const char *const names[] = {"frame", "track",  "left",  "top",
                                        "width", "height", "score", NULL};
    return vw_each_row(path, names, read_box, &(reading){canvas, list});
}

vw_status vw_write_motchallenge(const char *path, const vw_canvas *canvas,
                                const vw_detections *list) {
    enum { LINE_ROOM = 256 };
    char text[256 * LINE_ROOM];
    size_t used = 0;
    vw_draft draft;
    VW_TRY(vw_draft_open(path, &draft));
    vw_status status = vw_ok();
    for (size_t i = 0; i < list->count && !VW_FAILED(status); i++) {
        const vw_detection *d = &list->at[i];
        vw_rectangle box = vw_rectangle_of(canvas, &d->bounds);
        used += snprintf(text + used, LINE_ROOM, "%d,%d,%.2f,%.2f,%.2f,%.2f,%.3f,-1,-1,-1\n",
                         d->frame, d->track, box.left, box.top, box.width, box.height, d->score);
        if (used + LINE_ROOM > sizeof text || i + 1 == list->count) {
            status = vw_disk_write(draft.descriptor, text, used);
            used = 0;
        }
    }
    return vw_draft_close(&draft, status);
}
