// The .vxw file: its prefixes, its checks, its trailer, and how it is put in place.
#include "tests/unit/volumes.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static volume smooth_volume(vw_type type, uint32_t x, uint32_t y, uint32_t z) {
    volume v = {.shape = {{x, y, z}, 1, 1, type, false}, .count = (size_t)x * y * z};
    v.bytes = v.count * vw_type_bytes(type);
    v.voxels = malloc(v.bytes);
    uint64_t seed = 1;
    for (size_t i = 0; i < v.count; i++) {
        size_t row = i / x;
        double wave = 900 * sin(0.1 * (double)(i % x)) * cos(0.01 * (double)row);
        set_value(&v, i, wave + next_random(&seed) % 1000 / 100.0, 0, false);
    }
    return v;
}

static uint64_t size_of(const char *path) {
    struct stat facts;
    assert_int_equal(stat(path, &facts), 0);
    return facts.st_size;
}

// Reads all that the file holds.
static vw_status read_all(const volume *v, vw_queue *queue, uint64_t limit, double threshold,
                          void *voxels) {
    vw_file *file = NULL;
    json_t *identity = NULL;
    VW_TRY(vw_file_open(v->path, limit, &file));
    vw_read read = whole(&v->shape, 0, threshold);
    vw_status status = vw_read_box(file, queue, &read, voxels);
    if (!VW_FAILED(status))
        status = vw_file_identity(file, &identity);
    if (!VW_FAILED(status))
        status = vw_file_each_header(file, NULL, NULL);
    json_decref(identity);
    vw_file_close(file);
    return status;
}

static double error_of(const volume *v, vw_queue *queue, uint64_t limit, double threshold) {
    void *voxels = malloc(v->bytes);
    assert_ok(read_all(v, queue, limit, threshold, voxels));
    double sum = 0;
    for (size_t i = 0; i < v->count; i++)
        sum += pow(vw_value_at(voxels, v->shape.type, i) - vw_value_at(v->voxels, v->shape.type, i),
                   2);
    free(voxels);
    return sqrt(sum / (double)v->count);
}

TEST(the_error_falls_with_each_prefix_and_stays_under_the_threshold) {
    const vw_type types[] = {VW_I16, VW_I32, VW_F32, VW_F64};
    vw_queue *queue = open_queue("cpu");
    for (size_t i = 0; i < VW_COUNT(types); i++) {
        volume v = smooth_volume(types[i], 100, 90, 40);
        write_file(&v);
        double before = 450; // the values' own deviation
        for (uint64_t share = 64; share >= 1; share /= 4) {
            double error = error_of(&v, queue, size_of(v.path) / share, 0);
            assert_true(error < before);
            before = error;
        }
        assert_true(before == 0);
        for (int threshold = 2; threshold <= 64; threshold *= 2) {
            double error = error_of(&v, queue, VW_WHOLE_FILE, threshold);
            assert_true(error > 0 && error < threshold);
        }
        free_volume(&v);
    }
    close_queue(queue);
}

static void write_with_trailer(volume *v) {
    vw_writer *writer = start_file(v);
    vw_description description = vw_description_default();
    json_t *identity = json_pack("{ss}", "name", "Phantom^Anne");
    assert_ok(vw_writer_add_header(writer, "dicom", "Phantom^Anne", 12));
    assert_ok(vw_writer_add_header(writer, "empty", "", 0));
    assert_ok(vw_writer_finish(writer, &description, identity));
    json_decref(identity);
    vw_writer_close(writer);
}

static vw_status note_header(void *list, const char *kind, const void *bytes, size_t size) {
    json_array_append_new(list, json_pack("[ss%]", kind, bytes, size));
    return vw_ok();
}

static const char TRAILER[] =
    "[{\"name\":\"Phantom^Anne\"},[\"dicom\",\"Phantom^Anne\"],[\"empty\",\"\"]]";

static void check_trailer(const volume *v, uint64_t limit, const char *expected) {
    vw_file *file = NULL;
    json_t *identity = NULL;
    assert_ok(vw_file_open(v->path, limit, &file));
    assert_ok(vw_file_identity(file, &identity));
    json_t *found = json_pack("[o]", identity);
    assert_ok(vw_file_each_header(file, note_header, found));
    char *text = json_dumps(found, JSON_COMPACT);
    assert_string_equal(text, expected);
    free(text);
    json_decref(found);
    vw_file_close(file);
}

