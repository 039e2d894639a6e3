// Each kind of view against phantoms whose pictures can be worked out by hand.
#include "tests/unit/drawing.h"

// With this a pixel is a millimetre.
#define MM_PIXELS "'size': [64, 64], 'camera': {'height_mm': 64"
#define WHITE "'color': [[0, 1, 1, 1]], 'shading': false"

static double ball(voxel at) {
    return 1000 * inside(distance_to(at.mm, 0, 0, 0), 20, 2);
}

static double noise(voxel at) {
    return floor(256 * noise_at(at));
}

static phantom cube_of(formula value_at) {
    vw_shape shape = shape_of(64, 64, 64, VW_I16);
    return make_phantom(shape, centered(shape, 1, 1, 1), value_at);
}

static double chord_mm(int x, int y) {
    double aside = hypot(x - 31.5, y - 31.5);
    return aside < 20 ? 2 * sqrt(400 - aside * aside) : 0;
}

static void assert_absorbs_along_chords(const picture *image, double per_mm) {
    for (int y = 0; y < 64; y++)
        for (int x = 0; x < 64; x++)
            if (fabs(hypot(x - 31.5, y - 31.5) - 20) > 2.5)
                assert_double_equal(gray_at(image, x, y), -255 * expm1(-per_mm * chord_mm(x, y)),
                                    3);
}

TEST(an_xray_is_the_line_integral_through_a_ball) {
    phantom volume = cube_of(ball);
    for (int yaw = 0; yaw < 90; yaw += 37) {
        picture image =
            DRAW(&volume,
                 "{'mode': 'xray', 'window': [500, 1000], 'attenuation': 0.03, " MM_PIXELS
                 ", 'yaw_deg': %d, 'pitch_deg': %d}}",
                 yaw, yaw / 2);
        assert_absorbs_along_chords(&image, 0.03);
    }
}

TEST(opacity_is_corrected_for_the_step) {
    phantom volume = cube_of(ball);
    for (int quarters = 1; quarters <= 8; quarters *= 2) {
        picture image = DRAW(&volume,
                             "{'opacity': [[0, 0], [1000, 0.02]], " WHITE ", 'step': %g, " MM_PIXELS
                             ", 'yaw_deg': 20}}",
                             quarters / 4.0);
        assert_absorbs_along_chords(&image, -log(1 - 0.02));
    }
}

// A step of 1 from a slab's middle puts the samples on the voxels.
TEST(slabs_are_the_direct_maximum_minimum_and_mean) {
    phantom volume = cube_of(noise);
    static const char *const slabs[] = {"mip", "minip", "average"};
    for (int kind = 0; kind < 3; kind++) {
        picture image = DRAW(&volume,
                             "{'mode': 'slice', 'slab': '%s', 'slab_mm': 40, 'step': 1, "
                             "'window': [127.5, 255], " MM_PIXELS "}}",
                             slabs[kind]);
        for (uint32_t i = 0; i < 64 * 64; i++) {
            double direct[3] = {0, 255, 0};
            for (uint32_t y = 12; y < 52; y++) {
                double value = noise((voxel){.x = i % 64, .y = y, .z = 63 - i / 64});
                direct[0] = fmax(direct[0], value);
                direct[1] = fmin(direct[1], value);
                direct[2] += value / 40;
            }
            assert_double_equal(gray_at(&image, i % 64, i / 64), direct[kind], 0.6);
        }
    }
}

// Each column along y has one plateau of its own height and one trough, at depths of their own.
static double plateaus(voxel at) {
    double column = noise_at((voxel){.x = at.x, .z = at.z});
    uint32_t first = (at.x * 7 + at.z * 13) % 62, second = (first + 31) % 62;
    return at.y - first < 2    ? 128 + floor(127 * column)
           : at.y - second < 2 ? floor(127 * column)
                               : 127;
}

