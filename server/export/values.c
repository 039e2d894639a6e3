#include "server/export/values.h"

#include "server/import/geometry.h"
#include "server/import/original.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_NEW_SLICES_PER_OLD = 8 };

static bool is_whole(double value) {
    return value == floor(value);
}

// The smallest type that holds the real values: exactly if they are whole numbers.
static vw_type real_type(const vw_description *description, vw_type stored) {
    bool whole = stored < VW_F32 && !description->slice_rescale &&
                 !description->modality_lut.count && is_whole(description->rescale.slope) &&
                 is_whole(description->rescale.intercept);
    if (whole && description->min >= INT16_MIN && description->max <= INT16_MAX)
        return VW_I16;
    if (whole && description->min >= INT32_MIN && description->max <= INT32_MAX)
        return VW_I32;
    return vw_type_bytes(stored) <= 2 ? VW_F32 : VW_F64;
}

static void plan_meaning(vw_values *values) {
    vw_description *description = &values->description;
    bool varies = description->slice_rescale || description->modality_lut.count;
    bool is_real = description->rescale.slope == 1 && description->rescale.intercept == 0;
    vw_meaning meaning = values->conversion.meaning;
    values->rescales =
        meaning != VW_STORED_VALUES && (varies || (meaning == VW_REAL_VALUES && !is_real));
    // A wavelet's lower resolutions mix slices, which is only right if they mean the same.
    values->decoded_level = varies ? 0 : VW_MIN(values->conversion.level, VW_MAX_LEVEL);
    if (!values->rescales)
        return;
    values->shape.type = real_type(description, values->shape.type);
    description->rescale = (vw_rescale){1, 0};
    description->slice_rescale = NULL;
    description->modality_lut = (vw_lut){0};
}

// How far a slice lies from the first, along the normal.
static double distance_mm(const vw_description *description, uint32_t slice) {
    double steps[3][3];
    double normal[3];
    vw_affine_steps(description->affine, steps);
    vw_normal3(steps[0], steps[1], normal);
    return fabs(vw_dot3(description->positions_mm[slice], normal) -
                vw_dot3(description->positions_mm[0], normal));
}

// The new step is the smallest old one, as nearly as it divides the whole length.
static void plan_grid(vw_values *values) {
    vw_description *description = &values->description;
    uint32_t gaps = values->shape.dims[2] - 1;
    double length_mm = distance_mm(description, gaps);
    double least_mm = length_mm;
    for (uint32_t z = 0; z < gaps; z++)
        least_mm = fmin(least_mm, distance_mm(description, z + 1) - distance_mm(description, z));
    if (!(length_mm > 0 && least_mm > 0))
        return;
    double steps = fmin(round(length_mm / least_mm),
                        fmin((double)gaps * MOST_NEW_SLICES_PER_OLD, VW_MAX_DIM - 1));
    values->step_mm = description->spacing_mm[2] = length_mm / steps;
    values->shape.dims[2] = (uint32_t)steps + 1;
    values->decoded_level = 0;
    for (int i = 0; i < 3; i++)
        description->affine[i][2] *= gaps / steps;
    description->positions_mm = NULL;
}

vw_status vw_values_plan(const vw_decoding *decoding, vw_conversion conversion, vw_values *values) {
    *values = (vw_values){decoding, conversion, *vw_file_shape(decoding->file),
                          .description = *vw_file_description(decoding->file)};
    vw_description *description = &values->description;
    bool exact = false;
    VW_TRY(vw_file_is_exact(decoding->file, conversion.threshold, &exact));
    if (values->shape.labels && !exact)
        return vw_fail(VW_INVALID,
                       "a label map cannot be decoded in part: its labels would be wrong");
    plan_meaning(values);
    if (conversion.resample && description->positions_mm)
        plan_grid(values);
    description->lossy |= !exact || conversion.level > 0 || values->step_mm > 0;
    for (int axis = 0; axis < 3; axis++) {
        double factor = values->shape.dims[axis] > 1 ? 1 << conversion.level : 1;
        values->shape.dims[axis] = vw_at_level(values->shape.dims[axis], conversion.level);
        description->spacing_mm[axis] *= factor;
        for (int i = 0; i < 3; i++)
            description->affine[i][axis] *= factor;
    }
    return vw_ok();
}

// A box's footprint in one slab of the decoded level, and the last two such slabs.
typedef struct window {
    const vw_values *values;
    uint32_t stride; // of the result's voxels, in the decoded level's
    vw_read read;
    size_t slice_bytes;
    uint8_t *slabs;
    uint32_t numbers[2]; // of the slabs, from 1
} window;

