// The server's settings: defaults, under the file, under the environment, under the flags.
#pragma once

#include "server/api/service.h"
#include "server/cli/command.h"

// Leaves only the operands in `arguments`. The settings point into `*text`, which the caller frees,
// also after a failure.
vw_status vw_read_settings(vw_arguments *arguments, vw_settings *settings, char **text);
