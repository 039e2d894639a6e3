#include "server/export/dicom_json.h"

#include "server/import/dicom/tags.h"
#include "server/import/original.h"

#include <math.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_INLINE_BYTES = 1024 };

bool vw_is_pixel_tag(uint32_t tag) {
    return tag == TAG_PIXEL_DATA || tag == 0x7fe00008 || tag == 0x7fe00009;
}

static json_t *person_name(char *text) {
    static const char *const groups[] = {"Alphabetic", "Ideographic", "Phonetic"};
    json_t *name = json_object();
    for (size_t i = 0; i < VW_COUNT(groups) && text; i++) {
        const char *group = strsep(&text, "=");
        if (*group)
            json_object_set_new(name, groups[i], vw_json_string(group));
    }
    return name;
}

// What JSON has no number for stays text.
static json_t *number(const char *text, bool is_single) {
    char *end = NULL;
    long long whole = strtoll(text, &end, 10);
    if (end != text && !*end && whole < 1LL << 53 && whole > -(1LL << 53))
        return json_integer(whole);
    double real = is_single ? strtof(text, &end) : strtod(text, &end);
    return end != text && !*end && isfinite(real) ? json_real(real) : vw_json_string(text);
}

static json_t *value_of(const char *vr, char *text) {
    for (size_t length = strlen(text); length && text[length - 1] == ' ';)
        text[--length] = '\0';
    if (!*text)
        return json_null();
    if (strcmp(vr, "PN") == 0)
        return person_name(text);
    if (strcmp(vr, "AT") == 0 && strlen(text) == strlen("(gggg,eeee)"))
        return json_sprintf("%04lX%04lX", strtoul(text + 1, NULL, 16), strtoul(text + 6, NULL, 16));
    return strstr("DS IS US SS UL SL UV SV FL FD", vr) ? number(text, strcmp(vr, "FL") == 0)
                                                       : vw_json_string(text);
}

static json_t *add_attribute(json_t *set, uint32_t tag, const char *vr) {
    char key[9];
    (void)snprintf(key, sizeof key, "%08X", tag);
    json_object_set_new(set, key, json_pack("{ss}", "vr", vr));
    return json_object_get(set, key);
}

void vw_dicom_json_set(json_t *set, uint32_t tag, const char *vr, const char *text) {
    json_t *attribute = add_attribute(set, tag, vr);
    char *copy = text && *text ? strdup(text) : NULL;
    if (!copy)
        return;
    json_t *values = json_array();
    const char *separator = strstr("LT ST UT UR", vr) ? "" : "\\";
    for (char *rest = copy; rest;)
        json_array_append_new(values, value_of(vr, strsep(&rest, separator)));
    json_object_set_new(attribute, "Value", values);
    free(copy);
}

static void add_binary(json_t *set, vw_item *item, const vw_attribute *each, const char *url) {
    uint8_t *bytes = NULL;
    size_t size = 0;
    unsigned char text[MAX_INLINE_BYTES * 2];
    bool is_bulk = each->size > MAX_INLINE_BYTES || vw_is_pixel_tag(each->tag);
    if (is_bulk && !url)
        return;
    json_t *attribute = add_attribute(set, each->tag, each->vr);
    if (is_bulk) {
        json_object_set_new(attribute, "BulkDataURI", json_sprintf("%s/%08X", url, each->tag));
    } else if (each->size && !VW_FAILED(vw_item_bytes(item, each->tag, &bytes, &size))) {
        EVP_EncodeBlock(text, bytes, (int)size);
        json_object_set_new(attribute, "InlineBinary", json_string((const char *)text));
        free(bytes);
    }
}

static void add_text(json_t *set, vw_dicom *file, vw_item *item, const vw_attribute *each) {
    size_t room = 8 * (size_t)each->size + 32; // binary numbers are longer as text
    char *text = malloc(room);
    if (text)
        vw_dicom_json_set(set, each->tag, each->vr,
                          each->tag == TAG_SPECIFIC_CHARACTER_SET
                              ? "ISO_IR 192"
                              : vw_item_text(file, item, each->tag, text, room));
    free(text);
}

static json_t *convert(vw_dicom *file, vw_item *item, const char *url);

static void add_sequence(json_t *set, vw_dicom *file, vw_item *item, uint32_t tag,
                         const char *url) {
    json_t *attribute = add_attribute(set, tag, "SQ");
    json_t *items = json_array();
    for (vw_item *inner = vw_item_first(item, tag); inner; inner = vw_item_next(inner)) {
        json_t *below = url ? json_sprintf("%s/%08X/%zu", url, tag, json_array_size(items)) : NULL;
        json_array_append_new(items, convert(file, inner, json_string_value(below)));
        json_decref(below);
    }
    if (json_array_size(items))
        json_object_set(attribute, "Value", items);
    json_decref(items);
}

static json_t *convert(vw_dicom *file, vw_item *item, const char *url) {
    json_t *set = json_object();
    for (vw_attribute each = {0}; vw_item_step(item, &each);) {
        if ((each.tag & 0xffff) == 0) // a group's length
            continue;
        if (strcmp(each.vr, "SQ") == 0)
            add_sequence(set, file, item, each.tag, url);
        else if (each.vr[0] == 'O' || strcmp(each.vr, "UN") == 0)
            add_binary(set, item, &each, url);
        else
            add_text(set, file, item, &each);
    }
    return set;
}

json_t *vw_dicom_json(vw_dicom *file, const char *bulk_url) {
    return convert(file, vw_dicom_root(file), bulk_url);
}
