// Puts a held instance's attributes and pixels together again.
#include "server/disk/disk.h"
#include "server/export/dicom_json.h"
#include "server/export/holding.h"
#include "server/import/dicom/samples.h"
#include "server/import/dicom/set.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>

// One request about one instance.
typedef struct request {
    vw_status (*answer)(struct request *self);
    vw_encoding encoding;
    uint32_t frame;
    const char *text;
    const vw_holding *instance;
    vw_dicom *file; // once it is parsed
    uint8_t *bytes;
    size_t size;
    json_t *json;
} request;

static vw_status parse(request *self) {
    const vw_holding *instance = self->instance;
    return instance->loose ? vw_dicom_open(instance->loose, &self->file)
                           : vw_dicom_parse(instance->bytes, instance->size, &self->file);
}

static vw_status restore_frame(const vw_holding *instance, uint32_t index, uint8_t *samples) {
    const vw_held_frame *frame = &instance->frames[index];
    size_t size = instance->frame_bytes;
    if (!frame->volume)
        return vw_fail(VW_NOT_FOUND, "frame %u is in another volume of the series", index + 1);
    VW_TRY(vw_cached_slice(frame->volume, frame->slice, samples, size));
    if (!frame->mask)
        return vw_ok();
    uint8_t *mask = malloc(size);
    if (!mask)
        return vw_no_memory();
    bool sound = ZSTD_decompress(mask, size, frame->mask, frame->mask_size) == size;
    for (size_t i = 0; sound && i < size; i++)
        samples[i] ^= mask[i];
    free(mask);
    return sound ? vw_ok() : vw_fail(VW_DAMAGED, "a frame's unused bits are damaged");
}

static vw_status decode_frames(request *self) {
    uint32_t frames = self->instance->about.frames;
    for (uint32_t i = 0; i < frames; i++) {
        uint8_t *samples = NULL;
        size_t size = 0;
        VW_TRY(vw_dicom_samples(self->file, i, &samples, &size));
        if (i == 0)
            self->bytes = malloc(self->size = size * frames);
        if (self->bytes)
            memcpy(self->bytes + i * size, samples, size);
        free(samples);
        if (!self->bytes)
            return vw_no_memory();
    }
    return vw_ok();
}

// All frames, uncompressed. The file has been parsed.
static vw_status gather_pixels(request *self) {
    const vw_holding *instance = self->instance;
    if (instance->about.compressed_syntax)
        return decode_frames(self);
    self->size = instance->whole ? vw_dicom_inspect(self->file).native_bytes
                                 : instance->frame_bytes * instance->about.frames;
    self->bytes = malloc(self->size + 1);
    if (!self->bytes)
        return vw_no_memory();
    if (instance->whole)
        return vw_dicom_native(self->file, 0, self->bytes, self->size);
    for (uint32_t i = 0; i < instance->about.frames; i++)
        VW_TRY(restore_frame(instance, i, self->bytes + i * instance->frame_bytes));
    return vw_ok();
}

static vw_status copy_whole(request *self) {
    if (self->instance->loose)
        return vw_disk_load(self->instance->loose, &self->bytes, &self->size);
    self->bytes = malloc(self->size = self->instance->size);
    if (!self->bytes)
        return vw_no_memory();
    memcpy(self->bytes, self->instance->bytes, self->size);
    return vw_ok();
}

static vw_status answer_file(request *self) {
    const vw_holding *instance = self->instance;
    bool compressed = instance->about.compressed_syntax;
    if (instance->whole &&
        (self->encoding == VW_AS_STORED || (compressed && self->encoding == VW_EXPLICIT)))
        return copy_whole(self);
    VW_TRY(parse(self));
    if (!instance->whole || compressed) {
        bool colour = vw_item_number(vw_dicom_root(self->file), TAG_SAMPLES_PER_PIXEL, 1) > 1;
        VW_TRY(gather_pixels(self));
        VW_TRY(vw_dicom_set_pixels(self->file, self->bytes, self->size,
                                   instance->is_float && !compressed, colour && compressed));
        free(self->bytes);
        self->bytes = NULL;
    }
    return vw_dicom_write(self->file, self->encoding == VW_AS_STORED, &self->bytes, &self->size);
}

