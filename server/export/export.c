#include "server/export/export.h"

#include "gpu/cpu/parallel.h"
#include "server/disk/disk.h"
#include "server/export/zarr.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { GZIP_LEVEL = 2, PIECE_BYTES = 1 << 20, PIECES = 32 };

static const struct format {
    const char *suffix;
    vw_meaning meaning;
    bool gzipped;
    vw_status (*header)(const vw_values *values, char **bytes, size_t *size);
} formats[] = {
    {".nii", VW_SCALED_VALUES, false, vw_nifti_header},
    {".nii.gz", VW_SCALED_VALUES, true, vw_nifti_header},
    {".nrrd", VW_REAL_VALUES, false, vw_nrrd_header},
    {".raw", VW_STORED_VALUES, false, NULL},
};

// gzip allows members one after another, so pieces are compressed apart, on all cores.
typedef struct packing {
    const uint8_t *bytes;
    size_t size;
    struct {
        uint8_t bytes[PIECE_BYTES + PIECE_BYTES / 64];
        size_t size;
    } pieces[PIECES];
} packing;

static vw_status pack_piece(void *context, size_t index) {
    packing *job = context;
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(GZIP_LEVEL);
    if (!compressor)
        return vw_no_memory();
    size_t start = index * PIECE_BYTES;
    job->pieces[index].size = libdeflate_gzip_compress(
        compressor, job->bytes + start, VW_MIN(job->size - start, PIECE_BYTES),
        job->pieces[index].bytes, sizeof job->pieces[index].bytes);
    libdeflate_free_compressor(compressor);
    return vw_ok();
}

typedef struct writing {
    const vw_values *values;
    int descriptor;
    packing *packing; // or NULL
    uint8_t *slabs[2];
    size_t full_bytes; // of the slab that waits to be written
    uint32_t time;
    vw_box box; // of the slab to decode
} writing;

static vw_status put(const writing *job, const uint8_t *bytes, size_t size) {
    if (!job->packing)
        return vw_disk_write(job->descriptor, bytes, size);
    for (size_t done = 0; done < size; done += job->packing->size) {
        job->packing->bytes = bytes + done;
        job->packing->size = VW_MIN(size - done, (size_t)PIECES * PIECE_BYTES);
        size_t count = VW_CEIL_DIV(job->packing->size, PIECE_BYTES);
        VW_TRY(vw_parallel(count, pack_piece, job->packing));
        for (size_t i = 0; i < count; i++)
            VW_TRY(vw_disk_write(job->descriptor, job->packing->pieces[i].bytes,
                                 job->packing->pieces[i].size));
    }
    return vw_ok();
}

// One slab is written while the next is decoded.
static vw_status advance(void *context, size_t task) {
    const writing *job = context;
    return task == 0 ? vw_values_read(job->values, job->time, &job->box, job->slabs[0])
                     : put(job, job->slabs[1], job->full_bytes);
}

static vw_status put_voxels(writing *job, vw_progress progress) {
    const vw_shape *shape = &job->values->shape;
    uint32_t depth = shape->dims[2];
    for (job->time = 0; job->time < shape->times; job->time++)
        for (uint32_t z = 0; z < depth; z += VW_BRICK_Z) {
            progress(NULL, "decompressing", (uint64_t)job->time * depth + z,
                     (uint64_t)shape->times * depth);
            job->box = (vw_box){{0, 0, z},
                                {shape->dims[0], shape->dims[1], VW_MIN(depth - z, VW_BRICK_Z)}};
            VW_TRY(vw_parallel(2, advance, job));
            uint8_t *decoded = job->slabs[0];
            job->slabs[0] = job->slabs[1];
            job->slabs[1] = decoded;
            job->full_bytes = job->box.size[2] * vw_slice_bytes(shape);
        }
    return put(job, job->slabs[1], job->full_bytes);
}

