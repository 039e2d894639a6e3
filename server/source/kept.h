// The stored file of a source that is not a volume: its entry as one line of JSON, and then the
// original's bytes. So the catalogue reads no user's format, and `tail -n +2` gives the original.
// Any thread may call.
#pragma once

#include "server/store/store.h"

typedef struct vw_kept {
    json_t *entry; // kind, name, version, and what the kind's `describe` gave
    int descriptor;
    uint64_t offset, size; // of the original
} vw_kept;

// By its name alone.
bool vw_is_kept(const char *path);

vw_status vw_kept_open(const char *path, vw_kept *kept);
void vw_kept_close(vw_kept *kept);

// Gives `entry` its version, a hash of the original, and writes a durable file. Without an
// `original` the version is a hash of the entry.
vw_status vw_kept_write(const char *path, json_t *entry, const char *original);

vw_status vw_kept_verify(const char *path);
