// Batches of JPEG: libjpeg-turbo must read the GPU's without a warning, and do no better itself.
#include "gpu/image.h"
#include "tests/unit/queues.h"

#include <math.h>
#include <stdlib.h>
#include <turbojpeg.h>

enum { IMAGES = 40 };

static size_t size_of(const vw_image *image) {
    return (size_t)3 * image->width * image->height;
}

// Waves with some grain, pure noise, or black and white squares. The first is larger than the
// encoder's first buffer.
static vw_image make_image(int number) {
    static const int sides[] = {1, 7, 8, 16, 17, 64, 100, 131, 256, 480},
                     qualities[] = {100, 85, 92, 91, 1, 30, 75};
    uint64_t seed = number;
    vw_image image = {NULL, number ? sides[next_random(&seed) % VW_COUNT(sides)] : 1024,
                      number ? sides[next_random(&seed) % VW_COUNT(sides)] : 600, VW_JPEG,
                      qualities[number % VW_COUNT(qualities)]};
    uint8_t *pixels = malloc(size_of(&image));
    for (size_t i = 0; i < size_of(&image); i++) {
        size_t x = i / 3 % image.width, y = i / 3 / image.width;
        double wave = 120 + 110 * sin(0.03 * (double)(x * (1 + i % 3)) + 0.05 * (double)y) +
                      next_random(&seed) % 12;
        pixels[i] = number % 4 == 0   ? next_random(&seed)
                    : number % 4 == 1 ? (x / 8 + y / 3) % 2 * 255
                                      : (uint8_t)wave;
    }
    image.pixels = pixels;
    return image;
}

static double error_of(const vw_image *image, vw_jpeg jpeg) {
    tjhandle turbo = tj3Init(TJINIT_DECOMPRESS);
    uint8_t *decoded = malloc(size_of(image));
    assert_int_equal(tj3DecompressHeader(turbo, jpeg.bytes, jpeg.size), 0);
    assert_int_equal(tj3Get(turbo, TJPARAM_JPEGWIDTH), image->width);
    assert_int_equal(tj3Get(turbo, TJPARAM_JPEGHEIGHT), image->height);
    assert_int_equal(tj3Decompress8(turbo, jpeg.bytes, jpeg.size, decoded, 0, TJPF_RGB), 0);
    assert_memory_equal(jpeg.bytes + jpeg.size - 2, "\xff\xd9", 2);
    double squares = 0;
    for (size_t i = 0; i < size_of(image); i++)
        squares += pow(decoded[i] - image->pixels[i], 2);
    free(decoded);
    tj3Destroy(turbo);
    return sqrt(squares / (double)size_of(image));
}

static void check_batch(const char *device) {
    vw_queue *queue = open_queue(device), *cpu = open_queue("cpu");
    vw_image_encoder *encoder = NULL, *turbo = NULL;
    assert_ok(vw_image_encoder_open(queue, &encoder));
    assert_ok(vw_image_encoder_open(cpu, &turbo));
    vw_image images[IMAGES], uploaded[IMAGES];
    vw_jpeg jpegs[IMAGES];
    for (int i = 0; i < IMAGES; i++) {
        uploaded[i] = images[i] = make_image(i);
        uploaded[i].pixels = upload(queue, images[i].pixels, size_of(&images[i]));
    }
    assert_ok(vw_image_encode_batch(encoder, uploaded + 1, 3, jpegs));
    assert_ok(vw_image_encode_batch(encoder, uploaded, IMAGES, jpegs));
    for (int i = 0; i < IMAGES; i++) {
        uint8_t *bytes = NULL;
        size_t size = 0;
        assert_ok(vw_image_encode(turbo, &images[i], &bytes, &size));
        double error = error_of(&images[i], jpegs[i]),
               expected = error_of(&images[i], (vw_jpeg){bytes, size});
        // In a sliver of a picture, the pixels that fill its blocks count for much.
        bool is_sliver = VW_MIN(images[i].width, images[i].height) < 64;
        if (error > expected * 1.01 + (is_sliver ? 1 : 0.05) ||
            (double)jpegs[i].size > (double)size * (is_sliver ? 2 : 1.03))
            fail_msg("image %d: error %g in %zu bytes, against %g in %zu", i, error, jpegs[i].size,
                     expected, size);
        free(bytes);
        free((void *)images[i].pixels);
        vw_queue_free(queue, (void *)uploaded[i].pixels);
    }
    uploaded[0].quality = 0;
    assert_int_equal(vw_image_encode_batch(encoder, uploaded, 1, jpegs).code, VW_INVALID);
    vw_image_encoder_close(encoder);
    vw_image_encoder_close(turbo);
    close_queue(queue);
    close_queue(cpu);
}

TEST(a_mixed_batch_is_as_good_as_single_pictures) {
    check_batch("cpu");
}

TEST(a_mixed_batch_on_cuda_is_as_good_as_libjpeg_turbo) {
    check_batch("cuda");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mixed_batch_is_as_good_as_single_pictures),
        cmocka_unit_test(a_mixed_batch_on_cuda_is_as_good_as_libjpeg_turbo),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
