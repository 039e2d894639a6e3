// Decides what a new file means for its shelf, and puts it there. For intake.c.
#pragma once

#include "server/import/scan.h"

typedef struct vw_shelving {
    char store[PATH_MAX];
    char scratch[PATH_MAX]; // in the store, so that files move by renaming
    json_t *identities;     // of the stored files that have been read, by name
    size_t recalled;
} vw_shelving;

// Each gives a new reference to the report's line, whose `outcome` says what became of the file.
vw_status vw_shelve_volume(vw_shelving *shelving, const vw_original *source, const char *path,
                           json_t **line);
vw_status vw_shelve_object(vw_shelving *shelving, const vw_object *object, json_t **line);
// For another kind of source. `entry` has its kind and name; `original` is as for vw_kept_write.
vw_status vw_shelve_kept(vw_shelving *shelving, json_t *entry, const char *original, json_t **line);

// Writes out the stored instances that a stack lacks, and adds them to the scan.
vw_status vw_recall(vw_shelving *shelving, vw_scan *scan, const vw_stack *stack);
