// Walks through the instances that a WADO-RS URL names, as fast as the client takes the answer.
#pragma once

#include "server/api/dicomweb/bundle.h"
#include "server/export/series.h"

typedef struct vw_retrieval vw_retrieval;

// What a route makes of each instance. `begin` gives `items` their count, where that is not 1.
typedef struct vw_retriever {
    vw_status (*begin)(vw_retrieval *self); // may be NULL
    vw_status (*add)(vw_retrieval *self);   // adds the item to the bundle
} vw_retriever;

struct vw_retrieval {
    vw_visit *visit;
    const vw_retriever *retriever;
    vw_wishes wishes;
    vw_bundle bundle;
    const char *type; // the route's

    // The item in hand.
    vw_series *series;
    size_t index;
    const vw_held *instance;
    char url[VW_RESOURCE_SIZE]; // the instance's
    size_t item, items;
    json_t *attributes, *list; // the route's; they are released with the instance

    json_t *frames; // the URL's frame numbers, from 0, or NULL
    json_t *series_uids;
    size_t next_series, end;
    vw_stream stream;
};

// Reads the client's wishes and the URL, and finds the first instance.
vw_status vw_retrieval_open(vw_visit *visit, vw_retrieval **opened);
void vw_retrieval_close(vw_retrieval *self);

// Moves on to the next instance. After the last, `instance` is NULL.
vw_status vw_retrieval_step(vw_retrieval *self);

// Serves as the rest of a handler, and closes the retrieval. With VW_ALONE, the answer is the first
// item. `status` is that of the handler so far.
vw_status vw_retrieval_answer(vw_retrieval *self, const vw_retriever *retriever, vw_status status);

// The frame of the item in hand: from the URL's list, or else the item's own number.
uint32_t vw_retrieval_frame(const vw_retrieval *self);

// retrieve.c. Serves as a handler that answers with a zip of the files. Takes the series.
vw_status vw_answer_zipped(vw_visit *visit, vw_series *series);