// One slice of the source, and how much it counts.
typedef struct term {
    const uint8_t *voxels;
    vw_rescale rescale;
    double weight;
} term;

static vw_status fetch(window *from, uint32_t z, double weight, term *result) {
    const vw_values *values = from->values;
    vw_file *file = values->decoding->file;
    uint32_t depth = VW_BRICK_Z >> values->decoded_level;
    uint32_t number = z / depth + 1;
    uint8_t *slab = from->slabs + number % 2 * depth * from->slice_bytes;
    if (from->numbers[number % 2] != number) {
        uint32_t first = from->read.box.origin[2] = z - z % depth;
        from->read.box.size[2] =
            VW_MIN(depth, vw_at_level(vw_file_shape(file)->dims[2], values->decoded_level) - first);
        VW_TRY(vw_read_box(file, values->decoding->queue, &from->read, slab));
        from->numbers[number % 2] = number;
    }
    *result = (term){slab + z % depth * from->slice_bytes,
                     vw_slice_rescale(vw_file_description(file), vw_file_shape(file),
                                      from->read.time, z << values->decoded_level),
                     weight};
    return vw_ok();
}

// A new slice lies between two old ones. Labels take the nearer.
static vw_status fetch_terms(window *from, uint32_t z, term terms[2]) {
    const vw_values *values = from->values;
    const vw_description *source = vw_file_description(values->decoding->file);
    terms[1].weight = 0;
    if (values->step_mm == 0)
        return fetch(from, z * from->stride, 1, &terms[0]);
    double place_mm = values->step_mm * z * from->stride;
    uint32_t below = 0;
    while (below + 2 < vw_file_shape(values->decoding->file)->dims[2] &&
           distance_mm(source, below + 1) <= place_mm)
        below++;
    double share = (place_mm - distance_mm(source, below)) /
                   (distance_mm(source, below + 1) - distance_mm(source, below));
    if (values->shape.labels || fabs(share - 0.5) > 0.5 - 1e-6)
        return fetch(from, below + (share > 0.5), 1, &terms[0]);
    VW_TRY(fetch(from, below, 1 - share, &terms[0]));
    return fetch(from, below + 1, share, &terms[1]);
}

static void convert_slice(const window *from, const term terms[2], const vw_box *box,
                          void *voxels) {
    const vw_values *values = from->values;
    const vw_description *source = vw_file_description(values->decoding->file);
    vw_type type = vw_file_shape(values->decoding->file)->type;
    size_t channels = values->shape.channels;
    for (size_t y = 0, to = 0; y < box->size[1]; y++)
        for (size_t x = 0; x < box->size[0]; x++)
            for (size_t channel = 0; channel < channels; channel++) {
                size_t index = (y * from->read.box.size[0] + x) * from->stride * channels + channel;
                double sum = 0;
                for (const term *each = terms; each < terms + 2 && each->weight; each++) {
                    double value = vw_value_at(each->voxels, type, index);
                    sum += each->weight *
                           (values->rescales ? vw_real_value(source, each->rescale, value) : value);
                }
                vw_set_value(voxels, values->shape.type, to++, sum);
            }
}

vw_status vw_values_read(const vw_values *values, uint32_t time, const vw_box *box, void *voxels) {
    const vw_decoding *decoding = values->decoding;
    window from = {values, 1U << (values->conversion.level - values->decoded_level),
                   .read = {*box, time, values->decoded_level, values->conversion.threshold}};
    if (!values->rescales && from.stride == 1 && values->step_mm == 0)
        return vw_read_box(decoding->file, decoding->queue, &from.read, voxels);
    size_t result_bytes = values->shape.channels * vw_type_bytes(values->shape.type);
    from.slice_bytes = values->shape.channels * vw_type_bytes(vw_file_shape(decoding->file)->type);
    for (int axis = 0; axis < 2; axis++) {
        from.read.box.origin[axis] *= from.stride;
        from.read.box.size[axis] = (box->size[axis] - 1) * from.stride + 1;
        from.slice_bytes *= from.read.box.size[axis];
        result_bytes *= box->size[axis];
    }
    uint8_t *slabs = from.slabs =
        calloc(2 * (VW_BRICK_Z >> values->decoded_level), from.slice_bytes);
    vw_status status = slabs ? vw_ok() : vw_no_memory();
    for (uint32_t z = 0; z < box->size[2] && !VW_FAILED(status); z++) {
        term terms[2] = {0};
        status = fetch_terms(&from, box->origin[2] + z, terms);
        if (!VW_FAILED(status))
            convert_slice(&from, terms, box, (uint8_t *)voxels + z * result_bytes);
    }
    free(slabs);
    return status;
}
