// The little vector arithmetic that importers and exporters share.
#pragma once

#include "server/volume/description.h"

#include <math.h>

static inline double vw_dot3(const double a[3], const double b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static inline double vw_length3(const double a[3]) {
    return sqrt(vw_dot3(a, a));
}

// The unit vector at right angles to both. NaN where they are parallel.
static inline void vw_normal3(const double a[3], const double b[3], double normal[3]) {
    for (int i = 0; i < 3; i++)
        normal[i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
    double length = vw_length3(normal);
    for (int i = 0; i < 3; i++)
        normal[i] /= length;
}

// The step in space for one voxel along each axis.
static inline void vw_affine_steps(const double affine[3][4], double steps[3][3]) {
    for (int axis = 0; axis < 3; axis++)
        for (int i = 0; i < 3; i++)
            steps[axis][i] = affine[i][axis];
}

static inline void vw_spacing_from_affine(vw_description *description) {
    double steps[3][3];
    double normal[3];
    vw_affine_steps(description->affine, steps);
    vw_normal3(steps[0], steps[1], normal);
    description->spacing_mm[0] = vw_length3(steps[0]);
    description->spacing_mm[1] = vw_length3(steps[1]);
    description->spacing_mm[2] = fabs(vw_dot3(steps[2], normal));
}

// Voxel axes as space's axes. A spacing that is no length counts as unknown.
static inline void vw_affine_from_spacing(vw_description *description, const double spacing_mm[3]) {
    for (int axis = 0; axis < 3; axis++) {
        bool known = isnormal(spacing_mm[axis]);
        description->spacing_mm[axis] = known ? fabs(spacing_mm[axis]) : 0;
        for (int i = 0; i < 4; i++)
            description->affine[axis][i] = i != axis ? 0 : known ? fabs(spacing_mm[axis]) : 1;
    }
}
