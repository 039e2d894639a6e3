#include "server/volume/description.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LUT_ENTRIES = 1 << 16 };

typedef enum field_kind { FLAG, NUMBER, TEXT } field_kind;

// The plain fields, which JSON leaves out while they are false, zero or empty.
#define FIELD(name, kind) \
    {#name, kind, offsetof(vw_description, name), sizeof(((vw_description *)NULL)->name)}
static const struct field {
    const char *name;
    field_kind kind;
    size_t offset, size;
} fields[] = {
    FIELD(oriented, FLAG), FIELD(thickness_mm, NUMBER),  FIELD(time_step_s, NUMBER),
    FIELD(modality, TEXT), FIELD(units, TEXT),           FIELD(suv_factor, NUMBER),
    FIELD(lossy, FLAG),    FIELD(window_center, NUMBER), FIELD(window_width, NUMBER),
    FIELD(inverted, FLAG), FIELD(padded, FLAG),
};

vw_description vw_description_default(void) {
    return (vw_description){.affine = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}},
                            .rescale = {1, 0}};
}

void vw_description_free(vw_description *description) {
    free(description->positions_mm);
    free(description->slice_rescale);
    free(description->modality_lut.values);
    free(description->voi_lut.values);
    *description = vw_description_default();
}

vw_rescale vw_slice_rescale(const vw_description *description, const vw_shape *shape, uint32_t time,
                            uint32_t slice) {
    return description->slice_rescale
               ? description->slice_rescale[(size_t)time * shape->dims[2] + slice]
               : description->rescale;
}

double vw_real_value(const vw_description *description, vw_rescale rescale, double stored) {
    const vw_lut *lut = &description->modality_lut;
    if (lut->count == 0 || isnan(stored))
        return stored * rescale.slope + rescale.intercept;
    return lut->values[(size_t)VW_CLAMP(stored - lut->first, 0, lut->count - 1)];
}

void vw_slice_position(const vw_description *description, uint32_t slice, double position_mm[3]) {
    for (int i = 0; i < 3; i++)
        position_mm[i] = description->positions_mm
                             ? description->positions_mm[slice][i]
                             : description->affine[i][3] + slice * description->affine[i][2];
}

bool vw_affine_is_sound(const double affine[3][4]) {
    double determinant = 0;
    for (int i = 0; i < 3; i++) {
        const double *next = affine[(i + 1) % 3];
        const double *last = affine[(i + 2) % 3];
        determinant += affine[i][0] * (next[1] * last[2] - next[2] * last[1]);
    }
    return isnormal(determinant) && isfinite(affine[0][3] + affine[1][3] + affine[2][3]);
}

// Whole numbers are written without a fraction. JSON has no infinity, so overflows are clamped.
static json_t *number(double value) {
    if (fabs(value) < 0x1p53 && value == trunc(value))
        return json_integer((json_int_t)value);
    return json_real(isnan(value) ? 0 : VW_CLAMP(value, -0x1p1023, 0x1p1023));
}

