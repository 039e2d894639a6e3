#include "server/import/dicom/identity.h"
#include "server/import/dicom/set.h"
#include "server/import/geometry.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { TEXT_SIZE = 512, DAY_S = 86400, MAX_HALF_LIVES = 12 };

// Positions are written with few digits, so a little unevenness is only rounding.
static bool is_even(const vw_dicom_volume *volume) {
    const vw_description *description = &volume->source.description;
    double step_mm = description->spacing_mm[2];
    double tolerance_mm = VW_MAX(step_mm / 100, VW_MIN(0.011, step_mm / 20));
    for (uint32_t z = 0; z < volume->source.shape.dims[2]; z++) {
        double error[3];
        vw_slice_position(description, z, error);
        for (int i = 0; i < 3; i++)
            error[i] -= volume->slices[z].position_mm[i];
        if (vw_length3(error) > tolerance_mm)
            return false;
    }
    return true;
}

static vw_status keep_positions(vw_dicom_volume *volume, const double normal[3]) {
    uint32_t depth = volume->source.shape.dims[2];
    double (*positions)[3] = calloc(depth, sizeof *positions);
    if (!positions)
        return vw_no_memory();
    double least = INFINITY;
    double most = 0;
    for (uint32_t z = 0; z < depth; z++)
        memcpy(positions[z], volume->slices[z].position_mm, sizeof *positions);
    for (uint32_t z = 1; z < depth; z++) {
        double step = vw_dot3(positions[z], normal) - vw_dot3(positions[z - 1], normal);
        least = VW_MIN(least, step);
        most = VW_MAX(most, step);
    }
    volume->source.description.positions_mm = positions;
    if (most > 1.25 * least)
        vw_original_warn(&volume->source,
                         "its slices are %.4g to %.4g mm apart, so some may be missing", least,
                         most);
    return vw_ok();
}

// The step between slices comes from their positions, so a gantry's tilt stays in it as a shear.
static vw_status describe_geometry(vw_dicom_volume *volume) {
    vw_description *description = &volume->source.description;
    const vw_frame *frame = volume->frames[0];
    uint32_t depth = volume->source.shape.dims[2];
    description->thickness_mm = frame->thickness_mm;
    // Without pixel spacing, a declared step between slices would give false proportions.
    bool stepped = depth > 1 && frame->spacing_mm[0] > 0;
    vw_affine_from_spacing(description, (double[]){frame->spacing_mm[0], frame->spacing_mm[1],
                                                   stepped ? frame->spacing_mm[2] : 0});
    description->oriented = frame->placed || (frame->oriented && depth == 1);
    if (!description->oriented)
        return vw_ok();
    const double *first = volume->slices[0].position_mm;
    const double *last = volume->slices[depth - 1].position_mm;
    double normal[3];
    double step[3];
    vw_normal3(frame->axes[0], frame->axes[1], normal);
    for (int i = 0; i < 3; i++) {
        step[i] = depth > 1 ? (last[i] - first[i]) / (depth - 1) : normal[i];
        for (int axis = 0; axis < 2; axis++)
            description->affine[i][axis] =
                frame->axes[axis][i] * (frame->spacing_mm[axis] > 0 ? frame->spacing_mm[axis] : 1);
        description->affine[i][2] = step[i];
        description->affine[i][3] = frame->placed ? first[i] : 0;
    }
    description->spacing_mm[2] = depth > 1 ? vw_dot3(step, normal) : 0;
    return depth < 2 || is_even(volume) ? vw_ok() : keep_positions(volume, normal);
}

static vw_status describe_rescale(vw_dicom_volume *volume) {
    vw_description *description = &volume->source.description;
    vw_rescale first = description->rescale = volume->frames[0]->rescale;
    bool varies = false;
    for (size_t i = 0; i < volume->frame_count; i++) {
        const vw_frame *frame = volume->frames[i];
        varies |=
            frame->rescale.slope != first.slope || frame->rescale.intercept != first.intercept;
        description->lossy |= frame->instance->lossy;
    }
    if (!varies)
        return vw_ok();
    size_t count = (size_t)volume->source.shape.dims[2] * volume->source.shape.times;
    description->slice_rescale = calloc(count, sizeof(vw_rescale));
    if (!description->slice_rescale)
        return vw_no_memory();
    for (size_t i = 0; i < count; i++)
        description->slice_rescale[i] =
            volume->slices[i].count ? volume->slices[i].frames[0]->rescale : first;
    return vw_ok();
}

static bool is_signed(vw_type type) {
    return type == VW_I8 || type == VW_I16 || type == VW_I32;
}

