// Times whole pictures, from the request to the JPEG: the first, each kind, and changes of opacity.
#include "protocol/portable.h"
#include "server/bench/bench.h"
#include "server/bench/request.h"

#include <stdio.h>

enum { ANGLES = 8, COLD_REPEATS = 5, CHANGES = 50 };

static const char *const kinds[] = {
    "{\"preset\": \"bone\"}",
    "{\"preset\": \"bone\", \"occlusion\": true}",
    "{\"preset\": \"skin\"}",
    "{\"preset\": \"lung\"}",
    "{\"preset\": \"soft-tissue\"}",
    "{\"mode\": \"surface\"}",
    "{\"mode\": \"mip\"}",
    "{\"mode\": \"minip\"}",
    "{\"mode\": \"average\"}",
    "{\"mode\": \"xray\"}",
    "{\"mode\": \"slice\"}",
    "{\"mode\": \"slice\", \"slab_mm\": 20}",
    "{\"overlay\": {\"window\": [800, 800]}}",
};

static json_t *bone(void) {
    return json_loads(kinds[0], 0, NULL);
}

static vw_status time_first(vw_engine *engine, const char *path) {
    double times[COLD_REPEATS];
    vw_cost cost;
    for (int i = 0; i < COLD_REPEATS; i++) {
        vw_engine_forget(engine, path);
        VW_TRY(vw_time_picture(engine, path, bone(), 0, &cost));
        times[i] = cost.ms;
    }
    vw_report(times[0], "ms", "first picture of a new engine");
    vw_report(vw_median(times, COLD_REPEATS), "ms", "first picture of a volume not on the device");
    return vw_ok();
}

// The threshold falls from dense bone to skin, so that changes need new bricks.
static vw_status time_changes(vw_engine *engine, const char *path) {
    double times[CHANGES + 1], slowest = 0;
    vw_engine_forget(engine, path);
    for (int i = 0; i <= CHANGES; i++) {
        int low = 700 - 25 * i;
        vw_cost cost;
        VW_TRY(vw_time_picture(
            engine, path, json_pack("{s[[ii][if]]}", "opacity", low, 0, low + 400, 0.5), 0, &cost));
        times[i] = cost.ms;
        slowest = i ? VW_MAX(slowest, cost.ms) : 0;
    }
    vw_report(vw_median(times + 1, CHANGES), "ms", "change of opacity to the next picture, median");
    vw_report(slowest, "ms", "change of opacity to the next picture, slowest");
    return vw_ok();
}

static vw_status time_kinds(vw_engine *engine, const char *path) {
    for (size_t kind = 0; kind < VW_COUNT(kinds); kind++) {
        vw_cost sum = {0};
        for (int angle = 0; angle < ANGLES; angle++) {
            vw_cost cost;
            do {
                VW_TRY(vw_time_picture(engine, path, json_loads(kinds[kind], 0, NULL),
                                       angle * 360.0 / ANGLES, &cost));
            } while (cost.passes > 1);
            sum.ms += cost.ms;
            sum.cast_ms += cost.cast_ms;
        }
        vw_report(sum.ms / ANGLES, "ms", "picture %s", kinds[kind]);
        vw_report(sum.cast_ms / ANGLES, "ms", "of which rays");
    }
    return vw_ok();
}

vw_status vw_bench_pictures(const char *path, const char *device) {
    vw_engine *engine = NULL;
    VW_TRY(vw_engine_open(&(vw_engine_options){device, 4ULL << 30, 1}, &engine));
    printf("JPEG pictures of %d x %d\n", vw_timed_side(engine), vw_timed_side(engine));
    vw_status status = time_first(engine, path);
    if (!VW_FAILED(status))
        status = time_changes(engine, path);
    if (!VW_FAILED(status))
        status = time_kinds(engine, path);
    vw_engine_close(engine);
    return status;
}
