// Viewports against a double-precision reference, on CUDA and with each width of the CPU's lanes.
#include "gpu/sphere.h"
#include "gpu/render.h"
#include "tests/unit/queues.h"

#include <math.h>
#include <stdlib.h>

#define RADIANS (M_PI / 180)

typedef struct panorama {
    int width, height;
    uint8_t *rgb;
    vw_queue *queue;
    vw_sphere *sphere;
} panorama;

// x is to the right of the frame's centre, y is up, and z is the centre.
typedef double pattern(const double direction[3], int part, uint64_t *seed);

static double smooth(const double direction[3], int part, __attribute__((unused)) uint64_t *seed) {
    return 127.5 + 127 * direction[part];
}

static double noise(__attribute__((unused)) const double direction[3],
                    __attribute__((unused)) int part, uint64_t *seed) {
    return next_random(seed) % 256;
}

static double ripples(const double direction[3], int part, __attribute__((unused)) uint64_t *seed) {
    return 127.5 + 127 * sin(25 * direction[part]);
}

static panorama paint(vw_queue *queue, int width, int height, pattern *colour) {
    panorama p = {width, height, malloc((size_t)width * height * 3), queue, NULL};
    uint64_t seed = 5;
    for (int y = 0, i = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            double east = ((x + 0.5) / width - 0.5) * 2 * M_PI,
                   north = (0.5 - (y + 0.5) / height) * M_PI;
            const double direction[3] = {sin(east) * cos(north), sin(north),
                                         cos(east) * cos(north)};
            for (int part = 0; part < 3; part++)
                p.rgb[i++] = lround(colour(direction, part, &seed));
        }
    }
    uint8_t *memory = upload(queue, p.rgb, (size_t)width * height * 3);
    vw_frame frame = {width, height, .bits = 8, .matrix = VW_RGB_PARTS, .full_range = true};
    for (int part = 0; part < 3; part++)
        frame.parts[part] = (vw_frame_part){memory + part, 3 * width, 3};
    assert_ok(vw_sphere_open(vw_queue_device(queue), width, height, &p.sphere));
    assert_ok(vw_sphere_load(queue, p.sphere, &frame));
    vw_queue_free(queue, memory);
    return p;
}

static void discard(panorama *p) {
    vw_sphere_close(p->sphere);
    free(p->rgb);
}

// Cuts the views in one batch, and returns their pixels one after another.
static uint8_t *cut(vw_queue *queue, const vw_sphere *sphere, vw_viewport *views, int count) {
    size_t size = 0;
    for (int i = 0; i < count; i++)
        size += (size_t)3 * views[i].width * views[i].height;
    uint8_t *pixels = calloc(size + 1, 1), *memory = upload(queue, pixels, size), *next = memory;
    for (int i = 0; i < count; next += (size_t)3 * views[i].width * views[i].height, i++)
        views[i].pixels = next;
    assert_ok(vw_sphere_cut(queue, sphere, views, count));
    assert_ok(vw_queue_download(queue, pixels, memory, size));
    assert_ok(vw_queue_wait(queue));
    vw_queue_free(queue, memory);
    return pixels;
}

static void turn(double *a, double *b, double degrees) {
    double first = *a;
    *a = first * cos(degrees * RADIANS) + *b * sin(degrees * RADIANS);
    *b = *b * cos(degrees * RADIANS) - first * sin(degrees * RADIANS);
}

static void direction_of(const vw_viewport *view, int pixel, double d[3]) {
    int row = pixel / view->width;
    d[0] = pixel % view->width + 0.5 - view->width / 2.0;
    d[1] = view->height / 2.0 - row - 0.5;
    d[2] = view->width / 2.0 / tan(view->fov_deg / 2 * RADIANS);
    turn(&d[0], &d[1], view->roll_deg);
    turn(&d[1], &d[2], view->pitch_deg);
    turn(&d[0], &d[2], view->yaw_deg);
    double length = sqrt(d[0] * d[0] + d[1] * d[1] + d[2] * d[2]);
    for (int i = 0; i < 3; i++)
        d[i] /= length;
}

// The first views look at the seam and both poles.
static vw_viewport random_view(int number, uint64_t *seed) {
    vw_viewport view = {next_random(seed) % 1440 - 720.0,
                        next_random(seed) % 181 - 90.0,
                        next_random(seed) % 360,
                        10 + next_random(seed) % 120,
                        .width = 60 + (int)(next_random(seed) % 90),
                        .height = 1 + (int)(next_random(seed) % 100)};
    view.yaw_deg = number == 0 ? 180 : view.yaw_deg;
    view.pitch_deg = number < 3 ? 90 * ((number + 1) % 3 - 1) : view.pitch_deg;
    return view;
}

