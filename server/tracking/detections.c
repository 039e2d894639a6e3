// A growing list of detections.
#include "server/tracking/tracker.h"

#include "server/disk/disk.h"

#include <stdlib.h>

enum { MAX_LISTED = 50000000 };

vw_status vw_add_detection(vw_detections *list, vw_detection detection) {
    if (list->count == MAX_LISTED)
        return vw_fail(VW_LIMIT, "there are over %d boxes", MAX_LISTED);
    if (!vw_grow(&list->at, list->count, sizeof *list->at))
        return vw_no_memory();
    list->at[list->count++] = detection;
    return vw_ok();
}

// The last keys make the order the same however the list began.
static int compare(const void *first, const void *second, void *by_track) {
    const vw_detection *a = first, *b = second;
    const double gaps[] = {*(bool *)by_track ? a->track - b->track : 0,
                           a->frame - b->frame,
                           a->track - b->track,
                           b->score - a->score,
                           a->bounds.centre[0] - b->bounds.centre[0],
                           a->bounds.centre[1] - b->bounds.centre[1]};
    for (size_t i = 0; i < sizeof gaps / sizeof gaps[0]; i++)
        if (gaps[i] != 0)
            return gaps[i] < 0 ? -1 : 1;
    return 0;
}

void vw_sort_detections(vw_detections *list, bool by_track) {
    if (list->count)
        qsort_r(list->at, list->count, sizeof *list->at, compare, &by_track);
}
