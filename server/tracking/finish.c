// vw_finish_tracks: what can be done only with the future known.
#include "protocol/portable.h"
#include "server/tracking/tracker.h"

#include <math.h>
#include <stdlib.h>

// In frames: the longest gap that is bridged, the reach of the fits at a piece's ends and along it,
// and the fewest detections of a piece and of a whole track.
enum { LONGEST_GAP = 50, END_FRAMES = 6, SMOOTH_FRAMES = 2, LEAST_PIECE = 3, SHORTEST = 10 };

// Deviations across a gap: of the place, in heights; of the speed, in heights a frame and as a
// share of itself; and of the logarithm of the height.
static const double NEAR = 0.15, SWERVE = 0.01, SWERVE_SHARE = 0.3, GROWTH = 0.2;
static const double TURN_WEIGHT = 0.2, MOST_COST = 6;

// A track's detections, which lie together.
typedef struct piece {
    vw_detection *first, *last;
    struct piece *next; // that continues it
    bool is_continuation;
} piece;

// A straight line through the detections around a frame.
typedef struct motion {
    vw_bounds bounds;
    double velocity[3];
} motion;

typedef struct joint {
    piece *from, *to;
    double cost;
} joint;

// Fits by least squares, with weights that fall off like a bell of `reach` frames.
static motion fit(const piece *p, const vw_detection *near, double reach) {
    double weights = 0, times = 0, squares = 0, sums[5] = {0}, products[5] = {0};
    ptrdiff_t most = (ptrdiff_t)(3 * reach);
    const vw_detection *end = near + VW_MIN(most, p->last - near);
    for (const vw_detection *d = near - VW_MIN(most, near - p->first); d <= end; d++) {
        const vw_bounds *b = &d->bounds;
        const double values[5] = {b->centre[0], b->centre[1], b->centre[2], log(b->width),
                                  log(b->height)};
        double t = d->frame - near->frame, weight = exp(-t * t / (2 * reach * reach));
        weights += weight;
        times += weight * t;
        squares += weight * t * t;
        for (int i = 0; i < 5; i++) {
            sums[i] += weight * values[i];
            products[i] += weight * t * values[i];
        }
    }
    motion result;
    for (int i = 0; i < 3; i++) { // the 1 holds back a speed that rests on little
        result.velocity[i] =
            (products[i] - times * sums[i] / weights) / (squares - times * times / weights + 1);
        result.bounds.centre[i] = (sums[i] - result.velocity[i] * times) / weights;
    }
    result.bounds.width = exp(sums[3] / weights);
    result.bounds.height = exp(sums[4] / weights);
    vw_normalize_centre(&result.bounds);
    return result;
}

// How unlikely it is that one object left as `from` and came back `gap` frames later as `to`.
static double join_cost(const motion *from, const motion *to, double gap) {
    double height = sqrt(from->bounds.height * to->bounds.height), miss = 0, turn = 0, speed = 0;
    for (int i = 0; i < 3; i++) {
        double mean = (from->velocity[i] + to->velocity[i]) / 2;
        miss += pow(to->bounds.centre[i] - from->bounds.centre[i] - gap * mean, 2);
        turn += pow(to->velocity[i] - from->velocity[i], 2);
        speed += mean * mean;
    }
    double swerve = SWERVE * height + SWERVE_SHARE * sqrt(speed), near = NEAR * height;
    double spread = near * near + pow(gap * swerve / 2, 2);
    double growth = log(to->bounds.height / from->bounds.height) / GROWTH;
    return (miss / spread + TURN_WEIGHT * turn / (swerve * swerve) + growth * growth) / 2 +
           log(spread / (near * near));
}

static int cheapest_first(const void *a, const void *b) {
    double first = ((const joint *)a)->cost, second = ((const joint *)b)->cost;
    return (first > second) - (first < second);
}

