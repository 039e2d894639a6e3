// Shares the devices among all clients. Each device is driven by a worker process, which is
// replaced when it dies, hangs or reports a device error. Any thread may call, and only opening and
// stopping block.
#pragma once

#include "server/net/buffer.h"
#include "server/volume/engine.h"

enum { VW_MAX_WORKERS = 32 };

typedef struct vw_scheduler vw_scheduler;

typedef struct vw_scheduler_options {
    const char *devices; // "auto", or names as vw_device_open takes them, with commas
    uint64_t budget_bytes;
    double timeout_s; // for one job
} vw_scheduler_options;

// What one client has used. It starts zeroed, and outlives its jobs.
typedef struct vw_account {
    double spent_s;
    double last_cost_s[2]; // of replies and of pictures
    int running[2];
} vw_account;

typedef struct vw_job {
    vw_account *account;
    vw_question question;
    const char *path;
    char *parameters; // JSON
    int affinity;     // jobs with the same one go to the same worker; 0 leaves the choice open
    // Runs on a thread that may block, just before the job. It may fill `overlay_path`.
    vw_status (*prepare)(struct vw_job *job, char *overlay_path);
    // Runs on any thread, also inside vw_scheduler_submit.
    void (*done)(struct vw_job *job);

    // The result, which the owner frees. `bytes` has room for `about` in front.
    vw_status status;
    char *about;
    vw_buffer *bytes;

    struct vw_worker *waiting_for, *running_on;
    uint64_t number; // with `lane`, what the worker knows it by
    int lane;
    TAILQ_ENTRY(vw_job) link;
    double charged_s;
} vw_job;

// Returns when every worker is ready.
vw_status vw_scheduler_open(const vw_scheduler_options *options, vw_scheduler **opened);
// Ends the workers and fails all jobs, later ones too.
void vw_scheduler_stop(vw_scheduler *scheduler);
void vw_scheduler_close(vw_scheduler *scheduler);

void vw_scheduler_submit(vw_scheduler *scheduler, vw_job *job);
// Whether the job had not started. Then it never will, and `done` is not called.
bool vw_scheduler_cancel(vw_scheduler *scheduler, vw_job *job);

// Lets a picture that has started fail early.
void vw_scheduler_abandon(vw_scheduler *scheduler, vw_job *job);

// Drops a deleted file from the caches.
void vw_scheduler_forget(vw_scheduler *scheduler, const char *path);

// A new reference to an array with an object for each worker: the engine's report, and its
// `device`, `up`, `restarts`, `waiting`, `running`, `jobs` and `busy_seconds`.
json_t *vw_scheduler_report(vw_scheduler *scheduler);
