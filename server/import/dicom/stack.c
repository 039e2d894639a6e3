// Sorts frames into volumes: by series, then by form and orientation, then along the normal.
#include "server/import/dicom/set.h"
#include "server/import/geometry.h"

#include <stdlib.h>
#include <string.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))
#define AXIS_TOLERANCE 5e-4
#define SPACING_TOLERANCE 1e-4

typedef struct frames {
    vw_frame **at;
    size_t count;
} frames;

typedef int (*frame_order)(const vw_frame *a, const vw_frame *b);

static int compare_numbers(const double *a, const double *b, int count) {
    for (int i = 0; i < count; i++)
        if (a[i] != b[i])
            return ORDER(a[i], b[i]);
    return 0;
}

static int by_series(const vw_frame *a, const vw_frame *b) {
    return ORDER(a->instance->series, b->instance->series);
}

static int by_part(const vw_frame *a, const vw_frame *b) {
    return ORDER(a->part, b->part);
}

static int by_distance(const vw_frame *a, const vw_frame *b) {
    return ORDER(a->distance_mm, b->distance_mm);
}

static int by_time(const vw_frame *a, const vw_frame *b) {
    return compare_numbers(a->order, b->order, VW_ORDER_KEYS);
}

static int by_number(const vw_frame *a, const vw_frame *b) {
    return ORDER(a->order[VW_BY_INSTANCE], b->order[VW_BY_INSTANCE]);
}

// Some anonymisers give every slice one UID, so a frame is only a copy if its place is the same
// too.
static int by_identity(const vw_frame *a, const vw_frame *b) {
    int order = ORDER(a->instance->uid, b->instance->uid);
    order = order ? order : ORDER(a->index, b->index);
    order = order ? order : compare_numbers(a->position_mm, b->position_mm, 3);
    return order ? order : by_time(a, b);
}

// Ties keep the order of the files' names and of the frames in a file.
static int compare(const void *left, const void *right, void *context) {
    const vw_frame *a = *(vw_frame *const *)left;
    const vw_frame *b = *(vw_frame *const *)right;
    int order = (*(frame_order *)context)(a, b);
    order = order ? order : ORDER(a->instance, b->instance);
    return order ? order : ORDER(a->index, b->index);
}

static void sort(frames list, frame_order order) {
    qsort_r(list.at, list.count, sizeof(vw_frame *), compare, &order);
}

// Takes the leading frames of a sorted list that tie with its first.
static frames take_run(frames *rest, frame_order order) {
    frames run = {rest->at, 0};
    while (run.count < rest->count && order(run.at[0], run.at[run.count]) == 0)
        run.count++;
    *rest = (frames){rest->at + run.count, rest->count - run.count};
    return run;
}

static vw_status add_volume(vw_dicom_volume *volume, const char *warning) {
    bool is_new = false;
    for (size_t i = 0; i < volume->frame_count; i++)
        is_new |= !volume->frames[i]->instance->entry->recalled;
    if (!is_new) {
        vw_original_free(&volume->source);
        return vw_ok();
    }
    if (warning)
        vw_original_warn(&volume->source, "%s", warning);
    vw_status status = vw_dicom_describe(volume);
    if (!VW_FAILED(status))
        return vw_scan_add_source(volume->set->scan, &volume->source);
    vw_scan_problem(volume->set->scan, volume->source.origin, status);
    vw_original_free(&volume->source);
    return vw_ok();
}

// The list holds each slice's time points together.
static vw_status add_grid(vw_dicom_set *set, frames list, size_t times, const char *warning) {
    size_t depth = list.count / times;
    vw_dicom_volume *volume =
        vw_dicom_volume_new(set, list.at, list.count, (uint32_t)depth, (uint32_t)times);
    if (!volume)
        return vw_no_memory();
    for (size_t i = 0; i < list.count; i++) {
        vw_dicom_slice *slice = &volume->slices[i % times * depth + i / times];
        *slice = (vw_dicom_slice){.frames = &volume->frames[i], .count = 1};
        memcpy(slice->position_mm, list.at[i]->position_mm, sizeof slice->position_mm);
    }
    return add_volume(volume, warning);
}

