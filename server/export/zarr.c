#include "server/export/zarr.h"

#include "server/disk/disk.h"
#include "server/import/geometry.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { AXES = 5, TIME = 0, CHANNEL = 1, CHUNK_SIDE = 128, CHUNK_DEPTH = 32, MOST_LEVELS = 6 };

// One level's array. Its axes are t, c, z, y and x.
typedef struct array {
    vw_values values;
    uint32_t lengths[AXES], chunk[AXES];
} array;

static bool has_axis(const array *level, int axis) {
    return axis > CHANNEL || level->lengths[axis] > 1;
}

static vw_status plan(const vw_decoding *decoding, vw_conversion conversion, int number,
                      array *level) {
    conversion.meaning = VW_REAL_VALUES;
    conversion.level += number;
    VW_TRY(vw_values_plan(decoding, conversion, &level->values));
    const vw_shape *shape = &level->values.shape;
    const uint32_t lengths[] = {shape->times, shape->channels, shape->dims[2], shape->dims[1],
                                shape->dims[0]};
    const uint32_t most[] = {1, 1, CHUNK_DEPTH, CHUNK_SIDE, CHUNK_SIDE};
    for (int axis = 0; axis < AXES; axis++) {
        level->lengths[axis] = lengths[axis];
        level->chunk[axis] = VW_MIN(lengths[axis], most[axis]);
    }
    return vw_ok();
}

// Levels halve until the volume is about one chunk.
static int count_levels(const array *finest) {
    const uint32_t *dims = finest->values.shape.dims;
    int count = 1;
    while (count < MOST_LEVELS &&
           vw_at_level(VW_MAX(dims[0], VW_MAX(dims[1], dims[2])), count - 1) > CHUNK_SIDE)
        count++;
    return count;
}

static json_t *list_of(const array *level, const uint32_t numbers[AXES]) {
    json_t *list = json_array();
    for (int axis = 0; axis < AXES; axis++)
        if (has_axis(level, axis))
            json_array_append_new(list, json_integer(numbers[axis]));
    return list;
}

static json_t *describe_array(const array *level) {
    static const char *const types[VW_TYPE_COUNT] = {"|u1", "|i1", "<u2", "<i2",
                                                     "<u4", "<i4", "<f4", "<f8"};
    return json_pack("{si so so ss sn si ss sn ss}", "zarr_format", 2, "shape",
                     list_of(level, level->lengths), "chunks", list_of(level, level->chunk),
                     "dtype", types[level->values.shape.type], "compressor", "fill_value", 0,
                     "order", "C", "filters", "dimension_separator", "/");
}

static json_t *describe_axes(const array *level) {
    static const char *const names[] = {"t", "c", "z", "y", "x"};
    const vw_description *description = &level->values.description;
    json_t *axes = json_array();
    for (int axis = 0; axis < AXES; axis++) {
        const char *unit = NULL;
        if (axis == TIME && description->time_step_s > 0)
            unit = "second";
        if (axis > CHANNEL && description->spacing_mm[AXES - 1 - axis] > 0)
            unit = "millimeter";
        const char *type = axis == TIME ? "time" : axis == CHANNEL ? "channel" : "space";
        if (has_axis(level, axis))
            json_array_append_new(
                axes, json_pack("{ssssss*}", "name", names[axis], "type", type, "unit", unit));
    }
    return axes;
}

static json_t *describe_level(const array *level, int number) {
    const vw_description *description = &level->values.description;
    double steps[3][3];
    vw_affine_steps(description->affine, steps);
    const double scales[] = {description->time_step_s > 0 ? description->time_step_s : 1, 1,
                             description->spacing_mm[2] > 0 ? description->spacing_mm[2]
                                                            : vw_length3(steps[2]),
                             vw_length3(steps[1]), vw_length3(steps[0])};
    json_t *scale = json_array();
    for (int axis = 0; axis < AXES; axis++)
        if (has_axis(level, axis))
            json_array_append_new(scale, json_real(scales[axis]));
    return json_pack("{so s[{ssso}]}", "path", json_sprintf("%d", number),
                     "coordinateTransformations", "type", "scale", "scale", scale);
}

