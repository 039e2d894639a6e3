// Health, readiness, and metrics in Prometheus's text format.
#include "server/api/route.h"

#include <stdio.h>
#include <stdlib.h>

static const struct {
    const char *name, *type, *help;
} metrics[VW_COUNTERS] = {
    [VW_COUNT_REQUESTS] = {"http_requests_total", "counter", "HTTP requests"},
    [VW_COUNT_FAILED_REQUESTS] = {"http_errors_total", "counter", "HTTP requests that failed"},
    [VW_COUNT_SOCKETS] = {"sockets", "gauge", "Open WebSockets"},
    [VW_COUNT_ROOMS] = {"rooms", "gauge", "Rooms with members"},
    [VW_COUNT_PLAYBACKS] = {"playbacks", "gauge", "Videos and live inputs that are being played"},
    [VW_COUNT_VIEWERS] = {"viewers", "gauge", "Their viewers, in pictures of 480 x 480"},
    [VW_COUNT_UPLOADS] = {"uploads", "gauge", "Uploads that are arriving or being imported"},
    [VW_COUNT_EXPORTS] = {"exports", "gauge", "Exports that are waiting or being converted"},
    [VW_COUNT_REPLIES] = {"replies_total", "counter", "Slices and picks sent on sockets"},
    [VW_COUNT_PICTURES] = {"pictures_total", "counter", "Pictures sent on sockets"},
    [VW_COUNT_SHOTS] = {"shots_total", "counter",
                        "Pictures of video encoded, for one viewer or many"},
    [VW_COUNT_SKIPPED_VIEWS] = {"skipped_views_total", "counter", "Views dropped unrendered"},
    [VW_COUNT_SENT_BYTES] = {"socket_bytes_total", "counter", "Bytes sent on the three channels"},
};

vw_status vw_get_health(vw_visit *visit) {
    vw_http_respond(visit->exchange, 200, "text/plain", vw_buffer_format("ok\n"));
    return vw_ok();
}

vw_status vw_get_readiness(vw_visit *visit) {
    json_t *reports = vw_scheduler_report(visit->service->scheduler);
    bool working = false;
    for (size_t i = 0; i < json_array_size(reports); i++)
        working |= json_integer_value(json_object_get(json_array_get(reports, i), "up")) != 0;
    json_decref(reports);
    bool ready = working && !VW_FAILED(vw_store_refresh(visit->service->store));
    vw_http_respond(visit->exchange, ready ? 200 : 503, "text/plain",
                    vw_buffer_format(ready ? "ok\n" : "not ready\n"));
    return vw_ok();
}

// Every number in the reports becomes a metric, with a line for each worker.
static void print_workers(FILE *out, json_t *reports) {
    json_t *names = json_object();
    size_t index = 0;
    json_t *report = NULL;
    json_array_foreach (reports, index, report)
        json_object_update(names, report);
    const char *name = NULL;
    json_t *example = NULL;
    json_object_foreach (names, name, example) {
        json_array_foreach (reports, index, report) {
            const json_t *value = json_object_get(report, name);
            if (json_is_number(value))
                (void)fprintf(out, "voxwire_worker_%s{worker=\"%zu\",device=\"%s\"} %.15g\n", name,
                              index, json_string_value(json_object_get(report, "device")),
                              json_number_value(value));
        }
    }
    json_decref(names);
    json_decref(reports);
}

vw_status vw_get_metrics(vw_visit *visit) {
    vw_service *service = visit->service;
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return vw_no_memory();
    for (int i = 0; i < VW_COUNTERS; i++) {
        const char *name = metrics[i].name;
        (void)fprintf(out, "# HELP voxwire_%s %s\n# TYPE voxwire_%s %s\nvoxwire_%s %lld\n", name,
                      metrics[i].help, name, metrics[i].type, name, service->counters[i]);
    }
    (void)fprintf(out, "# TYPE voxwire_connections gauge\nvoxwire_connections %d\n",
                  vw_http_connections(service->http));
    print_workers(out, vw_scheduler_report(service->scheduler));
    vw_buffer *body = fclose(out) == 0 ? vw_buffer_copy(text, size) : NULL;
    free(text);
    vw_http_respond(visit->exchange, 200, "text/plain; version=0.0.4", body);
    return vw_ok();
}
