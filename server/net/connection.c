// A connection's life: reading, lending the exchange out, timeouts and closing.
#include "server/net/connection.h"

#include <inttypes.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { INPUT_BYTES = 64 << 10, SPOOL_BYTES = 1 << 20, LINGER_MS = 2000, DRAIN_MS = 2000 };

static void parse(vw_connection *connection);

static vw_connection *stepping(vw_call *call) {
    return VW_OWNER(call, vw_connection, step);
}

static void forget_request(vw_connection *connection) {
    vw_request_state *request = &connection->request;
    free(request->head);
    free(request->response_head);
    if (request->stream)
        request->stream->close(request->stream);
    atomic_fetch_sub(&connection->http->requests, request->counted);
    *request = (vw_request_state){.body_file = -1};
    free(connection->exchange.body);
    connection->exchange.method = "";
    connection->exchange.body = NULL;
    connection->exchange.body_size = 0;
    vw_loop_withdraw(connection->exchange.loop, &connection->flush);
}

static void handle_closed(uv_handle_t *handle) {
    vw_connection *connection = handle->data;
    if (--connection->open_handles > 0)
        return;
    forget_request(connection);
    vw_buffers_clear(&connection->parts);
    vw_loop_leave(connection->exchange.loop, &connection->tenant);
    atomic_fetch_sub(&connection->http->census, 1);
    free(connection->exchange.memo);
    free(connection->input);
    free(connection);
}

void vw_connection_lend(vw_connection *connection, void (*run)(vw_call *)) {
    uv_read_stop((uv_stream_t *)&connection->tcp);
    if (!connection->exchange.loop->stopping)
        uv_timer_stop(&connection->timer);
    connection->lent = true;
    connection->step.run = run;
    const vw_stream *stream = connection->request.stream;
    vw_pool_post(stream && stream->pool ? stream->pool : connection->http->options.pool,
                 &connection->step);
}

static void hand_over_body(vw_call *call) {
    vw_connection *connection = stepping(call);
    connection->request.then(&connection->exchange, connection->request.body_status);
}

static void end_body(vw_connection *connection, vw_status status) {
    connection->request.body_status = status;
    connection->phase = VW_ANSWERING;
    vw_connection_lend(connection, hand_over_body);
}

void vw_connection_break(vw_connection *connection) {
    connection->broken = true;
    if (connection->lent || uv_is_closing((uv_handle_t *)&connection->tcp))
        return;
    if (connection->phase == VW_BODY) {
        end_body(connection, vw_fail(VW_IO, "the request's body stopped short"));
        return;
    }
    uv_close((uv_handle_t *)&connection->tcp, handle_closed);
    uv_close((uv_handle_t *)&connection->timer, handle_closed);
}

static void time_out(uv_timer_t *timer) {
    vw_connection *connection = timer->data;
    size_t unwritten = uv_stream_get_write_queue_size((uv_stream_t *)&connection->tcp);
    if (unwritten && unwritten < connection->unwritten && !connection->exchange.loop->stopping)
        vw_connection_expect_progress(connection);
    else
        vw_connection_break(connection);
}

void vw_connection_expect_progress(vw_connection *connection) {
    connection->unwritten = uv_stream_get_write_queue_size((uv_stream_t *)&connection->tcp);
    if (!connection->exchange.loop->stopping)
        uv_timer_start(&connection->timer, time_out,
                       (uint64_t)(connection->http->options.timeout_s * 1000), 0);
}

// Responses on their way get a moment to finish.
static void stop(vw_tenant *tenant) {
    vw_connection *connection = VW_OWNER(tenant, vw_connection, tenant);
    if (connection->phase == VW_ANSWERING && !connection->broken)
        uv_timer_start(&connection->timer, time_out, DRAIN_MS, 0);
    else
        vw_connection_break(connection);
}

