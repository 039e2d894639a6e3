#include "server/tracking/bounds.h"

#include <math.h>

vw_canvas vw_flat_canvas(void) {
    return (vw_canvas){2e7, 1e7, {0, 0}};
}

vw_canvas vw_panorama_canvas(double width, double height) {
    return (vw_canvas){width, height, {width / 2, height / 2}};
}

vw_bounds vw_bounds_of(const vw_canvas *canvas, vw_rectangle pixels) {
    double across = 2 * M_PI / canvas->width, down = M_PI / canvas->height;
    double east = (pixels.left + pixels.width / 2 - canvas->origin[0]) * across;
    double south = (pixels.top + pixels.height / 2 - canvas->origin[1]) * down;
    return (vw_bounds){{sin(east) * cos(south), sin(south), cos(east) * cos(south)},
                       pixels.width * across * fmax(cos(south), 1e-3),
                       pixels.height * down};
}

vw_rectangle vw_rectangle_of(const vw_canvas *canvas, const vw_bounds *bounds) {
    double across = 2 * M_PI / canvas->width, down = M_PI / canvas->height;
    const double *centre = bounds->centre, ring = hypot(centre[0], centre[2]);
    double width = fmin(bounds->width / across / fmax(ring, 1e-3), canvas->width),
           height = bounds->height / down;
    return (vw_rectangle){canvas->origin[0] + atan2(centre[0], centre[2]) / across - width / 2,
                          canvas->origin[1] + atan2(centre[1], ring) / down - height / 2, width,
                          height};
}

void vw_normalize_centre(vw_bounds *bounds) {
    double *centre = bounds->centre;
    double length = sqrt(centre[0] * centre[0] + centre[1] * centre[1] + centre[2] * centre[2]);
    for (int i = 0; i < 3; i++)
        centre[i] = length > 0 ? centre[i] / length : i == 2;
}

static double shared_length(double offset, double a, double b) {
    return fmax(fmin(a / 2, offset + b / 2) - fmax(-a / 2, offset - b / 2), 0);
}

double vw_overlap(const vw_bounds *a, const vw_bounds *b) {
    const double *p = a->centre,
                 step[3] = {b->centre[0] - p[0], b->centre[1] - p[1], b->centre[2] - p[2]};
    double apart = step[0] * step[0] + step[1] * step[1] + step[2] * step[2];
    double wide = a->width + b->width, high = a->height + b->height;
    if (4 * apart >= wide * wide + high * high)
        return 0;
    double east = (step[0] * p[2] - step[2] * p[0]) / fmax(sqrt(p[0] * p[0] + p[2] * p[2]), 1e-9);
    double shared = shared_length(east, a->width, b->width) *
                    shared_length(sqrt(fmax(apart - east * east, 0)), a->height, b->height);
    return shared / (a->width * a->height + b->width * b->height - shared);
}
