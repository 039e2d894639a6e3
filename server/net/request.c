// Collects a request as llhttp parses it. The parser pauses after the headers and at the end.
#include "server/net/connection.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static vw_request_state *request_of(llhttp_t *parser) {
    return &VW_OWNER(parser, vw_connection, parser)->request;
}

static int add_to_head(llhttp_t *parser, const char *bytes, size_t size) {
    vw_request_state *request = request_of(parser);
    if (request->head_done) // trailers
        return 0;
    size_t limit = request->headers ? VW_MAX_HEAD_BYTES : VW_MAX_TARGET_BYTES;
    if (request->head_size + size > limit) {
        request->refusal = request->headers ? HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE
                                            : HTTP_STATUS_URI_TOO_LONG;
        return -1;
    }
    if (!request->head)
        request->head = malloc(VW_MAX_HEAD_BYTES);
    if (!request->head)
        return -1;
    memcpy(request->head + request->head_size, bytes, size);
    request->head_size += size;
    return 0;
}

static int end_field(llhttp_t *parser) {
    return add_to_head(parser, "", 1);
}

static int end_target(llhttp_t *parser) {
    vw_request_state *request = request_of(parser);
    if (end_field(parser) != 0)
        return -1;
    request->headers = request->head + request->head_size;
    return 0;
}

static int end_value(llhttp_t *parser) {
    vw_request_state *request = request_of(parser);
    while (!request->head_done && isblank((unsigned char)request->head[request->head_size - 1]))
        request->head_size--;
    return end_field(parser);
}

// Turns "a=1&b=2" into "a\01\0b\02\0" in place, and drops names without a value. Returns the end,
// or NULL for a bad escape.
static char *decode_query(char *query) {
    char *out = query;
    for (char *rest = query, *pair; (pair = strsep(&rest, "&"));) {
        const char *equals = strchr(pair, '=');
        if (!equals)
            continue;
        for (const char *in = pair; *in; in++) {
            char letter = in == equals ? '\0' : *in == '+' ? ' ' : *in;
            if (letter == '%') {
                if (!isxdigit((unsigned char)in[1]) || !isxdigit((unsigned char)in[2]))
                    return NULL;
                letter = (char)strtol((char[]){in[1], in[2], '\0'}, NULL, 16);
                if (!letter)
                    return NULL;
                in += 2;
            }
            *out++ = letter;
        }
        *out++ = '\0';
    }
    return out;
}

static int end_head(llhttp_t *parser) {
    vw_connection *connection = VW_OWNER(parser, vw_connection, parser);
    vw_request_state *request = &connection->request;
    if (parser->http_major != 1)
        return -1;
    char *query = strchr(request->head, '?');
    if (query) {
        *query++ = '\0';
        request->query = query;
        request->query_end = decode_query(query);
        if (!request->query_end)
            return -1;
    }
    connection->exchange.method = llhttp_method_name(parser->method);
    connection->exchange.path = request->head;
    request->head_done = true;
    request->old = parser->http_minor == 0;
    request->keep_alive = llhttp_should_keep_alive(parser) && !request->old;
    // Unless the application upgrades, this stays an ordinary request.
    request->upgrade = parser->upgrade;
    parser->upgrade = 0;
    bool has_body = parser->content_length > 0 || (parser->flags & F_TRANSFER_ENCODING);
    return has_body ? HPE_PAUSED : 0;
}

static int add_to_body(llhttp_t *parser, const char *bytes, size_t size) {
    vw_connection *connection = VW_OWNER(parser, vw_connection, parser);
    vw_exchange *exchange = &connection->exchange;
    connection->request.body_total += size;
    if (connection->request.body_total > connection->request.body_limit)
        return -1;
    memcpy(exchange->body + exchange->body_size, bytes, size);
    exchange->body_size += size;
    return 0;
}

static int end_message(llhttp_t *parser) {
    request_of(parser)->complete = true;
    return HPE_PAUSED;
}

const llhttp_settings_t vw_parser_settings = {
    .on_url = add_to_head,
    .on_url_complete = end_target,
    .on_header_field = add_to_head,
    .on_header_field_complete = end_field,
    .on_header_value = add_to_head,
    .on_header_value_complete = end_value,
    .on_headers_complete = end_head,
    .on_body = add_to_body,
    .on_message_complete = end_message,
};

static const char *find_value(const char *pairs, const char *end, const char *name) {
    while (pairs != end) {
        const char *value = pairs + strlen(pairs) + 1;
        if (strcasecmp(pairs, name) == 0)
            return value;
        pairs = value + strlen(value) + 1;
    }
    return NULL;
}

const char *vw_http_header(const vw_exchange *exchange, const char *name) {
    const vw_request_state *request = &vw_connection_of(exchange)->request;
    return find_value(request->headers, request->head + request->head_size, name);
}

const char *vw_http_parameter(const vw_exchange *exchange, const char *name) {
    const vw_request_state *request = &vw_connection_of(exchange)->request;
    return find_value(request->query, request->query_end, name);
}

const char *vw_http_next_parameter(const vw_exchange *exchange, const char **name) {
    const vw_request_state *request = &vw_connection_of(exchange)->request;
    const char *next = *name ? *name : request->query;
    for (int skipped = 0; *name && skipped < 2; skipped++)
        next += strlen(next) + 1;
    *name = next;
    return next == request->query_end ? NULL : next + strlen(next) + 1;
}
