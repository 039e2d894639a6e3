#include "server/molecule/read/records.h"

#include "server/disk/disk.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const double MOST_COORDINATE = 1e7, MOST_RADIUS = 1e4;

vw_status vw_add_record(vw_records *records, const vw_record *record) {
    for (int axis = 0; axis < 3; axis++)
        if (fabs(record->center[axis]) > MOST_COORDINATE)
            return vw_fail(VW_LIMIT, "a coordinate is beyond %g", MOST_COORDINATE);
    if (record->radius > MOST_RADIUS)
        return vw_fail(VW_LIMIT, "a radius is over %g", MOST_RADIUS);
    if (records->count == VW_MAX_ATOMS)
        return vw_fail(VW_LIMIT, "a file may hold at most %d atoms in all", VW_MAX_ATOMS);
    if (!vw_grow(&records->list, records->count, sizeof *records->list))
        return vw_no_memory();
    records->list[records->count++] = *record;
    return vw_ok();
}

static const char *trim(const char *text, size_t *length) {
    for (; *length && isspace((unsigned char)*text); --*length)
        text++;
    while (*length && isspace((unsigned char)text[*length - 1]))
        --*length;
    return text;
}

vw_status vw_set_name(char name[VW_NAME_SIZE], const char *text, size_t length) {
    text = trim(text, &length);
    memset(name, 0, VW_NAME_SIZE);
    for (size_t i = 0; i < VW_MIN(length, VW_NAME_SIZE - 1U); i++)
        name[i] = text[i] >= ' ' && text[i] <= '~' ? text[i] : '?';
    return length < VW_NAME_SIZE ? vw_ok()
                                 : vw_fail(VW_LIMIT, "the name \"%s...\" is over %d characters",
                                           name, VW_NAME_SIZE - 1);
}

bool vw_read_number(const char *text, size_t length, double *number) {
    char digits[64], *end = NULL;
    text = trim(text, &length);
    if (length == 0 || length >= sizeof digits)
        return false;
    memcpy(digits, text, length);
    digits[length] = '\0';
    *number = strtod(digits, &end);
    return *end == '\0' && isfinite(*number) && !strpbrk(digits, "xX");
}

char *vw_next_line(char **rest) {
    char *line = *rest, *end = line + strcspn(line, "\r\n");
    if (!*line)
        return NULL;
    *rest = end + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0');
    *end = '\0';
    return line;
}

vw_status vw_at_line(vw_status status, size_t line) {
    char context[32];
    if (!VW_FAILED(status))
        return status;
    (void)snprintf(context, sizeof context, "line %zu", line);
    return vw_in_context(status, context);
}
