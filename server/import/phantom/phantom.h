// A generated CT of a chest and abdomen, in HU, with contrast in its vessels. It is nobody's body.
//
// Left differs from right as in a person: the heart, aortic arch and spleen lie to the left, the
// liver to the right. Every size shows the same body, and gives the same voxels every time.
#pragma once

#include "server/import/original.h"

extern const uint32_t vw_phantom_dims[3]; // millimetre voxels

vw_status vw_phantom_open(const uint32_t dims[3], vw_original **source);
