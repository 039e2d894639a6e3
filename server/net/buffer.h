// Bytes on their way to a client, with room in front for the headers that each layer adds, so that
// a payload is never copied. free() releases a buffer.
#pragma once

#include "protocol/status.h"

#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

enum { VW_HEADROOM = 320 };

typedef struct vw_buffer {
    STAILQ_ENTRY(vw_buffer) link;
    uint8_t *bytes;
    size_t size;
    bool binary; // as a WebSocket message
    uint8_t storage[];
} vw_buffer;

typedef STAILQ_HEAD(vw_buffers, vw_buffer) vw_buffers;

// These return NULL when out of memory. A new buffer has VW_HEADROOM + `more_room` bytes in front,
// and a NUL behind.
vw_buffer *vw_buffer_new(size_t size, size_t more_room);
vw_buffer *vw_buffer_copy(const void *bytes, size_t size);
__attribute__((format(printf, 1, 2))) vw_buffer *vw_buffer_format(const char *format, ...);

// The first buffer, taken off the list, or NULL.
vw_buffer *vw_buffers_take(vw_buffers *buffers);
void vw_buffers_clear(vw_buffers *buffers);

// These block, and are for threads other than a loop's. Reading fails at the end of the input.
vw_status vw_buffer_read(int file, uint64_t offset, size_t size, vw_buffer **result);
bool vw_read_all(int descriptor, void *bytes, size_t size);
bool vw_write_all(int descriptor, const void *bytes, size_t size);
