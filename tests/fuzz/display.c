// An instance's attributes as DICOM JSON, rendered and written as XML. The input is also its pixels
// and its tables.
// Sources: server/api/dicomweb/display.c server/api/dicomweb/resize.c server/api/dicomweb/xml.c
#include "server/api/dicomweb/display.h"

#include "server/api/dicomweb/bundle.h"
#include "tests/fuzz/fuzz.h"

// These stand in for the store's.
struct vw_series {
    const uint8_t *bytes;
    size_t size;
    vw_held held;
};

const vw_held *vw_series_instance(const vw_series *series, __attribute__((unused)) size_t index) {
    return &series->held;
}

vw_status vw_series_bulk(vw_series *series, __attribute__((unused)) size_t index,
                         __attribute__((unused)) const char *path, uint8_t **bytes, size_t *size) {
    *bytes = malloc(*size = series->size);
    EXPECT(*bytes);
    memcpy(*bytes, series->bytes, *size);
    return vw_ok();
}

vw_status vw_series_frame(vw_series *series, size_t index, __attribute__((unused)) uint32_t frame,
                          __attribute__((unused)) vw_encoding encoding, uint8_t **bytes,
                          size_t *size) {
    return vw_series_bulk(series, index, "", bytes, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    json_t *attributes = json_loadb((const char *)bytes, size, JSON_DISABLE_EOF_CHECK, NULL);
    if (!attributes)
        return -1;
    free(vw_native_xml(attributes));
    vw_series series = {bytes, size, .held.compressed_syntax = size % 2 ? "1.2" : NULL};
    vw_display display;
    if (!VW_FAILED(vw_display_frame(&series, 0, attributes, 0, (vw_window){0}, &display))) {
        const int8_t *end = (const int8_t *)bytes + size;
        const double region[] = {end[-1] / 16.0, end[-2] / 16.0, end[-3] / 4.0, end[-4] / 4.0};
        (void)vw_fit_display(&display, region, (const double[]){9, 7});
        free(display.pixels);
    }
    json_decref(attributes);
    return 0;
}
