// WADO-RS: rendered images and thumbnails.
#include "gpu/image.h"
#include "protocol/portable.h"
#include "server/api/dicomweb/display.h"
#include "server/api/dicomweb/retrieval.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { THUMBNAIL_SIDE = 128, MAX_SIDE = 4096, DEFAULT_QUALITY = 90 };

typedef struct look {
    vw_window window;
    double viewport[6]; // as in the query; what it leaves out is 0
    uint64_t quality;
} look;

// Reads up to `most` numbers with commas, of which any may be empty. Returns what follows them.
static const char *read_numbers(const char *text, double *numbers, int most) {
    for (int i = 0; i < most; i++) {
        char *end = NULL;
        numbers[i] = strtod(text, &end);
        if (!isfinite(numbers[i]) || *end != ',')
            return isfinite(numbers[i]) ? end : text;
        text = end + 1;
    }
    return text;
}

static vw_status read_window(const char *text, vw_window *window) {
    static const char *const shapes[] = {"linear", "linear-exact", "sigmoid"};
    double numbers[2] = {0};
    const char *name = read_numbers(text, numbers, 2);
    for (size_t shape = 0; shape < VW_COUNT(shapes) && numbers[1] > 0; shape++) {
        *window = (vw_window){numbers[0], numbers[1], shape};
        if (!*name || strcasecmp(name, shapes[shape]) == 0)
            return vw_ok();
    }
    return vw_fail(VW_INVALID, "window takes CENTER,WIDTH and linear, linear-exact or sigmoid");
}

static vw_status read_look(const vw_visit *visit, look *wanted) {
    const char *window = vw_http_parameter(visit->exchange, "window");
    const char *viewport = vw_http_parameter(visit->exchange, "viewport");
    double *size = wanted->viewport;
    *wanted = (look){.quality = DEFAULT_QUALITY};
    if (window)
        VW_TRY(read_window(window, &wanted->window));
    if (viewport && (*read_numbers(viewport, wanted->viewport, 6) || fmin(size[0], size[1]) < 1 ||
                     fmax(size[0], size[1]) > MAX_SIDE))
        return vw_fail(VW_INVALID, "viewport takes WIDTH,HEIGHT from 1 to %d, and a region",
                       MAX_SIDE);
    if (!viewport && visit->route->handle == vw_get_dicom_thumbnail)
        size[0] = size[1] = THUMBNAIL_SIDE;
    VW_TRY(vw_number_parameter(visit, "quality", &wanted->quality));
    return wanted->quality >= 1 && wanted->quality <= 100
               ? vw_ok()
               : vw_fail(VW_INVALID, "quality must be from 1 to 100");
}

static vw_status fit(vw_display *display, const double viewport[6]) {
    const double region[] = {viewport[2], viewport[3],
                             viewport[4] != 0 ? viewport[4] : display->width - viewport[2],
                             viewport[5] != 0 ? viewport[5] : display->height - viewport[3]};
    return viewport[0] > 0 ? vw_fit_display(display, region, viewport) : vw_ok();
}

static vw_status encode(const vw_image *image, uint8_t **bytes, size_t *size) {
    vw_device *device = NULL;
    vw_queue *queue = NULL;
    vw_image_encoder *encoder = NULL;
    VW_TRY(vw_device_open("cpu", &device));
    vw_status status = vw_queue_open(device, &queue);
    if (!VW_FAILED(status))
        status = vw_image_encoder_open(queue, &encoder);
    if (!VW_FAILED(status))
        status = vw_image_encode(encoder, image, bytes, size);
    vw_image_encoder_close(encoder);
    vw_queue_close(queue);
    vw_device_close(device);
    return status;
}

static vw_status add_picture(vw_retrieval *self) {
    look wanted;
    vw_display display;
    VW_TRY(read_look(self->visit, &wanted));
    VW_TRY(vw_display_frame(self->series, self->index, self->attributes, vw_retrieval_frame(self),
                            wanted.window, &display));
    uint8_t *bytes = NULL;
    size_t size = 0;
    vw_status status = fit(&display, wanted.viewport);
    vw_image image = {display.pixels, display.width, display.height,
                      strcmp(self->type, "image/png") == 0 ? VW_PNG : VW_JPEG, (int)wanted.quality};
    if (!VW_FAILED(status))
        status = encode(&image, &bytes, &size);
    if (!VW_FAILED(status))
        status = vw_bundle_add(&self->bundle, self->type, self->url, bytes, size);
    free(display.pixels);
    free(bytes);
    return status;
}

static vw_status count_pictures(vw_retrieval *self) {
    if (!self->frames)
        self->items = self->instance->frames;
    return self->items ? vw_series_metadata(self->series, self->index, "", &self->attributes)
                       : vw_ok();
}

// `several` pictures come in parts, unless the client can take only one.
static vw_status choose_type(vw_retrieval *self, bool several) {
    static const char *const types[] = {"image/jpeg", "image/png"};
    for (const vw_wish *wish = self->wishes.at; wish < self->wishes.at + self->wishes.count;
         wish++) {
        for (size_t i = 0; i < VW_COUNT(types); i++) {
            bool alone = vw_range_holds(wish->type, types[i]);
            bool parts = vw_range_holds(wish->type, VW_MULTIPART) &&
                         vw_range_holds(wish->part_type, types[i]);
            self->type = types[i];
            self->bundle.packing = parts && (several || !alone) ? VW_PARTS : VW_ALONE;
            if (alone || parts)
                return vw_ok();
        }
    }
    return vw_fail(VW_UNSUPPORTED, "pictures come as image/jpeg or image/png");
}

static const vw_retriever pictures = {count_pictures, add_picture};

vw_status vw_get_rendered(vw_visit *visit) {
    vw_retrieval *self = NULL;
    VW_TRY(vw_retrieval_open(visit, &self));
    bool several = self->frames ? json_array_size(self->frames) > 1
                                : !*visit->instance || self->instance->frames > 1;
    return vw_retrieval_answer(self, &pictures, choose_type(self, several));
}

// It shows the middle of the first series that has images.
static vw_status go_to_middle(vw_retrieval *self) {
    while (self->instance && self->instance->frames == 0)
        VW_TRY(vw_retrieval_step(self));
    if (!self->instance)
        return vw_fail(VW_NOT_FOUND, "there is no image at this address");
    size_t middle = (self->index + self->end) / 2;
    while (vw_series_instance(self->series, middle)->frames && self->index < middle)
        VW_TRY(vw_retrieval_step(self));
    if (!self->frames)
        self->frames = json_pack("[i]", self->instance->frames / 2);
    VW_TRY(choose_type(self, false));
    self->bundle.packing = VW_ALONE;
    return vw_ok();
}

vw_status vw_get_dicom_thumbnail(vw_visit *visit) {
    vw_retrieval *self = NULL;
    VW_TRY(vw_retrieval_open(visit, &self));
    return vw_retrieval_answer(self, &pictures, go_to_middle(self));
}