// Sorts along the normal, and gives frames that are all but coincident one distance.
static size_t sort_by_position(frames list) {
    double normal[3];
    vw_normal3(list.at[0]->axes[0], list.at[0]->axes[1], normal);
    double pixel_mm = list.at[0]->spacing_mm[0];
    double tolerance_mm = pixel_mm > 0 ? VW_MIN(0.01, pixel_mm / 20) : 0.01;
    for (size_t i = 0; i < list.count; i++)
        list.at[i]->distance_mm = vw_dot3(list.at[i]->position_mm, normal);
    sort(list, by_distance);
    size_t positions = 1;
    for (size_t i = 1; i < list.count; i++)
        if (list.at[i]->distance_mm - list.at[i - 1]->distance_mm < tolerance_mm)
            list.at[i]->distance_mm = list.at[i - 1]->distance_mm;
        else
            positions++;
    for (frames rest = list; rest.count;)
        sort(take_run(&rest, by_distance), by_time);
    return positions;
}

// A segmentation leaves its empty slices out. They are put back where its spacing fits every frame.
static size_t depth_on_grid(frames list, double step_mm) {
    double steps = 0;
    for (size_t i = 0; i < list.count; i++) {
        steps = (list.at[i]->distance_mm - list.at[0]->distance_mm) / step_mm;
        if (!(fabs(steps - round(steps)) < 0.05 && steps < UINT16_MAX))
            return 0;
    }
    return (size_t)round(steps) + 1;
}

static vw_status add_segmentation(vw_dicom_set *set, frames list, size_t positions) {
    const vw_frame *first = list.at[0];
    const vw_frame *last = list.at[list.count - 1];
    double step_mm = first->spacing_mm[2] > 0 ? first->spacing_mm[2] : first->thickness_mm;
    size_t filled = depth_on_grid(list, step_mm);
    size_t depth = filled >= positions ? filled : positions;
    vw_dicom_volume *volume = vw_dicom_volume_new(set, list.at, list.count, (uint32_t)depth, 1);
    if (!volume)
        return vw_no_memory();
    for (size_t z = 0; z < depth; z++)
        for (int i = 0; i < 3; i++)
            volume->slices[z].position_mm[i] =
                first->position_mm[i] + (last->position_mm[i] - first->position_mm[i]) * (double)z /
                                            (double)VW_MAX(depth - 1, 1);
    frames rest = {volume->frames, list.count};
    for (size_t z = 0; rest.count; z++) {
        frames run = take_run(&rest, by_distance);
        if (depth > positions)
            z = (size_t)round((run.at[0]->distance_mm - first->distance_mm) / step_mm);
        vw_dicom_slice *slice = &volume->slices[z];
        // Runs that round to one slice lie side by side in the list.
        *slice =
            (vw_dicom_slice){.frames = run.at - slice->count, .count = slice->count + run.count};
        memcpy(slice->position_mm, run.at[0]->position_mm, sizeof slice->position_mm);
    }
    return add_volume(volume, NULL);
}

// Time points must lie on each other, not merely in one plane.
static bool repeats_evenly(frames list, size_t times) {
    while (list.count) {
        frames run = take_run(&list, by_distance);
        if (run.count != times)
            return false;
        for (size_t i = 1; i < run.count; i++)
            for (int axis = 0; axis < 3; axis++)
                if (fabs(run.at[i]->position_mm[axis] - run.at[0]->position_mm[axis]) > 0.1)
                    return false;
    }
    return true;
}

// Sets each frame's part to the value of one key, or past the last key to its rank at its position.
// Says whether that separates all the frames at each position.
static bool try_parts(frames list, int key) {
    bool separated = true;
    while (list.count) {
        frames run = take_run(&list, by_distance);
        for (size_t i = 0; i < run.count; i++)
            run.at[i]->part = key <= VW_BY_ACQUISITION
                                  ? (uint64_t)VW_CLAMP(run.at[i]->order[key] * 1000, 0, 1e18)
                                  : i;
        for (size_t i = 1; i < run.count; i++)
            separated &= run.at[i]->part > run.at[i - 1]->part;
    }
    return separated;
}

