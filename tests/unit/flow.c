// Flow control against a simulated link: one bottleneck, and a delay each way.
#include "server/net/flow.h"
#include "protocol/portable.h"
#include "tests/unit/support.h"

typedef struct simulation {
    double bytes_per_s, round_trip_s;
    double jitter_s; // the client acknowledges in bursts this far apart
    vw_flow flow;
    double now_s, link_free_s, acknowledged_s[VW_FLOW_MESSAGES];
    double longest_wait_s; // that a reply would have had at the bottleneck
} simulation;

// Returns the share of the link that was used.
static double run(simulation *link, double seconds) {
    vw_flow *flow = &link->flow;
    uint64_t before = flow->delivered;
    double start_s = link->now_s;
    link->longest_wait_s = 0;
    while (link->now_s < start_s + seconds) {
        while (!vw_flow_is_full(flow) && flow->in_flight < vw_flow_window(flow)) {
            size_t bytes = flow->sent ? vw_flow_piece(flow) : 1000;
            link->link_free_s =
                VW_MAX(link->link_free_s, link->now_s) + (double)bytes / link->bytes_per_s;
            link->longest_wait_s = VW_MAX(link->longest_wait_s, link->link_free_s - link->now_s);
            double at_s = link->link_free_s + link->round_trip_s;
            if (link->jitter_s > 0 && flow->sent)
                at_s = (double)(int64_t)(at_s / link->jitter_s + 1) * link->jitter_s;
            link->acknowledged_s[flow->sent % VW_FLOW_MESSAGES] = at_s;
            vw_flow_send(flow, bytes, 0, link->now_s);
        }
        link->now_s =
            VW_MAX(link->now_s, link->acknowledged_s[flow->acknowledged % VW_FLOW_MESSAGES]);
        vw_flow_acknowledge(flow, link->now_s);
    }
    return (double)(flow->delivered - before) / (link->now_s - start_s) / link->bytes_per_s;
}

static void expect_full_and_short(simulation *link) {
    double used = run(link, 5);
    if (used < 0.95 || link->longest_wait_s > 0.045 + link->round_trip_s / 6)
        fail_msg("%g bytes/s, %g s: used %g, waited %g s", link->bytes_per_s, link->round_trip_s,
                 used, link->longest_wait_s);
}

TEST(any_link_is_filled_without_a_queue) {
    uint64_t seed = 1;
    for (int i = 0; i < 200; i++) {
        simulation link = {.bytes_per_s = 250e3 * (1 << next_random(&seed) % 10),
                           .round_trip_s = 1e-3 * (next_random(&seed) % 200)};
        run(&link, 0.5 + 20 * link.round_trip_s);
        expect_full_and_short(&link);
    }
}

TEST(a_usual_link_is_full_from_the_start) {
    simulation link = {.bytes_per_s = 3.75e6, .round_trip_s = 0.02};
    assert_true(run(&link, 0.5) > 0.92);
}

TEST(a_client_that_acknowledges_once_a_frame_still_fills_it) {
    simulation link = {.bytes_per_s = 3.75e6, .round_trip_s = 0.01, .jitter_s = 1.0 / 60};
    run(&link, 0.5);
    expect_full_and_short(&link);
}

TEST(a_busy_client_that_acknowledges_seldom_is_not_starved) {
    for (int ms = 30; ms <= 150; ms += 30) {
        simulation link = {.bytes_per_s = 12e6, .round_trip_s = 0.001, .jitter_s = ms * 1e-3};
        run(&link, 3);
        double used = run(&link, 5);
        if (used < 0.9 || link.longest_wait_s > 4 * link.jitter_s)
            fail_msg("every %d ms: used %g, waited %g s", ms, used, link.longest_wait_s);
    }
}

TEST(it_follows_a_link_that_changes) {
    simulation link = {.bytes_per_s = 12e6, .round_trip_s = 0.01};
    run(&link, 1);
    link.bytes_per_s = 1e6;
    run(&link, 2);
    expect_full_and_short(&link);
    link.bytes_per_s = 30e6;
    run(&link, 1);
    expect_full_and_short(&link);
    link.round_trip_s = 0.1;
    run(&link, 8);
    expect_full_and_short(&link);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_link_is_filled_without_a_queue),
        cmocka_unit_test(a_usual_link_is_full_from_the_start),
        cmocka_unit_test(a_client_that_acknowledges_once_a_frame_still_fills_it),
        cmocka_unit_test(a_busy_client_that_acknowledges_seldom_is_not_starved),
        cmocka_unit_test(it_follows_a_link_that_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
