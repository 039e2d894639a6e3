// A WebSocket. It pulls each message from its owner at the moment that it can be written, so the
// owner decides what is most urgent and nothing piles up here. All of it runs on the loop's thread.
#pragma once

#include "server/net/buffer.h"
#include "server/net/loop.h"

#include <stdatomic.h>

#define VW_SUBPROTOCOL "voxwire.1"

enum { VW_MAX_MESSAGE_BYTES = 64 << 10 };

typedef struct vw_socket vw_socket;

typedef struct vw_socket_events {
    void (*opened)(vw_socket *socket);
    void (*received)(vw_socket *socket, const char *text, size_t size);
    vw_buffer *(*next)(vw_socket *socket); // or NULL, until the next vw_socket_wake
    void (*closed)(vw_socket *socket);     // always the last event, even if it never opened
} vw_socket_events;

// The owner embeds it, zeroed but for `events`.
struct vw_socket {
    const vw_socket_events *events;
    vw_loop *loop;

    struct lws *peer;
    atomic_int *census;
    char *partial;
    size_t partial_size;
    int close_code;
    const char *close_reason;
};

// Both do nothing once the socket has closed. `reason` must outlive it.
void vw_socket_wake(vw_socket *socket);
void vw_socket_close(vw_socket *socket, int code, const char *reason);

// For the rest of this folder. Adopting takes the descriptor, and counts the socket in `census`
// while it lives.
vw_status vw_sockets_open(vw_loop *loop);
void vw_sockets_close(vw_loop *loop);
void vw_socket_adopt(vw_socket *socket, int descriptor, const vw_buffer *handshake,
                     atomic_int *census);