static vw_status describe_tables(vw_original *source, vw_item *root, vw_item *display) {
    vw_description *description = &source->description;
    vw_item *modality = vw_item_first(root, TAG_MODALITY_LUT_SEQUENCE);
    vw_item *voi = vw_item_first(display, TAG_VOI_LUT_SEQUENCE);
    int bits = 0;
    if (modality)
        VW_TRY(vw_item_lut(modality, TAG_LUT_DESCRIPTOR, TAG_LUT_DATA,
                           is_signed(source->shape.type), &description->modality_lut, &bits));
    if (!voi)
        return vw_ok();
    bool negative =
        !modality && (is_signed(source->shape.type) || description->rescale.intercept < 0 ||
                      description->rescale.slope < 0);
    vw_lut *lut = &description->voi_lut;
    if (VW_FAILED(vw_item_lut(voi, TAG_LUT_DESCRIPTOR, TAG_LUT_DATA, negative, lut, &bits))) {
        *lut = (vw_lut){0};
        vw_original_warn(source, "its VOI LUT is damaged and was left out");
    }
    // Five digits tell 16-bit entries apart, and keep the description short.
    for (uint32_t i = 0; i < lut->count; i++)
        lut->values[i] = round(1e5 * VW_MIN(lut->values[i] / ((1 << bits) - 1), 1)) / 1e5;
    return vw_ok();
}

// The attribute is unsigned or signed as the pixels are, whatever its VR says.
static double read_padding(vw_item *root, uint32_t tag, vw_type type, double absent) {
    size_t count = 0;
    const uint16_t *words = vw_item_words(root, tag, &count);
    return count == 0 ? absent : is_signed(type) ? (int16_t)words[0] : words[0];
}

static vw_status describe_display(vw_original *source, vw_item *root, vw_item *frame) {
    vw_description *description = &source->description;
    if (source->shape.channels > 1)
        return vw_ok();
    vw_item *display = vw_functional_group(root, frame, TAG_FRAME_VOI_LUT_SEQUENCE);
    double center = vw_item_number(display, TAG_WINDOW_CENTER, NAN);
    double width = vw_item_number(display, TAG_WINDOW_WIDTH, 0);
    if (width > 0 && !isnan(center)) {
        description->window_center = center;
        description->window_width = width;
    }
    double value = read_padding(root, TAG_PIXEL_PADDING_VALUE, source->shape.type, NAN);
    double limit = read_padding(root, TAG_PIXEL_PADDING_RANGE_LIMIT, source->shape.type, value);
    description->padded = !isnan(value);
    if (description->padded) {
        description->padding[0] = VW_MIN(value, limit);
        description->padding[1] = VW_MAX(value, limit);
    }
    return describe_tables(source, root, display);
}

// Codes are ASCII by the standard; anything else would not survive as JSON.
static const char *read_code(vw_item *item, uint32_t tag, char *code, size_t size) {
    vw_item_text(NULL, item, tag, code, size);
    for (char *c = code; *c; c++)
        if (!isprint((unsigned char)*c))
            *c = '?';
    return code;
}

static void describe_units(vw_description *description, vw_item *root, vw_item *frame) {
    static const char *const spellings[][2] = {
        {"BQML", "Bq/ml"}, {"GML", "g/ml"}, {"CNTS", "counts"}, {"CPS", "counts/s"},
        {"GY", "Gy"},      {"US", ""},      {"NONE", ""},       {"normalized", ""}};
    char *units = description->units;
    size_t size = sizeof description->units;
    vw_item *values = vw_functional_group(root, frame, TAG_PIXEL_VALUE_TRANSFORMATION_SEQUENCE);
    vw_item *table = vw_item_first(root, TAG_MODALITY_LUT_SEQUENCE);
    read_code(root, TAG_MODALITY, description->modality, sizeof description->modality);
    if (!*read_code(root, TAG_UNITS, units, size) &&
        !*read_code(root, TAG_DOSE_UNITS, units, size) &&
        !*read_code(table, TAG_MODALITY_LUT_TYPE, units, size) &&
        !*read_code(values, TAG_RESCALE_TYPE, units, size) &&
        strcmp(description->modality, "CT") == 0 &&
        !isnan(vw_item_number(values, TAG_RESCALE_INTERCEPT, NAN)))
        (void)snprintf(units, size, "HU");
    for (size_t i = 0; i < VW_COUNT(spellings); i++)
        if (strcmp(units, spellings[i][0]) == 0)
            (void)snprintf(units, size, "%s", spellings[i][1]);
}

// Seconds from the injection to the start of the scan, or NaN.
static double uptake_seconds(const vw_dicom_volume *volume, vw_item *root, vw_item *drug) {
    char date[TEXT_SIZE];
    char text[TEXT_SIZE];
    vw_item_text(NULL, root, TAG_SERIES_DATE, date, sizeof date);
    double start =
        vw_dicom_seconds(date, vw_item_text(NULL, root, TAG_SERIES_TIME, text, sizeof text));
    // A series that was reconstructed later carries that later time.
    for (size_t i = 0; i < volume->frame_count; i++) {
        double acquired = volume->frames[i]->instance->acquired_s;
        start = acquired > DAY_S || !*date ? fmin(start, acquired) : start;
    }
    vw_item_text(NULL, drug, TAG_RADIOPHARMACEUTICAL_START_DATE_TIME, text, sizeof text);
    if (strlen(text) >= 12 && start > DAY_S)
        return start - vw_dicom_seconds(text, text + 8);
    vw_item_text(NULL, drug, TAG_RADIOPHARMACEUTICAL_START_TIME, text, sizeof text);
    double seconds = fmod(start, DAY_S) - vw_dicom_seconds("", text);
    return seconds < 0 ? seconds + DAY_S : seconds;
}

