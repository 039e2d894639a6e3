// A worker process: one engine, and a thread for each of its lanes.
#include "gpu/device.h"
#include "server/net/buffer.h"
#include "server/net/loop.h"
#include "server/worker/wire.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

enum { CONTROL = STDIN_FILENO, NEWS_MS = 1000, ANSWER_BUFFER_BYTES = 1 << 20 };

typedef struct lane {
    vw_engine *engine;
    int socket;
    pthread_t thread;
    // An order to abandon may come before its question does.
    pthread_mutex_t lock;
    uint64_t asked, unwanted;
    atomic_bool abandoned;
} lane;

// The operator can rehearse a failure with a signal. No client can.
static atomic_int rehearsed_fault;

static void rehearse(int number) {
    rehearsed_fault = number == SIGUSR1 ? VW_DEVICE : VW_NO_MEMORY;
}

static void note_number(lane *self, uint64_t *field, uint64_t number) {
    pthread_mutex_lock(&self->lock);
    *field = number;
    self->abandoned = self->asked == self->unwanted;
    pthread_mutex_unlock(&self->lock);
}

static vw_status ask(lane *self, vw_question question, const char *text, vw_answer *answer) {
    vw_engine *engine = self->engine;
    const char *overlay_path = text + strlen(text) + 1;
    json_t *parameters = json_loads(overlay_path + strlen(overlay_path) + 1, 0, NULL);
    if (!parameters)
        return vw_no_memory();
    vw_code fault = atomic_exchange(&rehearsed_fault, VW_OK);
    if (fault != VW_OK)
        vw_engine_inject_fault(engine, fault);
    vw_request request = {question, text, *overlay_path ? overlay_path : NULL, parameters,
                          &self->abandoned};
    vw_status status = vw_engine_answer(engine, &request, answer);
    json_decref(parameters);
    return status;
}

static bool send_answer(int socket, vw_status status, const vw_answer *answer) {
    vw_answer_head head = {.status = status};
    char *about = VW_FAILED(status) ? NULL : json_dumps(answer->about, JSON_COMPACT);
    if (about) {
        head.about_size = strlen(about);
        head.size = answer->size;
    } else if (!VW_FAILED(status)) {
        head.status = vw_no_memory();
    }
    struct iovec parts[] = {
        {&head, sizeof head}, {about, head.about_size}, {answer->bytes, head.size}};
    bool sent = writev(socket, parts, 3) == (ssize_t)(sizeof head + head.about_size + head.size);
    free(about);
    return sent;
}

static void *serve_lane(void *argument) {
    lane *self = argument;
    setsockopt(self->socket, SOL_SOCKET, SO_SNDBUF, &(int){ANSWER_BUFFER_BYTES}, sizeof(int));
    vw_question_head head;
    for (bool going = true; going && vw_read_all(self->socket, &head, sizeof head);) {
        char *text = malloc(head.size);
        going = text && vw_read_all(self->socket, text, head.size);
        if (going) {
            vw_answer answer = {0};
            note_number(self, &self->asked, head.number);
            vw_status status = ask(self, head.question, text, &answer);
            going = send_answer(self->socket, status, &answer);
            if (!VW_FAILED(status))
                vw_answer_free(&answer);
        }
        free(text);
    }
    close(self->socket);
    return NULL;
}

static bool send_news(vw_engine *engine, vw_worker_news *news) {
    memset(news->report, 0, sizeof news->report);
    json_t *report = engine ? vw_engine_report(engine) : NULL;
    if (report)
        json_dumpb(report, news->report, sizeof news->report - 1, JSON_COMPACT);
    json_decref(report);
    return vw_write_all(CONTROL, news, sizeof *news);
}

static void follow_server(vw_engine *engine, lane *lanes, vw_worker_news *news) {
    while (send_news(engine, news)) {
        if (poll(&(struct pollfd){.fd = CONTROL, .events = POLLIN}, 1, NEWS_MS) <= 0)
            continue;
        vw_worker_order order = {0};
        if (read(CONTROL, &order, sizeof order) <= 0)
            return;
        if (*order.path)
            vw_engine_forget(engine, order.path);
        else
            note_number(&lanes[order.lane], &lanes[order.lane].unwanted, order.number);
    }
}

vw_status vw_worker_run(const vw_engine_options *options) {
    prctl(PR_SET_NAME, "voxwire-worker");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    // A terminal or a service manager signals the whole group, but the server ends its workers.
    (void)signal(SIGINT, SIG_IGN);
    (void)signal(SIGTERM, SIG_IGN);
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGUSR1, rehearse);
    (void)signal(SIGUSR2, rehearse);

    vw_engine *engine = NULL;
    vw_worker_news news = {.status = vw_engine_open(options, &engine)};
    if (VW_FAILED(news.status)) // the server reports it
        return send_news(NULL, &news) ? vw_ok() : news.status;
    if (strcmp(options->device, "auto") == 0)
        news.gpus = vw_cuda_device_count();

    lane lanes[VW_MAX_LANES];
    while (!VW_FAILED(news.status) && news.lanes < VW_MIN(vw_engine_lanes(engine), VW_MAX_LANES)) {
        lane *next = &lanes[news.lanes];
        *next = (lane){.engine = engine,
                       .socket = VW_FIRST_LANE + news.lanes,
                       .lock = PTHREAD_MUTEX_INITIALIZER};
        news.status = vw_start_thread(&next->thread, serve_lane, next);
        news.lanes += !VW_FAILED(news.status);
    }
    follow_server(engine, lanes, &news);
    for (int i = 0; i < news.lanes; i++)
        pthread_join(lanes[i].thread, NULL);
    vw_engine_close(engine);
    return vw_ok();
}
