// Imports NIfTI-1, NIfTI-2 and Analyze files: .nii, .nii.gz, and .hdr with .img.
#include "server/disk/disk.h"
#include "server/import/array.h"
#include "server/import/geometry.h"
#include "server/import/nifti_header.h"
#include "server/import/note.h"
#include "server/import/scan.h"

#include <string.h>
#include <sys/stat.h>

enum { INT64 = 1024, UINT64 = 1280 };

static bool recognises(const vw_head *head, const char *name) {
    vw_nifti header;
    return vw_nifti_parse(head->bytes, &header) &&
           (header.version > 0 || vw_has_suffix(name, ".hdr"));
}

static vw_status read_type(const vw_nifti *header, vw_array *array) {
    vw_shape *shape = &array->source.shape;
    array->wide = header->datatype == INT64 || header->datatype == UINT64;
    shape->channels = header->datatype == VW_NIFTI_RGB    ? 3
                      : header->datatype == VW_NIFTI_RGBA ? 4
                                                          : 1;
    shape->type = !array->wide ? VW_U8 : header->datatype == INT64 ? VW_I32 : VW_U32;
    if (array->wide || shape->channels > 1)
        return vw_ok();
    for (; shape->type < VW_TYPE_COUNT; shape->type++)
        if (header->datatype == vw_nifti_datatypes[shape->type])
            return vw_ok();
    return vw_fail(VW_UNSUPPORTED, "NIfTI datatype %.0f (complex, bit or 128-bit) is not supported",
                   header->datatype);
}

// Every axis past the third counts as time.
static vw_status read_dims(const vw_nifti *header, vw_shape *shape) {
    double times = 1;
    if (header->dim[0] < 1 || header->dim[0] > 7)
        return vw_fail(VW_INVALID, "the header gives %.0f dimensions", header->dim[0]);
    for (int axis = 1; axis <= header->dim[0]; axis++) {
        if (header->dim[axis] < 1)
            return vw_fail(VW_INVALID, "the header gives an axis of length %.0f",
                           header->dim[axis]);
        if (axis <= 3)
            shape->dims[axis - 1] = (uint32_t)VW_MIN(header->dim[axis], UINT32_MAX);
        else
            times *= header->dim[axis];
    }
    shape->times = (uint32_t)VW_MIN(times, UINT32_MAX);
    return vw_ok();
}

static void affine_from_quaternion(const vw_nifti *header, double affine[3][4]) {
    double norm = vw_dot3(header->quatern, header->quatern);
    // Rounding leaves a half turn a little short of, or past, unit length.
    bool half_turn = 1 - norm < 1e-7;
    double scale = half_turn ? 1 / sqrt(norm) : 1;
    double a = half_turn ? 0 : sqrt(1 - norm);
    double b = header->quatern[0] * scale;
    double c = header->quatern[1] * scale;
    double d = header->quatern[2] * scale;
    const double rotation[3][3] = {
        {a * a + b * b - c * c - d * d, 2 * (b * c - a * d), 2 * (b * d + a * c)},
        {2 * (b * c + a * d), a * a + c * c - b * b - d * d, 2 * (c * d - a * b)},
        {2 * (b * d - a * c), 2 * (c * d + a * b), a * a + d * d - b * b - c * c}};
    for (int i = 0; i < 3; i++) {
        for (int axis = 0; axis < 3; axis++) {
            double step = header->pixdim[axis + 1] != 0 ? fabs(header->pixdim[axis + 1]) : 1;
            affine[i][axis] =
                rotation[i][axis] * (axis == 2 && header->pixdim[0] < 0 ? -step : step);
        }
        affine[i][3] = header->qoffset[i];
    }
}

