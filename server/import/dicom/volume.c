#include "gpu/cpu/parallel.h"
#include "server/disk/disk.h"
#include "server/import/dicom/set.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

static vw_status borrow_file(vw_dicom_volume *volume, const vw_instance *instance,
                             vw_dicom **file) {
    pthread_mutex_lock(&volume->set->lock);
    for (size_t i = 0; i < VW_OPEN_FILES && !*file; i++)
        if (volume->idle[i].instance == instance) {
            *file = volume->idle[i].file;
            memset(&volume->idle[i], 0, sizeof volume->idle[i]);
        }
    pthread_mutex_unlock(&volume->set->lock);
    return *file ? vw_ok() : vw_dicom_open(instance->entry->path, file);
}

static void return_file(vw_dicom_volume *volume, const vw_instance *instance, vw_dicom *file) {
    pthread_mutex_lock(&volume->set->lock);
    size_t place = volume->next_idle++ % VW_OPEN_FILES;
    vw_dicom *oldest = volume->idle[place].file;
    volume->idle[place].instance = instance;
    volume->idle[place].file = file;
    pthread_mutex_unlock(&volume->set->lock);
    vw_dicom_close(oldest);
}

static vw_status read_frame(vw_dicom_volume *volume, vw_frame *frame, void *voxels) {
    vw_dicom *file = NULL;
    vw_status status = vw_ok();
    if (vw_frame_needs_file(frame))
        status = borrow_file(volume, frame->instance, &file);
    if (!VW_FAILED(status))
        status = vw_frame_read(volume->set, frame, file, voxels);
    if (file && !VW_FAILED(status) && frame->instance->frame_count > 1)
        return_file(volume, frame->instance, file);
    else
        vw_dicom_close(file);
    return status;
}

vw_slice_marks vw_frame_marks(const vw_frame *frame) {
    const vw_instance *instance = frame->instance;
    // Images that are no slices never compete for a place.
    uint64_t place[10] = {instance->alone || !frame->placed ? instance->uid : 0};
    for (int i = 0; i < 3; i++) {
        place[1 + i] = (uint64_t)llround(frame->position_mm[i] * 10);
        place[4 + i] = (uint64_t)llround(frame->axes[0][i] * 100);
        place[7 + i] = (uint64_t)llround(frame->axes[1][i] * 100);
    }
    uint64_t when = XXH3_64bits_withSeed(frame->order, sizeof frame->order, frame->index);
    uint64_t content[] = {instance->header_hash, frame->index, frame->mask_hash};
    return (vw_slice_marks){instance->uid + frame->index,
                            XXH3_64bits_withSeed(place, sizeof place, when),
                            XXH3_64bits(content, sizeof content)};
}

static vw_status read_slice(vw_original *source, size_t index, void *voxels,
                            vw_slice_marks *marks) {
    vw_dicom_volume *volume = (vw_dicom_volume *)source;
    const vw_dicom_slice *slice = &volume->slices[index];
    if (volume->frames[0]->instance->binary_segments)
        memset(voxels, 0, vw_slice_bytes(&source->shape));
    for (size_t i = 0; i < slice->count; i++) {
        VW_TRY(read_frame(volume, slice->frames[i], voxels));
        *marks = vw_frame_marks(slice->frames[i]);
    }
    return vw_ok();
}

typedef struct listing {
    const vw_dicom_set *set;
    vw_header_visitor visit;
    void *context;
    uint32_t *numbers; // of each instance's header in this volume, from 1; 0 before it is listed
    uint32_t headers;
    json_t *frames;
} listing;

static vw_status visit_span(const listing *list, const char *kind, vw_span span) {
    void *bytes = malloc(span.size + 1);
    if (!bytes)
        return vw_no_memory();
    vw_status status = vw_disk_read(list->set->spill, bytes, span.size, span.offset);
    if (!VW_FAILED(status))
        status = list->visit(list->context, kind, bytes, span.size);
    free(bytes);
    return status;
}

static vw_status visit_instance(const listing *list, const vw_instance *instance) {
    if (!instance->verbatim)
        return visit_span(list, "dicom", instance->header);
    uint8_t *bytes = NULL;
    size_t size = 0;
    VW_TRY(vw_disk_load(instance->entry->path, &bytes, &size));
    vw_status status = list->visit(list->context, "dicom-file", bytes, size);
    free(bytes);
    return status;
}

