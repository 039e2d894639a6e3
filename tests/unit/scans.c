// Rendering of what real scans bring: odd geometry, rescales, padding, labels and holes.
#include "tests/unit/drawing.h"

#define HALF_MM_PIXELS "'size': [128, 128], 'camera': {'height_mm': 64"
#define AXIAL "'forward': [0, 0, 1], 'up': [0, -1, 0]"

static double ball(voxel at) {
    return 1000 * inside(distance_to(at.mm, 0, 0, 0), 20, 8);
}

static void assert_round(const phantom *volume) {
    static const char *const views[] = {"'mode': 'mip', 'window': [500, 2]",
                                        "'mode': 'slice', 'window': [500, 2]",
                                        "'mode': 'surface', 'iso': 500"};
    for (size_t i = 0; i < VW_COUNT(views); i++) {
        picture image = DRAW(
            volume, "{%s, " HALF_MM_PIXELS ", 'yaw_deg': 90, 'center_mm': [0, 0, 0]}}", views[i]);
        for (int y = 0; y < 128; y++)
            for (int x = 0; x < 128; x++) {
                double radius = hypot(x - 63.5, y - 63.5) / 2;
                if (fabs(radius - 20) > 0.4)
                    assert_int_equal(gray_at(&image, x, y) > 0, radius < 20);
            }
    }
}

TEST(a_ball_is_round_in_thick_and_tilted_slices) {
    vw_shape shape = shape_of(64, 90, 24, VW_I16);
    vw_description description = centered(shape, 1, 1, 3);
    phantom thick = make_phantom(shape, description, ball);
    assert_round(&thick);
    description.affine[1][1] = cos(0.35);
    description.affine[2][1] = sin(0.35);
    description.affine[2][3] -= 44.5 * sin(0.35);
    phantom tilted = make_phantom(shape, description, ball);
    assert_round(&tilted);
}

// The affine runs evenly from the first slice to the last.
static vw_description stacked(vw_shape shape, double (*positions)[3], double (*z_of)(uint32_t),
                              double wobble_mm) {
    uint32_t last = shape.dims[2] - 1;
    vw_description description = centered(shape, 1, 1, (z_of(last) - z_of(0)) / last);
    description.affine[2][3] = z_of(0);
    for (uint32_t z = 0; z <= last; z++) {
        positions[z][0] = description.affine[0][3];
        positions[z][1] = description.affine[1][3] + wobble_mm * sin(M_PI * z / last);
        positions[z][2] = z_of(z);
    }
    description.positions_mm = positions;
    return description;
}

static double fine_then_coarse(uint32_t z) {
    return z < 30 ? z - 30.0 : (z - 30.0) * 3;
}

TEST(a_ball_is_round_in_uneven_slices) {
    double positions[40][3];
    vw_shape shape = shape_of(64, 64, 40, VW_I16);
    for (int wobble_mm = 0; wobble_mm <= 4; wobble_mm += 4) {
        phantom volume =
            make_phantom(shape, stacked(shape, positions, fine_then_coarse, wobble_mm), ball);
        assert_round(&volume);
    }
}

static double with_a_gap(uint32_t z) {
    return z < 30 ? z - 29.5 : z - 25.5;
}

TEST(missing_slices_show_as_a_gap) {
    double positions[56][3];
    vw_shape shape = shape_of(64, 64, 56, VW_I16);
    phantom volume = make_phantom(shape, stacked(shape, positions, with_a_gap, 0), ball);
    picture image = DRAW(&volume, "{'mode': 'mip', 'window': [500, 2], " HALF_MM_PIXELS "}}");
    for (int y = 0; y < 128; y++) {
        double z = (63.5 - y) / 2;
        assert_int_equal(gray_at(&image, 64, y) > 0, fabs(z) < 20 && (z < 0 || z > 4));
    }
}

static vw_rescale rescale_of(uint32_t z) {
    static const vw_rescale rescales[] = {{1, -1024}, {0.04, 0}, {-2, 600}};
    return rescales[z % 3];
}

