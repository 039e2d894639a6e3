// Finds the instances of a series in its shelf's files. docs/import.md describes the records.
#include "server/disk/disk.h"
#include "server/export/holding.h"
#include "server/import/dicom/set.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>
#include <zstd.h>

enum { CACHED_SERIES = 8, MAX_FRAMES = 1 << 20 };
#define PASSED_OVER SIZE_MAX

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // guards the cache and all references
static vw_series *cache[CACHED_SERIES];
static size_t next_cached;

typedef struct reading {
    vw_series *series;
    const char *path;
    vw_shape shape;
    size_t earlier; // how many instances came from other volumes
    size_t *owners; // for each header of the volume, the index of its instance
    size_t header_count;
    vw_held_frame *masks;
    size_t mask_count;
} reading;

// Closes the file.
static vw_status describe(vw_status opened, vw_dicom *file, vw_holding *instance) {
    if (!VW_FAILED(opened)) {
        vw_item *root = vw_dicom_root(file);
        vw_pixel_facts facts = vw_dicom_inspect(file);
        vw_held *about = &instance->about;
        vw_item_text(NULL, root, TAG_SOP_INSTANCE_UID, about->uid, sizeof about->uid);
        vw_item_text(NULL, root, TAG_SOP_CLASS_UID, about->class_uid, sizeof about->class_uid);
        double frames = vw_item_number(root, TAG_NUMBER_OF_FRAMES, 1);
        bool has_pixels = !instance->whole || facts.coding != VW_PIXELS_ABSENT;
        about->frames = has_pixels ? (uint32_t)VW_CLAMP(frames, 1, MAX_FRAMES) : 0;
        about->compressed_syntax = facts.coding > VW_PIXELS_NATIVE ? facts.syntax : NULL;
    }
    vw_dicom_close(file);
    return opened;
}

static vw_status append(vw_series *series, const vw_holding *instance) {
    if (!vw_grow(&series->instances, series->count, sizeof *series->instances))
        return vw_no_memory();
    if (!json_object_get(series->places, instance->about.uid))
        json_object_set_new_nocheck(series->places, instance->about.uid,
                                    json_integer((json_int_t)series->count));
    series->instances[series->count++] = *instance;
    return vw_ok();
}

// A multi-frame instance may have frames in several volumes, and each has its header.
static vw_status add_header(reading *job, const void *bytes, size_t size, bool whole) {
    vw_series *series = job->series;
    vw_holding instance = {.whole = whole,
                           .size = size,
                           .frame_bytes = vw_slice_bytes(&job->shape),
                           .is_float = job->shape.type >= VW_F32};
    vw_dicom *file = NULL;
    vw_status status = vw_dicom_parse(bytes, size, &file);
    VW_TRY(describe(status, file, &instance));
    if (!vw_grow(&job->owners, job->header_count, sizeof *job->owners))
        return vw_no_memory();
    size_t *owner = &job->owners[job->header_count++];
    // Some anonymisers give all the slices of a volume one UID. They are all kept.
    if (!VW_FAILED(vw_series_find(series, instance.about.uid, owner)) && *owner < job->earlier) {
        const vw_holding *first = &series->instances[*owner];
        if (first->size != size || memcmp(first->bytes, bytes, size) != 0)
            *owner = PASSED_OVER;
        return vw_ok();
    }
    *owner = series->count;
    VW_TRY(append(series, &instance));
    vw_holding *added = &series->instances[*owner];
    added->bytes = malloc(size);
    added->frames = calloc(whole ? 1 : added->about.frames, sizeof *added->frames);
    if (!added->bytes || !added->frames)
        return vw_no_memory();
    memcpy(added->bytes, bytes, size);
    return vw_ok();
}

