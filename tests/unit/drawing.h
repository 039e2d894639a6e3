// What the tests of rendering share: volumes made from a formula, and pictures of them.
//
// run_on_each_device runs a program's tests on the CPU, and again on CUDA where there is a GPU.
#pragma once

#include "gpu/device.h"
#include "server/disk/disk.h"
#include "server/import/statistics.h"
#include "server/volume/engine.h"
#include "server/volume/writer.h"
#include "tests/unit/support.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MIB = 1 << 20, USUAL_BUDGET = 64 * MIB, MOST_TEST_PIXELS = 160 * 160 };

static const char *device_name;
static vw_engine *engine; // of `device_name`, with the usual budget
static char scratch[PATH_MAX];

typedef struct voxel {
    uint32_t x, y, z, time, channel;
    double mm[3];
} voxel;

typedef double (*formula)(voxel at);

typedef struct phantom {
    char path[PATH_MAX];
} phantom;

typedef struct picture {
    int width, height;
    int decoded_bricks, passes;
    uint8_t rgb[MOST_TEST_PIXELS * 3];
} picture;

static inline vw_shape shape_of(uint32_t x, uint32_t y, uint32_t z, vw_type type) {
    return (vw_shape){{x, y, z}, 1, 1, type, false};
}

// Puts the middle of the volume at the origin.
static inline vw_description centered(vw_shape shape, double x_mm, double y_mm, double z_mm) {
    vw_description description = vw_description_default();
    const double spacing[3] = {x_mm, y_mm, z_mm};
    for (int axis = 0; axis < 3; axis++) {
        description.affine[axis][axis] = description.spacing_mm[axis] = spacing[axis];
        description.affine[axis][3] = -spacing[axis] * (shape.dims[axis] - 1) / 2;
    }
    description.oriented = true;
    return description;
}

static inline void store_value(void *values, vw_type type, size_t index, double value) {
    if (type == VW_F32)
        ((float *)values)[index] = (float)value;
    else if (type == VW_I16)
        ((int16_t *)values)[index] = (int16_t)lround(value);
    else
        ((uint8_t *)values)[index] = (uint8_t)lround(value);
}

// The formula gives stored values, of VW_U8, VW_I16 or VW_F32.
static inline phantom make_phantom(vw_shape shape, vw_description description, formula value_at) {
    static int count;
    phantom made;
    assert_ok(vw_path(made.path, "%s/%d.vxw", scratch, count++));
    vw_writer *writer = NULL;
    assert_ok(vw_writer_open(made.path, &shape, &writer));
    vw_statistics *statistics = vw_statistics_new(&shape, &description);
    void *values = malloc((size_t)shape.dims[0] * shape.dims[1] * shape.channels * sizeof(float));
    for (uint32_t slice = 0; slice < shape.dims[2] * shape.times; slice++) {
        voxel at = {.z = slice % shape.dims[2], .time = slice / shape.dims[2]};
        double first[3];
        vw_slice_position(&description, at.z, first);
        for (uint32_t i = 0; i < shape.dims[0] * shape.dims[1] * shape.channels; i++) {
            at.channel = i % shape.channels;
            at.x = i / shape.channels % shape.dims[0];
            at.y = i / shape.channels / shape.dims[0];
            for (int axis = 0; axis < 3; axis++)
                at.mm[axis] = first[axis] + description.affine[axis][0] * at.x +
                              description.affine[axis][1] * at.y;
            store_value(values, shape.type, i, value_at(at));
        }
        vw_statistics_add(statistics, slice, values);
        assert_ok(vw_writer_add_slices(writer, values, 1));
    }
    free(values);
    vw_statistics_finish(statistics, &description);
    vw_statistics_free(statistics);
    assert_ok(vw_writer_finish(writer, &description, NULL));
    vw_writer_close(writer);
    return made;
}

static inline double distance_to(const double mm[3], double x, double y, double z) {
    return hypot(hypot(mm[0] - x, mm[1] - y), mm[2] - z);
}

// From 1 inside a ball to 0 outside it, over `edge_mm`.
static inline double inside(double distance_mm, double radius_mm, double edge_mm) {
    return fmin(fmax((radius_mm - distance_mm) / edge_mm + 0.5, 0), 1);
}

// A seeded value from 0 to 1 for each voxel.
static inline double noise_at(voxel at) {
    uint64_t seed = (at.x * 73856093ULL) ^ (at.y * 19349663ULL) ^ (at.z * 83492791ULL);
    next_random(&seed);
    seed ^= seed >> 29;
    return next_random(&seed) / 4294967296.0;
}

