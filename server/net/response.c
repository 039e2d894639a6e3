// Writes responses. Any thread adds parts; the loop writes them, and asks a stream for more.
#include "server/net/connection.h"

#include "server/net/log.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PARTS_PER_WRITE = 64 };

void vw_http_add_header(vw_exchange *exchange, const char *name, const char *format, ...) {
    vw_request_state *request = &vw_connection_of(exchange)->request;
    if (!request->response_head)
        request->response_head = malloc(VW_MAX_RESPONSE_HEAD_BYTES);
    if (!request->response_head)
        return;
    char value[VW_MAX_RESPONSE_HEAD_BYTES / 4];
    va_list arguments;
    va_start(arguments, format);
    size_t length = vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);
    if (length >= sizeof value)
        return;
    for (char *letter = value; *letter; letter++)
        if ((unsigned char)*letter < ' ')
            *letter = ' ';
    size_t room = VW_MAX_RESPONSE_HEAD_BYTES - request->response_head_size;
    size_t size = snprintf(request->response_head + request->response_head_size, room, "%s: %s\r\n",
                           name, value);
    if (size < room)
        request->response_head_size += size;
}

static vw_buffer *make_head(vw_exchange *exchange, int status) {
    vw_request_state *request = &vw_connection_of(exchange)->request;
    const vw_http *http = vw_connection_of(exchange)->http;
    http->options.answered(exchange, status);
    request->keep_alive &= !http->draining;
    if (!request->keep_alive || !request->complete)
        vw_http_add_header(exchange, "Connection", "close");
    const char *constant = llhttp_status_name(status); // "NOT_FOUND"
    char reason[40] = "";
    for (size_t i = 0; constant[i] && i < sizeof reason - 1; i++)
        reason[i] = constant[i] == '_' ? ' ' : constant[i];
    return vw_buffer_format("HTTP/1.1 %d %s\r\n%.*s\r\n", status, reason,
                            (int)request->response_head_size,
                            request->response_head ? request->response_head : "");
}

// Either part may be NULL. After the last, the caller must not touch the connection.
static void add_parts(vw_connection *connection, vw_buffer *first, vw_buffer *second, bool last) {
    pthread_mutex_lock(&connection->lock);
    if (first)
        STAILQ_INSERT_TAIL(&connection->parts, first, link);
    if (second)
        STAILQ_INSERT_TAIL(&connection->parts, second, link);
    connection->request.finished = last;
    vw_loop_post(connection->exchange.loop, &connection->flush);
    pthread_mutex_unlock(&connection->lock);
}

static void close_stream(vw_request_state *request) {
    if (request->stream)
        request->stream->close(request->stream);
    request->stream = NULL;
}

// With nothing more to write and no keep-alive, the client sees the connection end.
static void give_up(vw_connection *connection) {
    connection->request.keep_alive = false;
    close_stream(&connection->request);
    add_parts(connection, NULL, NULL, true);
}

static bool wants_body(const vw_exchange *exchange) {
    return strcmp(exchange->method, "HEAD") != 0;
}

void vw_http_respond(vw_exchange *exchange, int status, const char *type, vw_buffer *body) {
    if (type && !body)
        status = HTTP_STATUS_SERVICE_UNAVAILABLE; // out of memory
    if (type)
        vw_http_add_header(exchange, "Content-Type", "%s", type);
    if (status != HTTP_STATUS_NO_CONTENT && status != HTTP_STATUS_NOT_MODIFIED)
        vw_http_add_header(exchange, "Content-Length", "%zu", body ? body->size : 0);
    vw_buffer *head = make_head(exchange, status);
    if (!head || !wants_body(exchange)) {
        free(body);
        body = NULL;
    }
    if (head)
        add_parts(vw_connection_of(exchange), head, body, true);
    else
        give_up(vw_connection_of(exchange));
}

static size_t size_of(const vw_buffers *pieces) {
    size_t size = 0;
    const vw_buffer *piece = NULL;
    STAILQ_FOREACH(piece, pieces, link)
    size += piece->size;
    return size;
}

// Makes the pieces one chunk, and ends the body after the last.
static bool frame_chunk(vw_buffers *pieces, bool last) {
    size_t size = size_of(pieces);
    vw_buffer *start = size ? vw_buffer_format("%zx\r\n", size) : vw_buffer_new(0, 0);
    vw_buffer *end = vw_buffer_format("%s%s", size ? "\r\n" : "", last ? "0\r\n\r\n" : "");
    if (start)
        STAILQ_INSERT_HEAD(pieces, start, link);
    if (end)
        STAILQ_INSERT_TAIL(pieces, end, link);
    return start && end;
}

