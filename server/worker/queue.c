// Start-time fair queueing on measured time: the client that has spent least goes next.
#include "server/worker/queue.h"

#include "protocol/portable.h"

#include <string.h>
#include <xxhash.h>

// Replies go before pictures, until their client is this far ahead of the others.
static const double REPLY_CREDIT_S = 0.1;

// In jobs per lane. A volume spreads to another worker only from one that is this busy.
static const double OVERLOAD = 2;

static double load(const vw_job_queue *queue) {
    return queue->lanes ? (double)(queue->waiting + queue->running) / queue->lanes : 1e9;
}

static bool is_warm(const vw_job_queue *queue, uint64_t volume) {
    for (uint64_t i = 0; i < VW_MIN(queue->volume_count, VW_REMEMBERED_VOLUMES); i++)
        if (queue->volumes[i] == volume)
            return true;
    return false;
}

static bool is_freer(const vw_job_queue *one, const vw_job_queue *other) {
    return load(one) != load(other) ? load(one) < load(other)
                                    : one->volume_count < other->volume_count;
}

int vw_place_job(vw_job_queue *const *queues, int count, const char *path) {
    uint64_t volume = XXH3_64bits(path, strlen(path));
    int warm = -1;
    int freest = 0;
    for (int i = 0; i < count; i++) {
        if (is_warm(queues[i], volume) && (warm < 0 || is_freer(queues[i], queues[warm])))
            warm = i;
        if (is_freer(queues[i], queues[freest]))
            freest = i;
    }
    if (warm >= 0 &&
        (load(queues[warm]) < OVERLOAD || load(queues[warm]) <= 2 * load(queues[freest])))
        return warm;
    vw_job_queue *chosen = queues[freest];
    chosen->volumes[chosen->volume_count++ % VW_REMEMBERED_VOLUMES] = volume;
    return freest;
}

void vw_add_job(vw_job_queue *queue, vw_job *job, double clock_s) {
    // Time spent idle is not saved up.
    job->account->spent_s = VW_MAX(job->account->spent_s, clock_s);
    TAILQ_INSERT_TAIL(&queue->jobs, job, link);
    queue->waiting++;
}

void vw_remove_job(vw_job_queue *queue, vw_job *job) {
    TAILQ_REMOVE(&queue->jobs, job, link);
    queue->waiting--;
}

static bool is_picture(const vw_job *job) {
    return job->question == VW_ASK_PICTURE || job->question == VW_ASK_VIEWPORTS;
}

static double turn(const vw_job *job) {
    return job->account->spent_s - (is_picture(job) ? 0 : REPLY_CREDIT_S);
}

vw_job *vw_start_job(vw_job_queue *queue, double *clock_s) {
    // Running jobs cannot be interrupted, so no client's pictures may hold all the lanes.
    int share = VW_MAX(1, queue->lanes / 2);
    vw_job *next = NULL;
    vw_job *job = NULL;
    double least_spent_s = 0;
    TAILQ_FOREACH (job, &queue->jobs, link) {
        if (job->account->running[is_picture(job)] >= share)
            continue;
        least_spent_s = next ? VW_MIN(least_spent_s, job->account->spent_s) : job->account->spent_s;
        if (!next || turn(job) < turn(next))
            next = job;
    }
    if (!next)
        return NULL;
    vw_remove_job(queue, next);
    queue->running++;
    *clock_s = VW_MAX(*clock_s, least_spent_s);
    next->charged_s = next->account->last_cost_s[is_picture(next)];
    next->account->spent_s += next->charged_s;
    next->account->running[is_picture(next)]++;
    return next;
}

void vw_finish_job(vw_job_queue *queue, vw_job *job, double cost_s) {
    queue->running--;
    job->account->spent_s += cost_s - job->charged_s;
    job->account->last_cost_s[is_picture(job)] = cost_s;
    job->account->running[is_picture(job)]--;
}
