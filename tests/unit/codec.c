// Properties of the codec, on every back end and instruction set that this machine has.
#include "protocol/codec/decode.h"
#include "protocol/codec/encode.h"
#include "protocol/codec/fit.h"
#include "tests/unit/volumes.h"

enum { STOPS = 6, DAMAGES = 8 };

// An argument sets fewer, for a slow tool such as compute-sanitizer.
static long cases = 3L * VW_TYPE_COUNT * CONTENTS;

static void check_random_box(const volume *v, vw_file *file, vw_queue *queue, uint64_t *seed) {
    const uint32_t *dims = v->shape.dims;
    vw_read read = {.time = v->shape.times > 1 ? next_random(seed) % v->shape.times : 0};
    for (int axis = 0; axis < 3; axis++) {
        read.box.origin[axis] = next_random(seed) % dims[axis];
        read.box.size[axis] = 1 + next_random(seed) % (dims[axis] - read.box.origin[axis]);
    }
    const uint32_t *origin = read.box.origin, *size = read.box.size;
    size_t voxel = v->shape.channels * vw_type_bytes(v->shape.type), row = size[0] * voxel;
    uint8_t *box = malloc(row * size[1] * size[2]);
    assert_ok(vw_read_box(file, queue, &read, box));
    for (size_t i = 0; i < (size_t)size[1] * size[2]; i++) {
        size_t y = origin[1] + i % size[1], z = read.time * dims[2] + origin[2] + i / size[1];
        assert_memory_equal(box + i * row,
                            v->voxels + ((z * dims[1] + y) * dims[0] + origin[0]) * voxel, row);
    }
    free(box);
}

static void round_trips(const char *device) {
    vw_queue *queue = open_queue(device);
    for (int number = 0; number < cases; number++) {
        volume v = make_volume(number);
        write_file(&v);
        vw_file *file = NULL;
        assert_ok(vw_file_open(v.path, VW_WHOLE_FILE, &file));
        uint8_t *decoded = malloc(v.bytes);
        vw_read read = whole(&v.shape, 0, 0);
        for (; read.time < v.shape.times; read.time++)
            assert_ok(
                vw_read_box(file, queue, &read, decoded + v.bytes / v.shape.times * read.time));
        if (memcmp(decoded, v.voxels, v.bytes) != 0)
            fail_msg("case %d differs", number);
        check_random_box(&v, file, queue, &(uint64_t){number});
        free(decoded);
        vw_file_close(file);
        free_volume(&v);
    }
    close_queue(queue);
}

TEST(every_volume_and_box_comes_back_exactly) {
    round_trips("cpu");
}

TEST(every_volume_and_box_comes_back_exactly_from_cuda) {
    round_trips("cuda");
}

// One brick of a file, loaded on a queue.
typedef struct loaded {
    vw_queue *queue;
    vw_bricks *bricks;
    const vw_batch *batch;
} loaded;

static loaded load_brick(vw_file *file, vw_queue *queue, uint32_t brick, double threshold) {
    loaded result = {.queue = queue};
    assert_ok(vw_bricks_load(file, queue, &brick, 1, threshold, &result.bricks));
    result.batch = vw_bricks_batch(result.bricks);
    return result;
}

// Decodes with one instruction set, or on the queue without one. What is not written stays 0x5a.
static bool decode(const loaded *from, const vw_routines *routines, int level, uint32_t *voxels) {
    const size_t bytes = VW_BRICK_VOXELS * sizeof *voxels;
    vw_output output = {voxels, VW_BRICK_X, VW_SLICE_VOXELS, level};
    memset(voxels, 0x5a, bytes);
    if (routines)
        return vw_decode_brick(routines, from->batch, from->batch->bricks, &output, 0);
    assert_ok(vw_queue_alloc(from->queue, bytes, &output.voxels));
    assert_ok(vw_queue_upload(from->queue, output.voxels, voxels, bytes));
    assert_ok(vw_queue_decode(from->queue, from->batch, &(vw_target){0}, 1, &output));
    assert_ok(vw_queue_download(from->queue, voxels, output.voxels, bytes));
    vw_queue_free(from->queue, output.voxels);
    vw_status status = vw_queue_wait(from->queue);
    assert_true(status.code == VW_OK || status.code == VW_DAMAGED);
    return !VW_FAILED(status);
}

// Changes the same byte of the same segment in both copies, behind the checksums' back.
static void damage(const loaded *host, const loaded *other, uint64_t *seed) {
    const vw_brick *brick = host->batch->bricks;
    if (!brick->received)
        return;
    vw_bytes segment =
        vw_segment_bytes(host->batch, brick, (int)(next_random(seed) % brick->received));
    if (!segment.size)
        return;
    uint32_t reach = next_random(seed) % 2 ? segment.size : VW_MIN(segment.size, 40);
    uint8_t *byte = (uint8_t *)segment.data + next_random(seed) % reach;
    *byte = next_random(seed);
    assert_ok(vw_queue_upload(other->queue,
                              (uint8_t *)other->batch->data + (byte - host->batch->data), byte, 1));
}