// OME-Zarr 0.4 has no rotation, shear or uneven spacing, so the full geometry goes beside it.
static json_t *describe_group(const array *levels, int count) {
    const vw_values *finest = &levels[0].values;
    json_t *datasets = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(datasets, describe_level(&levels[i], i));
    vw_description description = finest->description;
    if (finest->conversion.level > 0)
        description.positions_mm = NULL;
    json_t *own = vw_description_to_json(&description, &finest->shape);
    if (finest->rescales) {
        json_object_del(own, "padded");
        json_object_del(own, "padding");
    }
    return json_pack("{s[{ss ss so so}] so* so}", "multiscales", "version", "0.4", "name", "volume",
                     "axes", describe_axes(levels), "datasets", datasets, "image-label",
                     finest->shape.labels ? json_pack("{ss}", "version", "0.4") : NULL, "voxwire",
                     own);
}

// Every key that holds JSON, but for ".zmetadata", which holds all of these.
static json_t *describe_all(const array *levels, int count) {
    json_t *all = json_pack("{s{si} so}", ".zgroup", "zarr_format", 2, ".zattrs",
                            describe_group(levels, count));
    for (int i = 0; i < count; i++) {
        char key[32];
        (void)snprintf(key, sizeof key, "%d/.zarray", i);
        json_object_set_new(all, key, describe_array(&levels[i]));
        (void)snprintf(key, sizeof key, "%d/.zattrs", i);
        json_object_set_new(all, key, json_object());
    }
    json_object_set_new(
        all, ".zmetadata",
        json_pack("{siso}", "zarr_consolidated_format", 1, "metadata", json_copy(all)));
    return all;
}

// A chunk at an edge has the full size too, filled up with zeros.
static vw_status read_chunk(const array *level, const uint32_t place[AXES], uint8_t **bytes,
                            size_t *size) {
    const vw_shape *shape = &level->values.shape;
    const uint32_t *chunk = level->chunk;
    size_t width = vw_type_bytes(shape->type);
    vw_box box;
    for (int i = 0; i < 3; i++) {
        box.origin[i] = place[AXES - 1 - i] * chunk[AXES - 1 - i];
        box.size[i] = VW_MIN(chunk[AXES - 1 - i], shape->dims[i] - box.origin[i]);
    }
    *size = width * chunk[2] * chunk[3] * chunk[4];
    *bytes = calloc(*size, 1);
    uint8_t *voxels = calloc(*size, shape->channels);
    vw_status status = *bytes && voxels ? vw_values_read(&level->values, place[TIME], &box, voxels)
                                        : vw_no_memory();
    size_t run = shape->channels == 1 ? box.size[0] : 1; // values that lie together on both sides
    for (size_t row = 0; *bytes && voxels && row < (size_t)box.size[1] * box.size[2]; row++)
        for (size_t x = 0; x < box.size[0]; x += run)
            memcpy(*bytes +
                       ((row / box.size[1] * chunk[3] + row % box.size[1]) * chunk[4] + x) * width,
                   voxels + ((row * box.size[0] + x) * shape->channels + place[CHANNEL]) * width,
                   run * width);
    free(voxels);
    if (VW_FAILED(status)) {
        free(*bytes);
        *bytes = NULL;
    }
    return status;
}

static bool parse_place(const array *level, const char *text, uint32_t place[AXES]) {
    for (int axis = 0; axis < AXES; axis++) {
        place[axis] = 0;
        if (!has_axis(level, axis))
            continue;
        if (text[0] != '/' || text[1] < '0' || text[1] > '9')
            return false;
        unsigned long number = strtoul(text + 1, (char **)&text, 10);
        if (number >= VW_CEIL_DIV(level->lengths[axis], level->chunk[axis]))
            return false;
        place[axis] = (uint32_t)number;
    }
    return *text == '\0';
}

