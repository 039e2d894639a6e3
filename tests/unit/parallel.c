#include "gpu/cpu/parallel.h"
#include "tests/unit/support.h"

#include <stdatomic.h>

enum { OUTER = 50, INNER = 40 };

static vw_status count_visit(void *context, size_t index) {
    atomic_fetch_add((atomic_int *)context + index, 1);
    return vw_ok();
}

static vw_status run_inner_loop(void *context, size_t index) {
    return vw_parallel(INNER, count_visit, (atomic_int *)context + index * INNER);
}

static vw_status fail_at_seven(__attribute__((unused)) void *context, size_t index) {
    return index == 7 ? vw_fail(VW_IO, "seven") : vw_ok();
}

TEST(nested_loops_visit_each_index_once) {
    static atomic_int visits[OUTER * INNER];
    assert_ok(vw_parallel(OUTER, run_inner_loop, visits));
    for (int i = 0; i < OUTER * INNER; i++)
        assert_int_equal(visits[i], 1);
}

TEST(a_failure_reaches_the_caller) {
    assert_string_equal(vw_parallel(1000, fail_at_seven, NULL).message, "seven");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nested_loops_visit_each_index_once),
        cmocka_unit_test(a_failure_reaches_the_caller),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
