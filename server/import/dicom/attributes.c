// Reads the kinds of attribute that take more than one look-up.
#include "server/import/dicom/set.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <xxhash.h>

uint64_t vw_item_hash(vw_item *item, uint32_t tag) {
    char text[256];
    vw_item_text(NULL, item, tag, text, sizeof text);
    return *text ? XXH3_64bits(text, strlen(text)) : 0;
}

double vw_item_number(vw_item *item, uint32_t tag, double absent) {
    vw_item_numbers(item, tag, &absent, 1);
    return absent;
}

vw_item *vw_functional_group(vw_item *root, vw_item *frame, uint32_t tag) {
    vw_item *group = vw_item_first(frame, tag);
    if (!group)
        group = vw_item_first(vw_item_first(root, TAG_SHARED_FUNCTIONAL_GROUPS_SEQUENCE), tag);
    return group ? group : root;
}

// Takes `count` digits, after any of the separators that older files have. -1 where there are none.
static int take_digits(const char **text, int count) {
    int value = 0;
    *text += **text == ':' || **text == '.' || **text == '-';
    for (; count > 0; count--, ++*text) {
        if (**text < '0' || **text > '9')
            return -1;
        value = 10 * value + **text - '0';
    }
    return value;
}

double vw_dicom_seconds(const char *date, const char *time) {
    struct tm day = {0};
    day.tm_year = take_digits(&date, 4) - 1900;
    day.tm_mon = take_digits(&date, 2) - 1;
    day.tm_mday = take_digits(&date, 2);
    int hours = take_digits(&time, 2);
    int minutes = take_digits(&time, 2);
    if (hours < 0)
        return NAN;
    time += *time == ':';
    double seconds = *time >= '0' && *time <= '9' ? strtod(time, NULL) : 0;
    return (day.tm_mday > 0 ? (double)timegm(&day) : 0) + hours * 3600 + VW_MAX(minutes, 0) * 60 +
           seconds;
}

vw_status vw_item_lut(vw_item *item, uint32_t descriptor_tag, uint32_t data_tag, bool is_signed,
                      vw_lut *lut, int *bits) {
    size_t parts = 0;
    size_t words = 0;
    const uint16_t *descriptor = vw_item_words(item, descriptor_tag, &parts);
    const uint16_t *data = vw_item_words(item, data_tag, &words);
    uint32_t count = parts == 3 && descriptor[0] ? descriptor[0] : 1 << 16;
    bool packed = parts == 3 && descriptor[2] == 8 && words < count;
    if (parts != 3 || descriptor[2] < 1 || descriptor[2] > 16 || words * (packed ? 2 : 1) < count)
        return vw_fail(VW_UNSUPPORTED, "a look-up table is missing, segmented or too short");
    *bits = descriptor[2];
    *lut = (vw_lut){is_signed ? (int16_t)descriptor[1] : descriptor[1], count,
                    calloc(count, sizeof(double))};
    if (!lut->values)
        return vw_no_memory();
    for (uint32_t i = 0; i < count; i++)
        lut->values[i] = packed ? ((const uint8_t *)data)[i] : data[i];
    return vw_ok();
}
