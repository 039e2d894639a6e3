// The operator's live inputs, from the setting and from URLs among the operands of `serve`.
#pragma once

#include "server/api/service.h"
#include "server/cli/command.h"

// Takes the URLs out of the operands, and leaves the whole list where workers will inherit it. Call
// it before any thread starts.
vw_status vw_gather_live_inputs(const char *setting, vw_arguments *arguments);

// Gives each an entry in the store, with the same ID every time, so that links outlive a restart.
vw_status vw_list_live_inputs(const vw_service *service, int *count);