// Keeps the best few ways for each piece to go on, and then takes the cheapest of all first.
static vw_status join(piece *pieces, size_t count) {
    enum { KEPT = 4 };
    joint *joints = malloc((count * KEPT + 1) * sizeof *joints), *next = joints;
    motion *starts = malloc((count + 1) * sizeof *starts);
    for (size_t i = 0; starts && i < count; i++)
        starts[i] = fit(&pieces[i], pieces[i].first, END_FRAMES);
    for (piece *from = pieces; joints && starts && from < pieces + count; from++) {
        motion end = fit(from, from->last, END_FRAMES);
        size_t kept = 0;
        // Pieces are in the order of their first frames.
        for (piece *to = from + 1;
             to < pieces + count && to->first->frame - from->last->frame <= LONGEST_GAP; to++) {
            int32_t gap = to->first->frame - from->last->frame;
            double cost = gap > 0 ? join_cost(&end, &starts[to - pieces], gap) : INFINITY;
            if (!(cost < MOST_COST))
                continue;
            next[kept] = (joint){from, to, cost};
            qsort(next, kept + 1, sizeof *next, cheapest_first);
            kept = VW_MIN(kept + 1, KEPT);
        }
        next += kept;
    }
    vw_status status = joints && starts ? vw_ok() : vw_no_memory();
    if (next > joints)
        qsort(joints, next - joints, sizeof *joints, cheapest_first);
    for (const joint *j = joints; j < next; j++) {
        if (!j->from->next && !j->to->is_continuation) {
            j->from->next = j->to;
            j->to->is_continuation = true;
        }
    }
    free(joints);
    free(starts);
    return status;
}

// Adds a detection, and before it one with a score of 0 for each frame since the track's last.
static vw_status extend(vw_detections *out, vw_detection seen) {
    if (out->count && out->at[out->count - 1].track == seen.track) {
        const vw_detection before = out->at[out->count - 1];
        for (int32_t frame = before.frame + 1; frame < seen.frame; frame++) {
            double share = (double)(frame - before.frame) / (seen.frame - before.frame);
            vw_bounds b = before.bounds;
            for (int i = 0; i < 3; i++)
                b.centre[i] += share * (seen.bounds.centre[i] - b.centre[i]);
            b.width += share * (seen.bounds.width - b.width);
            b.height += share * (seen.bounds.height - b.height);
            vw_normalize_centre(&b);
            VW_TRY(vw_add_detection(out, (vw_detection){b, 0, frame, seen.track}));
        }
    }
    return vw_add_detection(out, seen);
}

static vw_status write_tracks(const piece *pieces, size_t count, ptrdiff_t shortest,
                              vw_detections *out) {
    int32_t number = 0;
    for (const piece *head = pieces; head < pieces + count; head++) {
        ptrdiff_t seen = 0;
        for (const piece *p = head; !head->is_continuation && p; p = p->next)
            seen += p->last - p->first + 1;
        if (seen < shortest)
            continue;
        number++;
        for (const piece *p = head; p; p = p->next)
            for (const vw_detection *d = p->first; d <= p->last; d++)
                VW_TRY(extend(out, (vw_detection){fit(p, d, SMOOTH_FRAMES).bounds, d->score,
                                                  d->frame, number}));
    }
    return vw_ok();
}

vw_status vw_finish_tracks(vw_detections *list) {
    // In a clip of a few frames, half of it is long enough.
    int32_t frames = list->count ? list->at[list->count - 1].frame - list->at[0].frame + 1 : 0;
    size_t shortest = VW_CLAMP(frames / 2, 1, SHORTEST);
    vw_sort_detections(list, true);
    piece *pieces =
        malloc((list->count ? list->at[list->count - 1].track + 1 : 1) * sizeof *pieces);
    if (!pieces)
        return vw_no_memory();
    size_t count = 0;
    for (size_t first = 0, end = 0; first < list->count; first = end) {
        while (end < list->count && list->at[end].track == list->at[first].track)
            end++;
        if (list->at[first].track && end - first >= VW_MIN(shortest, LEAST_PIECE))
            pieces[count++] = (piece){.first = &list->at[first], &list->at[end - 1]};
    }
    vw_detections out = {0};
    vw_status status = join(pieces, count);
    if (!VW_FAILED(status))
        status = write_tracks(pieces, count, shortest, &out);
    free(pieces);
    free(VW_FAILED(status) ? out.at : list->at);
    VW_TRY(status);
    vw_sort_detections(&out, false);
    *list = out;
    return vw_ok();
}
