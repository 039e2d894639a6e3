// Where a volume's voxels lie in the patient, and what a camera sees of them.
#pragma once

#include "gpu/kernels/scene.h"
#include "server/volume/description.h"

// The grid is the space of the affine. It is that of the voxels, unless there are stations.
typedef struct vw_grid {
    uint32_t dims[3];
    double to_patient[3][4], to_grid[3][4];
    vw_station *stations; // one for each slice, or NULL for an even stack
    double z_pace;
    bool wobbles;
    double box[2][3];    // in the grid, to the voxels' outer faces
    double voxel_mm[3];  // a voxel's edges
    double center_mm[3]; // of the box
    double diagonal_mm;
} vw_grid;

typedef struct vw_camera {
    double forward[3], up[3], right[3]; // unit, and square to each other
    double center_mm[3];
    double height_mm, fov_deg;
} vw_camera;

// How a picture samples what its camera sees.
typedef struct vw_sampling {
    double pixel_mm, step_mm;
    double eye_mm; // from the centre; infinite for a parallel camera
} vw_sampling;

vw_status vw_grid_open(const vw_shape *shape, const vw_description *description, vw_grid *grid);
void vw_grid_close(vw_grid *grid);

// The box of the voxels from `first` up to `end`.
void vw_grid_box(const vw_grid *grid, const double first[3], const double end[3], double box[2][3]);

void vw_nearest_voxel(const vw_grid *grid, const double position_mm[3], uint32_t voxel[3]);

// Fails where the two are parallel or zero.
bool vw_camera_look(vw_camera *camera, const double forward[3], const double up[3]);
void vw_camera_turn(vw_camera *camera, double yaw_deg, double pitch_deg, double roll_deg);

// Looks at the slices as they are stored: x to the right and y down.
void vw_camera_face_slices(vw_camera *camera, const vw_grid *grid);

// The height that shows the volume from this side if `flat`, and otherwise from any side.
double vw_fitting_height_mm(const vw_camera *camera, const vw_grid *grid, double aspect, bool flat);

// A voxel's length along the camera's rays.
double vw_voxel_depth_mm(const vw_camera *camera, const vw_grid *grid);

// Sets all of a channel that depends on geometry, except `stations`. A gradient of `noise` for each
// voxel gets the length 1.
void vw_aim_channel(const vw_grid *grid, const vw_camera *camera, const vw_sampling *sampling,
                    double noise, vw_channel *channel);

// A plane in patient coordinates to the same in the grid.
void vw_plane_in_grid(const vw_grid *grid, const double plane_mm[4], float plane[4]);

// The point at `depth` steps on the ray that lies (x, y) pixels from the picture's middle.
void vw_point_on_ray(const vw_camera *camera, const vw_sampling *sampling, double x, double y,
                     double depth, double position_mm[3]);
