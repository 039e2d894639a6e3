#include "server/cli/live.h"

#include "server/panorama/live.h"
#include "server/source/kind.h"
#include "server/store/intake.h"

#include <stdlib.h>
#include <string.h>

static vw_status check_list(const char *list) {
    vw_live_input input;
    vw_live_input first;
    vw_status status;
    while (!VW_FAILED(status = vw_next_live_input(&list, &input))) {
        if (vw_kind_of(".panorama") < 0)
            return vw_fail(VW_UNSUPPORTED, "live inputs need a build with FFmpeg");
        VW_TRY(vw_find_live_input(input.name, &first));
        if (strcmp(first.url, input.url) != 0)
            return vw_fail(VW_INVALID, "two live inputs are named %s", input.name);
    }
    return status.code == VW_NOT_FOUND ? vw_ok() : status;
}

vw_status vw_gather_live_inputs(const char *setting, vw_arguments *arguments) {
    char *list = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&list, &size);
    if (!out)
        return vw_no_memory();
    (void)fputs(setting ? setting : "", out);
    int paths = 0;
    for (int i = 0; i < arguments->count; i++)
        if (vw_is_live_url(arguments->words[i]))
            (void)fprintf(out, " live-%d=%s", i - paths + 1, arguments->words[i]);
        else
            arguments->words[paths++] = arguments->words[i];
    arguments->count = paths;
    vw_status status = fclose(out) == 0 && setenv(VW_LIVE_VARIABLE, list, true) == 0
                           ? check_list(list)
                           : vw_no_memory();
    free(list);
    return status;
}

vw_status vw_list_live_inputs(const vw_service *service, int *count) {
    const char *list = getenv(VW_LIVE_VARIABLE);
    vw_live_input input;
    for (*count = 0; list && !VW_FAILED(vw_next_live_input(&list, &input)); ++*count) {
        vw_intake *intake = NULL;
        VW_TRY(vw_intake_open(vw_store_folder(service->store), &(vw_scan_options){0}, &intake));
        json_t *entry = json_pack("{ss ss ss ss sb sb sb}", "kind", "panorama", "name", input.name,
                                  "format", "live", "summary", "360° live input", "live", true,
                                  "still", false, "sound", true);
        vw_status status = entry ? vw_intake_kept(intake, entry, NULL) : vw_no_memory();
        json_decref(entry);
        vw_intake_close(intake);
        VW_TRY(status);
    }
    return vw_ok();
}
