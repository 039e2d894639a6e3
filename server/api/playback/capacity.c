#include "server/api/playback/capacity.h"

#include "gpu/cpu/parallel.h"
#include "protocol/portable.h"

#include <inttypes.h>
#include <string.h>

enum { VIEWER_PIXELS = 480 * 480 };
enum { VIEWERS_PER_GPU = 1024, PLAYBACKS_PER_GPU = 24, VIEWERS_PER_CORE = 16, LEAST_PLAYBACKS = 4 };

void vw_choose_capacity(vw_service *service) {
    json_t *reports = vw_scheduler_report(service->scheduler);
    uint64_t gpus = 0;
    for (size_t i = 0; i < json_array_size(reports); i++) {
        const char *model = json_string_value(json_object_get(json_array_get(reports, i), "model"));
        gpus += model && strncmp(model, "CPU", 3) != 0;
    }
    json_decref(reports);
    vw_settings *settings = &service->settings;
    uint64_t cores = vw_thread_count();
    if (!settings->max_viewers)
        settings->max_viewers = gpus ? gpus * VIEWERS_PER_GPU : cores * VIEWERS_PER_CORE;
    if (!settings->max_playbacks)
        settings->max_playbacks =
            gpus ? gpus * PLAYBACKS_PER_GPU : VW_MAX(cores / 2, (uint64_t)LEAST_PLAYBACKS);
}

vw_status vw_admit_playback(const vw_service *service) {
    if ((uint64_t)service->counters[VW_COUNT_PLAYBACKS] < service->settings.max_playbacks)
        return vw_ok();
    return vw_fail(VW_LIMIT,
                   "the server is full: it plays %" PRIu64
                   " videos at most; join a room, or try again later",
                   service->settings.max_playbacks);
}

vw_status vw_admit_viewer(vw_service *service, int width, int height, int *held) {
    int more = VW_CEIL_DIV(width * height, VIEWER_PIXELS) - *held;
    if (more == 0)
        return vw_ok();
    uint64_t total = service->counters[VW_COUNT_VIEWERS] += more;
    if (total > service->settings.max_viewers && more > 0) {
        service->counters[VW_COUNT_VIEWERS] -= more;
        return vw_fail(VW_LIMIT,
                       "the server is full: it serves %" PRIu64
                       " viewers of 480 x 480 at most; try again later, or with a smaller picture",
                       service->settings.max_viewers);
    }
    *held += more;
    return vw_ok();
}
