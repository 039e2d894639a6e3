// Reads the keys of a JSON object from a client into a struct, as a table describes them.
#pragma once

#include "protocol/status.h"

#include <jansson.h>

typedef enum vw_key_kind {
    VW_KEY_FLAG,    // bool
    VW_KEY_NUMBERS, // double; an array where `count` is over 1
    VW_KEY_WHOLES,  // int, likewise
    VW_KEY_CHOICE,  // int: a place among the first `count` of `names`
    VW_KEY_OTHER,   // known, and read by the caller
} vw_key_kind;

typedef struct vw_key {
    const char *name; // NULL ends a table
    vw_key_kind kind;
    void *value; // stays as it is where the key is absent or null
    size_t count;
    double least, most;
    const char *const *names;
} vw_key;

// `what` names the object in messages. NULL counts as an empty object.
vw_status vw_read_keys(const json_t *object, const char *what, const vw_key *keys);

// NULL where the key is absent or null.
const json_t *vw_given(const json_t *object, const char *name);

// Whether `json` is an array of `count` numbers, none beyond `most` either way.
bool vw_read_numbers(const json_t *json, size_t count, double most, double *numbers);

// Fails with `problem`, then the client's text, cut short and without control characters.
vw_status vw_fail_quoting(const char *problem, const char *text);
