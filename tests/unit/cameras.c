// Seeded properties of the geometry: any affine, seen by any camera.
#include "tests/unit/drawing.h"

enum { SIDE = 65, CASES = 25 };

static double marker_mm[3];

static double marker(voxel at) {
    return 1000 * inside(distance_to(at.mm, marker_mm[0], marker_mm[1], marker_mm[2]), 6, 5);
}

static double uniform(uint64_t *seed, double low, double high) {
    return low + (high - low) * next_random(seed) / 4294967296.0;
}

// Axes in any order and direction, with shear and unequal spacing, far from the origin.
static phantom random_volume(uint64_t *seed, double middle_mm[3]) {
    vw_shape shape = shape_of(48 + next_random(seed) % 20, 48 + next_random(seed) % 20,
                              48 + next_random(seed) % 20, VW_I16);
    vw_description description = vw_description_default();
    uint32_t first = next_random(seed) % 3, stride = 1 + next_random(seed) % 2;
    for (uint32_t row = 0; row < 3; row++) {
        double *numbers = description.affine[row];
        for (int axis = 0; axis < 3; axis++)
            numbers[axis] = uniform(seed, -0.2, 0.2);
        numbers[(first + row * stride) % 3] =
            uniform(seed, 0.9, 1.5) * (next_random(seed) % 2 ? 1 : -1);
        numbers[3] = middle_mm[row] = uniform(seed, -2000, 2000);
        for (int axis = 0; axis < 3; axis++)
            numbers[3] -= numbers[axis] * (shape.dims[axis] - 1) / 2;
        marker_mm[row] = middle_mm[row] + uniform(seed, -7, 7);
    }
    return make_phantom(shape, description, marker);
}

typedef struct camera {
    double yaw, pitch, roll, fov; // in radians
} camera;

// Where docs/views.md puts the marker, in millimetres right of and above the picture's middle.
static void project(camera view, const double center_mm[3], double projected[2]) {
    const double forward[3] = {-sin(view.yaw) * cos(view.pitch), cos(view.yaw) * cos(view.pitch),
                               -sin(view.pitch)};
    const double up[3] = {-sin(view.yaw) * sin(view.pitch), cos(view.yaw) * sin(view.pitch),
                          cos(view.pitch)};
    const double right[3] = {cos(view.yaw), sin(view.yaw), 0};
    double x = 0, y = 0, depth = 0;
    for (int i = 0; i < 3; i++) {
        x += right[i] * (marker_mm[i] - center_mm[i]);
        y += up[i] * (marker_mm[i] - center_mm[i]);
        depth += forward[i] * (marker_mm[i] - center_mm[i]);
    }
    double scale = 1 / (1 + depth * tan(view.fov / 2) / (SIDE / 2.0));
    projected[0] = scale * (x * cos(view.roll) - y * sin(view.roll));
    projected[1] = scale * (y * cos(view.roll) + x * sin(view.roll));
}

TEST(a_marker_shows_and_is_picked_where_it_lies) {
    for (uint64_t n = 0; n < CASES; n++) {
        uint64_t seed = n * 7919 + 1;
        double middle_mm[3], expected[2];
        phantom volume = random_volume(&seed, middle_mm);
        camera view = {uniform(&seed, -7, 7), uniform(&seed, -7, 7), uniform(&seed, -7, 7),
                       n % 2 ? uniform(&seed, 0.1, 0.9) : 0};
        project(view, middle_mm, expected);
        char keys[256];
        (void)snprintf(
            keys, sizeof keys,
            "'mode': 'surface', 'iso': 500, 'size': [%d, %d], 'camera': {'height_mm': %d, "
            "'yaw_deg': %f, 'pitch_deg': %f, 'roll_deg': %f, 'fov_deg': %f}",
            SIDE, SIDE, SIDE, view.yaw * 180 / M_PI, view.pitch * 180 / M_PI,
            view.roll * 180 / M_PI, view.fov * 180 / M_PI);
        picture image = DRAW(&volume, "{%s}", keys);
        blob seen = blob_over(&image, 0);
        assert_double_equal(seen.x, expected[0], 0.35);
        assert_double_equal(seen.y, expected[1], 0.35);
        assert_double_equal(seen.width, seen.height, 1);

        vw_answer answer;
        assert_ok(ask(engine, VW_ASK_PICK, &volume, NULL, &answer, "{%s, 'pixel': [%ld, %ld]}",
                      keys, SIDE / 2 + lround(expected[0]) + 2, SIDE / 2 - lround(expected[1])));
        double picked[3];
        assert_int_equal(json_unpack(answer.about, "{s[FFF]}", "position_mm", &picked[0],
                                     &picked[1], &picked[2]),
                         0);
        assert_double_equal(distance_to(picked, marker_mm[0], marker_mm[1], marker_mm[2]), 6, 0.2);
        vw_answer_free(&answer);
    }
}

