#include "server/api/answer.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *name;
    int http_status;
} codes[] = {
    [VW_INVALID] = {"invalid", 400},
    [VW_DAMAGED] = {"damaged", 422},
    [VW_UNSUPPORTED] = {"unsupported", 422},
    [VW_NOT_FOUND] = {"not_found", 404},
    [VW_DENIED] = {"denied", 403},
    [VW_CONFLICT] = {"conflict", 409},
    [VW_LIMIT] = {"limit", 413},
    [VW_NO_MEMORY] = {"no_memory", 503},
    [VW_IO] = {"io", 500},
    [VW_DEVICE] = {"device", 503},
};

json_t *vw_error_json(vw_status status) {
    json_t *message = json_string(status.message);
    if (!message) { // it quotes text that is not UTF-8, or was cut inside a character
        for (char *letter = status.message; *letter; letter++)
            if ((unsigned char)*letter >= 0x80)
                *letter = '?';
        message = json_string(status.message);
    }
    return json_pack("{ss so}", "code", codes[status.code].name, "message", message);
}

vw_buffer *vw_json_text(json_t *json) {
    char *text = json_dumps(json, JSON_COMPACT);
    json_decref(json);
    vw_buffer *buffer = text ? vw_buffer_copy(text, strlen(text)) : NULL;
    free(text);
    return buffer;
}

void vw_answer_json(vw_exchange *exchange, int http_status, json_t *json) {
    vw_http_respond(exchange, http_status, "application/json", vw_json_text(json));
}

void vw_answer_error(vw_exchange *exchange, int http_status, vw_status status) {
    vw_answer_json(exchange, http_status ? http_status : codes[status.code].http_status,
                   vw_error_json(status));
}

vw_status vw_parse_object(const char *text, size_t size, json_t **object) {
    json_error_t error;
    json_t *json = size ? json_loadb(text, size, 0, &error) : json_object();
    if (!json)
        return size ? vw_fail(VW_INVALID, "the JSON is malformed: %s", error.text) : vw_no_memory();
    if (!json_is_object(json)) {
        json_decref(json);
        return vw_fail(VW_INVALID, "the JSON must be an object");
    }
    *object = json;
    return vw_ok();
}
