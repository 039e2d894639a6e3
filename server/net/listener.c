// Listens on one port, and deals the connections out to the loops in turn.
#include "server/net/connection.h"

#include <fcntl.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BACKLOG = 4096 };

vw_status vw_resolve_address(const char *text, struct sockaddr_storage *address) {
    const char *colon = strrchr(text, ':');
    char *end = NULL;
    if (!colon || colon == text || colon[1] < '0' || colon[1] > '9' ||
        strtoul(colon + 1, &end, 10) > UINT16_MAX || *end)
        return vw_fail(VW_INVALID, "the address to listen on must be HOST:PORT, not \"%s\"", text);
    int bracketed = text[0] == '[' && colon[-1] == ']';
    char host[NI_MAXHOST];
    (void)snprintf(host, sizeof host, "%.*s", (int)(colon - text) - 2 * bracketed,
                   text + bracketed);
    struct addrinfo *found = NULL;
    int error =
        getaddrinfo(host, colon + 1, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (error)
        return vw_fail(VW_INVALID, "cannot listen on %s: %s", text, gai_strerror(error));
    memcpy(address, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return vw_ok();
}

bool vw_is_loopback(const struct sockaddr_storage *address) {
    if (address->ss_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

static void free_handle(uv_handle_t *handle) {
    free(handle);
}

static void accept_one(uv_stream_t *listener, int error) {
    static char full[] = "HTTP/1.1 429 TOO MANY REQUESTS\r\nConnection: close\r\n"
                         "Content-Type: application/json\r\nContent-Length: 47\r\n\r\n"
                         "{\"code\":\"limit\",\"message\":\"the server is full\"}";
    vw_http *http = VW_OWNER(listener, vw_http, listener);
    uv_tcp_t *tcp = error ? NULL : malloc(sizeof *tcp);
    if (!tcp)
        return;
    uv_tcp_init(listener->loop, tcp);
    int descriptor = -1;
    if (uv_accept(listener, (uv_stream_t *)tcp) == 0 &&
        uv_fileno((uv_handle_t *)tcp, &descriptor) == 0) {
        bool has_room = http->census < http->options.most_connections;
        descriptor = has_room ? fcntl(descriptor, F_DUPFD_CLOEXEC, 0) : -1;
        if (descriptor >= 0) {
            vw_connection_accept(http, http->loops[http->next_loop], descriptor);
            http->next_loop = (http->next_loop + 1) % http->loop_count;
        } else if (!http->options.tls) {
            uv_try_write((uv_stream_t *)tcp, &(uv_buf_t){full, sizeof full - 1}, 1);
        }
    }
    uv_close((uv_handle_t *)tcp, free_handle);
}

static vw_status start(vw_http *http) {
    int error = uv_tcp_bind(&http->listener, (const struct sockaddr *)&http->options.address, 0);
    if (!error)
        error = uv_listen((uv_stream_t *)&http->listener, BACKLOG, accept_one);
    if (error)
        return vw_fail(VW_IO, "%s", uv_strerror(error));
    for (; http->loop_count < http->options.loops; http->loop_count++)
        VW_TRY(vw_loop_open(&http->loops[http->loop_count]));
    return vw_ok();
}

vw_status vw_http_open(const vw_http_options *options, uv_loop_t *listening, vw_http **opened) {
    vw_http *http = calloc(1, sizeof *http + options->loops * sizeof(vw_loop *));
    if (!http)
        return vw_no_memory();
    http->options = *options;
    uv_tcp_init(listening, &http->listener);
    vw_status status = start(http);
    if (VW_FAILED(status)) {
        vw_http_stop(http);
        vw_http_close(http);
    } else {
        *opened = http;
    }
    return status;
}

int vw_http_port(const vw_http *http) {
    struct sockaddr_in6 address = {0}; // the port lies at the same place for IPv4
    int size = sizeof address;
    uv_tcp_getsockname(&http->listener, (struct sockaddr *)&address, &size);
    return ntohs(address.sin6_port);
}

int vw_http_connections(const vw_http *http) {
    return http->census;
}

int vw_http_requests(const vw_http *http) {
    return http->requests;
}

void vw_http_drain(vw_http *http) {
    if (!atomic_exchange(&http->draining, true))
        uv_close((uv_handle_t *)&http->listener, NULL);
}

void vw_http_stop(vw_http *http) {
    vw_http_drain(http);
    uv_run(http->listener.loop, UV_RUN_NOWAIT);
    for (int i = 0; i < http->loop_count; i++)
        vw_loop_stop(http->loops[i]);
}

void vw_http_close(vw_http *http) {
    for (int i = 0; i < http->loop_count; i++)
        vw_loop_close(http->loops[i]);
    free(http);
}
