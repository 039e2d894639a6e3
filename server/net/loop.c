#include "server/net/loop.h"

#include "server/net/socket.h"

#include <stdlib.h>
#include <string.h>

enum { CALLS_PER_TURN = 256 };

vw_status vw_start_thread(pthread_t *thread, void *(*run)(void *), void *argument) {
    int error = pthread_create(thread, NULL, run, argument);
    return error ? vw_fail(VW_IO, "cannot start a thread: %s", strerror(error)) : vw_ok();
}

void vw_loop_post(vw_loop *loop, vw_call *call) {
    pthread_mutex_lock(&loop->lock);
    if (!call->queued) {
        call->queued = true;
        TAILQ_INSERT_TAIL(&loop->calls, call, link);
        uv_async_send(&loop->bell);
    }
    pthread_mutex_unlock(&loop->lock);
}

// Takes `call` out of the queue, or with NULL the first one.
static vw_call *take(vw_loop *loop, vw_call *call) {
    pthread_mutex_lock(&loop->lock);
    if (!call)
        call = TAILQ_FIRST(&loop->calls);
    if (call && call->queued) {
        TAILQ_REMOVE(&loop->calls, call, link);
        call->queued = false;
    }
    pthread_mutex_unlock(&loop->lock);
    return call;
}

void vw_loop_withdraw(vw_loop *loop, vw_call *call) {
    take(loop, call);
}

static void run_calls(uv_async_t *bell) {
    vw_loop *loop = VW_OWNER(bell, vw_loop, bell);
    for (int i = 0; i < CALLS_PER_TURN; i++) {
        vw_call *call = take(loop, NULL);
        if (!call)
            return;
        call->run(call);
    }
    uv_async_send(bell); // the sockets get their turn first
}

static void end_if_empty(vw_loop *loop) {
    if (loop->stopping && LIST_EMPTY(&loop->tenants))
        uv_stop(&loop->uv);
}

void vw_loop_enter(vw_loop *loop, vw_tenant *tenant) {
    LIST_INSERT_HEAD(&loop->tenants, tenant, link);
}

void vw_loop_leave(vw_loop *loop, vw_tenant *tenant) {
    LIST_REMOVE(tenant, link);
    end_if_empty(loop);
}

static void stop_tenants(vw_call *call) {
    vw_loop *loop = VW_OWNER(call, vw_loop, stop);
    loop->stopping = true;
    vw_tenant *tenant = NULL;
    LIST_FOREACH (tenant, &loop->tenants, link)
        tenant->stop(tenant);
    end_if_empty(loop);
}

static void *run_loop(void *argument) {
    vw_loop *loop = argument;
    uv_run(&loop->uv, UV_RUN_DEFAULT);
    return NULL;
}

static void free_loop(vw_loop *loop) {
    uv_close((uv_handle_t *)&loop->bell, NULL);
    vw_sockets_close(loop);
    uv_run(&loop->uv, UV_RUN_DEFAULT);
    uv_loop_close(&loop->uv);
    free(loop);
}

vw_status vw_loop_open(vw_loop **opened) {
    vw_loop *loop = calloc(1, sizeof *loop);
    if (!loop)
        return vw_no_memory();
    int error = uv_loop_init(&loop->uv);
    if (error) {
        free(loop);
        return vw_fail(VW_IO, "cannot make an event loop: %s", uv_strerror(error));
    }
    pthread_mutex_init(&loop->lock, NULL);
    TAILQ_INIT(&loop->calls);
    loop->stop.run = stop_tenants;
    uv_async_init(&loop->uv, &loop->bell, run_calls);
    vw_status status = vw_sockets_open(loop);
    if (!VW_FAILED(status))
        status = vw_start_thread(&loop->thread, run_loop, loop);
    if (VW_FAILED(status))
        free_loop(loop);
    else
        *opened = loop;
    return status;
}

void vw_loop_stop(vw_loop *loop) {
    vw_loop_post(loop, &loop->stop);
}

void vw_loop_close(vw_loop *loop) {
    pthread_join(loop->thread, NULL);
    free_loop(loop);
}