// `head` may be NULL. The connection goes back to its loop.
static void add_pieces(vw_connection *connection, vw_buffer *head, vw_buffers *pieces) {
    vw_request_state *request = &connection->request;
    bool body = wants_body(&connection->exchange);
    bool ended = request->stream->ended || !body;
    bool framed = !request->chunked || frame_chunk(pieces, ended);
    if (!body || !framed)
        vw_buffers_clear(pieces);
    if (head)
        STAILQ_INSERT_HEAD(pieces, head, link);
    if (ended || !framed)
        close_stream(request);
    request->keep_alive &= framed;
    pthread_mutex_lock(&connection->lock);
    STAILQ_CONCAT(&connection->parts, pieces);
    pthread_mutex_unlock(&connection->lock);
    add_parts(connection, NULL, NULL, true);
}

static vw_status make_pieces(vw_stream *stream, vw_buffers *pieces) {
    STAILQ_INIT(pieces);
    vw_status status = stream->next(stream, pieces);
    if (VW_FAILED(status))
        vw_buffers_clear(pieces);
    return status;
}

static void continue_stream(vw_call *call) {
    vw_connection *connection = VW_OWNER(call, vw_connection, step);
    vw_buffers pieces;
    vw_status status = make_pieces(connection->request.stream, &pieces);
    if (VW_FAILED(status)) {
        vw_log("error", "response cut short", json_pack("{ss?}", "reason", status.message));
        give_up(connection);
    } else {
        add_pieces(connection, NULL, &pieces);
    }
}

vw_status vw_http_respond_stream(vw_exchange *exchange, int status, const char *type,
                                 vw_stream *stream) {
    vw_connection *connection = vw_connection_of(exchange);
    vw_request_state *request = &connection->request;
    vw_buffers pieces;
    vw_status made = make_pieces(stream, &pieces);
    if (VW_FAILED(made)) {
        stream->close(stream);
        return made;
    }
    request->stream = stream;
    vw_http_add_header(exchange, "Content-Type", "%s", type);
    request->chunked = !stream->ended && !stream->size && !request->old;
    if (request->chunked)
        vw_http_add_header(exchange, "Transfer-Encoding", "chunked");
    else if (stream->ended || stream->size)
        vw_http_add_header(exchange, "Content-Length", "%" PRIu64,
                           stream->ended ? size_of(&pieces) : stream->size);
    vw_buffer *head = make_head(exchange, status);
    if (head) {
        add_pieces(connection, head, &pieces);
    } else {
        vw_buffers_clear(&pieces);
        give_up(connection);
    }
    return vw_ok();
}

void vw_http_begin_lines(vw_exchange *exchange, const char *type) {
    vw_connection *connection = vw_connection_of(exchange);
    vw_http_add_header(exchange, "Content-Type", "%s", type);
    if (!connection->request.old)
        vw_http_add_header(exchange, "Transfer-Encoding", "chunked");
    add_parts(connection, make_head(exchange, HTTP_STATUS_OK), NULL, false);
}

void vw_http_send_line(vw_exchange *exchange, const char *line) {
    vw_connection *connection = vw_connection_of(exchange);
    add_parts(connection,
              connection->request.old ? vw_buffer_format("%s\n", line)
                                      : vw_buffer_format("%zx\r\n%s\n\r\n", strlen(line) + 1, line),
              NULL, false);
}

void vw_http_end_lines(vw_exchange *exchange) {
    vw_connection *connection = vw_connection_of(exchange);
    add_parts(connection, connection->request.old ? NULL : vw_buffer_format("0\r\n\r\n"), NULL,
              true);
}

static void flush(vw_connection *connection);

static void written(uv_write_t *write, int error) {
    vw_connection *connection = VW_OWNER(write, vw_connection, write);
    vw_buffers_clear(&connection->writing);
    connection->broken |= error != 0;
    if (!connection->exchange.loop->stopping)
        uv_timer_stop(&connection->timer);
    flush(connection);
}

void vw_connection_flush(vw_call *call) {
    flush(VW_OWNER(call, vw_connection, flush));
}

