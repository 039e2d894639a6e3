// The suites of `voxwire bench`. Each prints its figures as rows: what, value and unit.
#pragma once

#include "gpu/sphere.h"

#include <stddef.h>

// `path` is a .vxw file, and `device` is as vw_device_open takes it.
typedef vw_status vw_suite(const char *path, const char *device);

vw_suite vw_bench_encode, vw_bench_decode, vw_bench_slices;
vw_suite vw_bench_casting, vw_bench_pictures, vw_bench_large;
vw_suite vw_bench_voronoi;   // its path is a structure
vw_suite vw_bench_viewports; // takes a panorama instead

// Times cutting and encoding viewports of a loaded sphere.
vw_status vw_bench_sphere(vw_queue *queue, const vw_sphere *sphere);

double vw_now_ms(void);

// Sorts the values.
double vw_median(double *values, size_t count);

// The median time of `step`, after one call to warm up. Quick steps are repeated more often.
vw_status vw_median_ms(vw_status (*step)(void *context), void *context, double *ms);

// Columns are at least two spaces apart.
__attribute__((format(printf, 3, 4))) void vw_report(double value, const char *unit,
                                                     const char *what, ...);