static void offer_input(uv_handle_t *handle, __attribute__((unused)) size_t hint, uv_buf_t *room) {
    vw_connection *connection = handle->data;
    if (!connection->input)
        connection->input = malloc(INPUT_BYTES);
    *room = uv_buf_init(connection->input, connection->input ? INPUT_BYTES : 0);
}

static void take_input(uv_stream_t *stream, ssize_t size,
                       __attribute__((unused)) const uv_buf_t *room) {
    vw_connection *connection = stream->data;
    if (size < 0) {
        vw_connection_break(connection);
    } else if (connection->phase != VW_LINGERING) {
        connection->input_start = 0;
        connection->input_end = size;
        parse(connection);
    }
}

static void read_more(vw_connection *connection) {
    uv_read_start((uv_stream_t *)&connection->tcp, offer_input, take_input);
}

static void resume_body(vw_call *call) {
    vw_connection *connection = stepping(call);
    vw_request_state *request = &connection->request;
    connection->lent = false;
    connection->phase = VW_BODY;
    if (VW_FAILED(request->body_status) || request->complete)
        end_body(connection, request->body_status);
    else if (connection->broken || connection->exchange.loop->stopping)
        vw_connection_break(connection);
    else
        parse(connection);
}

static void spool_body(vw_call *call) {
    vw_connection *connection = stepping(call);
    vw_exchange *exchange = &connection->exchange;
    if (!vw_write_all(connection->request.body_file, exchange->body, exchange->body_size))
        connection->request.body_status = vw_fail_errno("cannot store the upload");
    exchange->body_size = 0;
    call->run = resume_body;
    vw_loop_post(exchange->loop, call);
}

static vw_status too_long(uint64_t limit) {
    return vw_fail(VW_LIMIT, "the request's body is over the limit of %" PRIu64 " bytes", limit);
}

static void begin_body(vw_call *call) {
    static char go_on[] = "HTTP/1.1 100 Continue\r\n\r\n";
    vw_connection *connection = stepping(call);
    const char *expect = vw_http_header(&connection->exchange, "Expect");
    if (expect && strcasecmp(expect, "100-continue") == 0 &&
        !VW_FAILED(connection->request.body_status))
        uv_try_write((uv_stream_t *)&connection->tcp, &(uv_buf_t){go_on, sizeof go_on - 1}, 1);
    resume_body(call);
}

void vw_http_receive(vw_exchange *exchange, int file, uint64_t limit, vw_received then) {
    vw_connection *connection = vw_connection_of(exchange);
    vw_request_state *request = &connection->request;
    request->body_file = file;
    request->body_limit = limit;
    request->then = then;
    exchange->body = malloc(file < 0 ? limit : SPOOL_BYTES + INPUT_BYTES);
    if (!exchange->body)
        request->body_status = vw_no_memory();
    else if (connection->parser.content_length > limit)
        request->body_status = too_long(limit);
    connection->step.run = begin_body;
    vw_loop_post(exchange->loop, &connection->step);
}

static void continue_body(vw_connection *connection, bool malformed) {
    const vw_request_state *request = &connection->request;
    bool full = request->complete || connection->exchange.body_size >= SPOOL_BYTES;
    if (request->body_total > request->body_limit) {
        end_body(connection, too_long(request->body_limit));
    } else if (malformed) {
        end_body(connection, vw_fail(VW_INVALID, "the request's body is malformed"));
    } else if (request->body_file >= 0 && full) {
        vw_connection_lend(connection, spool_body);
    } else if (request->complete) {
        end_body(connection, vw_ok());
    } else {
        vw_connection_expect_progress(connection);
        read_more(connection);
    }
}

static void hand_over_request(vw_call *call) {
    vw_connection *connection = stepping(call);
    connection->http->options.handle(&connection->exchange);
}

