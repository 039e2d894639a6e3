#include "server/import/original.h"

#include "server/disk/disk.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void *vw_original_new(size_t size, const vw_original_methods *methods, const char *format,
                      const char *origin) {
    vw_original *source = calloc(1, size);
    json_t *identity =
        json_pack("{ssso}", "format", format, "name", vw_json_string(vw_base_name(origin)));
    if (!source || !identity) {
        free(source);
        json_decref(identity);
        return NULL;
    }
    *source = (vw_original){.methods = methods,
                            .origin = origin,
                            .shape = {.dims = {1, 1, 1}, .channels = 1, .times = 1},
                            .description = vw_description_default(),
                            .identity = identity};
    return source;
}

void vw_original_free(vw_original *source) {
    if (!source)
        return;
    if (source->methods->release)
        source->methods->release(source);
    vw_description_free(&source->description);
    json_decref(source->identity);
    free(source);
}

void vw_original_warn(vw_original *source, const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (!json_object_get(source->identity, "warnings"))
        json_object_set_new(source->identity, "warnings", json_array());
    json_array_append_new(json_object_get(source->identity, "warnings"), vw_json_string(text));
}

size_t vw_slice_bytes(const vw_shape *shape) {
    return (size_t)shape->dims[0] * shape->dims[1] * shape->channels * vw_type_bytes(shape->type);
}

json_t *vw_json_string(const char *text) {
    json_t *json = json_string(text);
    char *converted = json ? NULL : malloc(2 * strlen(text) + 1);
    if (!converted)
        return json;
    size_t length = 0;
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c >= 0x80)
            converted[length++] = (char)(0xc0 | *c >> 6);
        converted[length++] = (char)(*c >= 0x80 ? 0x80 | (*c & 0x3f) : *c);
    }
    json = json_stringn(converted, length);
    free(converted);
    return json;
}
