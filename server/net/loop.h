// Event loops, which never block, and pools of threads, which may. Work passes between them as
// calls that their owners embed, so handing work over never allocates and never fails.
#pragma once

#include "protocol/status.h"

#include <pthread.h>
#include <stddef.h>
#include <sys/queue.h>
#include <uv.h>

#define VW_OWNER(pointer, type, field) ((type *)((char *)(pointer) - offsetof(type, field)))

typedef struct vw_call {
    void (*run)(struct vw_call *call);
    TAILQ_ENTRY(vw_call) link;
    bool queued;
} vw_call;

// Something that a loop waits for before it ends. `stop` asks it to leave soon, but not at once.
typedef struct vw_tenant {
    void (*stop)(struct vw_tenant *tenant);
    LIST_ENTRY(vw_tenant) link;
} vw_tenant;

typedef struct vw_loop {
    uv_loop_t uv;
    bool stopping;
    struct vw_sockets *sockets;

    pthread_t thread;
    pthread_mutex_t lock;
    uv_async_t bell;
    TAILQ_HEAD(, vw_call) calls;
    LIST_HEAD(, vw_tenant) tenants;
    vw_call stop;
} vw_loop;

// Runs a loop, which can serve WebSockets, on a thread of its own.
vw_status vw_loop_open(vw_loop **opened);
// Stopping returns at once. Closing waits until every tenant has left.
void vw_loop_stop(vw_loop *loop);
void vw_loop_close(vw_loop *loop);

// Any thread may post. A call that is already waiting runs once.
void vw_loop_post(vw_loop *loop, vw_call *call);

// These belong to the loop's thread.
void vw_loop_withdraw(vw_loop *loop, vw_call *call);
void vw_loop_enter(vw_loop *loop, vw_tenant *tenant);
void vw_loop_leave(vw_loop *loop, vw_tenant *tenant);

typedef struct vw_pool vw_pool;

vw_status vw_pool_open(int threads, vw_pool **opened);
void vw_pool_close(vw_pool *pool); // runs the waiting calls first
void vw_pool_post(vw_pool *pool, vw_call *call);

vw_status vw_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);

// Seconds on a steady clock.
static inline double vw_now_s(void) {
    return (double)uv_hrtime() * 1e-9;
}