static double rescaled_ball(voxel at) {
    return (ball(at) - rescale_of(at.z).intercept) / rescale_of(at.z).slope;
}

TEST(each_slice_is_rescaled_before_it_is_interpolated_or_skipped) {
    vw_shape shape = shape_of(96, 96, 64, VW_I16);
    vw_description description = centered(shape, 1, 1, 1);
    vw_rescale rescales[64];
    for (uint32_t z = 0; z < 64; z++)
        rescales[z] = rescale_of(z);
    description.slice_rescale = rescales;
    phantom volume = make_phantom(shape, description, rescaled_ball);
    assert_round(&volume);
}

static double columns(voxel at) {
    return at.x;
}

// One pixel for each voxel of a single row.
static picture draw_row(vw_type type, vw_description description, formula value_at,
                        const char *keys) {
    phantom volume = make_phantom(shape_of(8, 1, 1, type), description, value_at);
    return DRAW(&volume, "{'size': [8, 1] %s}", keys);
}

static void assert_row(picture image, const int expected[8]) {
    for (int x = 0; x < 8; x++)
        assert_double_equal(gray_at(&image, x, 0), expected[x], 1);
}

TEST(the_files_window_and_tables_are_honoured) {
    vw_description windowed = vw_description_default();
    windowed.window_center = 3.5;
    windowed.window_width = 5;
    assert_row(draw_row(VW_U8, windowed, columns, ""), (int[]){0, 0, 51, 102, 153, 204, 255, 255});

    vw_description inverted = windowed;
    inverted.inverted = true;
    assert_row(draw_row(VW_U8, inverted, columns, ""), (int[]){255, 255, 204, 153, 102, 51, 0, 0});

    vw_description modality = windowed;
    modality.modality_lut = (vw_lut){2, 4, (double[]){6, 1, 2, 5}};
    assert_row(draw_row(VW_U8, modality, columns, ""),
               (int[]){255, 255, 255, 0, 51, 204, 204, 204});

    vw_description voi = vw_description_default();
    voi.voi_lut = (vw_lut){2, 4, (double[]){0.2, 1, 0, 0.6}};
    assert_row(draw_row(VW_U8, voi, columns, ""), (int[]){51, 51, 51, 255, 0, 153, 153, 153});
}

static double padded_columns(voxel at) {
    return at.x < 2 ? -30000 : 10.0 * (at.x - 2);
}

static double only_padding(__attribute__((unused)) voxel at) {
    return -30000;
}

TEST(padding_is_left_out_of_the_automatic_window) {
    vw_description description = vw_description_default();
    description.padded = true;
    description.padding[0] = description.padding[1] = -30000;
    assert_row(draw_row(VW_I16, description, padded_columns, ""),
               (int[]){0, 0, 0, 51, 102, 153, 204, 255});
    assert_row(draw_row(VW_I16, description, only_padding, ""), (int[8]){0});
}

static double ball_behind_holes(voxel at) {
    static const double holes[] = {NAN, INFINITY, -INFINITY};
    return distance_to(at.mm, 0, 0, 0) > 25 ? holes[(at.x + at.y) % 3] : ball(at);
}

TEST(nan_and_infinity_are_transparent) {
    vw_shape shape = shape_of(64, 64, 64, VW_F32);
    phantom volume = make_phantom(shape, centered(shape, 1, 1, 1), ball_behind_holes);
    assert_round(&volume);
    picture image = DRAW(&volume, "{'opacity': [[0, 1]], " HALF_MM_PIXELS "}}");
    assert_double_equal(sqrt(blob_over(&image, 0).area / M_PI) / 2, 25, 0.3);
}

static double with_an_outlier(voxel at) {
    return at.x == 7 ? 1e30 : at.x * 1e-3;
}

TEST(an_outlier_does_not_flatten_the_other_values) {
    assert_row(
        draw_row(VW_F32, vw_description_default(), with_an_outlier, ", 'window': [25e-4, 5e-3]"),
        (int[]){0, 51, 102, 153, 204, 255, 255, 255});
}

