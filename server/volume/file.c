#include "server/volume/file.h"

#include "protocol/codec/values.h"
#include "server/disk/disk.h"
#include "server/volume/trailer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct vw_file {
    int descriptor;
    uint64_t limit;
    vw_header header;
    vw_description description;
    uint8_t *front; // until the index is made from it

    pthread_mutex_t lock; // over making the index
    bool indexed;
    vw_index index;
    void *index_memory;
    uint8_t *heads[VW_FILE_PLANES];
};

static vw_status damage(const char *problem) {
    return problem ? vw_fail(VW_DAMAGED, "%s", problem) : vw_ok();
}

static vw_status read_header(vw_file *file, uint64_t byte_limit) {
    struct stat facts;
    if (fstat(file->descriptor, &facts) != 0 || !S_ISREG(facts.st_mode))
        return vw_fail(VW_INVALID, "this is not a .vxw file");
    uint64_t size = facts.st_size;
    uint8_t bytes[VW_HEADER_BYTES] = {0};
    VW_TRY(vw_disk_read(file->descriptor, bytes, VW_MIN(size, sizeof bytes), 0));
    VW_TRY(damage(vw_read_header(bytes, &file->header)));
    const vw_header *header = &file->header;
    if (byte_limit == VW_WHOLE_FILE && size != header->file_bytes)
        return vw_fail(
            VW_DAMAGED, "the file is %s: it has %" PRIu64 " bytes and should have %" PRIu64,
            size < header->file_bytes ? "cut short" : "damaged", size, header->file_bytes);
    file->limit = VW_MIN(size, byte_limit);
    if (file->limit < vw_front_bytes(header))
        return vw_fail(VW_INVALID, "decoding needs at least the file's first %" PRIu64 " bytes",
                       vw_front_bytes(header));
    return vw_ok();
}

static vw_status read_front(vw_file *file) {
    size_t size = vw_front_bytes(&file->header) - VW_HEADER_BYTES;
    file->front = malloc(size);
    if (!file->front)
        return vw_no_memory();
    VW_TRY(vw_disk_read(file->descriptor, file->front, size, VW_HEADER_BYTES));
    VW_TRY(damage(vw_check_front(&file->header, file->front)));
    json_t *json = json_loadb((const char *)file->front, file->header.description_bytes, 0, NULL);
    if (!json)
        return damage("the file is damaged: its description is not JSON");
    vw_status status = vw_description_from_json(json, &file->header.shape, &file->description);
    json_decref(json);
    return status;
}

vw_status vw_file_open(const char *path, uint64_t byte_limit, vw_file **file) {
    vw_file *opened = calloc(1, sizeof *opened);
    if (!opened)
        return vw_no_memory();
    pthread_mutex_init(&opened->lock, NULL);
    opened->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    vw_status status = opened->descriptor < 0 ? vw_fail_errno("cannot open the file")
                                              : read_header(opened, byte_limit);
    if (!VW_FAILED(status))
        status = read_front(opened);
    if (VW_FAILED(status))
        vw_file_close(opened);
    else
        *file = opened;
    return status;
}

static void drop_index(vw_file *file) {
    for (int i = 0; i < VW_FILE_PLANES; i++) {
        free(file->heads[i]);
        file->heads[i] = NULL;
    }
    free(file->index_memory);
    file->index_memory = NULL;
}

void vw_file_close(vw_file *file) {
    if (!file)
        return;
    if (file->descriptor >= 0)
        close(file->descriptor);
    drop_index(file);
    vw_description_free(&file->description);
    pthread_mutex_destroy(&file->lock);
    free(file->front);
    free(file);
}

const vw_shape *vw_file_shape(const vw_file *file) {
    return &file->header.shape;
}

const vw_description *vw_file_description(const vw_file *file) {
    return &file->description;
}

uint64_t vw_file_stream_bytes(const vw_file *file) {
    return file->header.stream_bytes;
}

