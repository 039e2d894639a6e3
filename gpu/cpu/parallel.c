#include "gpu/cpu/parallel.h"

#include "protocol/portable.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { MAX_THREADS = 256 };

typedef struct loop {
    vw_task task;
    void *context;
    size_t count;
    atomic_size_t next;
    // The pool's lock guards the rest.
    int wanted, helping;
    vw_status status;
    struct loop *later;
} loop;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t posted, left;
    loop *loops;
    int size, started;
    atomic_int limit;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER,
          .posted = PTHREAD_COND_INITIALIZER,
          .left = PTHREAD_COND_INITIALIZER};

static void work(loop *job) {
    for (size_t index; (index = atomic_fetch_add(&job->next, 1)) < job->count;) {
        vw_status status = job->task(job->context, index);
        if (VW_FAILED(status)) {
            atomic_store(&job->next, job->count);
            pthread_mutex_lock(&pool.lock);
            if (!VW_FAILED(job->status))
                job->status = status;
            pthread_mutex_unlock(&pool.lock);
        }
    }
}

static void *help(void *unused) {
    pthread_mutex_lock(&pool.lock);
    for (;;) {
        loop *job = pool.loops;
        while (job && (job->wanted == 0 || atomic_load(&job->next) >= job->count))
            job = job->later;
        if (!job) {
            pthread_cond_wait(&pool.posted, &pool.lock);
            continue;
        }
        job->wanted--;
        job->helping++;
        pthread_mutex_unlock(&pool.lock);
        work(job);
        pthread_mutex_lock(&pool.lock);
        if (--job->helping == 0)
            pthread_cond_broadcast(&pool.left);
    }
    return unused;
}

static void start_helpers(int count) {
    if (pool.started >= count)
        return;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (pthread_t thread; pool.started < count && pthread_create(&thread, NULL, help, NULL) == 0;
         pool.started++)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void size_pool(void) {
    cpu_set_t cores;
    const char *asked = getenv("VOXWIRE_THREADS");
    long size = asked ? strtol(asked, NULL, 10) : 0;
    if (size <= 0)
        size = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
    pool.size = (int)VW_MIN(size, MAX_THREADS);
}

int vw_thread_count(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, size_pool);
    int limit = atomic_load(&pool.limit);
    return limit > 0 ? VW_MIN(limit, pool.size) : pool.size;
}

void vw_limit_threads(int threads) {
    atomic_store(&pool.limit, threads);
}

vw_status vw_parallel(size_t count, vw_task task, void *context) {
    loop job = {.task = task, .context = context, .count = count};
    size_t threads = (size_t)vw_thread_count();
    job.wanted = (int)VW_MIN(threads, count) - 1;
    if (job.wanted <= 0) {
        work(&job);
        return job.status;
    }

    pthread_mutex_lock(&pool.lock);
    start_helpers(job.wanted);
    loop **place = &pool.loops;
    while (*place)
        place = &(*place)->later;
    *place = &job;
    for (int i = 0; i < job.wanted; i++)
        pthread_cond_signal(&pool.posted);
    pthread_mutex_unlock(&pool.lock);

    work(&job);

    pthread_mutex_lock(&pool.lock);
    for (place = &pool.loops; *place != &job;)
        place = &(*place)->later;
    *place = job.later;
    while (job.helping > 0)
        pthread_cond_wait(&pool.left, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
    return job.status;
}