static double solid(__attribute__((unused)) voxel at) {
    return 1;
}

TEST(the_default_camera_shows_the_whole_volume_from_any_side) {
    uint64_t seed = 5;
    for (int n = 0; n < CASES; n++) {
        vw_shape shape = shape_of(2 + next_random(&seed) % 30, 2 + next_random(&seed) % 30,
                                  2 + next_random(&seed) % 30, VW_U8);
        phantom volume = make_phantom(shape, centered(shape, 1, 1, uniform(&seed, 0.5, 4)), solid);
        uint32_t width = 40 + next_random(&seed) % 60, height = 40 + next_random(&seed) % 60;
        picture image = DRAW(
            &volume, "{'mode': 'mip', 'size': [%u, %u], 'camera': {'yaw_deg': %u, 'fov_deg': %d}}",
            width, height, next_random(&seed) % 360, n % 2 * 30);
        blob seen = blob_over(&image, 0);
        assert_true(seen.area > 0);
        assert_int_equal(gray_at(&image, 0, 0) + gray_at(&image, width - 1, height - 1), 0);
    }
}

// Whatever the numbers, there is a picture or a refusal, and no ray leaves the device's arrays.
TEST(extreme_views_are_drawn_or_refused) {
    uint64_t seed = 11;
    double middle_mm[3];
    phantom volume = random_volume(&seed, middle_mm);
    static const double lengths[] = {1e-9, 1e-3, 1, 50, 1e4, 1e9};
    static const double values[] = {-1e39, -1, 0, 1e-30, 500, 1e39};
    static const char *const modes[] = {"volume",  "surface", "mip",  "minip",
                                        "average", "xray",    "slice"};
#define ANY(array) array[next_random(&seed) % VW_COUNT(array)]
    for (int n = 0; n < 20 * CASES; n++) {
        vw_answer answer;
        vw_status status = ask(
            engine, VW_ASK_PICTURE, &volume, n % 4 ? NULL : &volume, &answer,
            "{'mode': '%s', 'size': [9, 7], 'occlusion': true, 'slab_mm': %g, 'window': [%g, %g], "
            "'iso': %g, 'opacity': [[%g, 0], [1e39, 1]], 'opacity_mm': %g, 'attenuation': %g, "
            "'clip': [[%g, 1, 0, %g]], 'camera': {'height_mm': %g, 'fov_deg': %d, 'yaw_deg': %d, "
            "'center_mm': [%f, %f, %f]}}",
            ANY(modes), ANY(lengths), ANY(values), ANY(lengths), ANY(values), ANY(values),
            ANY(lengths), ANY(lengths), ANY(lengths), ANY(lengths), ANY(lengths), n % 3 * 75,
            n % 8 * 45, middle_mm[0], middle_mm[1] > 0 ? -ANY(lengths) : ANY(lengths),
            middle_mm[2]);
        if (status.code != VW_LIMIT) {
            assert_ok(status);
            assert_int_equal(answer.size, 9 * 7 * 3);
        }
        vw_answer_free(&answer);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_marker_shows_and_is_picked_where_it_lies),
        cmocka_unit_test(the_default_camera_shows_the_whole_volume_from_any_side),
        cmocka_unit_test(extreme_views_are_drawn_or_refused),
    };
    return run_on_each_device(tests);
}
