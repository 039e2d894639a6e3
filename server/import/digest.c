#include "server/import/digest.h"

#include "gpu/cpu/parallel.h"
#include "server/import/statistics.h"
#include "server/volume/writer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <xxhash.h>

enum { MARK_DIGITS = 16, MARKS_DIGITS = 3 * MARK_DIGITS };
#define MAX_SLAB_BYTES (4ULL << 30)

typedef struct slab {
    uint8_t *voxels;
    size_t first, count;
} slab;

typedef struct digest {
    vw_original *source;
    vw_writer *writer; // or NULL
    vw_statistics *statistics;
    XXH3_state_t *hash;
    size_t slices, slice_bytes;
    vw_slice_marks *marks;
    XXH128_hash_t *slice_hashes;
    slab filling, full;
} digest;

static void print_hash(XXH128_hash_t hash, char text[33]) {
    (void)snprintf(text, 33, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}

void vw_hash_text(const void *bytes, size_t size, char text[33]) {
    print_hash(XXH3_128bits(bytes, size), text);
}

// A slice is measured and hashed while it is still in the core's cache.
static vw_status read_slice(void *context, size_t place) {
    digest *job = context;
    size_t index = job->filling.first + place;
    uint8_t *voxels = job->filling.voxels + place * job->slice_bytes;
    VW_TRY(job->source->methods->read_slice(job->source, index, voxels, &job->marks[index]));
    if (!job->source->measured)
        vw_statistics_add(job->statistics, index, voxels);
    job->slice_hashes[index] = XXH3_128bits(voxels, job->slice_bytes);
    job->marks[index].content ^= job->slice_hashes[index].low64;
    return vw_ok();
}

// One slab is compressed while the next is read.
static vw_status advance(void *context, size_t task) {
    digest *job = context;
    if (task == 0)
        return job->writer && job->full.count
                   ? vw_writer_add_slices(job->writer, job->full.voxels, (uint32_t)job->full.count)
                   : vw_ok();
    if (!job->source->in_order)
        return vw_parallel(job->filling.count, read_slice, job);
    for (size_t place = 0; place < job->filling.count; place++)
        VW_TRY(read_slice(job, place));
    return vw_ok();
}

static vw_status read_slices(digest *job, const vw_scan_options *options) {
    size_t depth = job->source->shape.dims[2];
    for (size_t next = 0; next < job->slices || job->full.count;) {
        job->filling.first = next;
        job->filling.count = next < job->slices ? VW_MIN(VW_BRICK_Z, depth - next % depth) : 0;
        if (options && options->progress)
            options->progress(options->context, job->writer ? "compressing" : "reading", next,
                              job->slices);
        VW_TRY(job->writer && job->full.count ? vw_parallel(2, advance, job) : advance(job, 1));
        next += job->filling.count;
        slab filled = job->filling;
        job->filling = job->full;
        job->full = filled;
    }
    return vw_ok();
}

static vw_status keep_header(void *context, const char *kind, const void *bytes, size_t size) {
    digest *job = context;
    XXH3_128bits_update(job->hash, &size, sizeof size);
    XXH3_128bits_update(job->hash, bytes, size);
    return job->writer ? vw_writer_add_header(job->writer, kind, bytes, size) : vw_ok();
}

static vw_status name_content(digest *job) {
    const vw_original *source = job->source;
    const vw_shape *shape = &source->shape;
    uint32_t form[] = {shape->dims[0], shape->dims[1], shape->dims[2], shape->channels,
                       shape->times,   shape->type,    shape->labels};
    json_t *json = vw_description_to_json(&source->description, shape);
    char *description = json_dumps(json, JSON_COMPACT);
    json_decref(json);
    if (!description)
        return vw_no_memory();
    XXH3_128bits_update(job->hash, form, sizeof form);
    XXH3_128bits_update(job->hash, description, strlen(description));
    XXH3_128bits_update(job->hash, job->slice_hashes, job->slices * sizeof *job->slice_hashes);
    free(description);
    char text[33];
    print_hash(XXH3_128bits_digest(job->hash), text);
    return json_object_set_new(source->identity, "content", json_string(text)) ? vw_no_memory()
                                                                               : vw_ok();
}

static vw_status note_marks(const digest *job) {
    json_t *identity = job->source->identity;
    if (!json_object_get(identity, "series_uid") || json_object_get(identity, "slices"))
        return vw_ok();
    char *text = malloc(job->slices * MARKS_DIGITS + 1);
    if (!text)
        return vw_no_memory();
    for (size_t i = 0; i < job->slices; i++)
        (void)snprintf(text + i * MARKS_DIGITS, MARKS_DIGITS + 1,
                       "%016" PRIx64 "%016" PRIx64 "%016" PRIx64, job->marks[i].instance,
                       job->marks[i].place, job->marks[i].content);
    int failed = json_object_set_new(identity, "slices", json_string(text));
    free(text);
    return failed ? vw_no_memory() : vw_ok();
}

static uint64_t read_mark(const char *text) {
    char digits[MARK_DIGITS + 1] = {0};
    memcpy(digits, text, MARK_DIGITS);
    return strtoull(digits, NULL, 16);
}

vw_slice_marks *vw_identity_marks(const json_t *identity, size_t *count) {
    const json_t *json = json_object_get(identity, "slices");
    *count = json_string_length(json) / MARKS_DIGITS;
    vw_slice_marks *marks = *count ? calloc(*count, sizeof *marks) : NULL;
    for (size_t i = 0; marks && i < *count; i++) {
        const char *text = json_string_value(json) + i * MARKS_DIGITS;
        marks[i] = (vw_slice_marks){read_mark(text), read_mark(text + MARK_DIGITS),
                                    read_mark(text + 2 * MARK_DIGITS)};
    }
    return marks;
}

static vw_status run(digest *job, const char *path, const vw_scan_options *options) {
    vw_original *source = job->source;
    if (!job->statistics || !job->hash || !job->marks || !job->slice_hashes ||
        !job->filling.voxels || !job->full.voxels)
        return vw_no_memory();
    XXH3_128bits_reset(job->hash);
    if (path)
        VW_TRY(vw_writer_open(path, &source->shape, &job->writer));
    VW_TRY(read_slices(job, options));
    if (!source->measured)
        vw_statistics_finish(job->statistics, &source->description);
    if (source->methods->each_header)
        VW_TRY(source->methods->each_header(source, keep_header, job));
    VW_TRY(name_content(job));
    VW_TRY(note_marks(job));
    return path ? vw_writer_finish(job->writer, &source->description, source->identity) : vw_ok();
}

// A brick spans 16 slices, so on small pages it would miss the TLB at every turn.
static uint8_t *allocate_slab(size_t size) {
    enum { HUGE_PAGE = 2 << 20 };
    if (size < HUGE_PAGE)
        return malloc(size);
    uint8_t *voxels = aligned_alloc(HUGE_PAGE, VW_ROUND_UP(size, HUGE_PAGE));
    if (voxels)
        (void)madvise(voxels, VW_ROUND_UP(size, HUGE_PAGE), MADV_HUGEPAGE);
    return voxels;
}

vw_status vw_digest(vw_original *source, const char *path, const vw_scan_options *options) {
    const vw_shape *shape = &source->shape;
    size_t slices = (size_t)shape->dims[2] * shape->times;
    size_t slab_bytes = vw_slice_bytes(shape) * VW_MIN(shape->dims[2], VW_BRICK_Z);
    if (slab_bytes > MAX_SLAB_BYTES)
        return vw_fail(VW_LIMIT, "16 slices of a volume may take at most 4 GiB");
    digest job = {.source = source,
                  .statistics = vw_statistics_new(shape, &source->description),
                  .hash = XXH3_createState(),
                  .slices = slices,
                  .slice_bytes = vw_slice_bytes(shape),
                  .marks = calloc(slices, sizeof *job.marks),
                  .slice_hashes = calloc(slices, sizeof *job.slice_hashes),
                  .filling.voxels = allocate_slab(slab_bytes),
                  .full.voxels = allocate_slab(slab_bytes)};
    vw_status status = run(&job, path, options);
    if (job.writer)
        vw_writer_close(job.writer);
    if (source->methods->release)
        source->methods->release(source);
    vw_statistics_free(job.statistics);
    XXH3_freeState(job.hash);
    free(job.marks);
    free(job.slice_hashes);
    free(job.filling.voxels);
    free(job.full.voxels);
    return status;
}