static vw_status list_frame(listing *list, const vw_frame *frame, size_t slice) {
    uint32_t *number = &list->numbers[frame->instance - list->set->instances];
    if (*number == 0) {
        *number = ++list->headers;
        VW_TRY(visit_instance(list, frame->instance));
    }
    if (frame->mask.size)
        VW_TRY(visit_span(list, "dicom-mask", frame->mask));
    json_t *row = json_pack("[IIIb]", (json_int_t)*number - 1, (json_int_t)frame->index,
                            (json_int_t)slice, frame->mask.size > 0);
    return json_array_append_new(list->frames, row) ? vw_no_memory() : vw_ok();
}

static vw_status list_all(const vw_dicom_volume *volume, listing *list) {
    const vw_shape *shape = &volume->source.shape;
    for (size_t slice = 0; slice < (size_t)shape->dims[2] * shape->times; slice++)
        for (size_t i = 0; i < volume->slices[slice].count; i++)
            VW_TRY(list_frame(list, volume->slices[slice].frames[i], slice));
    char *text = json_dumps(list->frames, JSON_COMPACT);
    vw_status status =
        text ? list->visit(list->context, "dicom-order", text, strlen(text)) : vw_no_memory();
    free(text);
    return status;
}

// docs/import.md describes the records.
static vw_status each_header(vw_original *source, vw_header_visitor visit, void *context) {
    const vw_dicom_volume *volume = (vw_dicom_volume *)source;
    listing list = {.set = volume->set,
                    .visit = visit,
                    .context = context,
                    .numbers = calloc(volume->set->count, sizeof(uint32_t)),
                    .frames = json_array()};
    vw_status status = list.numbers ? list_all(volume, &list) : vw_no_memory();
    free(list.numbers);
    json_decref(list.frames);
    return status;
}

static vw_status try_frame(void *context, size_t index) {
    vw_dicom_volume *volume = context;
    vw_frame *frame = volume->frames[index];
    void *voxels = calloc(1, vw_slice_bytes(&volume->source.shape) + 1);
    if (!voxels)
        return vw_no_memory();
    vw_status status = read_frame(volume, frame, voxels);
    free(voxels);
    if (!VW_FAILED(status) || status.code == VW_NO_MEMORY)
        return status;
    vw_instance *instance = frame->instance;
    pthread_mutex_lock(&volume->set->lock);
    if (!instance->problem) {
        instance->problem = strdup(status.message);
        vw_scan_problem(volume->set->scan, instance->entry->name, status);
    }
    pthread_mutex_unlock(&volume->set->lock);
    return vw_ok();
}

static bool salvage(vw_original *source) {
    vw_dicom_volume *volume = (vw_dicom_volume *)source;
    if (VW_FAILED(vw_parallel(volume->frame_count, try_frame, volume)))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < volume->frame_count; i++)
        if (!volume->frames[i]->instance->problem)
            volume->frames[kept++] = volume->frames[i];
    return kept < volume->frame_count &&
           !VW_FAILED(vw_stack_frames(volume->set, volume->frames, kept));
}

static void release(vw_original *source) {
    vw_dicom_volume *volume = (vw_dicom_volume *)source;
    for (size_t i = 0; i < VW_OPEN_FILES; i++)
        vw_dicom_close(volume->idle[i].file);
    memset(volume->idle, 0, sizeof volume->idle);
}

vw_dicom_volume *vw_dicom_volume_new(vw_dicom_set *set, vw_frame *const *frames, size_t count,
                                     uint32_t depth, uint32_t times) {
    static const vw_original_methods methods = {read_slice, each_header, salvage, release};
    const vw_instance *instance = frames[0]->instance;
    size_t slices = (size_t)depth * times;
    vw_dicom_volume *volume = vw_original_new(sizeof *volume + slices * sizeof(vw_dicom_slice) +
                                                  count * sizeof(vw_frame *),
                                              &methods, "dicom", instance->entry->name);
    if (!volume)
        return NULL;
    volume->set = set;
    volume->slices = (vw_dicom_slice *)(volume + 1);
    volume->frames = memcpy(volume->slices + slices, frames, count * sizeof(vw_frame *));
    volume->frame_count = count;
    volume->source.shape = (vw_shape){.dims = {instance->columns, instance->rows, depth},
                                      .channels = instance->photometric >= VW_RGB ? 3 : 1,
                                      .times = times,
                                      .type = instance->type,
                                      .labels = instance->labels};
    return volume;
}