TEST(projections_are_the_direct_maximum_and_minimum) {
    phantom volume = cube_of(plateaus);
    picture most = DRAW(&volume, "{'mode': 'mip', 'window': [127.5, 255], " MM_PIXELS "}}");
    picture least = DRAW(&volume, "{'mode': 'minip', 'window': [127.5, 255], " MM_PIXELS "}}");
    for (uint32_t i = 0; i < 64 * 64; i++) {
        int column = (int)(127 * noise_at((voxel){.x = i % 64, .z = 63 - i / 64}));
        assert_int_equal(gray_at(&most, i % 64, i / 64), 128 + column);
        assert_int_equal(gray_at(&least, i % 64, i / 64), column);
    }
}

static double slope(voxel at) {
    return 8 * at.mm[0] + 4 * at.mm[1] - 6 * at.mm[2];
}

TEST(an_oblique_slice_shows_the_values_on_its_plane) {
    phantom volume = cube_of(slope);
    // Right is (2, -1, 0) / sqrt(5) and up is (-2, -4, 5) / sqrt(45).
    picture image =
        DRAW(&volume, "{'mode': 'slice', 'window': [0, 510], 'size': [32, 32], 'camera': "
                      "{'height_mm': 32, 'forward': [1, 2, 2], 'up': [0, 0, 1], "
                      "'center_mm': [1, 2, 3]}}");
    for (int y = 0; y < 32; y++)
        for (int x = 0; x < 32; x++) {
            double value = -2 + (x - 15.5) * 12 / sqrt(5) + (y - 15.5) * 62 / sqrt(45);
            assert_double_equal(gray_at(&image, x, y), 127.5 + value / 2, 0.7);
        }
}

// At the patient's left, in front and above.
static double marker(voxel at) {
    return 1000 * inside(distance_to(at.mm, 18, -12, 6), 5, 2);
}

TEST(the_camera_turns_as_documented) {
    phantom volume = cube_of(marker);
    static const struct {
        const char *camera;
        double right, up;
    } cases[] = {
        {"'yaw_deg': 0", 18, 6},    {"'yaw_deg': 90", -12, 6},
        {"'yaw_deg': 180", -18, 6}, {"'pitch_deg': 90", 18, -12},
        {"'roll_deg': 90", -6, 18}, {"'forward': [0, 0, 1], 'up': [0, -1, 0]", 18, 12},
    };
    for (size_t i = 0; i < VW_COUNT(cases); i++) {
        picture image = DRAW(&volume, "{'mode': 'mip', 'window': [500, 1000], " MM_PIXELS ", %s}}",
                             cases[i].camera);
        assert_double_equal(blob_over(&image, 127).x, cases[i].right, 0.2);
        assert_double_equal(blob_over(&image, 127).y, cases[i].up, 0.2);
    }
}

TEST(a_perspective_camera_magnifies_what_is_near) {
    phantom volume = cube_of(ball);
    picture image = DRAW(&volume, "{'mode': 'surface', 'iso': 500, " MM_PIXELS ", 'fov_deg': 90}}");
    double radius = 32 * tan(asin(20.0 / 32)); // the eye is 32 mm from the centre
    assert_double_equal(sqrt(blob_over(&image, 0).area / M_PI), radius, 0.3);
}

TEST(crop_boxes_and_clip_planes_cut) {
    phantom volume = cube_of(ball);
#define SOLID "{'mode': 'surface', 'iso': 500, " MM_PIXELS "}, "
    picture cropped = DRAW(&volume, SOLID "'crop': [[32, 0, 0], [64, 64, 42]]}");
    assert_int_equal(blob_over(&cropped, 0).width, 20);
    assert_int_equal(blob_over(&cropped, 0).height, 30);
    assert_true(blob_over(&cropped, 0).x > 5 && blob_over(&cropped, 0).y < -2);
    picture clipped = DRAW(&volume, SOLID "'clip': [[0, 2, 0, -32], [-1, 0, 0, 0]]}");
    assert_double_equal(blob_over(&clipped, 0).area, M_PI * 12 * 12 / 2, 8);
    assert_true(blob_over(&clipped, 0).x < -4);
}

static double coordinate(const json_t *about, const char *key, size_t axis) {
    return json_number_value(json_array_get(json_object_get(about, key), axis));
}

