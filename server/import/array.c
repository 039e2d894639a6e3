#include "server/import/array.h"

#include "server/disk/disk.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_HEADER_BYTES = 1 << 28, DEFLATE_MAX_RATIO = 1032, INFLATE_BUFFER = 1 << 17 };

static vw_status open_stream(vw_stream *stream) {
    stream->descriptor = open(stream->path, O_RDONLY | O_CLOEXEC);
    if (stream->descriptor < 0)
        return vw_fail_errno("cannot open");
    stream->is_open = true;
    if (!stream->gzipped)
        return vw_ok();
    if (lseek(stream->descriptor, (off_t)stream->start, SEEK_SET) < 0)
        return vw_fail_errno("cannot read");
    stream->inflater = gzdopen(stream->descriptor, "rb");
    if (!stream->inflater || gzbuffer(stream->inflater, INFLATE_BUFFER) != 0)
        return vw_no_memory();
    return gzdirect(stream->inflater) ? vw_fail(VW_DAMAGED, "the data is not gzipped") : vw_ok();
}

static vw_status inflate_failure(vw_stream *stream) {
    int code = Z_OK;
    gzerror(stream->inflater, &code);
    return vw_fail(VW_DAMAGED, code == Z_OK || code == Z_BUF_ERROR
                                   ? "the file is cut short"
                                   : "the compressed data is damaged");
}

vw_status vw_stream_read(vw_stream *stream, void *bytes, size_t size, uint64_t offset) {
    if (!stream->is_open)
        VW_TRY(open_stream(stream));
    if (!stream->gzipped)
        return vw_disk_read(stream->descriptor, bytes, size, stream->start + offset);
    if (gzseek(stream->inflater, (z_off_t)offset, SEEK_SET) < 0 ||
        gzfread(bytes, 1, size, stream->inflater) != size)
        return inflate_failure(stream);
    return vw_ok();
}

// gzip's checksum follows the last byte.
static vw_status check_end(vw_stream *stream) {
    char rest[4096];
    int code = Z_OK;
    while (gzread(stream->inflater, rest, sizeof rest) > 0)
        continue;
    gzerror(stream->inflater, &code);
    return code == Z_OK ? vw_ok() : inflate_failure(stream);
}

void vw_stream_close(vw_stream *stream) {
    if (stream->inflater)
        gzclose(stream->inflater);
    else if (stream->is_open)
        close(stream->descriptor);
    stream->inflater = NULL;
    stream->is_open = false;
}

void vw_swap_bytes(void *values, size_t count, size_t width) {
    for (uint8_t *value = values; width > 1 && count--; value += width)
        for (size_t i = 0; i < width / 2; i++) {
            uint8_t kept = value[i];
            value[i] = value[width - 1 - i];
            value[width - 1 - i] = kept;
        }
}

static vw_status read_values(vw_array *array, size_t index, void *values, size_t count,
                             size_t width) {
    VW_TRY(
        vw_stream_read(&array->data, values, count * width, array->offset + index * count * width));
    if (array->big_endian)
        vw_swap_bytes(values, count, width);
    const vw_shape *shape = &array->source.shape;
    bool is_last = index + 1 == (size_t)shape->dims[2] * shape->times;
    return is_last && array->data.gzipped ? check_end(&array->data) : vw_ok();
}

static vw_status read_slice(vw_original *source, size_t index, void *voxels,
                            __attribute__((unused)) vw_slice_marks *marks) {
    vw_array *array = (vw_array *)source;
    size_t width = vw_type_bytes(source->shape.type);
    size_t count = vw_slice_bytes(&source->shape) / width;
    if (!array->wide)
        return read_values(array, index, voxels, count, width);
    int64_t *wide = calloc(count, sizeof *wide);
    if (!wide)
        return vw_no_memory();
    vw_status status = read_values(array, index, wide, count, sizeof *wide);
    int64_t lowest = source->shape.type == VW_I32 ? INT32_MIN : 0;
    for (size_t i = 0; i < count && !VW_FAILED(status); i++) {
        ((uint32_t *)voxels)[i] = (uint32_t)wide[i];
        if (wide[i] < lowest || wide[i] > lowest + UINT32_MAX)
            status = vw_fail(VW_UNSUPPORTED, "its 64-bit integers do not fit in 32 bits");
    }
    free(wide);
    return status;
}

static vw_status each_header(vw_original *source, vw_header_visitor visit, void *context) {
    vw_array *array = (vw_array *)source;
    if (array->header_bytes == 0)
        return vw_ok();
    void *bytes = malloc(array->header_bytes);
    if (!bytes)
        return vw_no_memory();
    vw_status status = vw_stream_read(&array->header, bytes, array->header_bytes, 0);
    if (!VW_FAILED(status))
        status = visit(context, array->header_kind, bytes, array->header_bytes);
    free(bytes);
    return status;
}

static void release(vw_original *source) {
    vw_stream_close(&((vw_array *)source)->header);
    vw_stream_close(&((vw_array *)source)->data);
}

vw_array *vw_array_new(const char *format, const char *path, const char *name) {
    static const vw_original_methods methods = {read_slice, each_header, NULL, release};
    vw_array *array = vw_original_new(sizeof *array, &methods, format, name);
    if (!array)
        return NULL;
    array->source.in_order = true;
    array->header_kind = format;
    (void)snprintf(array->header.path, PATH_MAX, "%s", path);
    (void)snprintf(array->data.path, PATH_MAX, "%s", path);
    return array;
}

uint64_t vw_array_bytes(const vw_array *array) {
    const vw_shape *shape = &array->source.shape;
    return vw_slice_bytes(shape) * shape->dims[2] * shape->times * (array->wide ? 2 : 1);
}

vw_status vw_array_check(vw_array *array) {
    release(&array->source);
    const vw_shape *shape = &array->source.shape;
    const char *problem = vw_shape_problem(shape);
    struct stat facts;
    if (problem)
        return vw_fail(VW_LIMIT, "%s", problem);
    if (array->header_bytes > MAX_HEADER_BYTES)
        return vw_fail(VW_LIMIT, "a header may take at most 256 MiB");
    if (stat(array->data.path, &facts) != 0)
        return vw_fail_errno("cannot open");
    double held = (double)facts.st_size - (double)array->data.start;
    if ((double)array->offset + (double)vw_array_bytes(array) >
        held * (array->data.gzipped ? DEFLATE_MAX_RATIO : 1))
        return vw_fail(VW_DAMAGED, "the file is cut short");
    return vw_ok();
}
