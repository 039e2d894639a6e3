// One HTTP connection, as the files of this folder share it. It serves one request at a time and
// reads nothing while the application has the exchange.
#pragma once

#include "server/net/http.h"

#include <llhttp.h>

enum {
    VW_MAX_TARGET_BYTES = 32 << 10,
    VW_MAX_HEAD_BYTES = 64 << 10,
    VW_MAX_RESPONSE_HEAD_BYTES = 16 << 10,
};

struct vw_http {
    vw_http_options options;
    uv_tcp_t listener;
    atomic_int census, requests;
    atomic_bool draining;
    int loop_count, next_loop;
    vw_loop *loops[];
};

typedef enum vw_phase { VW_HEAD, VW_BODY, VW_ANSWERING, VW_LINGERING } vw_phase;

// What is forgotten after each request.
typedef struct vw_request_state {
    // The target, then each header's name and value, each with a NUL.
    char *head;
    size_t head_size;
    const char *headers;
    const char *query, *query_end; // decoded names and values, each with a NUL
    bool counted;                  // among the server's requests
    bool head_done, complete, keep_alive, upgrade, old;
    int refusal; // the status for a request that cannot be parsed

    int body_file;
    uint64_t body_limit, body_total;
    vw_received then;
    vw_status body_status;
    vw_socket *socket;

    char *response_head;
    size_t response_head_size;
    vw_stream *stream; // until its last piece has been made
    bool chunked;
    bool finished; // no more parts will be added
} vw_request_state;

typedef struct vw_connection {
    vw_exchange exchange;
    vw_http *http;
    vw_tenant tenant;
    int descriptor;
    uv_tcp_t tcp;
    uv_timer_t timer;
    uv_shutdown_t shutdown;
    int open_handles;
    vw_phase phase;
    bool lent;   // another thread is working on it
    bool broken; // it closes as soon as it is back
    vw_call step;

    llhttp_t parser;
    char *input;
    size_t input_start, input_end;
    vw_request_state request;

    pthread_mutex_t lock; // guards `parts` and request.finished
    vw_buffers parts;
    vw_call flush;
    uv_write_t write;
    vw_buffers writing;
    size_t unwritten;
} vw_connection;

static inline vw_connection *vw_connection_of(const vw_exchange *exchange) {
    return VW_OWNER(exchange, vw_connection, exchange);
}

// connection.c. Accepting takes the descriptor.
void vw_connection_accept(vw_http *http, vw_loop *loop, int descriptor);
void vw_connection_lend(vw_connection *connection, void (*run)(vw_call *));
void vw_connection_expect_progress(vw_connection *connection);
void vw_connection_break(vw_connection *connection);
void vw_connection_finish_request(vw_connection *connection);

// request.c
extern const llhttp_settings_t vw_parser_settings;

// response.c
void vw_connection_flush(vw_call *call);
