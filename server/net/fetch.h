// Asks another server for JSON: the identity provider, and no other. It blocks for a few seconds at
// most, follows no redirects and uses no proxy.
#pragma once

#include "protocol/status.h"

#include <jansson.h>

// A URL must be https, or http to a loopback name.
vw_status vw_check_url(const char *url);

// With a `form` the request is a POST. `authorization` is that header's value, or NULL.
vw_status vw_fetch_json(const char *url, const char *form, const char *authorization,
                        json_t **object);
