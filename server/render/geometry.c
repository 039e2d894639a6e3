#include "server/render/geometry.h"

#include <stdlib.h>
#include <string.h>

// Slices within this many voxels of where the affine puts them count as lying there.
static const double IN_PLACE = 0.02;
// An interval this many times as long as those around it is a gap.
static const double GAP = 1.5;
enum { GAP_CONTEXT = 3 };

static double dot(const double a[3], const double b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static void cross(const double a[3], const double b[3], double product[3]) {
    for (int i = 0; i < 3; i++)
        product[i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
}

static double normalize(double vector[3]) {
    double length = hypot(hypot(vector[0], vector[1]), vector[2]);
    for (int i = 0; i < 3 && length > 0; i++)
        vector[i] /= length;
    return length;
}

static void column_of(const double matrix[3][4], int index, double column[3]) {
    for (int i = 0; i < 3; i++)
        column[i] = matrix[i][index];
}

static void transform(const double matrix[3][4], const double point[3], double moved[3]) {
    for (int i = 0; i < 3; i++)
        moved[i] = dot(matrix[i], point) + matrix[i][3];
}

static void invert(const double matrix[3][4], double inverse[3][4]) {
    double columns[4][3];
    for (int i = 0; i < 4; i++)
        column_of(matrix, i, columns[i]);
    for (int i = 0; i < 3; i++) {
        cross(columns[(i + 1) % 3], columns[(i + 2) % 3], inverse[i]);
        double determinant = dot(inverse[i], columns[i]);
        for (int j = 0; j < 3; j++)
            inverse[i][j] /= determinant;
        inverse[i][3] = -dot(inverse[i], columns[3]);
    }
}

static int compare_floats(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

// The median of the intervals around the one that follows `slice`.
static float usual_interval(const vw_grid *grid, int slice) {
    float around[2 * GAP_CONTEXT];
    size_t count = 0;
    for (int i = VW_MAX(slice - GAP_CONTEXT, 0);
         i <= slice + GAP_CONTEXT && i + 1 < (int)grid->dims[2]; i++)
        if (i != slice)
            around[count++] = grid->stations[i + 1].z - grid->stations[i].z;
    qsort(around, count, sizeof *around, compare_floats);
    return count ? around[count / 2] : INFINITY;
}

static vw_status place_slices(const vw_description *description, vw_grid *grid) {
    uint32_t count = grid->dims[2];
    vw_station *stations = grid->stations = calloc(count, sizeof *stations);
    if (!stations)
        return vw_no_memory();
    bool even = true;
    grid->z_pace = INFINITY;
    for (uint32_t i = 0; i < count; i++) {
        double at[3];
        transform(grid->to_grid, description->positions_mm[i], at);
        if (!(dot(at, at) < 1e14) || (i > 0 && !((float)at[2] > stations[i - 1].z)))
            return vw_fail(VW_UNSUPPORTED, "slice %u does not lie beyond the one before it", i);
        stations[i] = (vw_station){(float)at[0], (float)at[1], (float)at[2], 0};
        grid->wobbles |= hypot(at[0], at[1]) > IN_PLACE;
        even &= fabs(at[2] - i) <= IN_PLACE;
        if (i > 0)
            grid->z_pace = fmin(grid->z_pace, stations[i].z - stations[i - 1].z);
    }
    for (uint32_t i = 0; i + 1 < count; i++) {
        float usual = usual_interval(grid, (int)i);
        if (stations[i + 1].z - stations[i].z > GAP * usual)
            stations[i].reach = usual / 2;
    }
    if (even && !grid->wobbles) {
        vw_grid_close(grid);
        grid->z_pace = 1;
    }
    return vw_ok();
}

// The grid's z at the face that a slice turns to the one below (-1) or above it (1).
static double slice_face(const vw_grid *grid, double slice, int side) {
    if (!grid->stations)
        return slice + side * 0.5;
    uint32_t index = (uint32_t)slice;
    const vw_station *own = &grid->stations[index];
    // The stack's outer faces lie as far out as the inner ones of their slices.
    bool looks_down = index > 0 && (side < 0 || index + 1 == grid->dims[2]);
    const vw_station *below = looks_down ? own - 1 : own;
    return own->z + (double)side * (below->reach > 0 ? below->reach : (below[1].z - below->z) / 2);
}

void vw_grid_box(const vw_grid *grid, const double first[3], const double end[3],
                 double box[2][3]) {
    for (int axis = 0; axis < 3; axis++) {
        box[0][axis] = VW_CLAMP(floor(first[axis]), 0, grid->dims[axis] - 1.0) - 0.5;
        box[1][axis] = VW_CLAMP(ceil(end[axis]), 1, (double)grid->dims[axis]) - 0.5;
    }
    box[0][2] = slice_face(grid, box[0][2] + 0.5, -1);
    box[1][2] = slice_face(grid, box[1][2] - 0.5, 1);
}

// From the middle of the box to one of its eight corners.
static void corner_offset_mm(const vw_grid *grid, int corner, double offset[3]) {
    double half[3];
    for (int axis = 0; axis < 3; axis++)
        half[axis] = (grid->box[1][axis] - grid->box[0][axis]) * (corner >> axis & 1 ? 0.5 : -0.5);
    for (int i = 0; i < 3; i++)
        offset[i] = dot(grid->to_patient[i], half);
}

vw_status vw_grid_open(const vw_shape *shape, const vw_description *description, vw_grid *grid) {
    *grid = (vw_grid){.z_pace = 1};
    memcpy(grid->dims, shape->dims, sizeof grid->dims);
    memcpy(grid->to_patient, description->affine, sizeof grid->to_patient);
    invert(grid->to_patient, grid->to_grid);
    vw_status status = vw_ok();
    if (description->positions_mm && shape->dims[2] > 1)
        status = place_slices(description, grid);
    if (VW_FAILED(status)) {
        vw_grid_close(grid);
        return status;
    }

    vw_grid_box(grid, (double[3]){0}, (double[3]){VW_MAX_DIM, VW_MAX_DIM, VW_MAX_DIM}, grid->box);
    double middle[3], vector[3];
    for (int axis = 0; axis < 3; axis++) {
        middle[axis] = (grid->box[0][axis] + grid->box[1][axis]) / 2;
        column_of(grid->to_patient, axis, vector);
        grid->voxel_mm[axis] = normalize(vector);
    }
    transform(grid->to_patient, middle, grid->center_mm);
    for (int corner = 0; corner < 4; corner++) {
        corner_offset_mm(grid, corner, vector);
        grid->diagonal_mm = fmax(grid->diagonal_mm, 2 * normalize(vector));
    }
    return vw_ok();
}

void vw_grid_close(vw_grid *grid) {
    free(grid->stations);
    grid->stations = NULL;
}

void vw_nearest_voxel(const vw_grid *grid, const double position_mm[3], uint32_t voxel[3]) {
    double at[3];
    transform(grid->to_grid, position_mm, at);
    if (grid->stations) {
        const vw_station *nearest = grid->stations, *last = nearest + grid->dims[2] - 1;
        while (nearest < last && nearest[1].z - at[2] < at[2] - nearest->z)
            nearest++;
        at[0] -= nearest->x;
        at[1] -= nearest->y;
        at[2] = (double)(nearest - grid->stations);
    }
    for (int axis = 0; axis < 3; axis++)
        voxel[axis] = (uint32_t)fmin(fmax(at[axis] + 0.5, 0), grid->dims[axis] - 1);
}

bool vw_camera_look(vw_camera *camera, const double forward[3], const double up[3]) {
    memcpy(camera->forward, forward, sizeof camera->forward);
    memcpy(camera->up, up, sizeof camera->up);
    normalize(camera->forward);
    normalize(camera->up);
    cross(camera->forward, camera->up, camera->right);
    double sine = normalize(camera->right);
    cross(camera->right, camera->forward, camera->up);
    return sine > 1e-9;
}

void vw_camera_turn(vw_camera *camera, double yaw_deg, double pitch_deg, double roll_deg) {
    double yaw = yaw_deg * M_PI / 180, pitch = pitch_deg * M_PI / 180, roll = roll_deg * M_PI / 180;
    double forward[3] = {-sin(yaw) * cos(pitch), cos(yaw) * cos(pitch), -sin(pitch)};
    double up[3] = {-sin(yaw) * sin(pitch), cos(yaw) * sin(pitch), cos(pitch)}, right[3];
    cross(forward, up, right);
    for (int i = 0; i < 3; i++)
        up[i] = up[i] * cos(roll) + right[i] * sin(roll);
    vw_camera_look(camera, forward, up);
}

void vw_camera_face_slices(vw_camera *camera, const vw_grid *grid) {
    double across[3], down[3], forward[3];
    column_of(grid->to_patient, 0, across);
    column_of(grid->to_patient, 1, down);
    cross(across, down, forward);
    vw_camera_look(camera, forward, (double[3]){-down[0], -down[1], -down[2]});
}

double vw_fitting_height_mm(const vw_camera *camera, const vw_grid *grid, double aspect,
                            bool flat) {
    double height = 0, edges[3];
    for (int corner = 0; flat && corner < 8; corner++) {
        double offset[3];
        corner_offset_mm(grid, corner, offset);
        height =
            fmax(height, 2 * fmax(dot(offset, camera->up), dot(offset, camera->right) / aspect));
    }
    for (int axis = 0; axis < 3; axis++)
        edges[axis] = (grid->box[1][axis] - grid->box[0][axis]) * grid->voxel_mm[axis];
    for (int axis = 0; !flat && axis < 3; axis++)
        height = fmax(height, hypot(edges[axis], edges[(axis + 1) % 3]) / fmin(aspect, 1) /
                                  cos(camera->fov_deg * M_PI / 360));
    return height;
}

double vw_voxel_depth_mm(const vw_camera *camera, const vw_grid *grid) {
    double in_grid[3];
    for (int axis = 0; axis < 3; axis++)
        in_grid[axis] = dot(grid->to_grid[axis], camera->forward);
    double shortest = fmin(fmin(grid->voxel_mm[0], grid->voxel_mm[1]), grid->voxel_mm[2]);
    // Long steps through thick slices look rough, and in perspective the rays run every way.
    double depth = fmin(1 / normalize(in_grid), camera->fov_deg > 0 ? shortest : 2 * shortest);
    return fmax(depth, grid->diagonal_mm / 8 / (grid->dims[0] + grid->dims[1] + grid->dims[2]));
}

static float bounded(double value) {
    return (float)fmin(fmax(value, -1e12), 1e12);
}

void vw_aim_channel(const vw_grid *grid, const vw_camera *camera, const vw_sampling *sampling,
                    double noise, vw_channel *channel) {
    double center[3];
    transform(grid->to_grid, camera->center_mm, center);
    double gain = cbrt(grid->voxel_mm[0] * grid->voxel_mm[1] * grid->voxel_mm[2]) / (2 * noise);
    for (int axis = 0; axis < 3; axis++) {
        const double *row = grid->to_grid[axis];
        double right = dot(row, camera->right), up = dot(row, camera->up);
        double forward = dot(row, camera->forward);
        channel->center[axis] = bounded(center[axis]);
        channel->right[axis] = bounded(right * sampling->pixel_mm);
        channel->down[axis] = bounded(-up * sampling->pixel_mm);
        channel->forward[axis] = bounded(forward * sampling->step_mm);
        channel->to_eye[0][axis] = bounded(right * gain);
        channel->to_eye[1][axis] = bounded(up * gain);
        channel->to_eye[2][axis] = bounded(-forward * gain);
        channel->box[0][axis] = (float)grid->box[0][axis];
        channel->box[1][axis] = (float)grid->box[1][axis];
    }
    channel->z_pace = (float)grid->z_pace;
    channel->wobbles = grid->wobbles;
}

void vw_plane_in_grid(const vw_grid *grid, const double plane_mm[4], float plane[4]) {
    double normal[3] = {plane_mm[0], plane_mm[1], plane_mm[2]}, column[3];
    double distance = plane_mm[3] / normalize(normal);
    for (int i = 0; i < 4; i++) {
        column_of(grid->to_patient, i, column);
        plane[i] = bounded(dot(normal, column) + (i == 3 ? distance : 0));
    }
}

void vw_point_on_ray(const vw_camera *camera, const vw_sampling *sampling, double x, double y,
                     double depth, double position_mm[3]) {
    double aside[3], direction[3];
    for (int i = 0; i < 3; i++) {
        aside[i] = (x * camera->right[i] - y * camera->up[i]) * sampling->pixel_mm;
        direction[i] = camera->forward[i] + aside[i] / sampling->eye_mm;
    }
    normalize(direction);
    for (int i = 0; i < 3; i++)
        position_mm[i] = camera->center_mm[i] + aside[i] + depth * sampling->step_mm * direction[i];
}
