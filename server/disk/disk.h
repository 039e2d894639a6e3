// Files and folders, with failures as vw_status. Any thread may call.
#pragma once

#include "protocol/status.h"

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

// Formats a path, and fails where it would not fit.
__attribute__((format(printf, 2, 3))) vw_status vw_path(char path[PATH_MAX], const char *format,
                                                        ...);
const char *vw_base_name(const char *path);
bool vw_has_suffix(const char *text, const char *suffix); // in any letter case

// All of the bytes or a failure. Reading past the end is VW_DAMAGED.
vw_status vw_disk_read(int descriptor, void *bytes, size_t size, uint64_t offset);
vw_status vw_disk_write(int descriptor, const void *bytes, size_t size);

// The whole file, from malloc, with a NUL after it.
vw_status vw_disk_load(const char *path, uint8_t **bytes, size_t *size);
// Creates a file that is private to the user. It must not exist yet.
vw_status vw_disk_save(const char *path, const void *bytes, size_t size, bool durable);

// Makes room for one more item in `*list`, an array from malloc that only ever grew this way.
bool vw_grow(void *list, size_t count, size_t item_size);

// Private to the user. It may exist already.
vw_status vw_make_folder(const char *path);
vw_status vw_make_folders(const char *path); // and those above it
// Visits a folder's entries in no particular order, without "." and "..".
typedef vw_status (*vw_name_visitor)(void *context, const char *folder, const char *name);
vw_status vw_each_name(const char *folder, vw_name_visitor visit, void *context);
// Makes the folder's entries durable.
vw_status vw_sync_folder(const char *path);
// Follows no links.
void vw_remove_tree(const char *path);

// Makes a private folder in `parent`, or in the system's temporary folder if that is NULL. It is
// also removed when SIGINT, SIGTERM or SIGHUP ends the process, so this is for commands, not
// servers.
vw_status vw_scratch_open(const char *parent, char folder[PATH_MAX]);
void vw_scratch_close(const char *folder);

// A file that appears at its path whole or not at all.
typedef struct vw_draft {
    int descriptor;
    char path[PATH_MAX], folder[PATH_MAX], scratch[PATH_MAX], temporary[PATH_MAX];
} vw_draft;

vw_status vw_draft_open(const char *path, vw_draft *draft);
// Puts the file in place if `status` is a success, and otherwise discards it. Returns the outcome.
vw_status vw_draft_close(vw_draft *draft, vw_status status);