static void read_geometry(const vw_nifti *header, vw_original *source) {
    vw_description *description = &source->description;
    int units = (int)header->xyzt_units;
    double to_mm = (units & 7) == 1 ? 1000 : (units & 7) == 3 ? 0.001 : 1;
    double ras[3][4];
    memcpy(ras, header->srow, sizeof ras);
    description->oriented = header->sform_code > 0 && vw_affine_is_sound(ras);
    if (header->sform_code > 0 && !description->oriented)
        vw_original_warn(source, "its sform makes no sense and was left out");
    if (!description->oriented && header->qform_code > 0) {
        affine_from_quaternion(header, ras);
        description->oriented = true;
    }
    if (description->oriented) {
        for (int i = 0; i < 3; i++)
            for (int j = 0; j < 4; j++)
                description->affine[i][j] = ras[i][j] * (i < 2 ? -to_mm : to_mm);
        vw_spacing_from_affine(description);
    } else {
        const double *step = header->pixdim + 1;
        vw_affine_from_spacing(description,
                               (double[]){step[0] * to_mm, step[1] * to_mm, step[2] * to_mm});
    }
    for (int axis = (int)header->dim[0]; axis < 3; axis++)
        description->spacing_mm[axis] = 0;

    static const double to_seconds[8] = {0, 1, 1e-3, 1e-6};
    if (source->shape.times > 1 && isnormal(header->pixdim[4]))
        description->time_step_s = fabs(header->pixdim[4]) * to_seconds[units >> 3 & 7];
}

static void read_values(const vw_nifti *header, vw_original *source) {
    vw_description *description = &source->description;
    if (isnormal(header->scl_slope) && source->shape.channels == 1)
        description->rescale =
            (vw_rescale){header->scl_slope, isfinite(header->scl_inter) ? header->scl_inter : 0};
    if (header->cal_max > header->cal_min && isfinite(header->cal_max - header->cal_min)) {
        description->window_width = header->cal_max - header->cal_min;
        description->window_center = header->cal_min + description->window_width / 2;
    }
    source->shape.labels =
        source->shape.channels == 1 && (header->intent_code == VW_NIFTI_INTENT_LABEL ||
                                        header->intent_code == VW_NIFTI_INTENT_NEURONAME);
    vw_note_read(header->descrip, description);
}

static vw_status find_image(vw_scan *scan, const vw_entry *entry, vw_array *array) {
    static const char *const suffixes[] = {"img.gz", "IMG", "img"};
    const char *base = vw_base_name(entry->path);
    int stem = (int)strlen(base) - (vw_has_suffix(base, ".gz") ? 6 : 3);
    vw_status status = vw_ok();
    for (size_t i = 0; i < VW_COUNT(suffixes); i++) {
        char name[PATH_MAX];
        VW_TRY(vw_path(name, "%.*s%s", stem, base, suffixes[i]));
        status = vw_scan_partner(scan, entry, name, array->data.path);
        array->data.gzipped = i == 0;
        if (!VW_FAILED(status))
            break;
    }
    return status;
}

// The header that is kept runs up to the voxels, so that it includes the extensions.
static vw_status find_voxels(vw_scan *scan, const vw_entry *entry, const vw_nifti *header,
                             vw_array *array) {
    size_t least = header->version == 2 ? VW_NIFTI2_BYTES : VW_NIFTI1_BYTES;
    if (!(header->vox_offset >= 0 && header->vox_offset < 0x1p53))
        return vw_fail(VW_INVALID, "the header's vox_offset makes no sense");
    array->offset = (uint64_t)header->vox_offset;
    if (!header->is_pair) {
        array->offset = array->offset < least ? least + 4 : array->offset;
        array->header_bytes = array->offset;
        return vw_ok();
    }
    struct stat facts;
    bool sized = !array->header.gzipped && stat(entry->path, &facts) == 0;
    array->header_bytes = sized ? VW_MAX((size_t)facts.st_size, least) : least;
    return find_image(scan, entry, array);
}

static vw_status open_nifti(vw_scan *scan, const vw_entry *entry, const vw_head *head,
                            vw_original **source) {
    vw_nifti header;
    vw_array *array = vw_array_new("nifti", entry->path, entry->name);
    if (!array)
        return vw_no_memory();
    *source = &array->source;
    if (!vw_nifti_parse(head->bytes, &header))
        return vw_fail(VW_DAMAGED, "the file changed while it was read");
    array->header.gzipped = array->data.gzipped = head->gzipped;
    array->big_endian = header.big_endian;
    VW_TRY(read_type(&header, array));
    VW_TRY(read_dims(&header, &array->source.shape));
    VW_TRY(find_voxels(scan, entry, &header, array));
    read_geometry(&header, *source);
    read_values(&header, *source);
    return vw_array_check(array);
}

const vw_importer vw_nifti_importer = {.recognises = recognises, .open = open_nifti};
