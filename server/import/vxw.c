// Imports a .vxw file by decoding it, so that nothing which it claims is taken on trust.
#include "server/import/dicom/dcmtk.h"
#include "server/import/scan.h"
#include "server/volume/decoding.h"

#include <stdlib.h>
#include <string.h>

typedef struct stored {
    vw_original source;
    const char *path;
    vw_decoding decoding;
    uint8_t *slab;
} stored;

static bool recognises(const vw_head *head, __attribute__((unused)) const char *name) {
    return !head->gzipped && memcmp(head->bytes, "\x89VXW", 4) == 0;
}

static vw_status start_reading(stored *self) {
    const vw_shape *shape = &self->source.shape;
    VW_TRY(vw_decoding_open(self->path, VW_WHOLE_FILE, "cpu", &self->decoding));
    self->slab = calloc(VW_MIN(shape->dims[2], VW_BRICK_Z), vw_slice_bytes(shape));
    return self->slab ? vw_ok() : vw_no_memory();
}

static vw_status read_slice(vw_original *source, size_t index, void *voxels,
                            __attribute__((unused)) vw_slice_marks *marks) {
    stored *self = (stored *)source;
    const uint32_t *dims = source->shape.dims;
    uint32_t z = (uint32_t)(index % dims[2]);
    if (index == 0)
        VW_TRY(start_reading(self));
    vw_read read = {.box = {{0, 0, z}, {dims[0], dims[1], VW_MIN(dims[2] - z, VW_BRICK_Z)}},
                    .time = (uint32_t)(index / dims[2])};
    if (z % VW_BRICK_Z == 0)
        VW_TRY(vw_read_box(self->decoding.file, self->decoding.queue, &read, self->slab));
    size_t size = vw_slice_bytes(&source->shape);
    memcpy(voxels, self->slab + z % VW_BRICK_Z * size, size);
    return vw_ok();
}

typedef struct relay {
    vw_header_visitor visit;
    void *context;
} relay;

// The server parses stored DICOM headers itself, so they are tried here first.
static vw_status check_header(void *context, const char *kind, const void *bytes, size_t size) {
    const relay *next = context;
    if (strcmp(kind, "dicom") == 0 || strcmp(kind, "dicom-file") == 0) {
        vw_dicom *file = NULL;
        vw_status status = vw_dicom_parse(bytes, size, &file);
        vw_dicom_close(file);
        VW_TRY(vw_in_context(status, "a source header"));
    }
    return next->visit(next->context, kind, bytes, size);
}

static vw_status each_header(vw_original *source, vw_header_visitor visit, void *context) {
    return vw_file_each_header(((stored *)source)->decoding.file, check_header,
                               &(relay){visit, context});
}

static void release(vw_original *source) {
    stored *self = (stored *)source;
    vw_decoding_close(&self->decoding);
    free(self->slab);
    self->slab = NULL;
}

static vw_status describe(const vw_file *file, vw_original *source) {
    source->shape = *vw_file_shape(file);
    source->measured = true;
    json_t *json = vw_description_to_json(vw_file_description(file), &source->shape);
    vw_status status = vw_description_from_json(json, &source->shape, &source->description);
    json_decref(json);
    VW_TRY(status);
    VW_TRY(vw_file_identity(file, &json));
    json_object_update_new(source->identity, json);
    return vw_ok();
}

static vw_status open_vxw(__attribute__((unused)) vw_scan *scan, const vw_entry *entry,
                          __attribute__((unused)) const vw_head *head, vw_original **source) {
    static const vw_original_methods methods = {read_slice, each_header, NULL, release};
    stored *self = vw_original_new(sizeof *self, &methods, "vxw", entry->name);
    if (!self)
        return vw_no_memory();
    *source = &self->source;
    self->source.in_order = true;
    self->path = entry->path;
    VW_TRY(vw_file_open(entry->path, VW_WHOLE_FILE, &self->decoding.file));
    vw_status status = describe(self->decoding.file, *source);
    release(*source);
    return status;
}

const vw_importer vw_vxw_importer = {.recognises = recognises, .open = open_vxw};
