// A picture does not depend on the budget, on what was drawn before, or much on the device.
#include "gpu/render.h"
#include "tests/unit/drawing.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LEAST_BUDGET = 4 * MIB, THREADS = 3 };

static const char *const views[] = {
    "'preset': 'bone'",
    "'preset': 'skin', 'occlusion': true",
    "'preset': 'lung'",
    "'opacity': [[-700, 0], [-500, 0.1], [-300, 0], [300, 0], [500, 0.8]]",
    "'mode': 'surface', 'iso': 400",
    "'mode': 'mip'",
    "'mode': 'minip', 'window': [-500, 1200]",
    "'mode': 'average'",
    "'mode': 'xray'",
    "'mode': 'slice'",
    "'mode': 'slice', 'slab': 'mip', 'slab_mm': 15, 'window': [0, 2000]",
};

// Noisy soft tissue in air, with a bone at every 64th voxel: across the corners of bricks.
static double body(voxel at) {
    double lattice[3] = {(at.x + 32) % 64, (at.y + 32) % 64, (at.z + 32) % 64};
    double bone = inside(distance_to(lattice, 32, 32, 32), 9, 3);
    double tissue = inside(distance_to(at.mm, 0, 0, 0), 50, 3);
    return -1000 + tissue * (1000 + 900 * bone) + 40 * noise_at(at);
}

static double hot_spot(voxel at) {
    return 200 * inside(distance_to(at.mm, 10, 5, 0), 20, 20);
}

static phantom ct_of(uint32_t x, uint32_t y, uint32_t z, double voxel_mm) {
    vw_shape shape = shape_of(x, y, z, VW_I16);
    vw_description description = centered(shape, voxel_mm, voxel_mm, voxel_mm);
    strcpy(description.modality, "CT");
    return make_phantom(shape, description, body);
}

static phantom small_ct(void) {
    return ct_of(150, 140, 130, 0.8);
}

static phantom small_pet(void) {
    vw_shape shape = shape_of(40, 40, 40, VW_U8);
    return make_phantom(shape, centered(shape, 2, 2, 2), hot_spot);
}

// Scene n takes each view in turn, from a seeded camera.
static picture draw_scene(vw_engine *on, const phantom *volume, const phantom *overlay, int n,
                          int side) {
    uint64_t seed = (uint64_t)n + 1;
    uint32_t yaw = next_random(&seed) % 360, pitch = next_random(&seed) % 360;
    return DRAW_ON(
        on, volume, overlay,
        "{%s, 'size': [%d, %d], 'camera': {'yaw_deg': %u, 'pitch_deg': %u, 'fov_deg': %d, "
        "'height_mm': 120}}",
        views[n % VW_COUNT(views)], side, side - 3, yaw, pitch, n % 3 ? 0 : 40);
}

static int reported(vw_engine *on, const char *key) {
    json_t *report = vw_engine_report(on);
    int value = whole_of(report, key);
    json_decref(report);
    return value;
}

static void decode_all(vw_engine *on, const phantom *volume) {
    (void)DRAW_ON(on, volume, NULL, "{'mode': 'average', 'size': [64, 64]}");
}

#define assert_same(a, b) assert_memory_equal((a).rgb, (b).rgb, sizeof(a).rgb)

TEST(a_selective_decode_gives_the_picture_of_a_full_one) {
    phantom volume = small_ct();
    vw_engine *full = open_engine(device_name, USUAL_BUDGET, 1);
    decode_all(full, &volume);
    assert_int_equal(reported(full, "cached_bricks"), 5 * 5 * 9);
    for (int n = 0; n < 2 * (int)VW_COUNT(views); n++) {
        vw_engine_forget(engine, volume.path);
        picture selective = draw_scene(engine, &volume, NULL, n, 96);
        picture expected = draw_scene(full, &volume, NULL, n, 96);
        assert_true(selective.decoded_bricks > 0 && blob_over(&expected, 0).area > 50);
        assert_int_equal(expected.decoded_bricks, 0);
        assert_same(selective, expected);
    }
    vw_engine_close(full);
}