// Views are written with single quotes, as a format for printf.
static inline json_t *parse_view(const char *format, va_list arguments) {
    char text[2048];
    (void)vsnprintf(text, sizeof text, format, arguments);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    json_t *view = json_loads(text, 0, NULL);
    if (!view)
        fail_msg("not JSON: %s", text);
    return view;
}

__attribute__((format(printf, 6, 7))) static inline vw_status
ask(vw_engine *on, vw_question question, const phantom *volume, const phantom *overlay,
    vw_answer *answer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    json_t *view = parse_view(format, arguments);
    va_end(arguments);
    if (!json_object_get(view, "format"))
        json_object_set_new(view, "format", json_string("rgb"));
    vw_request request = {question, volume->path, overlay ? overlay->path : NULL, view, NULL};
    vw_status status = vw_engine_answer(on, &request, answer);
    json_decref(view);
    return status;
}

static inline int whole_of(const json_t *object, const char *key) {
    assert_true(json_is_integer(json_object_get(object, key)));
    return (int)json_integer_value(json_object_get(object, key));
}

static inline picture take_picture(vw_answer *answer) {
    picture taken = {whole_of(answer->about, "width"),
                     whole_of(answer->about, "height"),
                     whole_of(answer->about, "decoded_bricks"),
                     whole_of(answer->about, "passes"),
                     {0}};
    assert_int_equal(answer->size, taken.width * taken.height * 3);
    assert_true(answer->size <= sizeof taken.rgb);
    memcpy(taken.rgb, answer->bytes, answer->size);
    vw_answer_free(answer);
    return taken;
}

#define DRAW_ON(on, volume, overlay, ...)                                         \
    ({                                                                            \
        vw_answer drawn;                                                          \
        assert_ok(ask(on, VW_ASK_PICTURE, volume, overlay, &drawn, __VA_ARGS__)); \
        take_picture(&drawn);                                                     \
    })
#define DRAW(volume, ...) DRAW_ON(engine, volume, NULL, __VA_ARGS__)

static inline const uint8_t *pixel_at(const picture *image, int x, int y) {
    return image->rgb + (size_t)(y * image->width + x) * 3;
}

static inline int gray_at(const picture *image, int x, int y) {
    return pixel_at(image, x, y)[1];
}

static inline double psnr_db(const picture *a, const picture *b) {
    double squares = 0;
    for (int i = 0; i < a->width * a->height * 3; i++)
        squares += (a->rgb[i] - b->rgb[i]) * (a->rgb[i] - b->rgb[i]);
    return 10 * log10(255.0 * 255 * a->width * a->height * 3 / squares);
}

// The pixels whose green is over a level.
typedef struct blob {
    int area, width, height;
    double x, y; // its centre, in pixels right of and above the picture's middle
} blob;

static inline blob blob_over(const picture *image, int level) {
    blob found = {0};
    int left = image->width, right = -1, top = image->height, bottom = -1;
    for (int y = 0; y < image->height; y++)
        for (int x = 0; x < image->width; x++) {
            if (gray_at(image, x, y) <= level)
                continue;
            found.area++;
            found.x += x + 0.5 - image->width / 2.0;
            found.y -= y + 0.5 - image->height / 2.0;
            left = VW_MIN(left, x);
            right = VW_MAX(right, x);
            top = VW_MIN(top, y);
            bottom = VW_MAX(bottom, y);
        }
    if (found.area == 0)
        return found;
    return (blob){found.area, right - left + 1, bottom - top + 1, found.x / found.area,
                  found.y / found.area};
}

static inline vw_engine *open_engine(const char *device, uint64_t budget_bytes, int lanes) {
    vw_engine *opened = NULL;
    assert_ok(vw_engine_open(&(vw_engine_options){device, budget_bytes, lanes}, &opened));
    return opened;
}

static inline int start_drawing(__attribute__((unused)) void **state) {
    assert_ok(vw_scratch_open(NULL, scratch));
    engine = open_engine(device_name, USUAL_BUDGET, 1);
    return 0;
}

static inline int stop_drawing(__attribute__((unused)) void **state) {
    vw_engine_close(engine);
    vw_scratch_close(scratch);
    return 0;
}

#define run_on_each_device(tests)                                                             \
    ({                                                                                        \
        int failed = 0;                                                                       \
        for (int gpu = 0; gpu <= (vw_cuda_device_count() > 0); gpu++) {                       \
            device_name = gpu ? "cuda" : "cpu";                                               \
            failed +=                                                                         \
                cmocka_run_group_tests_name(device_name, tests, start_drawing, stop_drawing); \
        }                                                                                     \
        failed;                                                                               \
    })
