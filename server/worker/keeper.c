#include "server/worker/keeper.h"

#include "protocol/portable.h"
#include "server/net/log.h"
#include "server/worker/child.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

// A first start may compile kernels. Later the worker sends news every second.
enum { SILENCE_S = 120, RETRY_S = 2, MAX_ANSWER_BYTES = 1 << 30 };

typedef struct lane {
    vw_worker *worker;
    int index, socket;
    pthread_t thread;
} lane;

static void log_worker(const vw_worker *worker, const char *event, const char *reason) {
    vw_log("error", event, json_pack("{ss ss*}", "device", worker->device, "reason", reason));
}

static vw_status lost(const vw_worker *worker) {
    if (errno == EAGAIN)
        return vw_fail(VW_DEVICE, "the device gave no answer in %g s, and is being restarted",
                       worker->scheduler->options.timeout_s);
    return vw_fail(VW_DEVICE, "the device's worker has ended, and is being restarted");
}

static vw_status send_question(const lane *self, vw_job *job) {
    char overlay_path[PATH_MAX];
    overlay_path[0] = '\0';
    if (job->prepare)
        VW_TRY(job->prepare(job, overlay_path));
    vw_question_head head = {.question = job->question, .number = job->number};
    struct iovec parts[] = {{&head, sizeof head},
                            {(char *)job->path, strlen(job->path) + 1},
                            {overlay_path, strlen(overlay_path) + 1},
                            {job->parameters, strlen(job->parameters) + 1}};
    head.size = parts[1].iov_len + parts[2].iov_len + parts[3].iov_len;
    errno = 0;
    bool sent = writev(self->socket, parts, 4) == (ssize_t)(sizeof head + head.size);
    return sent ? vw_ok() : lost(self->worker);
}

static vw_status run_job(const lane *self, vw_job *job) {
    VW_TRY(send_question(self, job));
    vw_answer_head head;
    if (!vw_read_all(self->socket, &head, sizeof head) || head.size > MAX_ANSWER_BYTES ||
        head.about_size > MAX_ANSWER_BYTES)
        return lost(self->worker);
    VW_TRY(head.status);
    char *about = calloc(1, head.about_size + 1);
    vw_buffer *bytes = vw_buffer_new(head.size, head.about_size);
    if (!about || !bytes || !vw_read_all(self->socket, about, head.about_size) ||
        !vw_read_all(self->socket, bytes->bytes, head.size)) {
        vw_status status = lost(self->worker);
        free(about);
        free(bytes);
        return status;
    }
    job->about = about;
    job->bytes = bytes;
    return vw_ok();
}

// With the lock held. The keeper notices the end of the process.
static void take_down(vw_worker *worker) {
    if (worker->process && !worker->scheduler->stopping)
        kill(worker->process, SIGKILL);
    worker->queue.lanes = 0;
    worker->queue.volume_count = 0;
    pthread_cond_broadcast(&worker->work);
}

static void *run_lane(void *argument) {
    const lane *self = argument;
    vw_worker *worker = self->worker;
    vw_scheduler *scheduler = worker->scheduler;
    pthread_mutex_lock(&scheduler->lock);
    while (worker->queue.lanes) {
        vw_job *job = vw_start_job(&worker->queue, &scheduler->clock_s);
        if (!job) {
            pthread_cond_wait(&worker->work, &scheduler->lock);
            continue;
        }
        job->waiting_for = NULL;
        job->running_on = worker;
        job->lane = self->index;
        job->number = ++scheduler->started_jobs;
        pthread_mutex_unlock(&scheduler->lock);
        double start_s = vw_now_s();
        job->status = run_job(self, job);
        double cost_s = vw_now_s() - start_s;

        pthread_mutex_lock(&scheduler->lock);
        vw_finish_job(&worker->queue, job, cost_s);
        job->running_on = NULL;
        worker->jobs++;
        worker->busy_s += cost_s;
        if (job->status.code == VW_DEVICE && worker->queue.lanes) {
            log_worker(worker, "device failed", job->status.message);
            take_down(worker);
        }
        // The client's next job may have been waiting for this one, on any worker.
        for (int i = 0; i < scheduler->count; i++)
            if (scheduler->workers[i].queue.waiting)
                pthread_cond_signal(&scheduler->workers[i].work);
        pthread_mutex_unlock(&scheduler->lock);
        job->done(job);
        pthread_mutex_lock(&scheduler->lock);
    }
    pthread_mutex_unlock(&scheduler->lock);
    return NULL;
}

