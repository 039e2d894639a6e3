#include "server/worker/keeper.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum { MOST_WAITING = 4096 };

// With the lock held. Workers that are being replaced may take jobs; those that failed to start
// may not.
static vw_status enqueue(vw_scheduler *scheduler, vw_job *job) {
    if (scheduler->stopping)
        return vw_fail(VW_DEVICE, "the server is stopping");
    vw_worker *workers[VW_MAX_WORKERS];
    vw_job_queue *queues[VW_MAX_WORKERS];
    int count = 0;
    for (int i = 0; i < scheduler->count; i++) {
        if (VW_FAILED(scheduler->workers[i].news.status))
            continue;
        workers[count] = &scheduler->workers[i];
        queues[count++] = &scheduler->workers[i].queue;
    }
    if (count == 0)
        return vw_fail(VW_DEVICE, "no device works: %s", scheduler->workers[0].news.status.message);
    vw_worker *worker = workers[job->affinity ? (job->affinity - 1) % count
                                              : vw_place_job(queues, count, job->path)];
    vw_job_queue *queue = &worker->queue;
    if (queue->waiting >= MOST_WAITING)
        return vw_fail(VW_NO_MEMORY, "the device has too much work; try again");
    vw_add_job(queue, job, scheduler->clock_s);
    job->waiting_for = worker;
    pthread_cond_signal(&job->waiting_for->work);
    return vw_ok();
}

void vw_scheduler_submit(vw_scheduler *scheduler, vw_job *job) {
    pthread_mutex_lock(&scheduler->lock);
    vw_status status = enqueue(scheduler, job);
    pthread_mutex_unlock(&scheduler->lock);
    if (VW_FAILED(status)) {
        job->status = status;
        job->done(job);
    }
}

// With the lock held. Orders only save work, so one that finds no room is dropped.
static void send_order(const vw_worker *worker, const vw_worker_order *order) {
    if (worker->process)
        send(worker->control, order, offsetof(vw_worker_order, path) + strlen(order->path),
             MSG_DONTWAIT);
}

bool vw_scheduler_cancel(vw_scheduler *scheduler, vw_job *job) {
    pthread_mutex_lock(&scheduler->lock);
    vw_worker *worker = job->waiting_for;
    if (worker)
        vw_remove_job(&worker->queue, job);
    job->waiting_for = NULL;
    pthread_mutex_unlock(&scheduler->lock);
    return worker != NULL;
}

void vw_scheduler_abandon(vw_scheduler *scheduler, vw_job *job) {
    pthread_mutex_lock(&scheduler->lock);
    if (job->running_on)
        send_order(job->running_on, &(vw_worker_order){.number = job->number, .lane = job->lane});
    pthread_mutex_unlock(&scheduler->lock);
}

void vw_scheduler_forget(vw_scheduler *scheduler, const char *path) {
    vw_worker_order order = {0};
    (void)snprintf(order.path, sizeof order.path, "%s", path);
    pthread_mutex_lock(&scheduler->lock);
    for (int i = 0; i < scheduler->count; i++)
        send_order(&scheduler->workers[i], &order);
    pthread_mutex_unlock(&scheduler->lock);
}

json_t *vw_scheduler_report(vw_scheduler *scheduler) {
    json_t *reports = json_array();
    pthread_mutex_lock(&scheduler->lock);
    for (int i = 0; i < scheduler->count; i++) {
        const vw_worker *worker = &scheduler->workers[i];
        json_t *report =
            json_pack("{ss si sI si si sI sf}", "device", worker->device, "up",
                      worker->queue.lanes > 0, "restarts", (json_int_t)worker->restarts, "waiting",
                      worker->queue.waiting, "running", worker->queue.running, "jobs",
                      (json_int_t)worker->jobs, "busy_seconds", worker->busy_s);
        json_object_update_missing_new(report, json_loads(worker->news.report, 0, NULL));
        json_array_append_new(reports, report);
    }
    pthread_mutex_unlock(&scheduler->lock);
    return reports;
}

// With the lock held, like the next two.
static vw_status add_worker(vw_scheduler *scheduler, const char *device, size_t length) {
    if (scheduler->count == VW_MAX_WORKERS)
        return vw_fail(VW_LIMIT, "there can be at most %d devices", VW_MAX_WORKERS);
    vw_worker *worker = &scheduler->workers[scheduler->count];
    (void)snprintf(worker->device, sizeof worker->device, "%.*s", (int)length, device);
    worker->scheduler = scheduler;
    TAILQ_INIT(&worker->queue.jobs);
    pthread_cond_init(&worker->work, NULL);
    VW_TRY(vw_start_thread(&worker->keeper, vw_keep_worker, worker));
    scheduler->count++;
    return vw_ok();
}

static vw_status await_workers(vw_scheduler *scheduler) {
    for (int i = 0; i < scheduler->count; i++) {
        while (!scheduler->workers[i].tried)
            pthread_cond_wait(&scheduler->changed, &scheduler->lock);
        VW_TRY(scheduler->workers[i].news.status);
    }
    return vw_ok();
}

static vw_status start_workers(vw_scheduler *scheduler) {
    const char *name = scheduler->options.devices;
    for (size_t length; *(name += strspn(name, ", ")); name += length) {
        length = strcspn(name, ", ");
        VW_TRY(add_worker(scheduler, name, length));
    }
    if (scheduler->count == 0)
        return vw_fail(VW_INVALID, "the list of devices is empty");
    VW_TRY(await_workers(scheduler));
    // "auto" took the first GPU. Only a worker can count them, as that starts CUDA.
    int gpus = scheduler->count == 1 ? scheduler->workers[0].news.gpus : 0;
    for (int gpu = 1; gpu < gpus; gpu++) {
        char other[24];
        VW_TRY(add_worker(scheduler, other, snprintf(other, sizeof other, "cuda:%d", gpu)));
    }
    return await_workers(scheduler);
}

vw_status vw_scheduler_open(const vw_scheduler_options *options, vw_scheduler **opened) {
    vw_scheduler *scheduler = calloc(1, sizeof *scheduler);
    if (!scheduler)
        return vw_no_memory();
    scheduler->options = *options;
    pthread_mutex_init(&scheduler->lock, NULL);
    pthread_cond_init(&scheduler->changed, NULL);
    pthread_mutex_lock(&scheduler->lock);
    vw_status status = start_workers(scheduler);
    pthread_mutex_unlock(&scheduler->lock);
    if (VW_FAILED(status)) {
        vw_scheduler_stop(scheduler);
        vw_scheduler_close(scheduler);
    } else {
        *opened = scheduler;
    }
    return status;
}

void vw_scheduler_stop(vw_scheduler *scheduler) {
    pthread_mutex_lock(&scheduler->lock);
    scheduler->stopping = true;
    for (int i = 0; i < scheduler->count; i++)
        if (scheduler->workers[i].process)
            shutdown(scheduler->workers[i].control, SHUT_RDWR);
    pthread_cond_broadcast(&scheduler->changed);
    pthread_mutex_unlock(&scheduler->lock);
    for (int i = 0; i < scheduler->count; i++)
        pthread_join(scheduler->workers[i].keeper, NULL);
}

void vw_scheduler_close(vw_scheduler *scheduler) {
    free(scheduler);
}
