#include "server/volume/slice.h"

#include "server/volume/bricks.h"
#include "server/volume/writer.h"

#include <stdlib.h>
#include <string.h>

static const uint64_t MAX_SLICE_BYTES = 1U << 30;

static vw_status parse(const vw_shape *shape, const json_t *parameters, int *axis, vw_read *read) {
    json_int_t along = -1, index = -1, time = 0;
    if (json_unpack((json_t *)parameters, "{s:I, s:I, s?I}", "axis", &along, "index", &index,
                    "time", &time) != 0)
        return vw_fail(
            VW_INVALID,
            "a slice needs whole numbers for axis and index, and for time if it has one");
    if (along < 0 || along > 2)
        return vw_fail(VW_INVALID, "a slice's axis is 0, 1 or 2");
    if (index < 0 || index >= shape->dims[along])
        return vw_fail(VW_INVALID, "a slice's index on this axis is 0 to %u",
                       shape->dims[along] - 1);
    if (time < 0 || time >= shape->times)
        return vw_fail(VW_INVALID, "a slice's time is 0 to %u", shape->times - 1);
    *axis = (int)along;
    *read = (vw_read){.box.size = {shape->dims[0], shape->dims[1], shape->dims[2]}, .time = time};
    read->box.origin[along] = index;
    read->box.size[along] = 1;
    return vw_ok();
}

// Strips of 32 rows stand in for slices, so that bricks are full and decode at their usual speed.
vw_status vw_slice_answer(vw_file *file, vw_queue *queue, const json_t *parameters,
                          vw_answer *answer) {
    vw_shape shape = *vw_file_shape(file);
    vw_read read = {0};
    int axis = 0;
    VW_TRY(parse(&shape, parameters, &axis, &read));
    uint32_t width = shape.dims[axis == 0], height = shape.dims[axis == 2 ? 1 : 2];
    uint32_t rows = VW_ROUND_UP(height, VW_BRICK_Y);
    size_t row_bytes = (size_t)width * shape.channels * vw_type_bytes(shape.type);
    if (rows * row_bytes > MAX_SLICE_BYTES)
        return vw_fail(VW_LIMIT, "an exact slice may have up to 1 GiB of values");
    uint8_t *voxels = malloc(rows * row_bytes);
    if (!voxels)
        return vw_no_memory();
    *answer = (vw_answer){0};
    vw_status status = vw_read_box(file, queue, &read, voxels);
    if (!VW_FAILED(status)) {
        for (size_t y = height; y < rows; y++)
            memcpy(voxels + y * row_bytes, voxels + (y - 1) * row_bytes, row_bytes);
        shape = (vw_shape){
            {width, VW_BRICK_Y, rows / VW_BRICK_Y}, shape.channels, 1, shape.type, shape.labels};
        status = vw_encode_stream(&shape, voxels, &answer->bytes, &answer->size);
    }
    free(voxels);
    VW_TRY(status);
    answer->about = json_pack("{si si si si si}", "axis", axis, "index", read.box.origin[axis],
                              "time", read.time, "width", width, "height", height);
    return vw_ok();
}