static void check_range(const vw_brick *brick, vw_type type, int level, const void *voxels) {
    if (type == VW_F32 || vw_kind(brick) == VW_RUNS)
        return;
    for (uint32_t i = 0; i < VW_BRICK_VOXELS; i++) {
        uint32_t x = i % VW_BRICK_X, y = i / VW_BRICK_X % VW_BRICK_Y, z = i / VW_SLICE_VOXELS;
        if (x << level >= brick->size[0] || y << level >= brick->size[1] ||
            z << level >= brick->size[2])
            continue;
        double value = vw_value_at(voxels, type, i);
        if (value < vw_value_at(&brick->min, type, 0) || value > vw_value_at(&brick->max, type, 0))
            fail_msg("%g lies outside its brick's range", value);
    }
}

// Compares the queue, and every instruction set, with the fastest one.
static void compare(const loaded *host, const loaded *other, int level, bool damaged, int number) {
    static uint32_t expected[VW_BRICK_VOXELS], actual[VW_BRICK_VOXELS];
    bool decodes = decode(host, vw_usable_routines(0), level, expected);
    assert_true(decodes || damaged);
    if (decodes && !damaged)
        check_range(host->batch->bricks, host->batch->type, level, expected);
    for (int rank = 1;; rank++) {
        const vw_routines *routines = vw_usable_routines(rank);
        assert_int_equal(decode(routines ? host : other, routines, level, actual), decodes);
        if (!damaged && memcmp(actual, expected, sizeof actual) != 0)
            fail_msg("case %d, level %d: %s differs", number, level,
                     routines ? routines->name : "the queue");
        if (!routines)
            break;
    }
}

static void stopping_points(const char *device, bool damaged) {
    vw_queue *queue = open_queue(device), *cpu = open_queue("cpu");
    for (int number = 0; number < cases; number++) {
        volume v = make_volume(number);
        write_file(&v);
        uint64_t seed = number, end = 0;
        vw_file *file = NULL;
        const vw_index *index = NULL;
        assert_ok(vw_file_open(v.path, VW_WHOLE_FILE, &file));
        assert_ok(vw_file_index(file, &index, &end));
        for (int stop = 0; stop < (damaged ? DAMAGES : STOPS); stop++) {
            uint32_t brick = next_random(&seed) % vw_brick_count(&v.shape);
            const vw_brick *record = &index->bricks[brick];
            int kept = (int)(next_random(&seed) % (vw_segment_count(record) + 1));
            double threshold = stop % 3 ? ldexp(1, vw_top_plane(record) + 1 - kept) : 0;
            loaded host = load_brick(file, cpu, brick, threshold),
                   other = load_brick(file, queue, brick, threshold);
            if (damaged)
                damage(&host, &other, &seed);
            compare(&host, &other, stop % 2 ? 0 : stop / 2 % 3, damaged, number);
            vw_bricks_free(cpu, host.bricks);
            vw_bricks_free(queue, other.bricks);
        }
        vw_file_close(file);
        free_volume(&v);
    }
    close_queue(queue);
    close_queue(cpu);
}

TEST(decoders_agree_at_every_stopping_point) {
    stopping_points("cpu", false);
}

TEST(cuda_agrees_at_every_stopping_point) {
    stopping_points("cuda", false);
}

TEST(decoders_survive_damage_and_agree_on_it) {
    stopping_points("cpu", true);
}

TEST(cuda_survives_damage_and_agrees_on_it) {
    stopping_points("cuda", true);
}

TEST(every_instruction_set_writes_the_same_bytes) {
    static vw_encoded first, other;
    vw_fitter fitter;
    vw_start_fitter(&fitter);
    for (int number = 0; number < cases; number++) {
        volume v = make_volume(number);
        const uint32_t *dims = v.shape.dims;
        vw_source source = {
            v.voxels, vw_brick_type(v.shape.type), dims[0], (size_t)dims[0] * dims[1], {0}};
        for (int axis = 0; axis < 3; axis++)
            source.size[axis] = VW_MIN(dims[axis], vw_brick_side(axis));
        uint32_t size =
            vw_encode_brick(vw_usable_routines(0), &source, &fitter.bank, VW_NO_RUNS, &first);
        for (int rank = 1; vw_usable_routines(rank); rank++) {
            assert_int_equal(vw_encode_brick(vw_usable_routines(rank), &source, &fitter.bank,
                                             VW_NO_RUNS, &other),
                             size);
            assert_true(memcmp(first.bytes, other.bytes, size) == 0);
        }
        free_volume(&v);
    }
}

TEST(every_huffman_code_is_complete) {
    for (int code = 0; code < VW_CODES; code++) {
        for (int bits = 0; bits < 1 << VW_CODE_BITS; bits++)
            assert_int_not_equal(vw_tables.decode[code][bits] & 0xff, 0);
        for (int symbol = code < VW_CODES_PER_STREAM; symbol < 256; symbol++)
            assert_int_equal(vw_tables.decode[code][vw_tables.encode[code][symbol] >> 4] >> 8,
                             symbol);
    }
}

int main(int argc, char **argv) {
    if (argc > 1)
        cases = strtol(argv[1], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_volume_and_box_comes_back_exactly),
        cmocka_unit_test(every_volume_and_box_comes_back_exactly_from_cuda),
        cmocka_unit_test(decoders_agree_at_every_stopping_point),
        cmocka_unit_test(cuda_agrees_at_every_stopping_point),
        cmocka_unit_test(decoders_survive_damage_and_agree_on_it),
        cmocka_unit_test(cuda_survives_damage_and_agrees_on_it),
        cmocka_unit_test(every_instruction_set_writes_the_same_bytes),
        cmocka_unit_test(every_huffman_code_is_complete),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