static void on_each(const char *device, void (*check)(vw_queue *queue)) {
    vw_queue *queue = open_queue(device);
    for (int lanes = strcmp(device, "cpu") == 0 ? 4 : 16; lanes <= 16; lanes *= 2) {
        vw_limit_packets(lanes);
        check(queue);
    }
    close_queue(queue);
}

static void check_directions(vw_queue *queue) {
    enum { VIEWS = 24 };
    const int sizes[][2] = {{1024, 512}, {641, 361}, {500, 400}};
    for (uint64_t size = 0, seed = 1; size < VW_COUNT(sizes); size++) {
        panorama p = paint(queue, sizes[size][0], sizes[size][1], smooth);
        vw_viewport views[VIEWS];
        for (int i = 0; i < VIEWS; i++) {
            views[i] = random_view(i, &seed);
            views[i].filter = (i + size) % 2 ? VW_BICUBIC : VW_BILINEAR;
        }
        uint8_t *pixels = cut(queue, p.sphere, views, VIEWS), *next = pixels;
        for (const vw_viewport *view = views; view < views + VIEWS; view++) {
            for (int pixel = 0; pixel < view->width * view->height; pixel++) {
                double direction[3];
                direction_of(view, pixel, direction);
                for (int part = 0; part < 3; part++)
                    assert_double_equal(*next++, smooth(direction, part, NULL), 3);
            }
        }
        free(pixels);
        discard(&p);
    }
}

static double bilinear(const panorama *p, const double d[3], int part) {
    double x = (atan2(d[0], d[2]) / (2 * M_PI) + 0.5) * p->width - 0.5;
    double y = (0.5 - asin(d[1]) / M_PI) * p->height - 0.5, sum = 0;
    for (int corner = 0; corner < 4; corner++) {
        int column = (int)floor(x) + corner % 2, row = (int)floor(y) + corner / 2;
        double weight = (1 - fabs(x - column)) * (1 - fabs(y - row));
        column += row < 0 || row == p->height ? p->width * 3 / 2 : p->width;
        sum += weight *
               p->rgb[3 * (VW_CLAMP(row, 0, p->height - 1) * p->width + column % p->width) + part];
    }
    return sum;
}

// On noise, a tenth of a texel is an error of about 8.
static void check_bilinear(vw_queue *queue) {
    panorama p = paint(queue, 2048, 1024, noise);
    for (uint64_t number = 0, seed = 2; number < 12; number++) {
        vw_viewport view = random_view((int)number, &seed);
        view.aliased = true;
        view.width *= 3;
        uint8_t *pixels = cut(queue, p.sphere, &view, 1);
        double squares = 0, direction[3];
        for (int pixel = 0; pixel < view.width * view.height; pixel++) {
            direction_of(&view, pixel, direction);
            for (int part = 0; part < 3; part++)
                squares += pow(pixels[3 * pixel + part] - bilinear(&p, direction, part), 2);
        }
        assert_true(sqrt(squares / (3 * view.width * view.height)) < 2);
        free(pixels);
    }
    discard(&p);
}

static double deviation(const panorama *p, vw_viewport view, pattern *expected) {
    uint8_t *pixels = cut(p->queue, p->sphere, &view, 1);
    double squares = 0, direction[3];
    for (int i = 0; i < 3 * view.width * view.height; i++) {
        direction_of(&view, i / 3, direction);
        squares += pow(pixels[i] - (expected ? expected(direction, i % 3, NULL) : 127.5), 2);
    }
    free(pixels);
    return sqrt(squares / (3 * view.width * view.height));
}

static void check_filters(vw_queue *queue) {
    panorama p = paint(queue, 2048, 1024, noise);
    for (int pitch = -90; pitch <= 90; pitch += 45) {
        vw_viewport view = {180, pitch, 0, 120, .width = 64, .height = 64};
        assert_true(deviation(&p, view, NULL) < 5);
        view.aliased = true;
        assert_true(deviation(&p, view, NULL) > 40);
    }
    discard(&p);
    p = paint(queue, 256, 128, ripples);
    vw_viewport close = {170, 20, 0, 30, .width = 128, .height = 128}, sharper = close;
    sharper.filter = VW_BICUBIC;
    assert_true(deviation(&p, sharper, ripples) < deviation(&p, close, ripples) / 2);
    discard(&p);
}