static double two_specks(voxel at) {
    return 100 * inside(distance_to(at.mm, 48, 48, 24), 4, 1) +
           200 * inside(distance_to(at.mm, 208, 48, 24), 4, 1);
}

TEST(a_change_of_opacity_decodes_only_the_newly_needed_bricks) {
    phantom volume =
        make_phantom(shape_of(320, 96, 48, VW_U8), vw_description_default(), two_specks);
#define FROM(value) "{'opacity': [[" #value ", 0], [255, 1]], 'size': [160, 160]}"
    assert_int_equal(DRAW(&volume, FROM(210)).decoded_bricks, 0);
    int bright = DRAW(&volume, FROM(150)).decoded_bricks;
    assert_int_in_range(bright, 1, 4 * 3 * 3);
    assert_int_equal(DRAW(&volume, FROM(120)).decoded_bricks, 0);
    assert_int_in_range(DRAW(&volume, FROM(50)).decoded_bricks, 1, bright);
}

TEST(a_volume_ten_times_the_budget_gives_the_same_picture) {
    phantom volume = ct_of(288, 288, 256, 0.36), overlay = small_pet();
    assert_true(288 * 288 * 256 * sizeof(int16_t) > 10UL * LEAST_BUDGET);
    vw_engine *tight = open_engine(device_name, LEAST_BUDGET, 1);
    vw_engine *roomy = open_engine(device_name, 256UL * MIB, 1);
    static const int scenes[] = {0, 1, 4, 5, 10};
    for (size_t i = 0; i < VW_COUNT(scenes); i++) {
        const phantom *over = scenes[i] == 10 ? &overlay : NULL;
        picture paged = draw_scene(tight, &volume, over, scenes[i], 32);
        picture expected = draw_scene(roomy, &volume, over, scenes[i], 32);
        assert_same(paged, expected);
        assert_true(reported(tight, "cached_bytes") <= LEAST_BUDGET);
    }
    assert_true(reported(tight, "evicted_bricks") > 0);
    vw_engine_close(tight);
    vw_engine_close(roomy);
}

static double wall(voxel at) {
    return 100 + 100 * noise_at(at);
}

TEST(hidden_and_unseen_bricks_are_not_decoded) {
    phantom volume = make_phantom(shape_of(256, 512, 16, VW_U8), vw_description_default(), wall);
    vw_engine *tight = open_engine(device_name, LEAST_BUDGET, 1);
    picture image = DRAW_ON(tight, &volume, NULL,
                            "{'opacity': [[0, 1]], 'size': [16, 16], 'camera': {'height_mm': 16}}");
    assert_int_in_range(image.decoded_bricks, 1, 8 * 16 / 6);
    vw_engine_close(tight);
}

typedef struct user {
    vw_engine *on;
    const phantom *volume;
    int scene;
    picture seen;
} user;

static void *play_user(void *argument) {
    user *self = argument;
    self->seen = draw_scene(self->on, self->volume, NULL, self->scene, 48);
    return NULL;
}

TEST(users_who_evict_each_others_bricks_get_their_own_pictures) {
    const phantom volumes[] = {small_ct(), ct_of(100, 100, 100, 1.1)};
    vw_engine *tight = open_engine(device_name, 2UL * LEAST_BUDGET, THREADS);
    for (int round = 0; round < 3; round++) {
        static user users[THREADS];
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++) {
            users[i] = (user){tight, &volumes[i % 2], .scene = round * THREADS + i};
            assert_int_equal(pthread_create(&threads[i], NULL, play_user, &users[i]), 0);
        }
        for (int i = 0; i < THREADS; i++) {
            pthread_join(threads[i], NULL);
            picture expected = draw_scene(engine, users[i].volume, NULL, users[i].scene, 48);
            assert_same(users[i].seen, expected);
        }
    }
    vw_engine_close(tight);
}