static vw_status write_file(const vw_values *values, const struct format *format, int descriptor,
                            vw_progress progress) {
    char *header = NULL;
    size_t size = 0;
    if (format->header)
        VW_TRY(format->header(values, &header, &size));
    size_t slab_bytes = vw_slice_bytes(&values->shape) * VW_MIN(values->shape.dims[2], VW_BRICK_Z);
    writing job = {values, descriptor, format->gzipped ? malloc(sizeof(packing)) : NULL,
                   .slabs = {malloc(slab_bytes), malloc(slab_bytes)}};
    vw_status status = job.slabs[0] && job.slabs[1] && (job.packing || !format->gzipped)
                           ? put(&job, (uint8_t *)header, size)
                           : vw_no_memory();
    if (!VW_FAILED(status))
        status = put_voxels(&job, progress);
    free(job.slabs[0]);
    free(job.slabs[1]);
    free(job.packing);
    free(header);
    return status;
}

// A NULL format is OME-Zarr.
static vw_status convert(const vw_decoding *decoding, const struct format *format,
                         const char *output, const vw_export_options *options) {
    vw_values values;
    vw_conversion conversion = options->conversion;
    conversion.meaning = format ? format->meaning : VW_REAL_VALUES;
    if (conversion.resample && conversion.meaning == VW_STORED_VALUES &&
        vw_file_description(decoding->file)->slice_rescale)
        return vw_fail(VW_INVALID,
                       "its slices have slopes of their own, so .raw cannot be resampled");
    VW_TRY(vw_values_plan(decoding, conversion, &values));
    if (values.description.positions_mm && !options->ignore_positions &&
        (!format || format->header))
        return vw_fail(VW_INVALID,
                       "its slices are unevenly spaced, which this format cannot hold; --resample "
                       "puts them on an even grid, and --ignore-positions keeps them as they are");
    if (!format)
        return vw_zarr_write(decoding, conversion, output, options->progress);
    vw_draft draft;
    VW_TRY(vw_draft_open(output, &draft));
    return vw_draft_close(&draft, write_file(&values, format, draft.descriptor, options->progress));
}

static bool means_zarr(const char *output) {
    return vw_has_suffix(output, ".zarr") || vw_has_suffix(output, ".zarr/");
}

bool vw_means_dicom(const char *output) {
    struct stat facts;
    return !means_zarr(output) &&
           (vw_has_suffix(output, "/") || (stat(output, &facts) == 0 && S_ISDIR(facts.st_mode)));
}

vw_status vw_check_exact(const vw_export_options *options) {
    vw_conversion conversion = options->conversion;
    if (conversion.threshold > 0 || conversion.level || conversion.resample ||
        options->byte_limit != VW_WHOLE_FILE)
        return vw_fail(VW_INVALID, "DICOM files keep their UIDs, so they are only written exactly");
    return vw_ok();
}

static vw_status export_dicom(const char *input, const char *output,
                              const vw_export_options *options) {
    VW_TRY(vw_check_exact(options));
    vw_series *series = NULL;
    VW_TRY(vw_in_context(vw_series_open_volume(input, &series), input));
    vw_status status = vw_export_series(series, output, options->progress);
    vw_series_close(series);
    return status;
}

vw_status vw_export(const char *input, const char *output, const vw_export_options *options) {
    if (vw_means_dicom(output))
        return export_dicom(input, output, options);
    const struct format *format = NULL;
    for (size_t i = 0; i < VW_COUNT(formats); i++)
        format = vw_has_suffix(output, formats[i].suffix) ? &formats[i] : format;
    if (!format && !means_zarr(output))
        return vw_fail(
            VW_INVALID,
            "%s must end in .nii, .nii.gz, .nrrd, .raw or .zarr, or in / for DICOM files", output);
    vw_decoding decoding;
    VW_TRY(vw_in_context(vw_decoding_open(input, options->byte_limit, options->device, &decoding),
                         input));
    vw_status status = convert(&decoding, format, output, options);
    vw_decoding_close(&decoding);
    return status.code == VW_DAMAGED ? vw_in_context(status, input) : status;
}
