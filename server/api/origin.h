// Which names the server answers to, and which pages may call it. This stops a web page from
// reaching a local server through the user's browser, by DNS rebinding or otherwise.
#pragma once

#include "server/api/service.h"

// `host` and `origin` are the headers' values. `origin` may be NULL.
vw_status vw_check_host(const vw_settings *settings, const char *host);
vw_status vw_check_origin(const vw_settings *settings, const char *host, const char *origin);