static vw_status add_parts(vw_dicom_set *set, frames list) {
    int key = 0;
    while (!try_parts(list, key))
        key++;
    const char *warning =
        key > VW_BY_ACQUISITION
            ? "some positions repeat more often than others, so the series was split by the order "
              "of its images; if one is missing, time points may be mixed"
            : "some positions repeat more often than others, so the series was split by time "
              "point, echo or acquisition";
    for (sort(list, by_part); list.count;) {
        frames part = take_run(&list, by_part);
        sort(part, by_distance);
        VW_TRY(add_grid(set, part, 1, warning));
    }
    return vw_ok();
}

static vw_status stack_parallel(vw_dicom_set *set, frames list) {
    const vw_frame *first = list.at[0];
    if (!first->placed) {
        bool in_time =
            first->instance->cine && first->instance->alone && list.count <= VW_MAX_TIMES;
        sort(list, by_number);
        return add_grid(
            set, list, in_time ? list.count : 1,
            first->instance->alone || list.count == 1
                ? NULL
                : "its slices have no positions, and are in the order of their numbers");
    }
    size_t positions = sort_by_position(list);
    if (first->instance->binary_segments)
        return add_segmentation(set, list, positions);
    if (repeats_evenly(list, list.count / positions))
        return add_grid(set, list, list.count / positions, NULL);
    return add_parts(set, list);
}

static bool belong_together(const vw_frame *a, const vw_frame *b) {
    bool together = a->instance->family == b->instance->family && a->copy == b->copy &&
                    a->placed == b->placed && a->oriented == b->oriented;
    for (int i = 0; together && i < 6; i++)
        together = fabs(a->axes[i / 3][i % 3] - b->axes[i / 3][i % 3]) <= AXIS_TOLERANCE;
    for (int i = 0; together && i < 2; i++)
        together =
            fabs(a->spacing_mm[i] - b->spacing_mm[i]) <= SPACING_TOLERANCE * a->spacing_mm[i];
    return together;
}

static vw_status stack_series(vw_dicom_set *set, frames list) {
    sort(list, by_number);
    while (list.count) {
        frames group = {list.at, 1};
        for (size_t i = 1; i < list.count; i++)
            if (belong_together(list.at[0], list.at[i])) {
                vw_frame *found = list.at[i];
                list.at[i] = list.at[group.count];
                list.at[group.count++] = found;
            }
        list = (frames){list.at + group.count, list.count - group.count};
        VW_TRY(stack_parallel(set, group));
    }
    return vw_ok();
}

// Numbers the frames that claim one identity, and leaves out those whose files hold the same.
static frames drop_copies(vw_dicom_set *set, frames list) {
    frames kept = {list.at, 0};
    for (sort(list, by_identity); list.count;) {
        frames run = take_run(&list, by_identity);
        size_t start = kept.count;
        for (size_t i = 0; i < run.count; i++) {
            vw_frame *frame = run.at[i];
            bool is_copy = false;
            for (size_t j = start; j < kept.count && !is_copy; j++)
                is_copy = vw_instances_match(kept.at[j]->instance, frame->instance);
            frame->copy = frame->instance->uid ? (uint32_t)(kept.count - start) : 0;
            if (!is_copy)
                kept.at[kept.count++] = frame;
            else if (frame->index == 0)
                vw_scan_ignore(set->scan, frame->instance->entry->name, "a copy of another file");
        }
    }
    return kept;
}

// Series come in the order of their first files.
vw_status vw_stack_frames(vw_dicom_set *set, vw_frame **all, size_t count) {
    frames list = {all, count};
    sort(list, by_series);
    for (frames rest = list; rest.count;) {
        frames series = take_run(&rest, by_series);
        for (size_t i = 0; i < series.count; i++)
            series.at[i]->part = (uint64_t)(series.at[0]->instance - set->instances);
    }
    for (sort(list, by_part); list.count;)
        VW_TRY(stack_series(set, drop_copies(set, take_run(&list, by_part))));
    return vw_ok();
}
