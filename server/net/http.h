// HTTP/1.1 on several event loops.
//
// Each request is handed to the application as an exchange, on a pool thread, as soon as its
// headers are in. The application then owns it, may pass it to any thread, and gives it back with
// exactly one of the calls marked "last".
#pragma once

#include "server/net/socket.h"
#include "server/net/tls.h"

typedef struct vw_http vw_http;

typedef struct vw_exchange {
    const char *method;
    const char *path; // as sent, without the query
    vw_loop *loop;
    void *context; // from vw_http_options
    void *memo;    // the application's; it lasts, and is freed, with the connection
    char *body;    // after vw_http_receive without a file
    size_t body_size;
} vw_exchange;

typedef struct vw_http_options {
    struct sockaddr_storage address;
    int loops;
    int most_connections;
    double timeout_s; // for a request's headers, and for any progress of a body either way
    vw_tls *tls;      // or NULL
    vw_pool *pool;
    void (*handle)(vw_exchange *exchange);
    void (*answered)(const vw_exchange *exchange, int status); // any thread; must not block
    void *context;
} vw_http_options;

// Parses HOST:PORT, where HOST is a name, an IPv4 address, or an IPv6 address in brackets.
vw_status vw_resolve_address(const char *text, struct sockaddr_storage *address);
bool vw_is_loopback(const struct sockaddr_storage *address);

// Binds, and accepts whenever the caller runs `listening`.
vw_status vw_http_open(const vw_http_options *options, uv_loop_t *listening, vw_http **opened);
int vw_http_port(const vw_http *http);
int vw_http_connections(const vw_http *http); // any thread; WebSockets included

// Draining closes the listener, and each connection after its next response. Stopping does that
// too, and tells all connections to end. Closing waits for them, so the application must first give
// back every exchange.
void vw_http_drain(vw_http *http);
int vw_http_requests(const vw_http *http); // those that have not been answered in full
void vw_http_stop(vw_http *http);
void vw_http_close(vw_http *http);

// These return NULL where there is none. Parameters come decoded.
const char *vw_http_header(const vw_exchange *exchange, const char *name);
const char *vw_http_parameter(const vw_exchange *exchange, const char *name);
// Steps through all parameters and returns each value. `name` starts as NULL.
const char *vw_http_next_parameter(const vw_exchange *exchange, const char **name);

// Last. Reads a body of at most `limit` bytes into `file`, or with -1 into memory. Then, whatever
// happened, hands the exchange to `then` on a pool thread.
typedef void (*vw_received)(vw_exchange *exchange, vw_status status);
void vw_http_receive(vw_exchange *exchange, int file, uint64_t limit, vw_received then);

// A value of 4 KiB or more is left out.
__attribute__((format(printf, 3, 4))) void
vw_http_add_header(vw_exchange *exchange, const char *name, const char *format, ...);

// Last. It takes `body`. Without a `type` there is no body.
void vw_http_respond(vw_exchange *exchange, int status, const char *type, vw_buffer *body);

// A body that is made piece by piece, as fast as the client takes it.
typedef struct vw_stream {
    // Runs on `pool`, or with NULL on the server's. Adds pieces, or sets `ended`, or both. A
    // failure cuts the response short, which the client can tell.
    vw_status (*next)(struct vw_stream *stream, vw_buffers *pieces);
    void (*close)(struct vw_stream *stream); // any thread, also after the exchange has gone
    vw_pool *pool;
    uint64_t size; // of the whole body, or 0 if it is not known
    bool ended;
} vw_stream;

// Both take their source, and make its first pieces at once. They are last unless that fails.
vw_status vw_http_respond_stream(vw_exchange *exchange, int status, const char *type,
                                 vw_stream *stream);
vw_status vw_http_respond_file(vw_exchange *exchange, int status, const char *type, int file,
                               uint64_t offset, uint64_t size);

// A response of short lines as they come. Ending is last.
void vw_http_begin_lines(vw_exchange *exchange, const char *type);
void vw_http_send_line(vw_exchange *exchange, const char *line);
void vw_http_end_lines(vw_exchange *exchange);

// Checks a WebSocket handshake. If it passed, upgrading may be last.
vw_status vw_http_check_upgrade(const vw_exchange *exchange);
void vw_http_upgrade(vw_exchange *exchange, vw_socket *socket);
