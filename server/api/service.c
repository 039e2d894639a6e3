// Starts the server's parts, and stops them in order.
#include "server/api/service.h"

#include "gpu/cpu/parallel.h"
#include "protocol/portable.h"
#include "server/api/identity/provider.h"
#include "server/api/importer.h"
#include "server/api/playback/capacity.h"
#include "server/api/playback/playback.h"
#include "server/api/route.h"
#include "server/api/upkeep.h"
#include "server/disk/disk.h"
#include "server/worker/child.h"

#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>

enum {
    POOL_THREADS = 8,
    IMPORTS_AT_ONCE = 3,
    PROVIDER_THREADS = 2,
    MOST_DEFAULT_LOOPS = 8,
    DRAIN_CHECK_MS = 20
};

// The main thread's loop accepts connections, and waits for a signal.
typedef struct main_loop {
    vw_service *service;
    uv_loop_t uv;
    uv_signal_t signals[2];
    uv_timer_t timer;
    vw_upkeep upkeep;
    double deadline_s; // of draining
} main_loop;

static void keep_up(uv_timer_t *timer) {
    vw_start_upkeep(&VW_OWNER(timer, main_loop, timer)->upkeep);
}

static void stop_when_drained(uv_timer_t *timer) {
    const main_loop *loop = VW_OWNER(timer, main_loop, timer);
    if (vw_http_requests(loop->service->http) == 0 || vw_now_s() > loop->deadline_s)
        uv_stop(timer->loop);
}

static void drain(uv_signal_t *handle, __attribute__((unused)) int number) {
    main_loop *loop = VW_OWNER(handle->loop, main_loop, uv);
    vw_http_drain(loop->service->http);
    loop->deadline_s = vw_now_s() + loop->service->settings.drain_timeout_s;
    uv_timer_start(&loop->timer, stop_when_drained, 0, DRAIN_CHECK_MS);
}

static void prepare_process(const vw_settings *settings) {
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN); // a write past a quota fails like one to a full disk
    vw_go_before_children();
    json_object_seed(0);
    // A connection may also hold a file, and two more for TLS.
    // libwebsockets sizes its tables by this limit.
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur =
        VW_MIN(files.rlim_max, (settings->tls ? 4 : 2) * settings->max_connections + 4096);
    setrlimit(RLIMIT_NOFILE, &files);
    // Messages of a megabyte come and go all the time; mapping each afresh costs more than sending.
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
}

static vw_status open_tls(vw_service *service) {
    const vw_settings *settings = &service->settings;
    if (settings->tls_certificate)
        return vw_tls_open(settings->tls_certificate,
                           settings->tls_key ? settings->tls_key : settings->tls_certificate,
                           &service->tls);
    char path[PATH_MAX];
    VW_TRY(vw_path(path, "%s/certificate.pem", vw_store_folder(service->store)));
    VW_TRY(vw_provide_certificate(path, settings->hosts));
    return vw_tls_open(path, path, &service->tls);
}

static vw_status open_parts(vw_service *service, uv_loop_t *listening) {
    const vw_settings *settings = &service->settings;
    vw_http_options http = {
        .loops = settings->loops ? (int)settings->loops
                                 : VW_CLAMP(vw_thread_count() / 2, 2, MOST_DEFAULT_LOOPS),
        .most_connections = (int)settings->max_connections,
        .timeout_s = settings->timeout_s,
        .handle = vw_route_request,
        .answered = vw_note_answer,
        .context = service,
    };
    VW_TRY(vw_resolve_address(settings->listen, &http.address));
    if (!vw_is_loopback(&http.address) && !settings->tls && !settings->behind_tls_proxy)
        return vw_fail(VW_DENIED,
                       "%s is not a loopback address, and patient data must not travel in the "
                       "clear: pass --tls, or --behind-tls-proxy if a proxy provides it",
                       settings->listen);
    VW_TRY(vw_store_open(settings->data, settings->catalogue, &service->store));
    VW_TRY(vw_pool_open(POOL_THREADS, &service->pool));
    VW_TRY(vw_pool_open(IMPORTS_AT_ONCE, &service->import_pool));
    VW_TRY(vw_pool_open(VW_MAX(vw_thread_count(), 3), &service->slow_pool));
    VW_TRY(vw_pool_open(PROVIDER_THREADS, &service->provider_pool));
    if (settings->tls)
        VW_TRY(open_tls(service));
    if (settings->oidc_issuer)
        VW_TRY(vw_provider_open(settings, &service->provider));
    http.pool = service->pool;
    http.tls = service->tls;
    VW_TRY(vw_in_context(vw_http_open(&http, listening, &service->http), settings->listen));
    vw_scheduler_options devices = {settings->device, settings->budget_bytes,
                                    settings->work_timeout_s};
    VW_TRY(vw_scheduler_open(&devices, &service->scheduler));
    vw_choose_capacity(service);
    return vw_ok();
}

// Loops wait for the exchanges and jobs that others hold, so those others stop first.
static void close_parts(vw_service *service) {
    if (service->http)
        vw_http_stop(service->http);
    vw_stop_imports(service);
    if (service->scheduler)
        vw_scheduler_stop(service->scheduler);
    if (service->http)
        vw_http_close(service->http);
    vw_end_playbacks(service);
    vw_pool_close(service->import_pool);
    vw_pool_close(service->slow_pool);
    vw_pool_close(service->provider_pool);
    vw_pool_close(service->pool);
    vw_provider_close(service->provider);
    vw_tls_close(service->tls);
    vw_scheduler_close(service->scheduler);
    if (service->store)
        vw_store_close(service->store);
}

static void close_handle(uv_handle_t *handle, __attribute__((unused)) void *context) {
    uv_close(handle, NULL);
}

vw_status vw_serve(const vw_settings *settings, const vw_start_up *start_up) {
    prepare_process(settings);
    vw_service service = {.settings = *settings,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .playback_ended = PTHREAD_COND_INITIALIZER};
    main_loop loop = {.service = &service, .upkeep.service = &service};
    int error = uv_loop_init(&loop.uv);
    if (error)
        return vw_fail(VW_IO, "cannot make an event loop: %s", uv_strerror(error));

    vw_status status = open_parts(&service, &loop.uv);
    if (!VW_FAILED(status))
        status = start_up->fill(&service, start_up->context);
    if (!VW_FAILED(status)) {
        for (int i = 0; i < 2; i++) {
            uv_signal_init(&loop.uv, &loop.signals[i]);
            // A second signal ends the process at once.
            uv_signal_start_oneshot(&loop.signals[i], drain, i ? SIGINT : SIGTERM);
        }
        uv_timer_init(&loop.uv, &loop.timer);
        uv_timer_start(&loop.timer, keep_up, VW_UPKEEP_MS, VW_UPKEEP_MS);
        start_up->announce(&service);
        uv_run(&loop.uv, UV_RUN_DEFAULT);
    }
    close_parts(&service);
    uv_walk(&loop.uv, close_handle, NULL);
    uv_run(&loop.uv, UV_RUN_DEFAULT);
    uv_loop_close(&loop.uv);
    return status;
}
