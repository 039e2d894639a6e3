// JSON and errors as clients see them, over HTTP and over sockets.
#pragma once

#include "server/net/http.h"

#include <jansson.h>

// A new reference to {code, message}.
json_t *vw_error_json(vw_status status);

// These take the reference, which may be NULL for want of memory.
vw_buffer *vw_json_text(json_t *json);
void vw_answer_json(vw_exchange *exchange, int http_status, json_t *json);

// With an `http_status` of 0, the failure's code chooses it.
void vw_answer_error(vw_exchange *exchange, int http_status, vw_status status);

// Parses text that must be a JSON object. No text counts as an empty one.
vw_status vw_parse_object(const char *text, size_t size, json_t **object);
