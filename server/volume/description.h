// What a volume's numbers mean: where they lie in the patient, and how they become real values.
//
// A description holds no patient identifiers. It is stored as JSON at the front of a .vxw file, so
// it is the first thing that a client receives. It owns its arrays; vw_description_free frees them.
#pragma once

#include "protocol/shape.h"
#include "protocol/status.h"

#include <jansson.h>

enum { VW_HISTOGRAM_BINS = 256 };

typedef struct vw_rescale {
    double slope, intercept;
} vw_rescale;

// Maps first, first + 1, ... to values, and anything outside to the nearest end.
typedef struct vw_lut {
    double first;
    uint32_t count; // 0 where there is none
    double *values;
} vw_lut;

typedef struct vw_description {
    // Voxel centre (x, y, z, 1) to LPS millimetres, shear included. Always invertible: where the
    // source lacks a spacing it uses 1, and where it lacks an orientation, the voxel axes.
    double affine[3][4];
    double spacing_mm[3]; // 0 where the source has none; along z it is measured along the normal
    bool oriented;        // the source gave an orientation
    double (*positions_mm)[3]; // each slice's first voxel; NULL where the affine places them all
    double thickness_mm;       // of a slice; 0 where unknown
    double time_step_s;        // 0 where unknown

    // Real value = stored value * slope + intercept, unless there is a modality table.
    vw_rescale rescale;
    vw_rescale *slice_rescale; // at [time * slices + slice]; NULL where `rescale` serves them all
    vw_lut modality_lut;       // stored to real

    char modality[17]; // "CT", "MR", "PT"; empty where unknown
    char units[65];    // of real values: "HU", "Bq/ml"
    double suv_factor; // real value to body-weight SUV; 0 where the headers do not allow it
    bool lossy;        // the source had lost detail already

    // How the source asks to be shown.
    double window_center, window_width; // real values; width 0 where there is none
    vw_lut voi_lut;                     // real to brightness, 0 to 1
    bool inverted;                      // MONOCHROME1: invert after the window
    bool padded;
    double padding[2]; // the first and last stored value that mean "outside the image"

    // Of the finite real values, padding included.
    double min, max, sum;
    // Of the finite real values without padding, in equal bins over histogram_range. It counts an
    // even sample of at most 262,144 values.
    double histogram_range[2];
    uint64_t histogram[VW_HISTOGRAM_BINS];
} vw_description;

// Unit voxels without spacing, orientation or rescale.
vw_description vw_description_default(void);
void vw_description_free(vw_description *description);

// A new reference, or NULL when out of memory. Keys are the fields' names, and a field at its
// default is left out, except for affine, spacing_mm (null where unknown), rescale, min, max and
// sum. A rescale is {slope, intercept} and a table is {first, values}.
json_t *vw_description_to_json(const vw_description *description, const vw_shape *shape);

// Checks everything: the text may come from a hostile file.
vw_status vw_description_from_json(const json_t *json, const vw_shape *shape,
                                   vw_description *description);

vw_rescale vw_slice_rescale(const vw_description *description, const vw_shape *shape, uint32_t time,
                            uint32_t slice);
double vw_real_value(const vw_description *description, vw_rescale rescale, double stored);

// Where a slice's first voxel lies.
void vw_slice_position(const vw_description *description, uint32_t slice, double position_mm[3]);

// Whether every number of the affine is finite, and it has an inverse.
bool vw_affine_is_sound(const double affine[3][4]);
