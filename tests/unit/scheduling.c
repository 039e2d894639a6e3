// The scheduler's policy and picture adaptation, with simulated costs.
#include "server/api/session/adapt.h"
#include "server/worker/queue.h"
#include "tests/unit/support.h"

enum { CLIENTS = 4, JOBS_EACH = 8 };

static void open_queue(vw_job_queue *queue, int lanes) {
    *queue = (vw_job_queue){.lanes = lanes};
    TAILQ_INIT(&queue->jobs);
}

// Client 0 asks a hundred times as much with each job, and keeps eight waiting to the others' one.
static void share_out(vw_question heavy_question) {
    vw_job_queue queue;
    open_queue(&queue, 1);
    vw_account accounts[CLIENTS] = {0};
    vw_job jobs[JOBS_EACH + CLIENTS - 1];
    double clock_s = 0;
    double used_s[CLIENTS] = {0};
    for (int i = 0; i < JOBS_EACH + CLIENTS - 1; i++) {
        bool heavy = i < JOBS_EACH;
        jobs[i] = (vw_job){.account = &accounts[heavy ? 0 : i - JOBS_EACH + 1],
                           .question = heavy ? heavy_question : VW_ASK_PICTURE};
        vw_add_job(&queue, &jobs[i], clock_s);
    }
    for (double now_s = 0; now_s < 40;) {
        vw_job *job = vw_start_job(&queue, &clock_s);
        double cost_s = job->account == accounts ? 0.1 : 0.001;
        now_s += cost_s;
        used_s[job->account - accounts] += cost_s;
        vw_finish_job(&queue, job, cost_s);
        vw_add_job(&queue, job, clock_s);
    }
    for (int client = 0; client < CLIENTS; client++)
        assert_double_equal(used_s[client], 10, 0.3);
}

TEST(heavy_and_light_clients_get_equal_time) {
    share_out(VW_ASK_PICTURE);
    share_out(VW_ASK_SLICE);
}

TEST(replies_go_first_and_no_client_takes_every_lane) {
    vw_job_queue queue;
    open_queue(&queue, 4);
    vw_account account = {0};
    vw_job jobs[5];
    double clock_s = 0;
    for (int i = 0; i < 5; i++) {
        jobs[i] = (vw_job){.account = &account, .question = i < 4 ? VW_ASK_PICTURE : VW_ASK_SLICE};
        vw_add_job(&queue, &jobs[i], clock_s);
    }
    assert_ptr_equal(vw_start_job(&queue, &clock_s), &jobs[4]);
    assert_ptr_equal(vw_start_job(&queue, &clock_s), &jobs[0]);
    assert_ptr_equal(vw_start_job(&queue, &clock_s), &jobs[1]);
    assert_null(vw_start_job(&queue, &clock_s));
}

TEST(a_volume_stays_on_its_worker_until_that_is_overloaded) {
    vw_job_queue one;
    vw_job_queue other;
    open_queue(&one, 4);
    open_queue(&other, 4);
    vw_job_queue *queues[] = {&one, &other};
    assert_int_equal(vw_place_job(queues, 2, "a"), 0);
    assert_int_equal(vw_place_job(queues, 2, "b"), 1);
    one.running = 4;
    assert_int_equal(vw_place_job(queues, 2, "a"), 0);
    one.waiting = 4;
    assert_int_equal(vw_place_job(queues, 2, "a"), 1);
    one.running = one.waiting = 0;
    other.lanes = 0;
    assert_int_equal(vw_place_job(queues, 2, "b"), 0);
}

// The width that a 1024² view settles at, where a full picture would take these times.
static int settle(vw_adaptation *adaptation, double server_s, double link_s) {
    json_t *view = json_pack("{s[ii]}", "size", 1024, 1024);
    int width = 0;
    for (int i = 0; i < 20; i++) {
        json_t *preview = vw_preview_of(adaptation, view);
        assert_int_equal(json_unpack(preview, "{s[i]}", "size", &width), 0);
        json_decref(preview);
        double share = (double)width * width / (1024 * 1024);
        vw_adapt(adaptation, server_s * share, link_s * share);
    }
    json_decref(view);
    return width;
}

TEST(pictures_shrink_under_strain_and_grow_back) {
    vw_adaptation adaptation = {0};
    assert_int_equal(settle(&adaptation, 0.002, 0.002), 1024);
    assert_int_in_range(settle(&adaptation, 0.002, 0.4), 256, 320);
    assert_int_in_range(settle(&adaptation, 0.16, 0.002), 448, 576);
    assert_int_equal(settle(&adaptation, 0.002, 0.002), 1024);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(heavy_and_light_clients_get_equal_time),
        cmocka_unit_test(replies_go_first_and_no_client_takes_every_lane),
        cmocka_unit_test(a_volume_stays_on_its_worker_until_that_is_overloaded),
        cmocka_unit_test(pictures_shrink_under_strain_and_grow_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
