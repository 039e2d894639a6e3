#include "server/render/source.h"

#include <stdlib.h>
#include <string.h>

enum { IDLE_SOURCES = 32 };

static void close_source(vw_source *source) {
    vw_grid_close(&source->grid);
    if (source->file)
        vw_file_close(source->file);
    free(source->path);
    free(source);
}

static vw_status open_source(const char *path, vw_source **opened) {
    vw_source *source = calloc(1, sizeof *source);
    if (!source)
        return vw_no_memory();
    source->path = strdup(path);
    vw_status status =
        source->path ? vw_file_open(path, VW_WHOLE_FILE, &source->file) : vw_no_memory();
    if (VW_FAILED(status)) {
        close_source(source);
        return status;
    }
    source->shape = vw_file_shape(source->file);
    source->description = vw_file_description(source->file);
    source->drawable = vw_grid_open(source->shape, source->description, &source->grid);
    *opened = source;
    return vw_ok();
}

// Holds the source of `path` and makes it the newest. If there is none, `fresh` becomes it.
static vw_source *find(vw_sources *sources, const char *path, vw_source *fresh) {
    pthread_mutex_lock(&sources->lock);
    vw_source **place = &sources->newest;
    while (*place && ((*place)->forgotten || strcmp((*place)->path, path) != 0))
        place = &(*place)->older;
    vw_source *found = *place ? *place : fresh;
    if (found) {
        *place = found->older;
        found->older = sources->newest;
        sources->newest = found;
        found->holders++;
    }
    pthread_mutex_unlock(&sources->lock);
    return found;
}

vw_status vw_source_open(vw_sources *sources, const char *path, vw_source **source) {
    *source = find(sources, path, NULL);
    if (*source)
        return vw_ok();
    vw_source *fresh = NULL;
    VW_TRY(open_source(path, &fresh));
    *source = find(sources, path, fresh);
    if (fresh && *source != fresh)
        close_source(fresh);
    return vw_ok();
}

void vw_source_hold(vw_sources *sources, vw_source *source) {
    pthread_mutex_lock(&sources->lock);
    source->holders++;
    pthread_mutex_unlock(&sources->lock);
}

static void close_idle(vw_sources *sources) {
    int idle = 0;
    for (vw_source **place = &sources->newest; *place;) {
        vw_source *source = *place;
        if (source->holders == 0 && (source->forgotten || ++idle > IDLE_SOURCES)) {
            *place = source->older;
            close_source(source);
        } else {
            place = &source->older;
        }
    }
}

void vw_source_release(vw_sources *sources, vw_source *source) {
    if (!source)
        return;
    pthread_mutex_lock(&sources->lock);
    if (--source->holders == 0)
        close_idle(sources);
    pthread_mutex_unlock(&sources->lock);
}

void vw_sources_forget(vw_sources *sources, const char *path) {
    pthread_mutex_lock(&sources->lock);
    for (vw_source *source = sources->newest; source; source = source->older)
        if (!path || strcmp(source->path, path) == 0)
            source->forgotten = true;
    close_idle(sources);
    pthread_mutex_unlock(&sources->lock);
}

vw_status vw_check_same_frame(const vw_source *source, const vw_source *overlay) {
    json_t *identities[2] = {NULL, NULL};
    vw_status status = vw_file_identity(source->file, &identities[0]);
    if (!VW_FAILED(status))
        status = vw_file_identity(overlay->file, &identities[1]);
    const json_t *own = json_object_get(identities[0], "frame_of_reference_uid");
    const json_t *other = json_object_get(identities[1], "frame_of_reference_uid");
    if (json_string_length(own) && json_string_length(other) && !json_equal(own, other))
        status = vw_fail(VW_CONFLICT, "the overlay has another Frame of Reference, so the two may "
                                      "not line up; set overlay.force to draw it anyway");
    json_decref(identities[0]);
    json_decref(identities[1]);
    return status;
}