static void flush(vw_connection *connection) {
    vw_request_state *request = &connection->request;
    bool busy = !STAILQ_EMPTY(&connection->writing);
    uv_buf_t pieces[PARTS_PER_WRITE];
    unsigned count = 0;

    pthread_mutex_lock(&connection->lock);
    while (!busy && !connection->broken && count < PARTS_PER_WRITE &&
           !STAILQ_EMPTY(&connection->parts)) {
        vw_buffer *part = vw_buffers_take(&connection->parts);
        STAILQ_INSERT_TAIL(&connection->writing, part, link);
        pieces[count++] = (uv_buf_t){(char *)part->bytes, part->size};
    }
    connection->lent = !request->finished;
    pthread_mutex_unlock(&connection->lock);

    if (connection->broken) {
        vw_connection_break(connection);
    } else if (count) {
        int error =
            uv_write(&connection->write, (uv_stream_t *)&connection->tcp, pieces, count, written);
        if (error) {
            vw_buffers_clear(&connection->writing);
            vw_connection_break(connection);
        } else {
            vw_connection_expect_progress(connection);
        }
    } else if (!busy && !connection->lent && request->stream) {
        request->finished = false;
        vw_connection_lend(connection, continue_stream);
    } else if (!busy && !connection->lent) {
        vw_connection_finish_request(connection);
    }
}

vw_status vw_http_check_upgrade(const vw_exchange *exchange) {
    const vw_request_state *request = &vw_connection_of(exchange)->request;
    const char *kind = vw_http_header(exchange, "Upgrade");
    const char *key = vw_http_header(exchange, "Sec-WebSocket-Key");
    const char *version = vw_http_header(exchange, "Sec-WebSocket-Version");
    if (!request->upgrade || !request->complete || !wants_body(exchange) || !kind ||
        strcasecmp(kind, "websocket") != 0 || !key || strlen(key) != 24 || !version ||
        strcmp(version, "13") != 0)
        return vw_fail(VW_INVALID, "this address takes a WebSocket handshake");
    const char *offers = vw_http_header(exchange, "Sec-WebSocket-Protocol");
    if (!offers)
        return vw_ok();
    for (size_t size; *(offers += strspn(offers, ", ")); offers += size) {
        size = strcspn(offers, ", ");
        if (size == strlen(VW_SUBPROTOCOL) && strncmp(offers, VW_SUBPROTOCOL, size) == 0)
            return vw_ok();
    }
    return vw_fail(VW_INVALID, "this server speaks the subprotocol " VW_SUBPROTOCOL);
}

// libwebsockets sees only what the handshake needs, so the two parsers cannot disagree.
static vw_buffer *make_handshake(const vw_connection *connection) {
    const vw_exchange *exchange = &connection->exchange;
    char head[256];
    size_t size = snprintf(head, sizeof head,
                           "GET / HTTP/1.1\r\nHost: voxwire\r\nConnection: Upgrade\r\n"
                           "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
                           "Sec-WebSocket-Key: %s\r\n%s\r\n",
                           vw_http_header(exchange, "Sec-WebSocket-Key"),
                           vw_http_header(exchange, "Sec-WebSocket-Protocol")
                               ? "Sec-WebSocket-Protocol: " VW_SUBPROTOCOL "\r\n"
                               : "");
    size_t early = connection->input_end - connection->input_start;
    vw_buffer *handshake = vw_buffer_new(size + early, 0);
    if (handshake)
        memcpy(handshake->bytes, head, size);
    if (handshake && early)
        memcpy(handshake->bytes + size, connection->input + connection->input_start, early);
    return handshake;
}

static void upgrade(vw_call *call) {
    vw_connection *connection = VW_OWNER(call, vw_connection, step);
    vw_socket *socket = connection->request.socket;
    vw_buffer *handshake = make_handshake(connection);
    bool wanted = handshake && !connection->broken && !socket->loop->stopping;
    int descriptor = wanted ? fcntl(connection->descriptor, F_DUPFD_CLOEXEC, 0) : -1;
    connection->lent = false;
    vw_connection_break(connection);
    connection->http->options.answered(&connection->exchange, HTTP_STATUS_SWITCHING_PROTOCOLS);
    if (descriptor >= 0)
        vw_socket_adopt(socket, descriptor, handshake, &connection->http->census);
    else
        socket->events->closed(socket);
    free(handshake);
}

void vw_http_upgrade(vw_exchange *exchange, vw_socket *socket) {
    vw_connection *connection = vw_connection_of(exchange);
    socket->loop = exchange->loop;
    connection->request.socket = socket;
    connection->step.run = upgrade;
    vw_loop_post(exchange->loop, &connection->step);
}
