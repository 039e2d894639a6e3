#include "server/net/loop.h"

#include <stdlib.h>

struct vw_pool {
    pthread_mutex_t lock;
    pthread_cond_t posted;
    TAILQ_HEAD(, vw_call) calls;
    bool closing;
    int count;
    pthread_t threads[];
};

static void *run_calls(void *argument) {
    vw_pool *pool = argument;
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing || !TAILQ_EMPTY(&pool->calls)) {
        vw_call *call = TAILQ_FIRST(&pool->calls);
        if (!call) {
            pthread_cond_wait(&pool->posted, &pool->lock);
            continue;
        }
        TAILQ_REMOVE(&pool->calls, call, link);
        pthread_mutex_unlock(&pool->lock);
        call->run(call);
        pthread_mutex_lock(&pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

void vw_pool_post(vw_pool *pool, vw_call *call) {
    pthread_mutex_lock(&pool->lock);
    TAILQ_INSERT_TAIL(&pool->calls, call, link);
    pthread_cond_signal(&pool->posted); // once the lock is free, the pool may be gone
    pthread_mutex_unlock(&pool->lock);
}

vw_status vw_pool_open(int threads, vw_pool **opened) {
    vw_pool *pool = calloc(1, sizeof *pool + threads * sizeof(pthread_t));
    if (!pool)
        return vw_no_memory();
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->posted, NULL);
    TAILQ_INIT(&pool->calls);
    for (; pool->count < threads; pool->count++) {
        vw_status status = vw_start_thread(&pool->threads[pool->count], run_calls, pool);
        if (VW_FAILED(status)) {
            vw_pool_close(pool);
            return status;
        }
    }
    *opened = pool;
    return vw_ok();
}

void vw_pool_close(vw_pool *pool) {
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->posted);
    pthread_mutex_unlock(&pool->lock);
    for (int i = 0; i < pool->count; i++)
        pthread_join(pool->threads[i], NULL);
    free(pool);
}
