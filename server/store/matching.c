#include "server/store/matching.h"

#include "server/import/dicom/dcmtk.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TEXT = 256, TRIGRAM = 3 };

static const char NAME_BREAKS[] = "^ =,*";

uint32_t vw_tag_named(const char *name) {
    if (strlen(name) == 8 && strspn(name, "0123456789abcdefABCDEF") == 8)
        return (uint32_t)strtoul(name, NULL, 16);
    return vw_dicom_tag(name);
}

static bool is_universal(const char *text) {
    return text[strspn(text, "*")] == '\0';
}

// For LIKE with backslash as its escape.
static json_t *like_pattern(const char *before, const char *text, size_t length,
                            const char *after) {
    char pattern[2 * MAX_TEXT + 1];
    size_t used = 0;
    for (const char *c = text; c < text + length; c++) {
        if (strchr("%_\\", *c))
            pattern[used++] = '\\';
        pattern[used++] = *c == '*' ? '%' : *c == '?' ? '_' : *c;
    }
    return json_sprintf("%s%.*s%s", before, (int)used, pattern, after);
}

static json_t *glob_pattern(const char *text) {
    char pattern[3 * MAX_TEXT + 1];
    size_t used = 0;
    for (; *text; text++)
        used +=
            snprintf(pattern + used, sizeof pattern - used, *text == '[' ? "[%c]" : "%c", *text);
    return json_stringn(pattern, used);
}

// Empty parts at the end of a name mean nothing.
static vw_status match_name(vw_clause *clause, const char *column, const char *text, bool fuzzy) {
    size_t length = strlen(text);
    while (length > 0 && text[length - 1] == '^')
        length--;
    if (!fuzzy && text[length - (length > 0)] == '*')
        return vw_clause_add(clause, like_pattern("", text, length, ""),
                             " AND %s LIKE ? ESCAPE '\\'", column);
    if (!fuzzy) {
        VW_TRY(vw_clause_add(clause, like_pattern("", text, length, "%"),
                             " AND %s LIKE ? ESCAPE '\\'", column));
        return vw_clause_add(clause, like_pattern("", text, length, "=%"),
                             " AND replace(rtrim(%s, '^'), '^=', '=') || '=' LIKE ? ESCAPE '\\'",
                             column);
    }
    for (; *(text += strspn(text, NAME_BREAKS)); text += length) {
        length = strcspn(text, NAME_BREAKS);
        VW_TRY(vw_clause_add(clause, like_pattern("%", text, length, "%"),
                             " AND %s LIKE ? ESCAPE '\\'", column));
        VW_TRY(vw_clause_add(
            clause, like_pattern("%^", text, length, "%"),
            " AND '^' || replace(replace(%s, ' ', '^'), '=', '^') LIKE ? ESCAPE '\\'", column));
    }
    return vw_ok();
}

// The end of a range takes in all that starts with it: 10:30 includes 10:30:59.
static vw_status match_range(vw_clause *clause, const char *column, const char *vr,
                             const char *text) {
    size_t first = strspn(text, "0123456789.");
    const char *end = text[first] == '-' ? text + first + 1 : text;
    size_t last = strspn(end, "0123456789.");
    bool is_date = strcmp(vr, "DA") == 0;
    if (end[last] || first + last == 0 ||
        (is_date && (first % 8 || last % 8 || first > 8 || last > 8)))
        return vw_fail(VW_INVALID, is_date ? "a date is written YYYYMMDD, and a range FIRST-LAST"
                                           : "a time is written HHMMSS, and a range FIRST-LAST");
    VW_TRY(vw_clause_add(clause, first ? json_stringn(text, first) : json_string("0"),
                         " AND %s >= ?", column));
    return last ? vw_clause_add(clause, json_sprintf("%s~", end), " AND %s < ?", column) : vw_ok();
}

