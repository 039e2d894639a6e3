// Gives a command the .vxw file of whatever the user named.
#pragma once

#include "protocol/status.h"

#include <limits.h>

typedef struct vw_input {
    char path[PATH_MAX];
    char scratch[PATH_MAX]; // a temporary folder, or empty
} vw_input;

// `path` is a file, folder or archive that holds one volume. A .vxw file is used where it lies; the
// rest is compressed into a temporary one. `labels` marks the values as a label map.
vw_status vw_input_open(const char *path, bool labels, vw_input *input);
void vw_input_close(vw_input *input);