static vw_status add_mask(reading *job, const void *bytes, size_t size) {
    size_t room = ZSTD_compressBound(size);
    void *packed = vw_grow(&job->masks, job->mask_count, sizeof *job->masks) ? malloc(room) : NULL;
    size_t used = packed ? ZSTD_compress(packed, room, bytes, size, 1) : 0;
    void *fitted = used && !ZSTD_isError(used) ? realloc(packed, used) : NULL;
    if (!fitted) {
        free(packed);
        return vw_no_memory();
    }
    job->masks[job->mask_count++] = (vw_held_frame){.mask = fitted, .mask_size = used};
    return vw_ok();
}

static vw_status place_frames(reading *job, json_t *rows) {
    size_t masks = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_int_t header = 0;
        json_int_t frame = 0;
        json_int_t slice = 0;
        int masked = 0;
        int failed =
            json_unpack(json_array_get(rows, i), "[IIIb]", &header, &frame, &slice, &masked);
        masks += masked;
        if (failed || (size_t)header >= job->header_count || masks > job->mask_count ||
            (size_t)slice >= (size_t)job->shape.dims[2] * job->shape.times)
            return vw_fail(VW_DAMAGED, "the volume's list of DICOM frames is damaged");
        size_t owner = job->owners[header];
        const vw_holding *instance = owner == PASSED_OVER ? NULL : &job->series->instances[owner];
        if (!instance || instance->whole || (size_t)frame >= instance->about.frames ||
            instance->frames[frame].volume)
            continue;
        vw_held_frame *place = &instance->frames[frame];
        if (masked) {
            *place = job->masks[masks - 1];
            job->masks[masks - 1].mask = NULL;
        }
        place->volume = job->path;
        place->slice = (uint32_t)slice;
    }
    return vw_ok();
}

static vw_status add_record(void *context, const char *kind, const void *bytes, size_t size) {
    if (strcmp(kind, "dicom") == 0 || strcmp(kind, "dicom-file") == 0)
        return add_header(context, bytes, size, strcmp(kind, "dicom") != 0);
    if (strcmp(kind, "dicom-mask") == 0)
        return add_mask(context, bytes, size);
    if (strcmp(kind, "dicom-order") != 0)
        return vw_ok();
    json_t *rows = json_loadb(bytes, size, 0, NULL);
    vw_status status = place_frames(context, rows);
    json_decref(rows);
    return status;
}

static vw_status add_volume(vw_series *series, const char *path) {
    vw_file *file = NULL;
    json_t *kept = json_string_nocheck(path);
    if (json_array_append_new(series->paths, kept) != 0)
        return vw_no_memory();
    VW_TRY(vw_file_open(path, VW_WHOLE_FILE, &file));
    reading job = {series, json_string_value(kept), *vw_file_shape(file), .earlier = series->count};
    vw_status status = vw_file_each_header(file, add_record, &job);
    vw_file_close(file);
    for (size_t i = 0; i < job.mask_count; i++)
        free(job.masks[i].mask);
    free(job.masks);
    free(job.owners);
    return status;
}

static vw_status add_loose(vw_series *series, const char *path) {
    vw_holding instance = {.whole = true};
    vw_dicom *file = NULL;
    vw_status status = vw_dicom_open(path, &file);
    VW_TRY(describe(status, file, &instance));
    if (json_object_get(series->places, instance.about.uid))
        return vw_ok();
    VW_TRY(append(series, &instance));
    return (series->instances[series->count - 1].loose = strdup(path)) ? vw_ok() : vw_no_memory();
}

static vw_status add_shelf(vw_series *series, const vw_shelf *shelf) {
    char path[PATH_MAX];
    VW_TRY(vw_path(series->store, "%s", shelf->store));
    memcpy(series->key, shelf->key, VW_KEY_SIZE);
    for (int conflicts = 0; conflicts < 2; conflicts++)
        for (size_t i = 0; i < shelf->volume_count; i++)
            if (shelf->volumes[i].current && (shelf->volumes[i].conflict_of[0] != 0) == conflicts) {
                VW_TRY(vw_shelf_path(shelf, shelf->volumes[i].name, path));
                VW_TRY(add_volume(series, path));
            }
    for (size_t i = 0; i < shelf->loose_count; i++) {
        VW_TRY(vw_shelf_path(shelf, shelf->loose[i].name, path));
        VW_TRY(add_loose(series, path));
    }
    return series->count ? vw_ok() : vw_fail(VW_NOT_FOUND, "there is no such series");
}

