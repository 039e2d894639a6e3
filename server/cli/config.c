#include "server/cli/config.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *trim(char *text) {
    text += strspn(text, " \t\r");
    for (size_t size = strlen(text); size && isspace((unsigned char)text[size - 1]);)
        text[--size] = '\0';
    return text;
}

static char *unquote(char *text) {
    size_t size = strlen(text);
    if (size < 2 || (*text != '"' && *text != '\'') || text[size - 1] != *text)
        return text;
    text[size - 1] = '\0';
    return text + 1;
}

static vw_status set(const vw_option *option, const char *value) {
    if (option->kind != VW_OPTION_FLAG)
        return vw_set_option(option, value);
    if (strcmp(value, "true") != 0 && strcmp(value, "false") != 0)
        return vw_fail(VW_INVALID, "%s takes true or false, not \"%s\"", option->name, value);
    *(bool *)option->value = *value == 't';
    return vw_ok();
}

static vw_status read_line(char *line, const vw_option *options) {
    for (char *at = line; *at; at++)
        if (*at == '#' && (at == line || isspace((unsigned char)at[-1]))) {
            *at = '\0';
            break;
        }
    char *value = line;
    const char *name = trim(strsep(&value, "="));
    if (!value)
        return *name ? vw_fail(VW_INVALID, "expected name = value, not \"%s\"", name) : vw_ok();
    value = unquote(trim(value));
    const vw_option *option = options;
    while (option->name && strcmp(option->name, name) != 0)
        option++;
    if (!option->name)
        return vw_fail(VW_INVALID, "there is no setting \"%s\"", name);
    return set(option, value);
}

vw_status vw_read_config(const char *path, const vw_option *options, char **text) {
    FILE *file = fopen(path, "re");
    if (!file)
        return vw_fail_errno("cannot open %s", path);
    ssize_t size = getdelim(text, &(size_t){0}, '\0', file);
    vw_status status = ferror(file) ? vw_fail_errno("cannot read %s", path) : vw_ok();
    (void)fclose(file);
    if (size <= 0)
        return status;
    if (strlen(*text) != (size_t)size)
        return vw_fail(VW_INVALID, "%s is not UTF-8 text", path);

    char *rest = *text + (strncmp(*text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    for (int number = 1; rest; number++) {
        char *line = rest;
        size_t length = strcspn(line, "\r\n");
        rest = line[length] ? line + length + 1 + (strncmp(line + length, "\r\n", 2) == 0) : NULL;
        line[length] = '\0';
        status = read_line(line, options);
        if (VW_FAILED(status))
            return vw_fail(status.code, "%s, line %d: %s", path, number, status.message);
    }
    return vw_ok();
}

vw_status vw_read_environment(const vw_option *options) {
    for (const vw_option *option = options; option->name; option++) {
        char name[64];
        (void)snprintf(name, sizeof name, "VOXWIRE_%s", option->name);
        for (char *letter = name; *letter; letter++)
            *letter = *letter == '-' ? '_' : (char)toupper(*letter);
        const char *value = getenv(name);
        if (value && *value)
            VW_TRY(vw_in_context(set(option, value), name));
    }
    return vw_ok();
}