static vw_status make_index(vw_file *file) {
    vw_index *index = &file->index;
    file->index_memory = malloc(vw_index_bytes(&file->header));
    if (!file->index_memory)
        return vw_no_memory();
    VW_TRY(damage(vw_start_index(index, &file->header, file->front, file->index_memory)));
    while (index->planes_added < index->plane_count && index->next_plane_at + 4 <= file->limit) {
        uint8_t first[4];
        uint32_t size = 0;
        VW_TRY(vw_disk_read(file->descriptor, first, sizeof first, index->next_plane_at));
        VW_TRY(damage(vw_next_head_bytes(index, first, &size)));
        if (index->next_plane_at + size > file->limit)
            break;
        uint8_t *head = file->heads[index->planes_added] = malloc(size);
        if (!head)
            return vw_no_memory();
        VW_TRY(vw_disk_read(file->descriptor, head, size, index->next_plane_at));
        VW_TRY(damage(vw_add_plane(index, head, size)));
    }
    if (file->limit >= file->header.stream_bytes && index->planes_added < index->plane_count)
        return damage("the file is damaged: planes are missing");
    free(file->front);
    file->front = NULL;
    return vw_ok();
}

vw_status vw_file_index(vw_file *file, const vw_index **index, uint64_t *end) {
    pthread_mutex_lock(&file->lock);
    vw_status status = file->indexed ? vw_ok() : make_index(file);
    if (VW_FAILED(status))
        drop_index(file);
    file->indexed = !VW_FAILED(status);
    pthread_mutex_unlock(&file->lock);
    *index = &file->index;
    *end = VW_FAILED(status) ? 0 : vw_checkable_end(*index, file->limit);
    return status;
}

vw_status vw_file_read_blocks(const vw_file *file, uint32_t plane, uint64_t offset, size_t size,
                              uint8_t *bytes) {
    const vw_plane *own = &file->index.planes[plane];
    uint64_t head_at = own->data_at - vw_load(file->heads[plane], 4);
    uint64_t sums_at = own->sums_at + (offset - own->data_at) / VW_BLOCK_BYTES * VW_CHECKSUM_BYTES;
    VW_TRY(vw_disk_read(file->descriptor, bytes, size, offset));
    return damage(vw_check_blocks(bytes, size, offset, file->heads[plane] + (sums_at - head_at)));
}

vw_status vw_file_is_exact(vw_file *file, double threshold, bool *exact) {
    const vw_index *index = NULL;
    uint64_t end = 0;
    VW_TRY(vw_file_index(file, &index, &end));
    *exact = index->plane_count == 0 ||
             (end == file->header.stream_bytes &&
              index->planes[index->plane_count - 1].number >= vw_lowest_plane(threshold));
    return vw_ok();
}

vw_status vw_file_brick_ranges(vw_file *file, uint32_t first, uint32_t count, double (*ranges)[2]) {
    const vw_index *index = NULL;
    uint64_t end = 0;
    VW_TRY(vw_file_index(file, &index, &end));
    vw_type type = vw_brick_type(file->header.shape.type);
    for (uint32_t i = 0; i < count; i++) {
        const vw_brick *brick = &index->bricks[first + i];
        double low = type == VW_F32 ? vw_float_of(brick->min) : vw_value_at(&brick->min, type, 0);
        double high = type == VW_F32 ? vw_float_of(brick->max) : vw_value_at(&brick->max, type, 0);
        bool is_finite = isfinite(low) && isfinite(high);
        ranges[i][0] = is_finite ? low : INFINITY;
        ranges[i][1] = is_finite ? high : -INFINITY;
    }
    return vw_ok();
}

vw_status vw_file_identity(const vw_file *file, json_t **identity) {
    vw_header header = file->header;
    if (file->limit < header.stream_bytes + header.identity_bytes)
        header.identity_bytes = 0;
    return vw_trailer_identity(file->descriptor, &header, identity);
}

vw_status vw_file_each_header(const vw_file *file, vw_header_visitor visit, void *context) {
    if (file->limit < file->header.file_bytes)
        return vw_ok();
    return vw_trailer_each_header(file->descriptor, &file->header, visit, context);
}
