#include "server/load/audience.h"

#include "protocol/portable.h"
#include "server/net/loop.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { REMEMBERED_VIEWS = 256, DELAY_BINS = 100000, QUARTERS = 4, EVENTS = 64 };

static const double BIN_S = 1e-4;

typedef struct viewer {
    struct crew *crew;
    vw_line line;
    int number;
    bool stalls, refused, lost;
    double frame_rate, view_due_s;
    int64_t view, answered;
    double sent_s[REMEMBERED_VIEWS];
    double allowance, allowed_s; // of a slow link
    double clock_s;
    uint64_t pictures, frames, bytes, width;
} viewer;

// One thread, and its share of the viewers.
typedef struct crew {
    const vw_audience *audience;
    viewer *first, *end;
    pthread_t thread;
    double start_s, end_s; // of the measurement
    uint32_t delays[QUARTERS][DELAY_BINS];
} crew;

// A view counts as answered by the first picture of it, or of a later one.
static void note_delays(viewer *self, int64_t id, double now_s) {
    crew *own = self->crew;
    for (; self->answered < VW_MIN(id, self->view); self->answered++) {
        bool remembered = self->view - self->answered < REMEMBERED_VIEWS;
        double sent_s = self->sent_s[(self->answered + 1) % REMEMBERED_VIEWS];
        double bin = remembered ? fmin((now_s - sent_s) / BIN_S, DELAY_BINS - 1) : DELAY_BINS - 1;
        double quarter = QUARTERS * (sent_s - own->start_s) / (own->end_s - own->start_s);
        if (quarter >= 0 && quarter < QUARTERS && !self->stalls)
            own->delays[(int)quarter][(int)bin]++;
    }
}

static void listen_to(void *context, const json_t *header, size_t size) {
    viewer *self = context;
    const char *type = "";
    json_int_t seq = 0, id = 0, width = 0;
    double clock_s = 0;
    json_unpack((json_t *)header, "{ss s?I s?I s?{s?I s?F}}", "type", &type, "seq", &seq, "id", &id,
                "about", "width", &width, "clock_s", &clock_s);
    if (seq)
        self->lost |= !vw_line_send(&self->line, "{\"type\":\"ack\",\"seq\":%lld}", seq);
    self->refused |= strcmp(type, "error") == 0;
    if (strcmp(type, "picture") != 0)
        return;
    double now_s = vw_now_s();
    note_delays(self, id, now_s);
    if (now_s >= self->crew->start_s && now_s < self->crew->end_s) {
        self->pictures++;
        self->frames += clock_s != self->clock_s;
        self->bytes += size;
        self->width += width;
    }
    self->clock_s = clock_s;
}

static void send_view(viewer *self, double now_s) {
    const vw_audience *audience = self->crew->audience;
    double turned_s = (double)++self->view / self->frame_rate;
    double yaw_deg =
        remainder(137.507764 * self->number + (10 + self->number % 23) * turned_s, 360);
    double pitch_deg = 35 * sin(self->number + turned_s / 2);
    self->sent_s[self->view % REMEMBERED_VIEWS] = now_s;
    self->view_due_s = fmax(self->view_due_s + 1 / self->frame_rate, now_s - 1);
    self->lost |=
        !vw_line_send(&self->line,
                      "{\"type\":\"view\",\"id\":%" PRId64
                      ",\"moving\":true,\"adapt\":%s,\"view\":{\"yaw_deg\":%.3f,"
                      "\"pitch_deg\":%.3f,\"fov_deg\":90,\"size\":[%d,%d],\"quality\":%d}}",
                      self->view, audience->adapt ? "true" : "false", yaw_deg, pitch_deg,
                      audience->width, audience->height, audience->quality);
}

// A slow link delivers bytes at its rate, with a buffer of any length in front of it.
static void read_slowly(viewer *self, double now_s) {
    double earned = (now_s - self->allowed_s) * self->crew->audience->link_bytes_per_s;
    self->allowance += earned;
    self->allowed_s = now_s;
    ssize_t count = self->allowance >= 1
                        ? vw_line_receive(&self->line, (size_t)self->allowance, listen_to, self)
                        : 0;
    self->lost |= count < 0;
    self->allowance = fmod(self->allowance, 1); // an idle link saves nothing up
}

static bool is_watching(const viewer *self, double now_s) {
    return !self->lost && !self->refused && !(self->stalls && now_s > self->crew->start_s);
}

static void *run_crew(void *argument) {
    crew *self = argument;
    const vw_audience *audience = self->audience;
    int poller = epoll_create1(EPOLL_CLOEXEC);
    for (viewer *each = self->first; each < self->end && !audience->link_bytes_per_s; each++)
        each->lost |= epoll_ctl(poller, EPOLL_CTL_ADD, each->line.socket,
                                &(struct epoll_event){EPOLLIN, {.ptr = each}}) != 0;
    for (double now_s; (now_s = vw_now_s()) < self->end_s;) {
        for (viewer *each = self->first; each < self->end; each++) {
            if (is_watching(each, now_s) && now_s >= each->view_due_s)
                send_view(each, vw_now_s());
            if (is_watching(each, now_s) && audience->link_bytes_per_s)
                read_slowly(each, now_s);
        }
        struct epoll_event events[EVENTS];
        int count = epoll_wait(poller, events, EVENTS, 1);
        for (int i = 0; i < count; i++) {
            viewer *each = events[i].data.ptr;
            if (is_watching(each, now_s))
                each->lost |= vw_line_receive(&each->line, SIZE_MAX, listen_to, each) < 0;
            else
                epoll_ctl(poller, EPOLL_CTL_DEL, each->line.socket, NULL);
        }
    }
    close(poller);
    return NULL;
}