static vw_status match_list(vw_clause *clause, const char *column, const char *text) {
    json_t *items = json_array();
    for (size_t length; *text; text += length + (text[length] != '\0')) {
        length = strcspn(text, ",\\");
        json_array_append_new(items, json_stringn(text, length));
    }
    char *list = json_dumps(items, 0);
    json_t *parameter = json_string(list);
    json_decref(items);
    free(list);
    return parameter ? vw_clause_add(clause, parameter,
                                     " AND %s IN (SELECT value FROM json_each(?))", column)
                     : vw_no_memory();
}

vw_status vw_match_attribute(vw_clause *clause, const char *column, const char *vr,
                             const char *text, bool fuzzy) {
    if (is_universal(text))
        return vw_ok();
    if (strstr("UI CS", vr) && strpbrk(text, ",\\"))
        return match_list(clause, column, text);
    if (strlen(text) > MAX_TEXT)
        return vw_fail(VW_INVALID, "a search takes at most %d bytes for an attribute", MAX_TEXT);
    if (strcmp(vr, "PN") == 0)
        return match_name(clause, column, text, fuzzy);
    if (strstr("DA TM", vr))
        return match_range(clause, column, vr, text);
    if (strcmp(vr, "IS") == 0)
        return vw_clause_add(clause, json_integer(strtoll(text, NULL, 10)),
                             " AND CAST(%s AS INTEGER) = ?", column);
    if (strpbrk(text, "*?"))
        return vw_clause_add(clause, glob_pattern(text), " AND %s GLOB ?", column);
    return vw_clause_add(clause, json_string(text), " AND %s = ?", column);
}

static size_t count_characters(const char *text, size_t length) {
    size_t count = 0;
    for (size_t i = 0; i < length; i++)
        count += (text[i] & 0xc0) != 0x80;
    return count;
}

vw_status vw_match_fragments(vw_clause *clause, const char *column, const char *text, bool fuzzy) {
    static const char breaks[] = "^ =,*?\"";
    const char *longest = text;
    size_t most = 0;
    if (!fuzzy && *text != '*' && *text != '?')
        return vw_ok();
    for (size_t length; *(text += strspn(text, breaks)); text += length) {
        length = strcspn(text, breaks);
        longest = length > most ? text : longest;
        most = length > most ? length : most;
    }
    if (count_characters(longest, most) < TRIGRAM)
        return vw_ok();
    return vw_clause_add(clause, json_sprintf("%s: \"%.*s\"", column, (int)most, longest),
                         " AND studies.number IN (SELECT rowid FROM fragments(?))");
}

static bool value_matches(const json_t *value, const char *text) {
    if (json_is_number(value))
        return json_number_value(value) == strtod(text, NULL);
    const char *own =
        json_string_value(json_is_object(value) ? json_object_get(value, "Alphabetic") : value);
    return own && fnmatch(text, own, FNM_NOESCAPE) == 0;
}

bool vw_attribute_matches(const json_t *attribute, const char *text) {
    const json_t *values = json_object_get(attribute, "Value");
    const char *vr = json_string_value(json_object_get(attribute, "vr"));
    const char *first = json_string_value(json_array_get(values, 0));
    const char *dash = strchr(text, '-');
    size_t last_length = dash ? strlen(dash) - 1 : 0;
    if (first && dash && strstr("DA TM DT", vr))
        return strncmp(first, text, (size_t)(dash - text)) >= 0 &&
               strncmp(first, dash + 1, last_length) <= 0;
    bool found = is_universal(text);
    for (size_t length; *text && !found; text += length + (text[length] != '\0')) {
        char item[MAX_TEXT + 1];
        length = strcspn(text, vr && strcmp(vr, "UI") == 0 ? ",\\" : "\\");
        (void)snprintf(item, sizeof item, "%.*s", (int)length, text);
        for (size_t i = 0; i < json_array_size(values); i++)
            found |= value_matches(json_array_get(values, i), item);
    }
    return found;
}