// Stores one flat colour as the frame's format would, in planes or with the chroma interleaved.
static uint8_t *flat_frame(vw_queue *queue, vw_frame *frame, const double rgb[3],
                           bool interleaved) {
    enum { ROW_BYTES = 256, PART_BYTES = 32 * ROW_BYTES };
    static const double weights[][2] = {[VW_GREY] = {1, 0},
                                        [VW_BT601] = {0.299, 0.114},
                                        [VW_BT709] = {0.2126, 0.0722},
                                        [VW_BT2020] = {0.2627, 0.0593}};
    const double *k = weights[frame->matrix], step = ldexp(1, frame->bits - 8),
                 full = 256 * step - 1;
    double y = k[0] * rgb[0] + (1 - k[0] - k[1]) * rgb[1] + k[1] * rgb[2];
    const double parts[3] = {y, (rgb[2] - y) / (2 - 2 * k[1]),
                             k[0] < 1 ? (rgb[0] - y) / (2 - 2 * k[0]) : 0};
    uint8_t bytes[3 * PART_BYTES] = {0};
    int size = frame->bits > 8 ? 2 : 1,
        starts[3] = {0, PART_BYTES, interleaved ? PART_BYTES + size : 2 * PART_BYTES};
    for (int i = 0; i < 3; i++) {
        long value =
            lround(i ? 128 * step + parts[i] / 255 * (frame->full_range ? full : 224 * step)
                   : frame->full_range ? y / 255 * full
                                       : (16 + y / 255 * 219) * step);
        frame->parts[i] = (vw_frame_part){NULL, ROW_BYTES, i && interleaved ? 2 * size : size};
        for (size_t row = 0; row < vw_at_level(frame->height, i ? frame->chroma_shift[1] : 0);
             row++)
            for (size_t x = 0; x < vw_at_level(frame->width, i ? frame->chroma_shift[0] : 0); x++)
                memcpy(bytes + starts[i] + row * ROW_BYTES + x * frame->parts[i].sample_bytes,
                       &value, size);
    }
    uint8_t *memory = upload(queue, bytes, sizeof bytes);
    for (int i = 0; i < 3; i++)
        frame->parts[i].first = memory + starts[i];
    return memory;
}

static void check_colours(vw_queue *queue) {
    uint64_t seed = 3;
    for (int number = 0; number < 96; number++) {
        vw_frame frame = {
            1 + (int)(next_random(&seed) % 60),
            1 + (int)(next_random(&seed) % 30),
            .chroma_shift = {(int)(next_random(&seed) % 3), (int)(next_random(&seed) % 2)},
            .chroma_is_left = next_random(&seed) % 2,
            .bits = (const int[]){8, 10, 16}[number % 3],
            .matrix = VW_GREY + number / 3 % 4,
            .full_range = number / 12 % 2};
        const double rgb[3] = {next_random(&seed) % 256, next_random(&seed) % 256,
                               next_random(&seed) % 256};
        uint8_t *memory = flat_frame(queue, &frame, rgb, number / 24 % 2);
        vw_sphere *sphere = NULL;
        assert_ok(vw_sphere_open(vw_queue_device(queue), frame.width, frame.height, &sphere));
        assert_ok(vw_sphere_load(queue, sphere, &frame));
        vw_viewport view = {
            180, 30, 0, 170, .width = 1 + number % 40, .height = 33, .filter = number / 48};
        uint8_t *pixels = cut(queue, sphere, &view, 1);
        for (int i = 0; i < 3 * view.width * view.height; i++)
            assert_double_equal(pixels[i], rgb[frame.matrix == VW_GREY ? 0 : i % 3], 2);
        free(pixels);
        vw_sphere_close(sphere);
        vw_queue_free(queue, memory);
    }
}

#define ON_BOTH(name, check)    \
    TEST(name) {                \
        on_each("cpu", check);  \
    }                           \
    TEST(name##_on_cuda) {      \
        on_each("cuda", check); \
    }

ON_BOTH(each_pixel_shows_its_direction_at_seam_and_poles_too, check_directions)
ON_BOTH(bilinear_matches_double_precision, check_bilinear)
ON_BOTH(the_prefilter_removes_aliasing_and_bicubic_is_sharper, check_filters)
ON_BOTH(every_range_matrix_and_layout_gives_the_same_colour, check_colours)

TEST(a_view_that_makes_no_sense_is_refused) {
    vw_queue *queue = open_queue("cpu");
    panorama p = paint(queue, 8, 4, smooth);
    const vw_viewport views[] = {{NAN, .fov_deg = 90, .width = 1, .height = 1},
                                 {.fov_deg = 180, .width = 1, .height = 1},
                                 {.fov_deg = 90, .width = 4097, .height = 1},
                                 {.fov_deg = 90, .width = 1}};
    for (size_t i = 0; i < VW_COUNT(views); i++)
        assert_true(VW_FAILED(vw_sphere_cut(queue, p.sphere, &views[i], 1)));
    discard(&p);
    close_queue(queue);
}

#define BOTH(name) cmocka_unit_test(name), cmocka_unit_test(name##_on_cuda)

int main(void) {
    const struct CMUnitTest tests[] = {
        BOTH(each_pixel_shows_its_direction_at_seam_and_poles_too),
        BOTH(bilinear_matches_double_precision),
        BOTH(the_prefilter_removes_aliasing_and_bicubic_is_sharper),
        BOTH(every_range_matrix_and_layout_gives_the_same_colour),
        cmocka_unit_test(a_view_that_makes_no_sense_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