static void refuse(vw_call *call) {
    vw_connection *connection = stepping(call);
    int refusal = connection->request.refusal;
    connection->request.keep_alive = false;
    vw_http_respond(&connection->exchange, refusal ? refusal : HTTP_STATUS_BAD_REQUEST,
                    "application/json",
                    vw_buffer_format("{\"code\":\"%s\",\"message\":\"the request is %s\"}",
                                     refusal ? "limit" : "invalid",
                                     refusal ? "too long" : "not valid HTTP/1.1"));
}

static void parse(vw_connection *connection) {
    llhttp_t *parser = &connection->parser;
    llhttp_errno_t error = HPE_OK;
    if (connection->input_start < connection->input_end) {
        llhttp_resume(parser);
        error = llhttp_execute(parser, connection->input + connection->input_start,
                               connection->input_end - connection->input_start);
        connection->input_start = error == HPE_PAUSED
                                      ? (size_t)(llhttp_get_error_pos(parser) - connection->input)
                                      : connection->input_end;
    }
    if (connection->input_start == connection->input_end) {
        free(connection->input);
        connection->input = NULL;
    }
    bool malformed = error != HPE_OK && error != HPE_PAUSED;
    if (connection->phase == VW_BODY) {
        continue_body(connection, malformed);
    } else if (error == HPE_OK) {
        read_more(connection);
    } else {
        connection->phase = VW_ANSWERING;
        connection->request.counted = true;
        atomic_fetch_add(&connection->http->requests, 1);
        vw_connection_lend(connection, malformed ? refuse : hand_over_request);
    }
}

static void await_request(vw_connection *connection) {
    if (connection->exchange.loop->stopping) {
        vw_connection_break(connection);
        return;
    }
    llhttp_init(&connection->parser, HTTP_REQUEST, &vw_parser_settings);
    connection->phase = VW_HEAD;
    vw_connection_expect_progress(connection);
    parse(connection);
}

void vw_connection_finish_request(vw_connection *connection) {
    bool reusable = connection->request.keep_alive && connection->request.complete;
    forget_request(connection);
    if (reusable) {
        await_request(connection);
        return;
    }
    // Closing with unread input would reset the connection, and could take the response with it.
    connection->phase = VW_LINGERING;
    uv_shutdown(&connection->shutdown, (uv_stream_t *)&connection->tcp, NULL);
    uv_timer_start(&connection->timer, time_out, LINGER_MS, 0);
    read_more(connection);
}

static void start(vw_call *call) {
    vw_connection *connection = stepping(call);
    vw_loop *loop = connection->exchange.loop;
    vw_loop_enter(loop, &connection->tenant);
    uv_tcp_init(&loop->uv, &connection->tcp);
    uv_timer_init(&loop->uv, &connection->timer);
    connection->tcp.data = connection->timer.data = connection;
    connection->open_handles = 2;
    const vw_http_options *options = &connection->http->options;
    setsockopt(connection->descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (options->tls)
        connection->descriptor =
            vw_tls_tunnel(options->tls, loop, connection->descriptor, options->timeout_s);
    if (connection->descriptor < 0 || uv_tcp_open(&connection->tcp, connection->descriptor) != 0) {
        if (connection->descriptor >= 0)
            close(connection->descriptor);
        vw_connection_break(connection);
        return;
    }
    await_request(connection);
}

void vw_connection_accept(vw_http *http, vw_loop *loop, int descriptor) {
    vw_connection *connection = malloc(sizeof *connection);
    if (!connection) {
        close(descriptor);
        return;
    }
    *connection = (vw_connection){
        .exchange = {.method = "", .loop = loop, .context = http->options.context},
        .http = http,
        .tenant.stop = stop,
        .descriptor = descriptor,
        .step.run = start,
        .request = {.body_file = -1},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .flush.run = vw_connection_flush,
    };
    STAILQ_INIT(&connection->parts);
    STAILQ_INIT(&connection->writing);
    atomic_fetch_add(&http->census, 1);
    vw_loop_post(loop, &connection->step);
}
