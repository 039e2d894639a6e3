// The server's side of a worker process, as scheduler.c and keeper.c share it.
#pragma once

#include "server/net/loop.h"
#include "server/worker/queue.h"
#include "server/worker/wire.h"

typedef struct vw_worker {
    vw_scheduler *scheduler;
    char device[32];
    pthread_t keeper;
    pthread_cond_t work; // its queue has changed

    vw_job_queue queue;
    pid_t process; // 0 where there is none
    int control;
    bool tried;          // its first start has ended, well or badly
    vw_worker_news news; // a failed status means that it could not start
    uint64_t restarts, jobs;
    double busy_s;
} vw_worker;

struct vw_scheduler {
    vw_scheduler_options options;
    pthread_mutex_t lock;   // guards all that changes here and in the workers
    pthread_cond_t changed; // a worker has started or failed to, or the scheduler stops
    bool stopping;
    double clock_s;
    uint64_t started_jobs;
    int count;
    vw_worker workers[VW_MAX_WORKERS];
};

// The thread that starts a worker, runs its lanes, and replaces it until the scheduler stops.
void *vw_keep_worker(void *argument);
