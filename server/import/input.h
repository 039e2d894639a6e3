// Gives a command the .vxw file of whatever the user named.
#pragma once

#include "server/import/scan.h"

#include <limits.h>

typedef struct vw_input {
    char path[PATH_MAX];
    char scratch[PATH_MAX]; // a temporary folder, or empty
} vw_input;

// `path` is a file, folder or archive that holds one volume. A .vxw file is used where it lies; the
// rest is compressed into a temporary one. `labels` marks the values as a label map.
vw_status vw_input_open(const char *path, bool labels, vw_input *input);
void vw_input_close(vw_input *input);

// Writes the one volume that `input` holds. Any file that cannot be read fails it, so the result is
// never short. `warnings`, unless NULL, gets a new reference to an array of text, or NULL.
vw_status vw_compress(const char *input, const char *output, const vw_scan_options *options,
                      json_t **warnings);
