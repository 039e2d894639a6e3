// A client's question as a job for the scheduler, whether it came by HTTP or on a socket.
#pragma once

#include "server/api/access.h"
#include "server/api/service.h"

// The owner sets the store, the principal, and the job's account, path and `done`.
typedef struct vw_work {
    vw_job job;
    vw_store *store;
    const vw_principal *principal;
    char overlay[VW_ID_SIZE];
} vw_work;

// Never blocks. An overlay is checked and looked up each time, just before the job runs.
vw_status vw_work_set(vw_work *work, vw_question question, const json_t *parameters);

// Frees the question and the answer.
void vw_work_clear(vw_work *work);
