// The server's log: a line of JSON on standard error for each event. Nothing that names a patient
// or opens a door may go into it. Any thread may call.
#pragma once

#include <jansson.h>

// `level` is "info" or "error". Takes the reference to `fields`, an object or NULL.
void vw_log(const char *level, const char *event, json_t *fields);