// Takes both references. A failure spreads as NULL.
static json_t *with_item(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

static json_t *with_key(json_t *object, const char *key, json_t *value) {
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

static json_t *numbers(const double *values, size_t count) {
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        array = with_item(array, number(values[i]));
    return array;
}

static json_t *rescale_to_json(vw_rescale rescale) {
    return json_pack("{soso}", "slope", number(rescale.slope), "intercept",
                     number(rescale.intercept));
}

static json_t *with_lut(json_t *json, const char *key, const vw_lut *lut) {
    if (lut->count == 0)
        return json;
    return with_key(json, key,
                    json_pack("{soso}", "first", number(lut->first), "values",
                              numbers(lut->values, lut->count)));
}

static json_t *with_fields(json_t *json, const vw_description *description) {
    for (const struct field *field = fields; field < fields + VW_COUNT(fields); field++) {
        const void *value = (const char *)description + field->offset;
        if (field->kind == FLAG && *(const bool *)value)
            json = with_key(json, field->name, json_true());
        if (field->kind == NUMBER && *(const double *)value != 0)
            json = with_key(json, field->name, number(*(const double *)value));
        if (field->kind == TEXT && *(const char *)value)
            json = with_key(json, field->name, json_string(value));
    }
    return json;
}

static json_t *with_geometry(json_t *json, const vw_description *description, uint32_t slices) {
    json_t *affine = json_array();
    json_t *spacing = json_array();
    for (int i = 0; i < 3; i++) {
        double step = description->spacing_mm[i];
        affine = with_item(affine, numbers(description->affine[i], 4));
        spacing = with_item(spacing, step > 0 ? number(step) : json_null());
    }
    json = with_key(with_key(json, "affine", affine), "spacing_mm", spacing);
    if (!description->positions_mm)
        return json;
    json_t *positions = json_array();
    for (uint32_t z = 0; z < slices; z++)
        positions = with_item(positions, numbers(description->positions_mm[z], 3));
    return with_key(json, "positions_mm", positions);
}

static json_t *with_statistics(json_t *json, const vw_description *description) {
    json = with_key(json, "min", number(description->min));
    json = with_key(json, "max", number(description->max));
    json = with_key(json, "sum", number(description->sum));
    double counts[VW_HISTOGRAM_BINS];
    bool counted = false;
    for (int i = 0; i < VW_HISTOGRAM_BINS; i++) {
        counts[i] = (double)description->histogram[i];
        counted |= counts[i] > 0;
    }
    if (!counted)
        return json;
    json = with_key(json, "histogram_range", numbers(description->histogram_range, 2));
    return with_key(json, "histogram", numbers(counts, VW_HISTOGRAM_BINS));
}

json_t *vw_description_to_json(const vw_description *description, const vw_shape *shape) {
    json_t *json = with_geometry(json_object(), description, shape->dims[2]);
    json = with_key(json, "rescale", rescale_to_json(description->rescale));
    if (description->slice_rescale) {
        json_t *list = json_array();
        for (size_t i = 0; i < (size_t)shape->times * shape->dims[2]; i++)
            list = with_item(list, rescale_to_json(description->slice_rescale[i]));
        json = with_key(json, "slice_rescale", list);
    }
    json = with_lut(json, "modality_lut", &description->modality_lut);
    json = with_lut(json, "voi_lut", &description->voi_lut);
    json = with_fields(json, description);
    if (description->padded)
        json = with_key(json, "padding", numbers(description->padding, 2));
    return with_statistics(json, description);
}

// Each reader returns false for a value of the wrong form. An absent value keeps its default.
static bool read_number(const json_t *json, double *value) {
    if (json_is_number(json))
        *value = json_number_value(json);
    return !json || json_is_number(json);
}

static bool read_numbers(const json_t *json, double *values, size_t count) {
    bool sound = !json || json_array_size(json) == count;
    for (size_t i = 0; json && sound && i < count; i++)
        sound = read_number(json_array_get(json, i), &values[i]);
    return sound;
}

static bool read_rescale(const json_t *json, vw_rescale *rescale) {
    return !json || json_unpack((json_t *)json, "{sFsF}", "slope", &rescale->slope, "intercept",
                                &rescale->intercept) == 0;
}

static bool read_lut(const json_t *json, vw_lut *lut) {
    const json_t *values = json_object_get(json, "values");
    size_t count = json_array_size(values);
    if (count == 0 || count > MAX_LUT_ENTRIES)
        return !json;
    lut->count = (uint32_t)count;
    lut->values = calloc(count, sizeof *lut->values);
    return lut->values && read_numbers(values, lut->values, count) &&
           read_number(json_object_get(json, "first"), &lut->first);
}

static bool read_field(const json_t *json, const struct field *field, void *value) {
    if (!json || field->kind == NUMBER)
        return read_number(json, value);
    if (field->kind == FLAG) {
        *(bool *)value = json_is_true(json);
        return json_is_boolean(json);
    }
    if (!json_is_string(json) || json_string_length(json) >= field->size)
        return false;
    memcpy(value, json_string_value(json), json_string_length(json) + 1);
    return true;
}

static bool read_grid(const json_t *json, vw_description *description) {
    const json_t *affine = json_object_get(json, "affine");
    const json_t *spacing = json_object_get(json, "spacing_mm");
    bool sound = json_array_size(affine) == 3 && (!spacing || json_array_size(spacing) == 3);
    for (int i = 0; sound && i < 3; i++) {
        const json_t *step = json_array_get(spacing, i);
        sound = read_numbers(json_array_get(affine, i), description->affine[i], 4) &&
                (json_is_null(step) || read_number(step, &description->spacing_mm[i])) &&
                description->spacing_mm[i] >= 0;
    }
    return sound && vw_affine_is_sound(description->affine);
}

static bool read_positions(const json_t *json, size_t count, vw_description *description) {
    if (json_array_size(json) != count)
        return !json;
    description->positions_mm = calloc(count, sizeof *description->positions_mm);
    bool sound = description->positions_mm;
    for (size_t i = 0; sound && i < count; i++)
        sound = read_numbers(json_array_get(json, i), description->positions_mm[i], 3);
    return sound;
}

static bool read_slice_rescale(const json_t *json, size_t count, vw_description *description) {
    if (json_array_size(json) != count)
        return !json;
    description->slice_rescale = calloc(count, sizeof *description->slice_rescale);
    bool sound = description->slice_rescale;
    for (size_t i = 0; sound && i < count; i++)
        sound = read_rescale(json_array_get(json, i), &description->slice_rescale[i]);
    return sound;
}

static bool read_statistics(const json_t *json, vw_description *description) {
    double counts[VW_HISTOGRAM_BINS] = {0};
    bool sound =
        read_number(json_object_get(json, "min"), &description->min) &&
        read_number(json_object_get(json, "max"), &description->max) &&
        read_number(json_object_get(json, "sum"), &description->sum) &&
        read_numbers(json_object_get(json, "histogram_range"), description->histogram_range, 2) &&
        read_numbers(json_object_get(json, "histogram"), counts, VW_HISTOGRAM_BINS);
    for (int i = 0; sound && i < VW_HISTOGRAM_BINS; i++) {
        sound = counts[i] >= 0 && counts[i] < 0x1p56;
        description->histogram[i] = sound ? (uint64_t)counts[i] : 0;
    }
    return sound;
}

// Names the part that is wrong, or returns NULL.
static const char *read_all(const json_t *json, const vw_shape *shape,
                            vw_description *description) {
    if (!read_grid(json, description))
        return "affine or spacing_mm";
    if (!read_positions(json_object_get(json, "positions_mm"), shape->dims[2], description))
        return "positions_mm";
    if (!read_rescale(json_object_get(json, "rescale"), &description->rescale) ||
        !read_slice_rescale(json_object_get(json, "slice_rescale"),
                            (size_t)shape->times * shape->dims[2], description))
        return "rescale";
    if (!read_lut(json_object_get(json, "modality_lut"), &description->modality_lut) ||
        !read_lut(json_object_get(json, "voi_lut"), &description->voi_lut))
        return "look-up table";
    for (const struct field *field = fields; field < fields + VW_COUNT(fields); field++)
        if (!read_field(json_object_get(json, field->name), field,
                        (char *)description + field->offset))
            return field->name;
    if (!read_numbers(json_object_get(json, "padding"), description->padding, 2))
        return "padding";
    return read_statistics(json, description) ? NULL : "statistics";
}

vw_status vw_description_from_json(const json_t *json, const vw_shape *shape,
                                   vw_description *description) {
    *description = vw_description_default();
    const char *wrong = read_all(json, shape, description);
    if (!wrong)
        return vw_ok();
    vw_description_free(description);
    return vw_fail(VW_DAMAGED, "the volume's description is unusable: %s", wrong);
}
