// The assignment against brute force, and the geometry of boxes on the sphere.
#include "server/tracking/assign.h"
#include "server/tracking/bounds.h"
#include "tests/unit/support.h"

#include <math.h>

enum { MOST = 6 };

static double best_total(const float *gains, int rows, int columns, unsigned taken) {
    double best = rows ? best_total(gains + columns, rows - 1, columns, taken) : 0;
    for (int j = 0; rows && j < columns; j++)
        if (!(taken >> j & 1))
            best = fmax(best,
                        gains[j] + best_total(gains + columns, rows - 1, columns, taken | 1U << j));
    return best;
}

TEST(the_assignment_is_the_best_of_all) {
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        int rows = next_random(&seed) % (MOST + 1), columns = next_random(&seed) % (MOST + 1),
            column_of[MOST];
        float gains[MOST * MOST];
        for (int i = 0; i < MOST * MOST; i++)
            gains[i] = (float)(next_random(&seed) % (round % 2 ? 6 : 100)) - (float)(round % 5);
        vw_assign(gains, rows, columns, column_of);
        double total = 0;
        for (unsigned row = 0, taken = 0; row < (unsigned)rows; row++) {
            if (column_of[row] < 0)
                continue;
            assert_false(taken >> column_of[row] & 1);
            taken |= 1U << column_of[row];
            total += gains[row * columns + column_of[row]];
        }
        assert_double_equal(total, best_total(gains, rows, columns, 0), 1e-6);
    }
}

TEST(boxes_come_back_from_the_sphere_as_they_went) {
    const vw_canvas canvases[] = {vw_flat_canvas(), vw_panorama_canvas(3840, 1920)};
    uint64_t seed = 2;
    for (int round = 0; round < 500; round++) {
        vw_rectangle box = {next_random(&seed) % 3500, next_random(&seed) % 1700,
                            1 + next_random(&seed) % 300, 9 + next_random(&seed) % 200};
        vw_bounds bounds = vw_bounds_of(&canvases[round % 2], box);
        vw_rectangle back = vw_rectangle_of(&canvases[round % 2], &bounds);
        assert_true(hypot(back.left - box.left, back.top - box.top) < 1e-4);
        assert_true(hypot(back.width - box.width, back.height - box.height) < 1e-4);
    }
}

TEST(overlap_is_that_of_flat_boxes_across_the_seam_too) {
    const vw_canvas canvases[] = {vw_flat_canvas(), vw_panorama_canvas(3840, 1920)};
    for (int i = 0; i < 2; i++) {
        vw_bounds a = vw_bounds_of(&canvases[i], (vw_rectangle){i ? 3810 : -30, 900, 40, 100});
        vw_bounds b = vw_bounds_of(&canvases[i], (vw_rectangle){-10, 920, 40, 100});
        vw_bounds far = vw_bounds_of(&canvases[i], (vw_rectangle){1890, 900, 40, 100});
        assert_double_equal(vw_overlap(&a, &b), 0.25, 1e-3);
        assert_double_equal(vw_overlap(&a, &a), 1, 1e-9);
        assert_true(vw_overlap(&a, &far) == 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_assignment_is_the_best_of_all),
        cmocka_unit_test(boxes_come_back_from_the_sphere_as_they_went),
        cmocka_unit_test(overlap_is_that_of_flat_boxes_across_the_seam_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