static json_t *rounded(double value, double steps) {
    return isfinite(value) ? json_real(round(value * steps) / steps) : json_null();
}

// Over the quarters of the run from `first` to `last`.
static json_t *delay_ms(const crew *crews, int count, int first, int last, double share) {
    uint64_t total = 0;
    for (int pass = 0; pass < 2; pass++)
        for (uint64_t bin = 0, sum = 0; bin < DELAY_BINS; bin++) {
            for (int i = 0; i < count; i++)
                for (int quarter = first; quarter <= last; quarter++)
                    sum += crews[i].delays[quarter][bin];
            if (pass == 0)
                total = sum;
            else if (total && (double)sum >= share * (double)total)
                return rounded((double)(bin + 1) * BIN_S * 1e3, 10);
        }
    return json_null();
}

static json_t *summarise(const vw_audience *audience, const viewer *viewers, const crew *crews) {
    int served = 0, refused = 0, lost = 0;
    double pictures = 0, frames = 0, due = 0, bytes = 0, width = 0, fewest = INFINITY;
    for (const viewer *each = viewers; each < viewers + audience->viewers; each++) {
        refused += each->refused;
        lost += each->lost;
        if (each->stalls || each->refused)
            continue;
        served++;
        pictures += (double)each->pictures;
        frames += (double)each->frames;
        due += each->frame_rate * audience->duration_s;
        bytes += (double)each->bytes;
        width += (double)each->width;
        fewest = fmin(fewest, (double)each->pictures);
    }
    double seconds = audience->duration_s;
    int threads = audience->threads;
    return json_pack("{si si si si so so so so so so so so so so so}", "viewers", served, "stalled",
                     audience->stalled, "refused", refused, "lost", lost, "pictures_per_s",
                     rounded(pictures / served / seconds, 100), "slowest_pictures_per_s",
                     rounded(fewest / seconds, 100), "skipped_percent",
                     rounded(100 * (due - fmin(frames, due)) / due, 100), "megabytes_per_s",
                     rounded(bytes / seconds / 1e6, 100), "picture_bytes",
                     rounded(bytes / pictures, 1), "picture_width", rounded(width / pictures, 1),
                     "delay_median_ms", delay_ms(crews, threads, 0, QUARTERS - 1, 0.5),
                     "delay_p99_ms", delay_ms(crews, threads, 0, QUARTERS - 1, 0.99),
                     "delay_most_ms", delay_ms(crews, threads, 0, QUARTERS - 1, 1),
                     "delay_first_quarter_ms", delay_ms(crews, threads, 0, 0, 0.5),
                     "delay_last_quarter_ms",
                     delay_ms(crews, threads, QUARTERS - 1, QUARTERS - 1, 0.5));
}

static vw_status seat(const vw_audience *audience, viewer *self, int number) {
    int room = number % audience->rooms;
    const json_t *video =
        json_array_get(audience->videos, room % json_array_size(audience->videos));
    double frame_rate = json_number_value(json_object_get(video, "frame_rate"));
    self->number = number;
    self->frame_rate = frame_rate > 0 ? frame_rate : 30;
    // Spread evenly over the audience.
    self->stalls = (int64_t)number * audience->stalled % audience->viewers < audience->stalled;
    char path[256];
    (void)snprintf(path, sizeof path, "/api/volumes/%.32s/rooms/load-%d-%d/socket?member=%s",
                   json_string_value(json_object_get(video, "id")), getpid(), room,
                   audience->members ? "true" : "false");
    return vw_line_open(&audience->address, audience->host, path, audience->token, &self->line);
}

static vw_status measure(const vw_audience *audience, viewer *viewers, crew *crews) {
    double now_s = vw_now_s();
    vw_status status = vw_ok();
    int started = 0;
    for (; started < audience->threads && !VW_FAILED(status); started += !VW_FAILED(status)) {
        crew *own = &crews[started];
        own->audience = audience;
        own->first = viewers + (int64_t)audience->viewers * started / audience->threads;
        own->end = viewers + (int64_t)audience->viewers * (started + 1) / audience->threads;
        own->start_s = now_s + audience->warm_up_s;
        own->end_s = own->start_s + audience->duration_s;
        for (viewer *each = own->first; each < own->end; each++) {
            each->crew = own;
            each->allowed_s = now_s;
            each->view_due_s = now_s + fmod(0.618034 * each->number, 1) / each->frame_rate;
        }
        status = vw_start_thread(&own->thread, run_crew, own);
    }
    while (started > 0)
        pthread_join(crews[--started].thread, NULL);
    return status;
}

vw_status vw_run_audience(const vw_audience *audience, json_t **report) {
    viewer *viewers = calloc(audience->viewers, sizeof *viewers);
    crew *crews = calloc(audience->threads, sizeof *crews);
    vw_status status = viewers && crews ? vw_ok() : vw_no_memory();
    int seated = 0;
    for (; viewers && seated < audience->viewers && !VW_FAILED(status); seated++)
        status = seat(audience, &viewers[seated], seated);
    if (viewers && crews && !VW_FAILED(status))
        status = measure(audience, viewers, crews);
    if (viewers && crews && !VW_FAILED(status))
        *report = summarise(audience, viewers, crews);
    while (seated > 0)
        vw_line_close(&viewers[--seated].line);
    free(viewers);
    free(crews);
    return status;
}