static uint64_t stream_bytes(const volume *v) {
    vw_file *file = NULL;
    assert_ok(vw_file_open(v->path, VW_WHOLE_FILE, &file));
    uint64_t bytes = vw_file_stream_bytes(file);
    vw_file_close(file);
    return bytes;
}

TEST(every_flipped_bit_and_every_cut_is_an_error) {
    vw_queue *queue = open_queue("cpu");
    volume v = smooth_volume(VW_I16, 34, 9, 3);
    write_with_trailer(&v);
    int descriptor = open(v.path, O_RDWR);
    uint8_t *voxels = malloc(v.bytes);
    for (off_t at = (off_t)size_of(v.path) - 1; at >= 0; at--) {
        uint8_t byte = 0;
        assert_int_equal(pread(descriptor, &byte, 1, at), 1);
        assert_int_equal(pwrite(descriptor, &(uint8_t){byte ^ 1 << at % 8}, 1, at), 1);
        if (read_all(&v, queue, VW_WHOLE_FILE, 0, voxels).code != VW_DAMAGED) {
            // A few bits of a zstd frame have no effect on what it holds.
            assert_true((uint64_t)at >= stream_bytes(&v));
            check_trailer(&v, VW_WHOLE_FILE, TRAILER);
        }
        assert_int_equal(pwrite(descriptor, &byte, 1, at), 1);
    }
    assert_ok(read_all(&v, queue, VW_WHOLE_FILE, 0, voxels));
    for (off_t size = (off_t)size_of(v.path) - 1; size >= 0; size -= 7) {
        assert_int_equal(ftruncate(descriptor, size), 0);
        assert_int_equal(read_all(&v, queue, VW_WHOLE_FILE, 0, voxels).code, VW_DAMAGED);
    }
    close(descriptor);
    free(voxels);
    free_volume(&v);
    close_queue(queue);
}

TEST(identity_and_headers_come_back_and_stay_out_of_the_stream) {
    volume v = smooth_volume(VW_I16, 5, 4, 3);
    write_with_trailer(&v);
    check_trailer(&v, stream_bytes(&v), "[{}]");
    check_trailer(&v, VW_WHOLE_FILE, TRAILER);
    free_volume(&v);
}

TEST(an_unfinished_file_leaves_nothing_behind) {
    volume v = smooth_volume(VW_U8, 40, 40, 40);
    vw_writer *writer = start_file(&v);
    assert_int_equal(vw_writer_add_slices(writer, v.voxels, 1).code, VW_INVALID);
    vw_writer_close(writer);
    assert_ok(vw_writer_open(v.path, &v.shape, &writer));
    assert_ok(vw_writer_add_slices(writer, v.voxels, 39));
    vw_description description = vw_description_default();
    assert_int_equal(vw_writer_finish(writer, &description, NULL).code, VW_INVALID);
    vw_writer_close(writer);
    assert_int_equal(rmdir(v.folder), 0);
    free_volume(&v);
}

TEST(a_list_of_bricks_loads_only_their_bytes) {
    volume v = smooth_volume(VW_I16, 256, 256, 32);
    write_file(&v);
    vw_file *file = NULL;
    uint64_t bytes = 0;
    assert_ok(vw_file_open(v.path, VW_WHOLE_FILE, &file));
    assert_ok(vw_bricks_measure(file, (uint32_t[]){70, 71}, 2, 0, &bytes));
    assert_true(bytes < size_of(v.path) / 10);
    assert_int_equal(vw_bricks_measure(file, (uint32_t[]){71, 70}, 2, 0, &bytes).code, VW_INVALID);
    assert_int_equal(vw_bricks_measure(file, (uint32_t[]){128}, 1, 0, &bytes).code, VW_INVALID);
    vw_file_close(file);
    free_volume(&v);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_error_falls_with_each_prefix_and_stays_under_the_threshold),
        cmocka_unit_test(every_flipped_bit_and_every_cut_is_an_error),
        cmocka_unit_test(identity_and_headers_come_back_and_stay_out_of_the_stream),
        cmocka_unit_test(an_unfinished_file_leaves_nothing_behind),
        cmocka_unit_test(a_list_of_bricks_loads_only_their_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
