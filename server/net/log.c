#include "server/net/log.h"

#include "server/net/buffer.h"

#include <time.h>
#include <unistd.h>

void vw_log(const char *level, const char *event, json_t *fields) {
    char now[32];
    (void)strftime(now, sizeof now, "%FT%TZ", gmtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    json_t *record = json_pack("{ss ss ss}", "time", now, "level", level, "event", event);
    json_object_update_new(record, fields);
    char line[2048];
    size_t size = json_dumpb(record, line, sizeof line - 1, JSON_COMPACT | JSON_REAL_PRECISION(6));
    json_decref(record);
    if (size == 0 || size >= sizeof line)
        return;
    line[size] = '\n';
    vw_write_all(STDERR_FILENO, line, size + 1); // one write, so that lines do not mix
}
