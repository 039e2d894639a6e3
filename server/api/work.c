#include "server/api/work.h"

#include <stdlib.h>
#include <string.h>

static vw_status find_overlay(vw_job *job, char *path) {
    const vw_work *work = VW_OWNER(job, vw_work, job);
    vw_scope scope = {.volume = work->overlay};
    return vw_in_context(
        vw_find_allowed(work->store, work->principal, VW_VIEW, scope, NULL, path, NULL), "overlay");
}

vw_status vw_work_set(vw_work *work, vw_question question, const json_t *parameters) {
    work->job.prepare = NULL;
    const json_t *overlay = json_object_get(parameters, "overlay");
    if (overlay && !json_is_null(overlay)) {
        const char *volume = json_string_value(json_object_get(overlay, "volume"));
        if (!volume || strlen(volume) != VW_ID_SIZE - 1)
            return vw_fail(VW_INVALID, "overlay.volume must be the ID of a volume");
        memcpy(work->overlay, volume, VW_ID_SIZE);
        work->job.prepare = find_overlay;
    }
    work->job.question = question;
    work->job.parameters = json_dumps(parameters, JSON_COMPACT);
    return work->job.parameters ? vw_ok() : vw_no_memory();
}

void vw_work_clear(vw_work *work) {
    free(work->job.parameters);
    free(work->job.about);
    free(work->job.bytes);
    work->job.parameters = work->job.about = NULL;
    work->job.bytes = NULL;
}
