// The operator's live inputs. Their URLs may hold passwords, so the store and the clients know only
// their names, and workers inherit the list in their environment.
#pragma once

#include "protocol/status.h"

#define VW_LIVE_VARIABLE "VOXWIRE_LIVE"

enum { VW_LIVE_NAME_SIZE = 65, VW_LIVE_URL_SIZE = 2048 };

typedef struct vw_live_input {
    char name[VW_LIVE_NAME_SIZE], url[VW_LIVE_URL_SIZE];
} vw_live_input;

bool vw_is_live_url(const char *text);

// Takes the first NAME=URL off a list with spaces between them. VW_NOT_FOUND is its end.
vw_status vw_next_live_input(const char **list, vw_live_input *input);

// Looks in the environment's list.
vw_status vw_find_live_input(const char *name, vw_live_input *input);