static double two_labels(voxel at) {
    return at.mm[0] + at.mm[1] / 3 < 0 ? 1 : 100;
}

TEST(labels_are_never_interpolated) {
    vw_shape shape = shape_of(8, 8, 8, VW_U8);
    phantom volume = make_phantom(shape, centered(shape, 8, 8, 8), only_padding);
    shape.labels = true;
    phantom labels = make_phantom(shape, centered(shape, 8, 8, 8), two_labels);
#define MAGNIFIED "'shading': false, " HALF_MM_PIXELS ", " AXIAL "}}"
    const picture images[] = {DRAW(&labels, "{'mode': 'slice', " MAGNIFIED),
                              DRAW(&labels, "{'mode': 'surface', " MAGNIFIED),
                              DRAW_ON(engine, &volume, &labels, "{'mode': 'slice', " MAGNIFIED)};
    for (size_t i = 0; i < VW_COUNT(images); i++) {
        const uint8_t *left = pixel_at(&images[i], 0, 64), *right = pixel_at(&images[i], 127, 64);
        assert_memory_not_equal(left, right, 3);
        for (int at = 0; at < 128 * 128; at++) {
            const uint8_t *pixel = pixel_at(&images[i], at % 128, at / 128);
            assert_true(memcmp(pixel, left, 3) == 0 || memcmp(pixel, right, 3) == 0);
        }
    }
}

static double photograph(voxel at) {
    return (at.x * 5 + at.y * 3 + at.channel * 90) % 256;
}

TEST(a_colour_image_is_shown_as_it_is_stored) {
    vw_shape shape = shape_of(50, 40, 1, VW_U8);
    shape.channels = 3;
    phantom volume = make_phantom(shape, vw_description_default(), photograph);
    picture image = DRAW(&volume, "{'size': [50, 40]}");
    for (uint32_t i = 0; i < 50 * 40 * 3; i++)
        assert_int_equal(image.rgb[i],
                         photograph((voxel){.x = i / 3 % 50, .y = i / 3 / 50, .channel = i % 3}));
}

static double constant(__attribute__((unused)) voxel at) {
    return 7;
}

TEST(the_thinnest_volumes_show_in_every_mode) {
    static const uint32_t dims[][3] = {{1, 1, 1}, {70, 1, 1}, {1, 33, 17}, {2, 2, 40}};
    static const char *const modes[] = {"volume",  "surface", "mip",  "minip",
                                        "average", "xray",    "slice"};
    for (size_t i = 0; i < VW_COUNT(dims); i++) {
        vw_shape shape = shape_of(dims[i][0], dims[i][1], dims[i][2], VW_U8);
        phantom volume = make_phantom(shape, vw_description_default(), constant);
        for (size_t mode = 0; mode < VW_COUNT(modes); mode++) {
            picture image = DRAW(&volume, "{'mode': '%s', 'size': [33, 33]}", modes[mode]);
            if (gray_at(&image, 16, 16) == 0)
                fail_msg("volume %zu is black as %s", i, modes[mode]);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ball_is_round_in_thick_and_tilted_slices),
        cmocka_unit_test(a_ball_is_round_in_uneven_slices),
        cmocka_unit_test(missing_slices_show_as_a_gap),
        cmocka_unit_test(each_slice_is_rescaled_before_it_is_interpolated_or_skipped),
        cmocka_unit_test(the_files_window_and_tables_are_honoured),
        cmocka_unit_test(padding_is_left_out_of_the_automatic_window),
        cmocka_unit_test(nan_and_infinity_are_transparent),
        cmocka_unit_test(an_outlier_does_not_flatten_the_other_values),
        cmocka_unit_test(labels_are_never_interpolated),
        cmocka_unit_test(a_colour_image_is_shown_as_it_is_stored),
        cmocka_unit_test(the_thinnest_volumes_show_in_every_mode),
    };
    return run_on_each_device(tests);
}
