// The only file that sees libwebsockets, whose header clashes with llhttp's.
#include "server/net/socket.h"

#include <libwebsockets.h>
#include <stdlib.h>
#include <string.h>

enum { MESSAGES_PER_TURN = 4, CLOSING_S = 1 };

struct vw_sockets {
    struct lws_context *context;
    vw_socket *adopting;
};

void vw_socket_wake(vw_socket *socket) {
    if (socket->peer)
        lws_callback_on_writable(socket->peer);
}

void vw_socket_close(vw_socket *socket, int code, const char *reason) {
    if (!socket->peer || socket->close_code)
        return;
    socket->close_code = code;
    socket->close_reason = reason;
    // A stalled client never becomes writable.
    lws_set_timeout(socket->peer, PENDING_TIMEOUT_CLOSE_SEND, CLOSING_S);
    vw_socket_wake(socket);
}

static int write_messages(vw_socket *socket) {
    if (socket->close_code) {
        lws_close_reason(socket->peer, socket->close_code, (unsigned char *)socket->close_reason,
                         strlen(socket->close_reason));
        return -1;
    }
    for (int i = 0; i < MESSAGES_PER_TURN && !lws_partial_buffered(socket->peer); i++) {
        vw_buffer *message = socket->events->next(socket);
        if (!message)
            return 0;
        int written = lws_write(socket->peer, message->bytes, message->size,
                                message->binary ? LWS_WRITE_BINARY : LWS_WRITE_TEXT);
        free(message);
        if (written < 0)
            return -1;
    }
    vw_socket_wake(socket);
    return 0;
}

static int receive(vw_socket *socket, const char *bytes, size_t size) {
    size_t total = socket->partial_size + size;
    if (lws_frame_is_binary(socket->peer))
        vw_socket_close(socket, LWS_CLOSE_STATUS_UNACCEPTABLE_OPCODE, "messages must be text");
    if (total > VW_MAX_MESSAGE_BYTES)
        vw_socket_close(socket, LWS_CLOSE_STATUS_MESSAGE_TOO_LARGE, "a message is over 64 KiB");
    if (socket->close_code)
        return 0;
    char *text = realloc(socket->partial, total + 1);
    if (!text)
        return -1;
    if (size)
        memcpy(text + socket->partial_size, bytes, size);
    socket->partial = text;
    socket->partial_size = total;
    if (lws_is_final_fragment(socket->peer)) {
        socket->partial = NULL;
        socket->partial_size = 0;
        socket->events->received(socket, text, total);
        free(text);
    }
    return 0;
}

static void finish(vw_socket *socket) {
    socket->peer = NULL;
    free(socket->partial);
    atomic_fetch_sub(socket->census, 1);
    socket->events->closed(socket);
}

static int handle(struct lws *peer, enum lws_callback_reasons reason,
                  __attribute__((unused)) void *user, void *bytes, size_t size) {
    if (reason == LWS_CALLBACK_SERVER_NEW_CLIENT_INSTANTIATED) {
        struct vw_sockets *sockets = lws_context_user(lws_get_context(peer));
        lws_set_opaque_user_data(peer, sockets->adopting);
        sockets->adopting = NULL;
        return 0;
    }
    vw_socket *socket = peer ? lws_get_opaque_user_data(peer) : NULL;
    if (!socket)
        return 0;
    switch (reason) {
    case LWS_CALLBACK_ESTABLISHED:
        socket->peer = peer;
        socket->events->opened(socket);
        return 0;
    case LWS_CALLBACK_SERVER_WRITEABLE:
        return write_messages(socket);
    case LWS_CALLBACK_RECEIVE:
        return receive(socket, bytes, size);
    case LWS_CALLBACK_CLOSED:
    case LWS_CALLBACK_WSI_DESTROY: // comes alone if the handshake failed
        lws_set_opaque_user_data(peer, NULL);
        finish(socket);
        return 0;
    case LWS_CALLBACK_HTTP:
        return -1;
    default:
        return 0;
    }
}

void vw_socket_adopt(vw_socket *socket, int descriptor, const vw_buffer *handshake,
                     atomic_int *census) {
    struct vw_sockets *sockets = socket->loop->sockets;
    socket->census = census;
    atomic_fetch_add(census, 1);
    sockets->adopting = socket;
    lws_adopt_socket_readbuf(sockets->context, descriptor, (const char *)handshake->bytes,
                             handshake->size);
    if (sockets->adopting)
        finish(socket);
    sockets->adopting = NULL;
}

vw_status vw_sockets_open(vw_loop *loop) {
    static const struct lws_protocols protocols[] = {
        {.name = VW_SUBPROTOCOL,
         .callback = handle,
         .rx_buffer_size = 4096,
         .tx_packet_size = 2 << 20},
        LWS_PROTOCOL_LIST_TERM,
    };
    static const lws_retry_bo_t pings = {.secs_since_valid_ping = 25,
                                         .secs_since_valid_hangup = 90};
    _Static_assert(LWS_PRE <= 16, "VW_HEADROOM allows 16 bytes for a frame's header");

    struct vw_sockets *sockets = loop->sockets = calloc(1, sizeof *sockets);
    if (!sockets)
        return vw_no_memory();
    lws_set_log_level(0, NULL);
    void *loops[] = {&loop->uv};
    struct lws_context_creation_info options = {
        .port = CONTEXT_PORT_NO_LISTEN_SERVER,
        .options = LWS_SERVER_OPTION_LIBUV | LWS_SERVER_OPTION_UV_NO_SIGSEGV_SIGFPE_SPIN,
        .foreign_loops = loops,
        .protocols = protocols,
        .pt_serv_buf_size = 64 << 10,
        .retry_and_idle_policy = &pings,
        .pcontext = &sockets->context,
        .user = sockets,
    };
    sockets->context = lws_create_context(&options);
    if (!sockets->context)
        return vw_fail(VW_IO, "cannot start libwebsockets; is libwebsockets-evlib_uv.so missing?");
    return vw_ok();
}

void vw_sockets_close(vw_loop *loop) {
    if (!loop->sockets)
        return;
    // The first call closes its handles, and the second frees it.
    for (int pass = 0; pass < 2 && loop->sockets->context; pass++) {
        lws_context_destroy(loop->sockets->context);
        uv_run(&loop->uv, UV_RUN_DEFAULT);
    }
    free(loop->sockets);
}