TEST(a_pick_finds_the_surface_and_its_exact_value) {
    phantom volume = cube_of(ball);
    static const char *const views[] = {"'mode': 'surface', 'iso': 500",
                                        "'opacity': [[499, 0], [501, 1]]"};
    for (size_t i = 0; i < VW_COUNT(views); i++) {
        vw_answer answer;
        assert_ok(ask(engine, VW_ASK_PICK, &volume, NULL, &answer,
                      "{%s, 'pixel': [40, 26], " MM_PIXELS "}}", views[i]));
        assert_double_equal(coordinate(answer.about, "position_mm", 0), 8.5, 1e-6);
        assert_double_equal(coordinate(answer.about, "position_mm", 1),
                            -sqrt(400 - 8.5 * 8.5 - 5.5 * 5.5), i == 0 ? 0.05 : 0.5);
        voxel at = {0};
        for (size_t axis = 0; axis < 3; axis++)
            at.mm[axis] = coordinate(answer.about, "voxel", axis) - 31.5;
        assert_double_equal(at.mm[2], 5.5, 0);
        assert_double_equal(json_number_value(json_object_get(answer.about, "value")),
                            round(ball(at)), 0);
        vw_answer_free(&answer);
        assert_ok(ask(engine, VW_ASK_PICK, &volume, NULL, &answer,
                      "{%s, 'pixel': [2, 2], " MM_PIXELS "}}", views[i]));
        assert_true(json_is_false(json_object_get(answer.about, "hit")));
        vw_answer_free(&answer);
    }
}

static double moving_ball(voxel at) {
    return 200 * inside(distance_to(at.mm, 10.0 * at.time - 10, 0, 0), 6, 2);
}

TEST(each_time_point_has_its_own_picture) {
    vw_shape shape = shape_of(40, 20, 20, VW_U8);
    shape.times = 3;
    phantom volume = make_phantom(shape, centered(shape, 1, 1, 1), moving_ball);
    for (int time = 2; time >= 0; time--) {
        picture image = DRAW(&volume, "{'time': %d, " MM_PIXELS "}}", time);
        assert_double_equal(blob_over(&image, 5).x, 10 * time - 10, 0.3);
    }
}

TEST(an_overlay_on_another_grid_lands_at_its_patient_position) {
    phantom volume = cube_of(noise);
    vw_shape shape = shape_of(20, 30, 17, VW_I16);
    vw_description turned = centered(shape, 2, 2, 2);
    const double affine[3][4] = {{0, -2, 0, 40}, {0, 0, 2, -27}, {-2, 0, 0, 25}};
    memcpy(turned.affine, affine, sizeof affine);
    phantom overlay = make_phantom(shape, turned, marker);
    static const char *const views[] = {"'mode': 'slice'", "'mode': 'mip'", "'opacity': [[0, 0]]"};
    for (size_t i = 0; i < VW_COUNT(views); i++) {
        picture image =
            DRAW_ON(engine, &volume, &overlay,
                    "{%s, 'window': [9000, 10], 'overlay': {'window': [500, 500]}, " MM_PIXELS
                    ", 'center_mm': [0, -12, 0]}}",
                    views[i]);
        assert_double_equal(blob_over(&image, 30).x, 18, 0.3);
        assert_double_equal(blob_over(&image, 30).y, 6, 0.3);
    }
}

static double two_balls(voxel at) {
    return 1000 * fmax(inside(distance_to(at.mm, -12, 0, 0), 16, 2),
                       inside(distance_to(at.mm, 12, 0, 0), 16, 2));
}

TEST(ambient_occlusion_darkens_creases_and_spares_bulges) {
    phantom volume = cube_of(two_balls);
    picture open = DRAW(&volume, SOLID "'occlusion': false}");
    picture occluded = DRAW(&volume, SOLID "'occlusion': true}");
    assert_true(gray_at(&occluded, 32, 32) < gray_at(&open, 32, 32) * 0.75);
    assert_int_in_range(gray_at(&open, 44, 32) - gray_at(&occluded, 44, 32), 0, 2);
}

