// Measures a volume's real values, a slice at a time.
#pragma once

#include "server/volume/description.h"

typedef struct vw_statistics vw_statistics;

// Both arguments must outlive the result. NULL when out of memory.
vw_statistics *vw_statistics_new(const vw_shape *shape, const vw_description *description);
void vw_statistics_free(vw_statistics *statistics);

// `index` is time * slices + z. Different slices may be added at once.
void vw_statistics_add(vw_statistics *statistics, size_t index, const void *voxels);

// Sets min, max, sum and the histogram, which do not depend on the order of the slices' arrival.
void vw_statistics_finish(const vw_statistics *statistics, vw_description *description);