static vw_status create(const vw_shelf *shelf, const char *path, vw_series **created) {
    vw_series *series = malloc(sizeof *series);
    if (!series)
        return vw_no_memory();
    *series = (vw_series){.references = 1, .places = json_object(), .paths = json_array()};
    vw_status status = shelf ? add_shelf(series, shelf) : add_volume(series, path);
    if (!VW_FAILED(status) && series->count == 0)
        status = vw_fail(VW_INVALID, "the volume did not come from DICOM files");
    if (VW_FAILED(status))
        vw_series_close(series);
    else
        *created = series;
    return status;
}

static uint64_t hash_names(const vw_shelf *shelf) {
    uint64_t hash = XXH3_64bits(shelf->path, strlen(shelf->path));
    for (size_t i = 0; i < shelf->volume_count + shelf->loose_count; i++) {
        const char *name = i < shelf->volume_count ? shelf->volumes[i].name
                                                   : shelf->loose[i - shelf->volume_count].name;
        hash = XXH3_64bits_withSeed(name, strlen(name), hash);
    }
    return hash;
}

static vw_status open_shelf(const vw_shelf *shelf, uint64_t hash, vw_series **series) {
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < CACHED_SERIES && !*series; i++)
        if (cache[i] && cache[i]->names_hash == hash)
            (*series = cache[i])->references++;
    pthread_mutex_unlock(&lock);
    if (*series)
        return vw_ok();
    vw_status status = create(shelf, NULL, series);
    if (!*series)
        return status;
    (*series)->names_hash = hash;
    (*series)->references++;
    pthread_mutex_lock(&lock);
    vw_series *oldest = cache[next_cached];
    cache[next_cached] = *series;
    next_cached = (next_cached + 1) % CACHED_SERIES;
    pthread_mutex_unlock(&lock);
    vw_series_close(oldest);
    return vw_ok();
}

// Loose files vanish when they join a volume, so a failure counts only if the shelf stood still.
vw_status vw_series_open(const char *store, const char *key, vw_series **series) {
    *series = NULL;
    vw_status status = vw_ok();
    for (uint64_t tried = 0, before = 1; !*series && tried != before;) {
        vw_shelf shelf;
        VW_TRY(vw_shelf_read(store, key, &shelf));
        before = tried;
        tried = hash_names(&shelf);
        if (tried != before)
            status = open_shelf(&shelf, tried, series);
        vw_shelf_free(&shelf);
    }
    return status;
}

vw_status vw_series_open_volume(const char *path, vw_series **series) {
    return create(NULL, path, series);
}

void vw_series_close(vw_series *series) {
    pthread_mutex_lock(&lock);
    bool is_last = series && --series->references == 0;
    pthread_mutex_unlock(&lock);
    if (!is_last)
        return;
    for (size_t i = 0; i < series->count; i++) {
        vw_holding *each = &series->instances[i];
        for (uint32_t frame = 0; each->frames && !each->whole && frame < each->about.frames;
             frame++)
            free(each->frames[frame].mask);
        free(each->frames);
        free(each->bytes);
        free(each->loose);
    }
    free(series->instances);
    json_decref(series->places);
    json_decref(series->paths);
    free(series);
}

size_t vw_series_count(const vw_series *series) {
    return series->count;
}

const vw_held *vw_series_instance(const vw_series *series, size_t index) {
    return &series->instances[index].about;
}

vw_status vw_series_find(const vw_series *series, const char *uid, size_t *index) {
    const json_t *place = json_object_get(series->places, uid);
    *index = (size_t)json_integer_value(place);
    return place ? vw_ok() : vw_fail(VW_NOT_FOUND, "there is no such instance");
}
