#include "server/net/media.h"

#include "protocol/portable.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void vw_header_parameter(const char *header, const char *name, char *value, size_t room) {
    size_t length = strlen(name);
    value[0] = '\0';
    bool quoted = false;
    for (const char *at = header; *at; at++) {
        quoted ^= *at == '"';
        if (quoted || *at != ';')
            continue;
        const char *start = at + 1 + strspn(at + 1, " \t");
        if (strncasecmp(start, name, length) != 0 || start[length] != '=')
            continue;
        start += length + 1;
        const char *stops = *start == '"' ? "\"\r" : "; \r";
        start += *start == '"';
        (void)snprintf(value, room, "%.*s", (int)strcspn(start, stops), start);
        return;
    }
}

static void add_wish(vw_wishes *wishes, const char *text, size_t size) {
    char entry[512];
    char quality[16];
    vw_wish wish;
    (void)snprintf(entry, sizeof entry, "%.*s", (int)size, text);
    (void)snprintf(wish.type, sizeof wish.type, "%.*s", (int)strcspn(entry, "; \t"), entry);
    vw_header_parameter(entry, "type", wish.part_type, sizeof wish.part_type);
    vw_header_parameter(entry, "transfer-syntax", wish.syntax, sizeof wish.syntax);
    vw_header_parameter(entry, "q", quality, sizeof quality);
    wish.quality = *quality ? strtod(quality, NULL) : 1;
    if (!(wish.quality > 0))
        return;
    int place = wishes->count++;
    for (; place > 0 && wishes->at[place - 1].quality < wish.quality; place--)
        wishes->at[place] = wishes->at[place - 1];
    wishes->at[place] = wish;
}

void vw_parse_accept(const char *header, vw_wishes *wishes) {
    wishes->count = 0;
    const char *at = header && *header ? header : "*/*";
    while (*(at += strspn(at, ", \t")) && wishes->count < VW_MAX_WISHES) {
        size_t size = 0;
        for (bool quoted = false; at[size] && (quoted || at[size] != ','); size++)
            quoted ^= at[size] == '"';
        add_wish(wishes, at, size);
        at += size;
    }
}

bool vw_range_holds(const char *range, const char *type) {
    const char *star = strchr(range, '*');
    return !*range ||
           (star ? strncasecmp(range, type, star - range) : strcasecmp(range, type)) == 0;
}

// Reads digits, if there are any.
static bool take_number(const char **text, uint64_t *number) {
    if (!isdigit((unsigned char)**text))
        return false;
    *number = strtoull(*text, (char **)text, 10);
    return true;
}

bool vw_parse_range(const char *text, uint64_t size, uint64_t *start, uint64_t *end) {
    if (!text || strncasecmp(text, "bytes=", 6) != 0)
        return false;
    text += 6;
    uint64_t first = 0;
    uint64_t last = UINT64_MAX;
    bool has_first = take_number(&text, &first);
    if (*text++ != '-')
        return false;
    bool has_last = take_number(&text, &last);
    if (*text || (!has_first && !has_last) || last < first)
        return false;
    *start = has_first ? VW_MIN(first, size) : size - VW_MIN(last, size);
    *end = has_first && last < size ? last + 1 : size;
    return true;
}
