// The .vxw files that an engine has open. Any thread may call.
#pragma once

#include "server/render/geometry.h"
#include "server/volume/file.h"

#include <pthread.h>
#include <stdatomic.h>

// Nothing above `forgotten` changes while it is open.
typedef struct vw_source {
    vw_file *file;
    const vw_shape *shape;
    const vw_description *description;
    vw_grid grid;
    vw_status drawable; // a volume without a sound grid still has exact slices
    char *path;

    atomic_bool forgotten;
    int holders; // the list's lock guards these two
    struct vw_source *older;
} vw_source;

typedef struct vw_sources {
    pthread_mutex_t lock;
    vw_source *newest;
} vw_sources;

#define VW_NO_SOURCES ((vw_sources){.lock = PTHREAD_MUTEX_INITIALIZER})

// Each is held until it is released. The latest few stay open after that.
vw_status vw_source_open(vw_sources *sources, const char *path, vw_source **source);
void vw_source_hold(vw_sources *sources, vw_source *source);
void vw_source_release(vw_sources *sources, vw_source *source);

// The file at `path`, or with NULL every file, is closed as soon as nothing holds it.
void vw_sources_forget(vw_sources *sources, const char *path);

// Fails if both name a Frame of Reference, and not the same one.
vw_status vw_check_same_frame(const vw_source *source, const vw_source *overlay);