// Rings show as differences between the means of patches, which jitter turns into fine noise.
static double banding(const picture *image, const picture *fine) {
    double total = 0, squares = 0;
    for (int patch = 0; patch < 30 * 30; patch++) {
        double sum = 0;
        for (int i = 0; i < 16; i++) {
            int x = 20 + patch % 30 * 4 + i % 4, y = 20 + patch / 30 * 4 + i / 4;
            sum += gray_at(image, x, y) - gray_at(fine, x, y);
        }
        total += sum / 16;
        squares += sum * sum / 256;
    }
    return sqrt(squares / (30 * 30) - pow(total / (30 * 30), 2));
}

TEST(jitter_removes_wood_grain) {
    phantom volume = cube_of(ball);
#define SHELL                                                                                 \
    "{'opacity': [[100, 0], [500, 0.6], [900, 0]], " WHITE ", 'size': [160, 160], 'camera': " \
    "{'height_mm': 24}, "
    picture fine = DRAW(&volume, SHELL "'step': 0.1}");
    picture banded = DRAW(&volume, SHELL "'step': 1.2, 'jitter': false}");
    picture jittered = DRAW(&volume, SHELL "'step': 1.2}");
    assert_true(banding(&jittered, &fine) < banding(&banded, &fine) / 3);
}

TEST(a_bad_view_is_refused_by_name) {
    vw_shape shape = shape_of(4, 4, 4, VW_U8);
    phantom volume = make_phantom(shape, centered(shape, 1, 1, 1), noise);
    static const char *const cases[][2] = {
        {"'colour': 1", "colour"},
        {"'mode': 'x'", "mode"},
        {"'preset': 'liver'", "liver"},
        {"'size': [0, 5]", "size"},
        {"'size': [5000, 5]", "size"},
        {"'time': 1", "time"},
        {"'step': 0", "step"},
        {"'window': [0, 0]", "window"},
        {"'opacity': []", "opacity"},
        {"'opacity': [[2, 0], [1, 1]]", "ascend"},
        {"'color': [[0, 2, 0, 0]]", "color"},
        {"'crop': [[9, 0, 0], [12, 4, 4]]", "crop"},
        {"'clip': [[0, 0, 0, 1]]", "clip"},
        {"'camera': 3", "camera"},
        {"'camera': {'fov_deg': 180}", "fov_deg"},
        {"'camera': {'forward': [0, 0, 1], 'up': [0, 0, 2]}", "parallel"},
        {"'overlay': {}", "overlay"},
    };
    for (size_t i = 0; i < VW_COUNT(cases); i++) {
        vw_answer answer;
        vw_status status = ask(engine, VW_ASK_PICTURE, &volume, NULL, &answer, "{%s}", cases[i][0]);
        if (status.code != VW_INVALID || !strstr(status.message, cases[i][1]))
            fail_msg("%s: %s", cases[i][0], status.message);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_xray_is_the_line_integral_through_a_ball),
        cmocka_unit_test(opacity_is_corrected_for_the_step),
        cmocka_unit_test(slabs_are_the_direct_maximum_minimum_and_mean),
        cmocka_unit_test(projections_are_the_direct_maximum_and_minimum),
        cmocka_unit_test(an_oblique_slice_shows_the_values_on_its_plane),
        cmocka_unit_test(the_camera_turns_as_documented),
        cmocka_unit_test(a_perspective_camera_magnifies_what_is_near),
        cmocka_unit_test(crop_boxes_and_clip_planes_cut),
        cmocka_unit_test(a_pick_finds_the_surface_and_its_exact_value),
        cmocka_unit_test(each_time_point_has_its_own_picture),
        cmocka_unit_test(an_overlay_on_another_grid_lands_at_its_patient_position),
        cmocka_unit_test(ambient_occlusion_darkens_creases_and_spares_bulges),
        cmocka_unit_test(jitter_removes_wood_grain),
        cmocka_unit_test(a_bad_view_is_refused_by_name),
    };
    return run_on_each_device(tests);
}
