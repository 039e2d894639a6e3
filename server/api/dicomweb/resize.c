// Resamples with a tent filter, which widens when the picture shrinks so that it does not alias.
#include "server/api/dicomweb/display.h"

#include <math.h>
#include <stdlib.h>

// Resamples each row to `count` pixels, and turns the rows into columns.
static vw_status resample_rows(vw_display *display, double start, double length, int count) {
    uint8_t *turned = malloc((size_t)count * display->height * 3);
    if (!turned)
        return vw_no_memory();
    double step = length / count;
    double radius = fmax(fabs(step), 1);
    for (int x = 0; x < count; x++) {
        double centre = start + (length < 0 ? -length : 0) + (x + 0.5) * step - 0.5;
        int first = (int)fmax(ceil(centre - radius), 0);
        int last = (int)fmin(floor(centre + radius), display->width - 1);
        for (int y = 0; y < display->height; y++) {
            double sums[3] = {0};
            double total = 1e-9;
            for (int i = first; i <= last; i++) {
                double weight = 1 - fabs(i - centre) / radius;
                total += weight;
                for (int part = 0; part < 3; part++)
                    sums[part] +=
                        weight * display->pixels[((size_t)y * display->width + i) * 3 + part];
            }
            for (int part = 0; part < 3; part++)
                turned[((size_t)x * display->height + y) * 3 + part] =
                    (uint8_t)lround(sums[part] / total);
        }
    }
    free(display->pixels);
    *display = (vw_display){turned, display->height, count};
    return vw_ok();
}

vw_status vw_fit_display(vw_display *display, const double region[4], const double size[2]) {
    const int sides[] = {display->width, display->height};
    for (int axis = 0; axis < 2; axis++)
        if (!(region[axis] >= 0 && fabs(region[axis + 2]) >= 1 &&
              region[axis] + fabs(region[axis + 2]) <= sides[axis]))
            return vw_fail(VW_INVALID, "the viewport's region lies outside the image of %d by %d",
                           sides[0], sides[1]);
    double scale = fmin(size[0] / fabs(region[2]), size[1] / fabs(region[3]));
    for (int axis = 0; axis < 2; axis++)
        VW_TRY(resample_rows(display, region[axis], region[axis + 2],
                             (int)fmax(round(fabs(region[axis + 2]) * scale), 1)));
    return vw_ok();
}
