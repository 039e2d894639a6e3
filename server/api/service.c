// Starts the server's parts, and stops them in order.
#include "server/api/service.h"

#include "gpu/cpu/parallel.h"
#include "protocol/portable.h"
#include "server/api/importer.h"
#include "server/api/route.h"
#include "server/api/session/session.h"

#include <malloc.h>
#include <signal.h>
#include <sys/resource.h>

enum { POOL_THREADS = 8, IMPORTS_AT_ONCE = 2, MOST_DEFAULT_LOOPS = 8, REVIEW_MS = 1000 };

// The main thread's loop accepts connections, and waits for a signal.
typedef struct main_loop {
    vw_service *service;
    uv_loop_t uv;
    uv_signal_t signals[2];
    uv_timer_t timer;
    vw_call review;
    atomic_bool reviewing;
} main_loop;

// Links expire, and other nodes revoke them.
static void review(vw_call *call) {
    main_loop *loop = VW_OWNER(call, main_loop, review);
    (void)vw_store_refresh(loop->service->store);
    vw_review_sessions(loop->service, NULL);
    loop->reviewing = false;
}

static void start_review(uv_timer_t *timer) {
    main_loop *loop = VW_OWNER(timer, main_loop, timer);
    if (!atomic_exchange(&loop->reviewing, true))
        vw_pool_post(loop->service->pool, &loop->review);
}

static void interrupt(uv_signal_t *handle, __attribute__((unused)) int number) {
    uv_stop(handle->loop);
}

static void prepare_process(const vw_settings *settings) {
    (void)signal(SIGPIPE, SIG_IGN);
    json_object_seed(0);
    // A connection may also hold a file. libwebsockets sizes its tables by this limit.
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = VW_MIN(files.rlim_max, 2 * settings->max_connections + 4096);
    setrlimit(RLIMIT_NOFILE, &files);
    // Messages of a megabyte come and go all the time; mapping each afresh costs more than sending.
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
    mallopt(M_TRIM_THRESHOLD, 16 << 20);
}

static vw_status open_parts(vw_service *service, uv_loop_t *listening) {
    const vw_settings *settings = &service->settings;
    vw_http_options http = {
        .loops = settings->loops ? (int)settings->loops
                                 : VW_CLAMP(vw_thread_count() / 2, 2, MOST_DEFAULT_LOOPS),
        .most_connections = (int)settings->max_connections,
        .timeout_s = settings->timeout_s,
        .handle = vw_route_request,
        .context = service,
    };
    VW_TRY(vw_resolve_address(settings->listen, &http.address));
    if (!vw_is_loopback(&http.address) && !settings->behind_tls_proxy)
        return vw_fail(VW_DENIED,
                       "%s is not a loopback address, and patient data must not travel in the "
                       "clear: put a TLS proxy in front and pass --behind-tls-proxy",
                       settings->listen);
    VW_TRY(vw_store_open(settings->data, settings->catalogue, &service->store));
    VW_TRY(vw_pool_open(POOL_THREADS, &service->pool));
    VW_TRY(vw_pool_open(IMPORTS_AT_ONCE, &service->import_pool));
    http.pool = service->pool;
    VW_TRY(vw_in_context(vw_http_open(&http, listening, &service->http), settings->listen));
    vw_scheduler_options devices = {settings->device, settings->budget_bytes,
                                    settings->work_timeout_s};
    return vw_scheduler_open(&devices, &service->scheduler);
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
    vw_pool_close(service->import_pool);
    vw_pool_close(service->pool);
    vw_scheduler_close(service->scheduler);
    if (service->store)
        vw_store_close(service->store);
}

static void close_handle(uv_handle_t *handle, __attribute__((unused)) void *context) {
    uv_close(handle, NULL);
}

vw_status vw_serve(const vw_settings *settings, const vw_start_up *start_up) {
    prepare_process(settings);
    vw_service service = {.settings = *settings, .lock = PTHREAD_MUTEX_INITIALIZER};
    main_loop loop = {.service = &service, .review.run = review};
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
            uv_signal_start_oneshot(&loop.signals[i], interrupt, i ? SIGINT : SIGTERM);
        }
        uv_timer_init(&loop.uv, &loop.timer);
        uv_timer_start(&loop.timer, start_review, REVIEW_MS, REVIEW_MS);
        start_up->announce(&service);
        uv_run(&loop.uv, UV_RUN_DEFAULT);
    }
    close_parts(&service);
    uv_walk(&loop.uv, close_handle, NULL);
    uv_run(&loop.uv, UV_RUN_DEFAULT);
    uv_loop_close(&loop.uv);
    return status;
}