static void close_all(const int *descriptors, int count) {
    for (int i = 0; i < count; i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
}

// `ours` gets the other end of each of the child's descriptors.
static vw_status start_process(vw_worker *worker, int *ours) {
    vw_scheduler *scheduler = worker->scheduler;
    int theirs[VW_FIRST_LANE + VW_MAX_LANES];
    vw_status status = vw_ok();
    for (int i = 0; i < (int)VW_COUNT(theirs); i++) {
        int pair[2] = {-1, -1};
        if (!VW_FAILED(status) && i == STDIN_FILENO)
            status = vw_socket_pair(SOCK_SEQPACKET, SILENCE_S, pair);
        else if (!VW_FAILED(status) && i >= VW_FIRST_LANE)
            status = vw_socket_pair(SOCK_STREAM, scheduler->options.timeout_s, pair);
        ours[i] = pair[0];
        theirs[i] = pair[1];
    }
    char budget[24];
    (void)snprintf(budget, sizeof budget, "%" PRIu64, scheduler->options.budget_bytes);
    const char *words[] = {"voxwire",  "worker", "--device", worker->device,
                           "--budget", budget,   NULL};
    pid_t process = 0;
    if (!VW_FAILED(status))
        status = vw_start_child(words, theirs, VW_COUNT(theirs), &process);
    close_all(theirs, VW_COUNT(theirs));

    pthread_mutex_lock(&scheduler->lock);
    worker->process = process;
    worker->control = ours[STDIN_FILENO];
    if (scheduler->stopping && process)
        kill(process, SIGKILL);
    pthread_mutex_unlock(&scheduler->lock);
    return status;
}

static void announce(vw_worker *worker, const vw_worker_news *news) {
    vw_scheduler *scheduler = worker->scheduler;
    pthread_mutex_lock(&scheduler->lock);
    if (worker->tried && VW_FAILED(news->status) && !VW_FAILED(worker->news.status) &&
        !scheduler->stopping)
        log_worker(worker, "worker did not start", news->status.message);
    worker->news = *news;
    worker->queue.lanes = VW_FAILED(news->status) ? 0 : news->lanes;
    worker->tried = true;
    pthread_cond_broadcast(&scheduler->changed);
    pthread_mutex_unlock(&scheduler->lock);
}

// Returns when the process has ended or fallen silent.
static void serve(vw_worker *worker, const int *ours, int lane_count) {
    vw_scheduler *scheduler = worker->scheduler;
    lane lanes[VW_MAX_LANES];
    int started = 0;
    for (; started < lane_count; started++) {
        lanes[started] =
            (lane){.worker = worker, .index = started, .socket = ours[VW_FIRST_LANE + started]};
        if (VW_FAILED(vw_start_thread(&lanes[started].thread, run_lane, &lanes[started])))
            break;
    }
    vw_worker_news news;
    while (started && vw_read_all(ours[STDIN_FILENO], &news, sizeof news)) {
        pthread_mutex_lock(&scheduler->lock);
        worker->news = news;
        pthread_mutex_unlock(&scheduler->lock);
    }
    pthread_mutex_lock(&scheduler->lock);
    take_down(worker);
    pthread_mutex_unlock(&scheduler->lock);
    for (int i = 0; i < started; i++)
        shutdown(lanes[i].socket, SHUT_RDWR);
    for (int i = 0; i < started; i++)
        pthread_join(lanes[i].thread, NULL);
}

// Lets an idle worker free what it holds, but waits no more than a second.
static void end_process(vw_worker *worker, const int *ours, int count) {
    vw_scheduler *scheduler = worker->scheduler;
    pthread_mutex_lock(&scheduler->lock);
    pid_t process = worker->process;
    bool gently = scheduler->stopping;
    worker->process = 0;
    pthread_mutex_unlock(&scheduler->lock);
    close_all(ours, count);
    if (!process)
        return;
    for (int ms = 0; gently && ms < 1000; ms += 5) {
        if (waitpid(process, NULL, WNOHANG) != 0)
            return;
        usleep(5000);
    }
    kill(process, SIGKILL);
    while (waitpid(process, NULL, 0) < 0 && errno == EINTR) {
    }
}

// Returns with the lock held, and whether it started.
static bool run_process(vw_worker *worker) {
    int ours[VW_FIRST_LANE + VW_MAX_LANES];
    vw_worker_news news = {.status = start_process(worker, ours)};
    if (!VW_FAILED(news.status) && !vw_read_all(ours[STDIN_FILENO], &news, sizeof news))
        news.status = vw_fail(VW_DEVICE, "the device's worker did not start");
    announce(worker, &news);
    if (!VW_FAILED(news.status))
        serve(worker, ours, news.lanes);
    end_process(worker, ours, VW_COUNT(ours));
    pthread_mutex_lock(&worker->scheduler->lock);
    return !VW_FAILED(news.status);
}

// With the lock held. Submitting again moves each job to another worker, or fails it.
static void hand_back_jobs(vw_worker *worker) {
    vw_scheduler *scheduler = worker->scheduler;
    for (int left = worker->queue.waiting; left > 0 && worker->queue.waiting; left--) {
        vw_job *job = TAILQ_FIRST(&worker->queue.jobs);
        vw_remove_job(&worker->queue, job);
        job->waiting_for = NULL;
        pthread_mutex_unlock(&scheduler->lock);
        vw_scheduler_submit(scheduler, job);
        pthread_mutex_lock(&scheduler->lock);
    }
}

void *vw_keep_worker(void *argument) {
    vw_worker *worker = argument;
    vw_scheduler *scheduler = worker->scheduler;
    for (bool going = true; going;) {
        bool started = run_process(worker);
        hand_back_jobs(worker);
        struct timespec retry = {.tv_sec = time(NULL) + RETRY_S};
        while (!started && !scheduler->stopping &&
               pthread_cond_timedwait(&scheduler->changed, &scheduler->lock, &retry) == 0) {
        }
        going = !scheduler->stopping;
        if (!going)
            hand_back_jobs(worker);
        worker->restarts += going;
        pthread_mutex_unlock(&scheduler->lock);
        if (going && started)
            log_worker(worker, "replacing the worker", NULL);
    }
    return NULL;
}