static vw_status plan_all(const vw_decoding *decoding, vw_conversion conversion,
                          array levels[MOST_LEVELS], int *count) {
    VW_TRY(plan(decoding, conversion, 0, levels));
    *count = count_levels(levels);
    for (int i = 1; i < *count; i++)
        VW_TRY(plan(decoding, conversion, i, &levels[i]));
    return vw_ok();
}

vw_status vw_zarr_object(const vw_decoding *decoding, vw_conversion conversion, const char *key,
                         uint8_t **bytes, size_t *size) {
    array levels[MOST_LEVELS];
    int count = 0;
    uint32_t place[AXES];
    VW_TRY(plan_all(decoding, conversion, levels, &count));
    int number = key[0] - '0';
    if (number >= 0 && number < count && parse_place(&levels[number], key + 1, place))
        return read_chunk(&levels[number], place, bytes, size);
    json_t *all = describe_all(levels, count);
    char *text = json_dumps(json_object_get(all, key), 0);
    json_decref(all);
    *bytes = (uint8_t *)text;
    *size = text ? strlen(text) : 0;
    return text ? vw_ok() : vw_fail(VW_NOT_FOUND, "there is no such key");
}

// Frees the bytes.
static vw_status save(const char *folder, const char *key, void *bytes, size_t size) {
    char path[PATH_MAX];
    char parent[PATH_MAX];
    vw_status status = bytes ? vw_path(path, "%s/%s", folder, key) : vw_no_memory();
    if (!VW_FAILED(status))
        status = vw_make_folders(dirname(memcpy(parent, path, PATH_MAX)));
    if (!VW_FAILED(status))
        status = vw_disk_save(path, bytes, size, false);
    free(bytes);
    return status;
}

static vw_status write_chunks(const array *level, int number, const char *folder,
                              vw_progress progress) {
    uint32_t counts[AXES];
    uint64_t total = 1;
    for (int axis = 0; axis < AXES; axis++)
        total *= counts[axis] = VW_CEIL_DIV(level->lengths[axis], level->chunk[axis]);
    for (uint64_t index = 0; index < total; index++) {
        char key[64];
        uint32_t place[AXES];
        int used = snprintf(key, sizeof key, "%d", number);
        uint64_t rest = index;
        for (int axis = 0; axis < AXES; rest /= counts[axis++]) {
            place[axis] = (uint32_t)(rest % counts[axis]);
            if (has_axis(level, axis))
                used += snprintf(key + used, sizeof key - used, "/%u", place[axis]);
        }
        uint8_t *bytes = NULL;
        size_t size = 0;
        progress(NULL, "writing", index, total);
        VW_TRY(read_chunk(level, place, &bytes, &size));
        VW_TRY(save(folder, key, bytes, size));
    }
    return vw_ok();
}

static vw_status write_all(const array *levels, int count, const char *folder,
                           vw_progress progress) {
    for (int i = 0; i < count; i++)
        VW_TRY(write_chunks(&levels[i], i, folder, progress));
    json_t *all = describe_all(levels, count);
    vw_status status = vw_ok();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (all, key, value) {
        char *text = VW_FAILED(status) ? NULL : json_dumps(value, JSON_INDENT(2));
        if (!VW_FAILED(status))
            status = save(folder, key, text, text ? strlen(text) : 0);
    }
    json_decref(all);
    return status;
}

vw_status vw_zarr_write(const vw_decoding *decoding, vw_conversion conversion, const char *folder,
                        vw_progress progress) {
    array levels[MOST_LEVELS];
    int count = 0;
    char parent[PATH_MAX];
    char scratch[PATH_MAX];
    if (access(folder, F_OK) == 0)
        return vw_fail(VW_CONFLICT, "%s exists already", folder);
    VW_TRY(plan_all(decoding, conversion, levels, &count));
    VW_TRY(vw_path(parent, "%s", folder));
    VW_TRY(vw_scratch_open(dirname(parent), scratch));
    vw_status status = write_all(levels, count, scratch, progress);
    if (!VW_FAILED(status) && rename(scratch, folder) != 0)
        status = vw_fail_errno("cannot write %s", folder);
    vw_scratch_close(scratch);
    return status;
}
