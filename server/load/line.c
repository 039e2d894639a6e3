#include "server/load/line.h"

#include "protocol/portable.h"
#include "server/net/socket.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TEXT = 1, BINARY = 2, CLOSE = 8, PING = 9, PONG = 10, FINAL = 0x80, MASKED = 0x80 };
enum { MOST_SENT = 250, LEAST_ROOM = 64 << 10, MOST_CAPACITY = 256 << 20, PATIENCE_S = 30 };

static vw_status shake_hands(const vw_line *line, const char *host, const char *path,
                             const char *token) {
    if (dprintf(line->socket,
                "GET %s HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nConnection: Upgrade\r\n"
                "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: "
                "dm94d2lyZSBsb2FkIGtleQ==\r\n"
                "Sec-WebSocket-Protocol: " VW_SUBPROTOCOL "\r\n\r\n",
                path, host, token) < 0)
        return vw_fail_errno("cannot send to the server");
    char answer[4096] = "";
    for (size_t size = 0; size < 4 || strcmp(answer + size - 4, "\r\n\r\n") != 0; size++)
        if (size == sizeof answer - 1 || read(line->socket, answer + size, 1) != 1)
            return vw_fail(VW_IO, "the server did not answer");
    if (strncmp(answer, "HTTP/1.1 101", 12) != 0)
        return vw_fail(VW_DENIED, "the server refused a socket with status %.3s", answer + 9);
    return vw_ok();
}

vw_status vw_line_open(const struct sockaddr_storage *address, const char *host, const char *path,
                       const char *token, vw_line *line) {
    *line = (vw_line){.socket = socket(address->ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    if (line->socket < 0)
        return vw_fail_errno("cannot make a socket");
    setsockopt(line->socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(line->socket, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = PATIENCE_S},
               sizeof(struct timeval));
    vw_status status = connect(line->socket, (const struct sockaddr *)address, sizeof *address) == 0
                           ? shake_hands(line, host, path, token)
                           : vw_fail_errno("cannot connect to %s", host);
    if (VW_FAILED(status))
        vw_line_close(line);
    return status;
}

void vw_line_close(vw_line *line) {
    if (line->socket >= 0)
        close(line->socket);
    free(line->bytes);
    *line = (vw_line){.socket = -1};
}

// The mask is all zeros, which leaves the payload as it is.
static bool send_frame(vw_line *line, int opcode, const void *payload, size_t size) {
    uint8_t frame[8 + MOST_SENT] = {FINAL | opcode, MASKED | VW_MIN(size, 126), 0,
                                    size < 126 ? 0 : size};
    size_t start = size < 126 ? 6 : 8;
    memcpy(frame + start, payload, size);
    return send(line->socket, frame, start + size, MSG_NOSIGNAL | MSG_DONTWAIT) ==
           (ssize_t)(start + size);
}

bool vw_line_send(vw_line *line, const char *format, ...) {
    char text[MOST_SENT + 1];
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return size <= MOST_SENT && send_frame(line, TEXT, text, size);
}

// Returns the length of the frame's header, or 0 until all of the frame is there.
static size_t measure_frame(const uint8_t *bytes, size_t available, size_t *size) {
    if (available < 2)
        return 0;
    size_t start = bytes[1] < 126 ? 2 : bytes[1] == 126 ? 4 : 10;
    *size = start == 2 ? bytes[1] : 0;
    for (size_t i = 2; i < VW_MIN(start, available); i++)
        *size = *size << 8 | bytes[i];
    return available >= start && available - start >= *size ? start : 0;
}

static bool take_frame(vw_line *line, int opcode, const uint8_t *payload, size_t size,
                       vw_line_listener listen, void *context) {
    if (opcode != TEXT && opcode != BINARY)
        return opcode != CLOSE &&
               (opcode != PING || send_frame(line, PONG, payload, VW_MIN(size, 125)));
    uint32_t header_size = size;
    size_t start = opcode == BINARY ? sizeof header_size : 0;
    memcpy(&header_size, payload, VW_MIN(start, size));
    json_t *header = start + header_size <= size
                         ? json_loadb((const char *)payload + start, header_size, 0, NULL)
                         : NULL;
    if (header)
        listen(context, header, size - start - header_size);
    json_decref(header);
    return header;
}

ssize_t vw_line_receive(vw_line *line, size_t most, vw_line_listener listen, void *context) {
    if (line->capacity - line->size < LEAST_ROOM / 2) {
        size_t capacity = VW_MAX(2 * line->capacity, (size_t)LEAST_ROOM);
        uint8_t *larger = capacity <= MOST_CAPACITY ? realloc(line->bytes, capacity) : NULL;
        if (!larger)
            return -1;
        line->bytes = larger;
        line->capacity = capacity;
    }
    ssize_t count = recv(line->socket, line->bytes + line->size,
                         VW_MIN(most, line->capacity - line->size), MSG_DONTWAIT);
    if (count <= 0)
        return count < 0 && errno == EAGAIN ? 0 : -1;
    line->size += count;
    size_t used = 0;
    for (size_t start, size; (start = measure_frame(line->bytes + used, line->size - used, &size));
         used += start + size)
        if (!take_frame(line, line->bytes[used] & 15, line->bytes + used + start, size, listen,
                        context))
            return -1;
    if (used)
        memmove(line->bytes, line->bytes + used, line->size -= used);
    return count;
}
