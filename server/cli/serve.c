#include "server/api/importer.h"
#include "server/cli/config.h"
#include "server/cli/volumes.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const vw_settings defaults = {
    .listen = "127.0.0.1:8642",
    .device = "auto",
    .hosts = "",
    .origins = "",
    .max_connections = 16384,
    .max_room_members = 256,
    .max_upload_bytes = 64ULL << 30,
    .timeout_s = 30,
    .work_timeout_s = 60,
    .import_timeout_s = 600,
};

static vw_status read_settings(vw_arguments *arguments, vw_settings *settings, char **text) {
    const char *config = NULL;
    const vw_option options[] = {
        {"config", 'c', VW_OPTION_TEXT, &config, "FILE", "Any of the options below; flags win"},
        {"listen", 0, VW_OPTION_TEXT, &settings->listen, "HOST:PORT",
         "127.0.0.1:8642 by default; port 0 picks a free one"},
        {"data", 0, VW_OPTION_TEXT, &settings->data, "DIR",
         "The store; ~/.local/share/voxwire by default"},
        {"catalogue", 0, VW_OPTION_TEXT, &settings->catalogue, "FILE",
         "This node's index; in the store by default"},
        {"device", 0, VW_OPTION_TEXT, &settings->device, "NAMES",
         "auto (all GPUs, or the CPU), or a list of cpu, cuda and cuda:N"},
        {"budget", 0, VW_OPTION_COUNT, &settings->budget_bytes, "BYTES",
         "Memory for each device, such as 4G; half of what is free by default"},
        {"behind-tls-proxy", 0, VW_OPTION_FLAG, &settings->behind_tls_proxy, NULL,
         "A proxy provides TLS, so the address need not be loopback"},
        {"hosts", 0, VW_OPTION_TEXT, &settings->hosts, "NAMES",
         "Host names to answer to, besides loopback"},
        {"origins", 0, VW_OPTION_TEXT, &settings->origins, "ORIGINS",
         "Other sites whose pages may call, such as https://ris.example.org"},
        {"loops", 0, VW_OPTION_COUNT, &settings->loops, "N",
         "Event loops; by default half the cores, from 2 to 8"},
        {"max-connections", 0, VW_OPTION_COUNT, &settings->max_connections, "N",
         "WebSockets included; 16384 by default"},
        {"max-room-members", 0, VW_OPTION_COUNT, &settings->max_room_members, "N",
         "256 by default"},
        {"max-upload", 0, VW_OPTION_COUNT, &settings->max_upload_bytes, "BYTES", "64G by default"},
        {"timeout", 0, VW_OPTION_NUMBER, &settings->timeout_s, "SECONDS",
         "For an idle or stalled HTTP client; 30 by default"},
        {"work-timeout", 0, VW_OPTION_NUMBER, &settings->work_timeout_s, "SECONDS",
         "For one request on a device; 60 by default"},
        {"import-timeout", 0, VW_OPTION_NUMBER, &settings->import_timeout_s, "SECONDS",
         "For an import that makes no progress; 600 by default"},
        {0},
    };
    vw_arguments first = *arguments;
    VW_TRY(vw_parse_options(&first, options));
    if (config)
        VW_TRY(vw_read_config(config, options + 1, text));
    optind = 0; // again, so that flags win
    return vw_parse_options(arguments, options);
}

static vw_status check_settings(const vw_settings *settings) {
    const struct {
        const char *name;
        double value, least, most;
    } ranges[] = {
        {"loops", (double)settings->loops, 0, 256},
        {"max-connections", (double)settings->max_connections, 1, 1e6},
        {"max-room-members", (double)settings->max_room_members, 1, 1e4},
        {"timeout", settings->timeout_s, 0.01, 1e6},
        {"work-timeout", settings->work_timeout_s, 0.01, 1e6},
        {"import-timeout", settings->import_timeout_s, 0.01, 1e6},
    };
    for (size_t i = 0; i < sizeof ranges / sizeof *ranges; i++)
        if (ranges[i].value < ranges[i].least || ranges[i].value > ranges[i].most)
            return vw_fail(VW_INVALID, "%s must be from %g to %.0f", ranges[i].name,
                           ranges[i].least, ranges[i].most);
    return vw_ok();
}

static void show_progress(__attribute__((unused)) void *context, double share,
                          __attribute__((unused)) const char *line) {
    vw_show_progress("Importing", (uint64_t)(share * 1000), 1000);
}

static vw_status import(vw_service *service, const char *const *words, int count) {
    json_t *report = NULL;
    vw_status status =
        vw_run_import(service, &(vw_import_order){words, count, show_progress, NULL}, &report);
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
    json_t *page = NULL;
    VW_TRY(vw_store_list(service->store, &(vw_query){.limit = 1}, &page));
    bool empty = json_integer_value(json_object_get(page, "total")) == 0;
    json_decref(page);
    return empty ? import(service, (const char *[]){"--phantom"}, 1) : vw_ok();
}

static void announce(const vw_service *service) {
    const char *host = service->settings.listen;
    int length = (int)(strrchr(host, ':') - host);
    if (strncmp(host, "0.0.0.0:", 8) == 0 || strncmp(host, "[::]:", 5) == 0)
        length = (int)strlen(host = "localhost");
    printf("http://%.*s:%d/#token=%s\n", length, host, vw_http_port(service->http),
           vw_store_token(service->store));
    (void)fflush(stdout);
}

static vw_status serve(vw_arguments *arguments, vw_settings settings) {
    VW_TRY(check_settings(&settings));
    char folder[PATH_MAX];
    VW_TRY(vw_data_folder(settings.data, folder));
    settings.data = folder;
    return vw_serve(&settings, &(vw_start_up){fill, announce, arguments});
}

static vw_status run(vw_arguments *arguments) {
    vw_settings settings = defaults;
    char *text = NULL;
    vw_status status = read_settings(arguments, &settings, &text);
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
