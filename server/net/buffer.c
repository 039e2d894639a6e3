#include "server/net/buffer.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

vw_buffer *vw_buffer_new(size_t size, size_t more_room) {
    size_t room = VW_HEADROOM + more_room;
    vw_buffer *buffer = malloc(sizeof *buffer + room + size + 1);
    if (!buffer)
        return NULL;
    buffer->bytes = buffer->storage + room;
    buffer->size = size;
    buffer->binary = false;
    buffer->bytes[size] = '\0';
    return buffer;
}

vw_buffer *vw_buffer_copy(const void *bytes, size_t size) {
    vw_buffer *buffer = vw_buffer_new(size, 0);
    if (buffer && size)
        memcpy(buffer->bytes, bytes, size);
    return buffer;
}

vw_buffer *vw_buffer_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = NULL;
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0)
        return NULL;
    vw_buffer *buffer = vw_buffer_copy(text, size);
    free(text);
    return buffer;
}

vw_buffer *vw_buffers_take(vw_buffers *buffers) {
    vw_buffer *buffer = STAILQ_FIRST(buffers);
    if (buffer)
        STAILQ_REMOVE_HEAD(buffers, link);
    return buffer;
}

void vw_buffers_clear(vw_buffers *buffers) {
    while (!STAILQ_EMPTY(buffers))
        free(vw_buffers_take(buffers));
}

vw_status vw_buffer_read(int file, uint64_t offset, size_t size, vw_buffer **result) {
    vw_buffer *buffer = vw_buffer_new(size, 0);
    if (!buffer)
        return vw_no_memory();
    for (size_t done = 0; done < size;) {
        ssize_t count = pread(file, buffer->bytes + done, size - done, (off_t)(offset + done));
        if (count <= 0) {
            vw_status status = count ? vw_fail_errno("cannot read the stored file")
                                     : vw_fail(VW_DAMAGED, "the stored file is cut short");
            free(buffer);
            return status;
        }
        done += count;
    }
    *result = buffer;
    return vw_ok();
}

bool vw_read_all(int descriptor, void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = read(descriptor, (char *)bytes + done, size - done);
        if (count > 0)
            done += count;
        else if (count == 0 || errno != EINTR)
            return false;
    }
    return true;
}

bool vw_write_all(int descriptor, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count = write(descriptor, (const char *)bytes + done, size - done);
        if (count >= 0)
            done += count;
        else if (errno != EINTR)
            return false;
    }
    return true;
}
