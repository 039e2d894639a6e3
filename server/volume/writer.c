#include "server/volume/writer.h"

#include "protocol/codec/bits.h"
#include "server/disk/disk.h"
#include "server/volume/spill.h"
#include "server/volume/trailer.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PLANES_FILE, HEADERS_FILE, TEMPORARY_FILES };

struct vw_writer {
    vw_shape shape;
    bool drafting;
    vw_draft draft;
    int temporary[TEMPORARY_FILES];
    vw_spill *spill;
    vw_trailer *trailer;
    uint64_t slices; // encoded so far, over all time points
    uint32_t held;   // slices that wait in `slab`
    uint8_t *slab;
    uint8_t *layer;     // one layer of the slab, where there are several
    vw_fitter *fitters; // for each layer of a time point
    vw_coded_brick *bricks;
};

static size_t slice_voxels(const vw_shape *shape) {
    return (size_t)shape->dims[0] * shape->dims[1];
}

static size_t slice_bytes(const vw_shape *shape) {
    return slice_voxels(shape) * shape->channels * vw_type_bytes(shape->type);
}

// A nameless file in `folder`, or in memory without one.
static vw_status open_temporary(const char *folder, int *descriptor) {
    char path[PATH_MAX];
    VW_TRY(vw_path(path, "%s/spill-XXXXXX", folder ? folder : ""));
    *descriptor = folder ? mkostemp(path, O_CLOEXEC) : memfd_create("voxwire", MFD_CLOEXEC);
    if (*descriptor < 0 || (folder && unlink(path) != 0))
        return vw_fail_errno("cannot make a temporary file");
    return vw_ok();
}

static vw_status open_files(vw_writer *writer, const char *path) {
    const vw_shape *shape = &writer->shape;
    if (path) {
        VW_TRY(vw_draft_open(path, &writer->draft));
        writer->drafting = true;
    }
    for (int i = 0; i < TEMPORARY_FILES; i++)
        VW_TRY(open_temporary(path ? writer->draft.scratch : NULL, &writer->temporary[i]));
    VW_TRY(vw_spill_open(shape, writer->temporary[PLANES_FILE], &writer->spill));
    return vw_trailer_open(writer->temporary[HEADERS_FILE], &writer->trailer);
}

static bool allocate(vw_writer *writer) {
    const vw_shape *shape = &writer->shape;
    uint32_t layers = vw_layer(shape, 1, 0), depth = VW_MIN(shape->dims[2], VW_BRICK_Z);
    writer->slab = malloc(depth * slice_bytes(shape));
    writer->layer = malloc(layers > 1 ? depth * slice_voxels(shape) * sizeof(uint32_t) : 1);
    writer->fitters = malloc(layers * sizeof(vw_fitter));
    writer->bricks = malloc(vw_bricks_per_slab(shape) * sizeof(vw_coded_brick));
    for (uint32_t i = 0; writer->fitters && i < layers; i++)
        vw_start_fitter(&writer->fitters[i]);
    return writer->slab && writer->layer && writer->fitters && writer->bricks;
}

// Without a path, all stays in memory.
vw_status vw_writer_open(const char *path, const vw_shape *shape, vw_writer **writer) {
    const char *problem = vw_shape_problem(shape);
    if (problem)
        return vw_fail(VW_LIMIT, "%s", problem);
    vw_writer *opened = malloc(sizeof *opened);
    if (!opened)
        return vw_no_memory();
    *opened = (vw_writer){.shape = *shape, .temporary = {-1, -1}};
    if (!allocate(opened)) {
        vw_writer_close(opened);
        return vw_no_memory();
    }
    vw_status status = open_files(opened, path);
    if (VW_FAILED(status))
        vw_writer_close(opened);
    else
        *writer = opened;
    return status;
}

static void extract_layer(const vw_shape *shape, const uint8_t *voxels, size_t count,
                          uint32_t layer, void *out) {
    size_t bytes = vw_type_bytes(shape->type), step = bytes * shape->channels;
    voxels += layer / vw_layers_per_channel(shape) * bytes;
    for (size_t i = 0; i < count; i++, voxels += step) {
        uint32_t parts[3];
        if (bytes == 1) {
            ((uint8_t *)out)[i] = *voxels;
        } else if (bytes == 2) {
            ((uint16_t *)out)[i] = (uint16_t)vw_load(voxels, 2);
        } else if (bytes == 4) {
            ((uint32_t *)out)[i] = (uint32_t)vw_load(voxels, 4);
        } else {
            vw_split_double(vw_load(voxels, 8), parts);
            ((uint32_t *)out)[i] = parts[layer % 3];
        }
    }
}

