#include "server/bench/bench.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { LEAST_RUNS = 5, MOST_RUNS = 201, ENOUGH_MS = 300 };

double vw_now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double vw_median(double *values, size_t count) {
    qsort(values, count, sizeof *values, ascending);
    return values[count / 2];
}

vw_status vw_median_ms(vw_status (*step)(void *context), void *context, double *ms) {
    double times[MOST_RUNS], total = 0;
    size_t runs = 0;
    VW_TRY(step(context));
    while (runs < LEAST_RUNS || (runs < MOST_RUNS && total < ENOUGH_MS)) {
        double start = vw_now_ms();
        VW_TRY(step(context));
        times[runs] = vw_now_ms() - start;
        total += times[runs++];
    }
    *ms = vw_median(times, runs);
    return vw_ok();
}

void vw_report(double value, const char *unit, const char *what, ...) {
    va_list arguments;
    va_start(arguments, what);
    int width = vprintf(what, arguments);
    va_end(arguments);
    printf("%*s  %10.3f  %s\n", width < 60 ? 60 - width : 0, "", value, unit);
    (void)fflush(stdout);
}
