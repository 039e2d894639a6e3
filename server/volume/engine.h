// Answers requests about stored volumes on one device: pictures, exact slices and picked values.
//
// An engine holds the open files and the brick cache that all users share. It keeps nothing that
// cannot be rebuilt from the files. Up to vw_engine_lanes threads may ask at once, and their
// reading, uploads, kernels and encoding overlap.
#pragma once

#include "protocol/status.h"

#include <jansson.h>
#include <stdatomic.h>
#include <stdint.h>

typedef struct vw_engine vw_engine;

typedef struct vw_engine_options {
    const char *device;    // as vw_device_open takes it
    uint64_t budget_bytes; // of device memory; 0 means 40% of what is free
    int lanes;             // 0 means as many as keep the device busy
} vw_engine_options;

// The last two are a playback's; server/panorama/kind.h has them.
typedef enum vw_question {
    VW_ASK_PICTURE,
    VW_ASK_SLICE,
    VW_ASK_PICK,
    VW_ASK_TICK,
    VW_ASK_VIEWPORTS
} vw_question;

typedef struct vw_request {
    vw_question question;
    const char *path;             // of a stored file, never taken from a client
    const char *overlay_path;     // or NULL
    const json_t *parameters;     // from the client, unchecked: a view, a slice or a pick
    const atomic_bool *abandoned; // or NULL; once it is true, a picture soon fails with VW_CONFLICT
} vw_request;

typedef struct vw_answer {
    json_t *about;  // for the client
    uint8_t *bytes; // the encoded picture or slice, from malloc; NULL for a pick
    size_t size;
} vw_answer;

vw_status vw_engine_open(const vw_engine_options *options, vw_engine **opened);
void vw_engine_close(vw_engine *engine);

int vw_engine_lanes(const vw_engine *engine);
bool vw_engine_is_cpu(const vw_engine *engine);

// A new reference: the device's model, the budget, what the cache holds, and counters.
json_t *vw_engine_report(vw_engine *engine);

// After VW_DEVICE the engine is of no more use, and its process should end.
vw_status vw_engine_answer(vw_engine *engine, const vw_request *request, vw_answer *answer);
void vw_answer_free(vw_answer *answer);

// Drops what is cached for a file that was deleted.
void vw_engine_forget(vw_engine *engine, const char *path);

// For tests of recovery; no request can reach it. The next answer meets a fault: VW_NO_MEMORY, or
// VW_DEVICE, which on CUDA is a real error that ends the context.
void vw_engine_inject_fault(vw_engine *engine, vw_code fault);

// A new reference: an object of the built-in presets by name, each a partial view.
json_t *vw_presets(void);