static vw_status answer_frame(request *self) {
    const vw_holding *instance = self->instance;
    if (self->frame >= instance->about.frames)
        return vw_fail(VW_NOT_FOUND, "there is no such frame");
    if (!instance->whole) {
        self->bytes = malloc(self->size = instance->frame_bytes);
        return self->bytes ? restore_frame(instance, self->frame, self->bytes) : vw_no_memory();
    }
    VW_TRY(parse(self));
    return instance->about.compressed_syntax && self->encoding != VW_UNCOMPRESSED
               ? vw_dicom_codestream(self->file, self->frame, &self->bytes, &self->size)
               : vw_dicom_samples(self->file, self->frame, &self->bytes, &self->size);
}

static vw_status answer_metadata(request *self) {
    VW_TRY(parse(self));
    const vw_holding *instance = self->instance;
    // An empty value stands in for the pixel data, so that it gets its tag, VR and address.
    if (!instance->whole)
        VW_TRY(vw_dicom_set_pixels(self->file, NULL, 0, instance->is_float, false));
    self->json = vw_dicom_json(self->file, self->text);
    return self->json ? vw_ok() : vw_no_memory();
}

static vw_status answer_bulk(request *self) {
    VW_TRY(parse(self));
    vw_item *item = vw_dicom_root(self->file);
    for (const char *path = self->text;;) {
        char *end = NULL;
        uint32_t tag = (uint32_t)strtoul(path, &end, 16);
        if (end != path + 8 || (*end && *end != '/'))
            break;
        if (!*end && path == self->text && vw_is_pixel_tag(tag) && self->instance->about.frames)
            return gather_pixels(self);
        if (!*end)
            return vw_item_bytes(item, tag, &self->bytes, &self->size);
        item = vw_item_first(item, tag);
        for (unsigned long skipped = strtoul(end + 1, &end, 10); item && skipped; skipped--)
            item = vw_item_next(item);
        if (*end != '/')
            break;
        path = end + 1;
    }
    return vw_fail(VW_NOT_FOUND, "there is no such value");
}

static vw_status attempt(const vw_series *series, size_t index, request *self) {
    self->instance = &series->instances[index];
    vw_status status = self->answer(self);
    vw_dicom_close(self->file);
    self->file = NULL;
    if (VW_FAILED(status)) {
        free(self->bytes);
        self->bytes = NULL;
    }
    return status;
}

// A loose file may have joined a volume since the series was opened.
static vw_status run(const vw_series *series, size_t index, request *self) {
    vw_status status = attempt(series, index, self);
    vw_series *newer = NULL;
    if (VW_FAILED(status) && self->instance->loose &&
        !VW_FAILED(vw_series_open(series->store, series->key, &newer)) && newer != series &&
        !VW_FAILED(vw_series_find(newer, self->instance->about.uid, &index))) {
        // A caller that was told of a compressed syntax would mislabel anything else.
        if (!self->instance->about.compressed_syntax || self->encoding != VW_EXPLICIT ||
            newer->instances[index].about.compressed_syntax)
            status = attempt(newer, index, self);
    }
    vw_series_close(newer);
    return status;
}

static vw_status run_for_bytes(const vw_series *series, size_t index, request self, uint8_t **bytes,
                               size_t *size) {
    vw_status status = run(series, index, &self);
    *bytes = self.bytes;
    *size = self.size;
    return status;
}

vw_status vw_series_file(vw_series *series, size_t index, vw_encoding encoding, uint8_t **bytes,
                         size_t *size) {
    return run_for_bytes(series, index, (request){answer_file, .encoding = encoding}, bytes, size);
}

vw_status vw_series_frame(vw_series *series, size_t index, uint32_t frame, vw_encoding encoding,
                          uint8_t **bytes, size_t *size) {
    return run_for_bytes(series, index, (request){answer_frame, encoding, .frame = frame}, bytes,
                         size);
}

vw_status vw_series_bulk(vw_series *series, size_t index, const char *path, uint8_t **bytes,
                         size_t *size) {
    return run_for_bytes(series, index, (request){answer_bulk, VW_UNCOMPRESSED, .text = path},
                         bytes, size);
}

vw_status vw_series_metadata(vw_series *series, size_t index, const char *bulk_url, json_t **json) {
    request self = {answer_metadata, VW_UNCOMPRESSED, .text = bulk_url};
    vw_status status = run(series, index, &self);
    *json = self.json;
    return status;
}
