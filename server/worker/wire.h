// What the server and a worker process say to each other. Both run the same program.
//
// The worker's standard input is a packet socket. The worker sends a vw_worker_news on it when it
// has started and every second after, and receives vw_worker_orders. It ends when that
// socket does. Each lane has a stream socket of its own, with one question at a time.
#pragma once

#include "server/volume/engine.h"

#include <limits.h>

enum { VW_FIRST_LANE = 3, VW_MAX_LANES = 24, VW_REPORT_BYTES = 2048 };

typedef struct vw_worker_news {
    vw_status status;
    int lanes;
    int gpus;                     // in the machine, if the worker was asked for "auto"
    char report[VW_REPORT_BYTES]; // vw_engine_report, as text
} vw_worker_news;

// Forgets a deleted file, or with an empty path, abandons a question.
typedef struct vw_worker_order {
    uint64_t number;
    int lane;
    char path[PATH_MAX];
} vw_worker_order;

// Followed by the path, the overlay's path and the parameters' JSON, each with a NUL.
typedef struct vw_question_head {
    vw_question question;
    uint32_t size;
    uint64_t number; // counts up from 1
} vw_question_head;

// Followed by the JSON about the answer, and then its bytes.
typedef struct vw_answer_head {
    vw_status status;
    uint64_t about_size, size;
} vw_answer_head;

// The worker's side: serves until the server goes.
vw_status vw_worker_run(const vw_engine_options *options);
