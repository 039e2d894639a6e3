#include "server/api/importer.h"
#include "server/cli/live.h"
#include "server/cli/settings.h"
#include "server/cli/volumes.h"
#include "server/net/log.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void show_progress(__attribute__((unused)) void *context, double share,
                          __attribute__((unused)) const char *line) {
    vw_show_progress("Importing", (uint64_t)(share * 1000), 1000);
}

static vw_status import(vw_service *service, const char *const *words, int count) {
    json_t *report = NULL;
    vw_status status = vw_run_import(
        service, &(vw_import_order){words, count, .progress = show_progress}, &report);
    vw_show_progress("", 0, 0);
    size_t index = 0;
    json_t *problem = NULL;
    json_array_foreach (json_object_get(report, "problems"), index, problem) {
        const char *file = "";
        const char *reason = "";
        json_unpack(problem, "{s?s s?s}", "file", &file, "reason", &reason);
        if (!VW_FAILED(status))
            (void)fprintf(stderr, "voxwire: %s\n",
                          vw_fail(VW_INVALID, "not imported: %s: %s", file, reason).message);
    }
    json_decref(report);
    return status;
}

static vw_status fill(vw_service *service, void *context) {
    const vw_arguments *arguments = context;
    // One at a time, so that a path that yields nothing is an error.
    for (int i = 0; i < arguments->count; i++)
        VW_TRY(import(service, (const char *[]){"--", arguments->words[i]}, 2));
    int live_inputs = 0;
    VW_TRY(vw_list_live_inputs(service, &live_inputs));
    if (service->settings.no_phantom || arguments->count || live_inputs)
        return vw_ok();
    json_t *page = NULL;
    VW_TRY(vw_store_list(service->store, &(vw_query){.limit = 1}, &page));
    bool empty = json_integer_value(json_object_get(page, "total")) == 0;
    json_decref(page);
    return empty ? import(service, (const char *[]){"--phantom", "--helix", "--sphere"}, 3)
                 : vw_ok();
}

static void announce(const vw_service *service) {
    char machine[HOST_NAME_MAX + 1] = "localhost";
    if (service->tls) {
        char fingerprint[VW_FINGERPRINT_SIZE];
        vw_tls_fingerprint(service->tls, fingerprint);
        vw_log("info", "certificate", json_pack("{ss}", "sha256", fingerprint));
        (void)gethostname(machine, HOST_NAME_MAX);
    }
    const char *host = service->settings.listen;
    int length = (int)(strrchr(host, ':') - host);
    if (strncmp(host, "0.0.0.0:", 8) == 0 || strncmp(host, "[::]:", 5) == 0)
        length = (int)strlen(host = machine);
    printf("%s://%.*s:%d/#token=%s\n", service->tls ? "https" : "http", length, host,
           vw_http_port(service->http), vw_store_token(service->store));
    (void)fflush(stdout);
}

static vw_status serve(vw_arguments *arguments, vw_settings settings) {
    char folder[PATH_MAX];
    VW_TRY(vw_data_folder(settings.data, folder));
    settings.data = folder;
    VW_TRY(vw_gather_live_inputs(settings.live, arguments));
    return vw_serve(&settings, &(vw_start_up){fill, announce, arguments});
}

static vw_status run(vw_arguments *arguments) {
    vw_settings settings;
    char *text = NULL;
    vw_status status = vw_read_settings(arguments, &settings, &text);
    if (!VW_FAILED(status))
        status = serve(arguments, settings);
    free(text);
    return status;
}

const vw_command vw_serve_command = {
    "serve",
    "[PATH...] [OPTIONS]",
    "Import the paths, then serve the store and the viewer",
    0,
    INT_MAX,
    run,
};