// Against the CPU's narrowest packets: the wider ones first, and then CUDA.
TEST(all_back_ends_agree) {
    phantom volume = small_ct(), overlay = small_pet();
    vw_engine *cpu = open_engine("cpu", USUAL_BUDGET, 1);
    for (int n = 0; n < 2 * (int)VW_COUNT(views); n++) {
        const phantom *over = n < (int)VW_COUNT(views) ? NULL : &overlay;
        vw_limit_packets(4);
        picture expected = draw_scene(cpu, &volume, over, n, 64);
        for (int rays = 8; rays <= 16; rays *= 2) {
            vw_limit_packets(rays);
            picture image = draw_scene(engine, &volume, over, n, 64);
            if (psnr_db(&image, &expected) < 45)
                fail_msg("scene %d: %.1f dB", n, psnr_db(&image, &expected));
        }
    }
    vw_limit_packets(0);
    vw_engine_close(cpu);
}

TEST(the_engine_carries_on_after_running_out_of_memory) {
    phantom volume = small_pet();
    picture before = DRAW(&volume, "{'size': [32, 32]}");
    vw_engine_inject_fault(engine, VW_NO_MEMORY);
    vw_answer answer;
    assert_int_equal(ask(engine, VW_ASK_PICTURE, &volume, NULL, &answer, "{}").code, VW_NO_MEMORY);
    picture after = DRAW(&volume, "{'size': [32, 32]}");
    assert_same(before, after);
}

TEST(an_abandoned_picture_costs_no_decoding) {
    phantom volume = small_pet();
    int before = reported(engine, "decoded_bricks");
    atomic_bool abandoned = true;
    vw_request request = {VW_ASK_PICTURE, volume.path, .abandoned = &abandoned};
    vw_answer answer;
    assert_int_equal(vw_engine_answer(engine, &request, &answer).code, VW_CONFLICT);
    assert_int_equal(reported(engine, "decoded_bricks"), before);
    abandoned = false;
    assert_ok(vw_engine_answer(engine, &request, &answer));
    vw_answer_free(&answer);
}

TEST(damaged_bricks_fail_their_picture_and_no_other) {
    phantom sound = small_pet(), damaged = ct_of(64, 64, 64, 2);
    picture before = DRAW(&sound, "{'size': [32, 32]}");
    struct stat facts;
    assert_int_equal(stat(damaged.path, &facts), 0);
    int descriptor = open(damaged.path, O_WRONLY | O_CLOEXEC);
    assert_int_equal(pwrite(descriptor, "damage", 6, facts.st_size / 2), 6);
    close(descriptor);
    for (int attempt = 0; attempt < 2; attempt++) {
        vw_answer answer;
        vw_status status =
            ask(engine, VW_ASK_PICTURE, &damaged, NULL, &answer, "{'mode': 'average'}");
        assert_int_equal(status.code, VW_DAMAGED);
    }
    picture after = DRAW(&sound, "{'size': [32, 32]}");
    assert_same(before, after);
}

TEST(a_forgotten_file_leaves_the_cache) {
    phantom volume = small_pet();
    int before = reported(engine, "cached_bytes");
    decode_all(engine, &volume);
    assert_true(reported(engine, "cached_bytes") > before);
    assert_int_equal(unlink(volume.path), 0);
    vw_engine_forget(engine, volume.path);
    assert_int_equal(reported(engine, "cached_bytes"), before);
    vw_answer answer;
    assert_int_equal(ask(engine, VW_ASK_PICTURE, &volume, NULL, &answer, "{}").code, VW_NOT_FOUND);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_forgotten_file_leaves_the_cache),
        cmocka_unit_test(a_selective_decode_gives_the_picture_of_a_full_one),
        cmocka_unit_test(a_change_of_opacity_decodes_only_the_newly_needed_bricks),
        cmocka_unit_test(a_volume_ten_times_the_budget_gives_the_same_picture),
        cmocka_unit_test(hidden_and_unseen_bricks_are_not_decoded),
        cmocka_unit_test(users_who_evict_each_others_bricks_get_their_own_pictures),
        cmocka_unit_test(all_back_ends_agree),
        cmocka_unit_test(the_engine_carries_on_after_running_out_of_memory),
        cmocka_unit_test(an_abandoned_picture_costs_no_decoding),
        cmocka_unit_test(damaged_bricks_fail_their_picture_and_no_other),
    };
    return run_on_each_device(tests);
}