static double suv_factor(const vw_dicom_volume *volume, vw_item *root) {
    char text[TEXT_SIZE];
    const char *units = volume->source.description.units;
    if (strcmp(units, "g/ml") == 0)
        return !*read_code(root, TAG_SUV_TYPE, text, sizeof text) || strcmp(text, "BW") == 0;
    read_code(root, TAG_CORRECTED_IMAGE, text, sizeof text);
    if (strcmp(units, "Bq/ml") != 0 || !strstr(text, "ATTN") || !strstr(text, "DECY"))
        return 0;
    vw_item *drug = vw_item_first(root, TAG_RADIOPHARMACEUTICAL_INFORMATION_SEQUENCE);
    double half_lives = NAN;
    if (strcmp(read_code(root, TAG_DECAY_CORRECTION, text, sizeof text), "ADMIN") == 0)
        half_lives = 0;
    else if (strcmp(text, "START") == 0)
        half_lives = uptake_seconds(volume, root, drug) /
                     vw_item_number(drug, TAG_RADIONUCLIDE_HALF_LIFE, NAN);
    double factor = 1000 * vw_item_number(root, TAG_PATIENT_WEIGHT, 0) * exp2(half_lives) /
                    vw_item_number(drug, TAG_RADIONUCLIDE_TOTAL_DOSE, 0);
    return half_lives >= 0 && half_lives < MAX_HALF_LIVES && isnormal(factor) && factor > 0 ? factor
                                                                                            : 0;
}

static void describe_identity(vw_dicom_volume *volume, vw_dicom *file) {
    json_t *identity = volume->source.identity;
    json_object_update_new(identity, vw_dicom_identity(file));
    char text[TEXT_SIZE];
    (void)snprintf(text, sizeof text, "%s series %.0f", volume->source.description.modality,
                   vw_item_number(vw_dicom_root(file), TAG_SERIES_NUMBER, 1));
    json_t *name = json_incref(json_object_get(identity, "series_description"));
    json_object_set_new(identity, "name", name ? name : json_string(text + (*text == ' ')));

    json_int_t instances = 0;
    for (size_t i = 0; i < volume->frame_count; i++)
        instances += volume->frames[i]->index == 0;
    json_object_set_new(identity, "instances", json_integer(instances));
    json_object_set_new(identity, "family",
                        json_sprintf("%016" PRIx64, volume->frames[0]->instance->family));
}

static void warn_of_losses(vw_dicom_volume *volume, vw_item *root) {
    const vw_dicom_set *set = volume->set;
    char text[TEXT_SIZE];
    size_t certain = 0;
    size_t possible = 0;
    for (const vw_instance *each = set->instances; each < set->instances + set->count; each++) {
        certain +=
            each->problem && each->series && each->series == volume->frames[0]->instance->series;
        possible += each->problem && !each->series;
    }
    if (certain)
        vw_original_warn(&volume->source, "%zu of its series' files could not be read", certain);
    if (possible && !volume->frames[0]->instance->alone)
        vw_original_warn(&volume->source, "%zu unreadable DICOM file%s may belong to it", possible,
                         possible > 1 ? "s" : "");
    if (strstr(read_code(root, TAG_IMAGE_TYPE, text, sizeof text), "MOSAIC"))
        vw_original_warn(&volume->source, "each image is a mosaic of slices, and is kept as it is");
}

// What is the same for all slices is read from the middle one.
static vw_status describe_from(vw_dicom_volume *volume, const vw_frame *middle, vw_dicom *file) {
    vw_description *description = &volume->source.description;
    vw_item *root = vw_dicom_root(file);
    vw_item *frame = vw_item_first(root, TAG_PER_FRAME_FUNCTIONAL_GROUPS_SEQUENCE);
    for (uint32_t i = 0; i < middle->index; i++)
        frame = vw_item_next(frame);
    description->inverted = middle->instance->photometric == VW_MONOCHROME1;
    if (volume->source.shape.times > 1)
        description->time_step_s =
            fabs(vw_item_number(root, TAG_FRAME_TIME,
                                vw_item_number(root, TAG_TEMPORAL_RESOLUTION, 0))) /
            1000;
    describe_units(description, root, frame);
    description->suv_factor = suv_factor(volume, root);
    describe_identity(volume, file);
    warn_of_losses(volume, root);
    return describe_display(&volume->source, root, frame);
}

vw_status vw_dicom_describe(vw_dicom_volume *volume) {
    VW_TRY(describe_geometry(volume));
    VW_TRY(describe_rescale(volume));
    const vw_frame *middle = volume->frames[volume->frame_count / 2];
    vw_dicom *file = NULL;
    vw_status status = vw_dicom_open(middle->instance->entry->path, &file);
    if (!VW_FAILED(status))
        status = describe_from(volume, middle, file);
    vw_dicom_close(file);
    return status;
}
