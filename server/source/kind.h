// The kinds of source besides volumes. Each is stored, listed, shared and asked for pictures as a
// volume is; a kind says only how its files are recognised and how its views are drawn.
#pragma once

#include "server/import/scan.h"
#include "server/volume/engine.h"

struct vw_lane;

// What an engine lends to a kind. It outlives the kind's state.
typedef struct vw_workshop {
    struct vw_device *device;
    struct vw_cache *cache;
    struct vw_sources *sources;
    const json_t *presets;
    uint64_t budget_bytes; // of the cache
} vw_workshop;

typedef struct vw_source_kind {
    const char *name; // in entries and URLs, and the suffix of its stored files

    // These run where files are imported. `facts` is a new object with `format`, a `summary` for
    // people, and whatever else the kind's entries show. `alone` says that the import holds no
    // volume. VW_NOT_FOUND means that the file is not of this kind after all.
    bool (*recognises)(const vw_head *head, const char *name);
    vw_status (*describe)(const char *path, const char *name, bool alone, json_t **facts);

    // These run in an engine, with several answers at once. A request's path is a kept file's.
    vw_status (*open)(const vw_workshop *workshop, void **state);
    vw_status (*answer)(void *state, struct vw_lane *lane, const vw_request *request,
                        vw_answer *answer);
    void (*forget)(void *state, const char *path);
    void (*close)(void *state);
} vw_source_kind;

enum { VW_MAX_KINDS = 4 };

// Those of this build, up to a NULL.
extern const vw_source_kind *const vw_kinds[VW_MAX_KINDS];

// The index of a stored file's kind, or -1.
int vw_kind_of(const char *path);