static vw_status encode_slab(vw_writer *writer, const uint8_t *voxels, uint32_t depth) {
    const vw_shape *shape = &writer->shape;
    uint32_t layers = vw_layer(shape, 1, 0), time = writer->slices / shape->dims[2];
    uint32_t z = writer->slices % shape->dims[2] / VW_BRICK_Z;
    for (uint32_t layer = 0; layer < layers; layer++) {
        if (layers > 1)
            extract_layer(shape, voxels, depth * slice_voxels(shape), layer, writer->layer);
        vw_source source = {layers > 1 ? writer->layer : voxels,
                            vw_layer_type(shape, layer),
                            shape->dims[0],
                            slice_voxels(shape),
                            {shape->dims[0], shape->dims[1], depth}};
        vw_fitter *fitter = &writer->fitters[layer];
        vw_status status = vw_encode_slab(&source, shape->labels, fitter, writer->bricks);
        if (!VW_FAILED(status))
            status = vw_spill_add(writer->spill, time * layers + layer, z, &fitter->bank,
                                  writer->bricks);
        for (uint32_t i = 0; i < vw_bricks_per_slab(shape); i++)
            free(writer->bricks[i].bytes);
        VW_TRY(status);
    }
    writer->slices += depth;
    return vw_ok();
}

static uint64_t missing_slices(const vw_writer *writer) {
    return (uint64_t)writer->shape.dims[2] * writer->shape.times - writer->slices - writer->held;
}

vw_status vw_writer_add_slices(vw_writer *writer, const void *voxels, uint32_t count) {
    if (count > missing_slices(writer))
        return vw_fail(VW_INVALID, "there are more slices than the volume has room for");
    size_t bytes = slice_bytes(&writer->shape);
    uint32_t slices = writer->shape.dims[2];
    for (const uint8_t *next = voxels; count > 0;) {
        uint32_t depth = VW_MIN(VW_BRICK_Z, slices - writer->slices % slices);
        uint32_t taken = VW_MIN(count, depth - writer->held);
        if (taken < depth)
            memcpy(writer->slab + writer->held * bytes, next, taken * bytes);
        writer->held = (writer->held + taken) % depth;
        if (writer->held == 0)
            VW_TRY(encode_slab(writer, taken < depth ? writer->slab : next, depth));
        next += taken * bytes;
        count -= taken;
    }
    return vw_ok();
}

vw_status vw_writer_add_header(vw_writer *writer, const char *kind, const void *bytes,
                               size_t size) {
    return vw_trailer_add(writer->trailer, kind, bytes, size);
}

static vw_status write_file(vw_writer *writer, const vw_description *description,
                            const json_t *identity, int descriptor) {
    if (missing_slices(writer))
        return vw_fail(VW_INVALID, "some of the volume's slices are missing");
    json_t *json = vw_description_to_json(description, &writer->shape);
    char *text = json_dumps(json, JSON_COMPACT);
    json_decref(json);
    if (!text)
        return vw_no_memory();
    vw_header header;
    vw_status status = vw_spill_write(writer->spill, text, descriptor, &header);
    free(text);
    VW_TRY(status);
    VW_TRY(vw_trailer_write(writer->trailer, identity, descriptor, &header));
    uint8_t bytes[VW_HEADER_BYTES];
    vw_write_header(&header, bytes);
    (void)lseek(descriptor, 0, SEEK_SET);
    return vw_disk_write(descriptor, bytes, sizeof bytes);
}

vw_status vw_writer_finish(vw_writer *writer, const vw_description *description,
                           const json_t *identity) {
    writer->drafting = false;
    return vw_draft_close(&writer->draft,
                          write_file(writer, description, identity, writer->draft.descriptor));
}

static vw_status write_in_memory(vw_writer *writer, const void *voxels, int descriptor,
                                 uint8_t **bytes, size_t *size) {
    vw_description description = vw_description_default();
    VW_TRY(vw_writer_add_slices(writer, voxels, writer->shape.dims[2] * writer->shape.times));
    VW_TRY(write_file(writer, &description, NULL, descriptor));
    *size = lseek(descriptor, 0, SEEK_END);
    *bytes = malloc(*size);
    vw_status status = *bytes ? vw_disk_read(descriptor, *bytes, *size, 0) : vw_no_memory();
    if (VW_FAILED(status)) {
        free(*bytes);
        *bytes = NULL;
    }
    return status;
}

vw_status vw_encode_stream(const vw_shape *shape, const void *voxels, uint8_t **bytes,
                           size_t *size) {
    vw_writer *writer = NULL;
    int descriptor = -1;
    vw_status status = vw_writer_open(NULL, shape, &writer);
    if (writer)
        status = open_temporary(NULL, &descriptor);
    if (descriptor >= 0) {
        status = write_in_memory(writer, voxels, descriptor, bytes, size);
        close(descriptor);
    }
    vw_writer_close(writer);
    return status;
}

void vw_writer_close(vw_writer *writer) {
    if (!writer)
        return;
    if (writer->drafting)
        (void)vw_draft_close(&writer->draft, vw_fail(VW_INVALID, "the file was not finished"));
    for (int i = 0; i < TEMPORARY_FILES; i++)
        if (writer->temporary[i] >= 0)
            close(writer->temporary[i]);
    vw_spill_close(writer->spill);
    vw_trailer_close(writer->trailer);
    free(writer->slab);
    free(writer->layer);
    free(writer->fitters);
    free(writer->bricks);
    free(writer);
}
