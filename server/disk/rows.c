#include "server/disk/rows.h"

#include "server/disk/disk.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \""

// The first of these that occurs parts the columns, so "0,5;10" is not three numbers.
static const char *separator_in(const char *line) {
    return strchr(line, ';') ? ";" : strchr(line, '\t') ? "\t" : strchr(line, ',') ? "," : " ";
}

// Columns go by their places, so a heading must not promise another order.
static vw_status check_heading(char *line, const char *const *names) {
    const char *separator = separator_in(line);
    for (int place = 0; line; place++) {
        line += strspn(line, BLANKS);
        const char *word = strsep(&line, separator);
        for (int i = 0; names[i]; i++)
            if (i != place && strncasecmp(word, names[i], strlen(names[i])) == 0)
                return vw_fail(VW_INVALID, "the columns are out of order: %s must be number %d",
                               names[i], i + 1);
    }
    return vw_ok();
}

static vw_status read_row(char *line, vw_row_visitor visit, void *context) {
    const char *separator = separator_in(line);
    double numbers[VW_ROW_NUMBERS];
    int count = 0;
    while (line && count < VW_ROW_NUMBERS && line[strspn(line, BLANKS "\t,;")]) {
        line += strspn(line, BLANKS);
        char *field = strsep(&line, separator), *end = NULL;
        numbers[count] = strtod(field, &end);
        if (end == field || end[strspn(end, BLANKS)] || !(fabs(numbers[count++]) <= 1e9))
            return vw_fail(VW_INVALID,
                           "\"%.40s\" is not a number up to 1e9, with a point for decimals", field);
    }
    return count ? visit(context, numbers, count) : vw_ok();
}

static vw_status read_rows(char *text, const char *const *names, vw_row_visitor visit,
                           void *context) {
    text += strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    const char *ending = strchr(text, '\n') ? "\n" : "\r";
    bool started = false, has_words = false;
    for (size_t number = 1; text; number++) {
        char *line = strsep(&text, ending);
        line[strcspn(line, "#\r")] = '\0';
        unsigned char first = line[strspn(line, BLANKS "\t,;")];
        has_words |= isalpha(first) != 0;
        if (!first)
            continue;
        started |= !isalpha(first);
        line += strspn(line, "\t");
        vw_status status = started ? read_row(line, visit, context) : check_heading(line, names);
        if (VW_FAILED(status))
            return vw_fail(status.code, "line %zu: %s", number, status.message);
    }
    return has_words && !started ? vw_fail(VW_INVALID, "it holds no rows of numbers") : vw_ok();
}

vw_status vw_each_row(const char *path, const char *const *names, vw_row_visitor visit,
                      void *context) {
    char *text = NULL;
    size_t size = 0;
    VW_TRY(vw_in_context(vw_disk_load(path, (uint8_t **)&text, &size), path));
    vw_status status = strlen(text) == size ? read_rows(text, names, visit, context)
                                            : vw_fail(VW_INVALID, "it is not UTF-8 text");
    free(text);
    return vw_in_context(status, path);
}
