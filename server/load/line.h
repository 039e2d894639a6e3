// The client's end of one WebSocket, without TLS, and light enough for thousands on a few threads.
#pragma once

#include "protocol/status.h"

#include <jansson.h>
#include <stdint.h>
#include <sys/socket.h>

typedef struct vw_line {
    int socket;
    uint8_t *bytes; // what has arrived and is not yet a whole message
    size_t size, capacity;
} vw_line;

// Waits for the handshake.
vw_status vw_line_open(const struct sockaddr_storage *address, const char *host, const char *path,
                       const char *token, vw_line *line);
void vw_line_close(vw_line *line);

// Sends up to 250 bytes of JSON. Returns false if the line is lost.
__attribute__((format(printf, 2, 3))) bool vw_line_send(vw_line *line, const char *format, ...);

typedef void (*vw_line_listener)(void *context, const json_t *header, size_t payload_size);

// Reads at most `most` bytes without waiting, and passes on each message that they complete.
// Returns how many, or -1 if the line is lost.
ssize_t vw_line_receive(vw_line *line, size_t most, vw_line_listener listen, void *context);
