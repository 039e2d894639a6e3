// The scheduler's policy: which worker gets a job, and which job goes next. It has no threads and
// no clock of its own; the caller holds one lock over all of it.
#pragma once

#include "server/worker/scheduler.h"

enum { VW_REMEMBERED_VOLUMES = 256 };

typedef struct vw_job_queue {
    TAILQ_HEAD(, vw_job) jobs;
    int waiting, running;
    int lanes; // 0 while the worker is down
    // Hashes of the volumes that it has lately been given, and so is likely to have cached.
    uint64_t volumes[VW_REMEMBERED_VOLUMES];
    uint64_t volume_count;
} vw_job_queue;

// Which of `count` queues should take a job on this volume.
int vw_place_job(vw_job_queue *const *queues, int count, const char *path);

// `clock_s` is the fair share that all clients have had so far; the queues share it.
void vw_add_job(vw_job_queue *queue, vw_job *job, double clock_s);
void vw_remove_job(vw_job_queue *queue, vw_job *job);

// Takes the job that should run next, or returns NULL.
vw_job *vw_start_job(vw_job_queue *queue, double *clock_s);
void vw_finish_job(vw_job_queue *queue, vw_job *job, double cost_s);
