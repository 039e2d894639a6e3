// Reads a command's options from a file of `name = value` lines.
#pragma once

#include "server/cli/command.h"

// Text options point into `*text`, which the caller frees, also after a failure.
vw_status vw_read_config(const char *path, const vw_option *options, char **text);

// Sets options from variables such as VOXWIRE_MAX_UPLOAD.
vw_status vw_read_environment(const vw_option *options);
