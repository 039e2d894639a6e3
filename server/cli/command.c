#include "server/cli/command.h"

#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_OPTIONS = 64, FIRST_LONG = 256, HELP = 'h' };

static void print_help(const vw_command *command, const vw_option *options) {
    printf("Usage: voxwire %s %s\n\n%s.\n\n", command->name, command->usage,
           command->summary ? command->summary : "For voxwire's own use");
    for (const vw_option *option = options; option->name; option++) {
        char spelling[64];
        char letter[] = {'-', option->letter, ',', '\0'};
        (void)snprintf(spelling, sizeof spelling, "%3s --%s %s", option->letter ? letter : "",
                       option->name, option->placeholder ? option->placeholder : "");
        printf("  %-30s %s\n", spelling, option->help);
    }
}

static bool parse_count(const char *text, uint64_t *count) {
    static const char suffixes[] = "KMGT";
    char *end = NULL;
    errno = 0;
    *count = strtoull(text, &end, 10);
    if (errno || *text < '0' || *text > '9')
        return false;
    if (*end == '\0')
        return true;
    const char *suffix = strchr(suffixes, *end);
    return suffix && end[1] == '\0' &&
           !__builtin_mul_overflow(*count, 1ULL << (10 * (suffix - suffixes + 1)), count);
}

vw_status vw_set_option(const vw_option *option, const char *text) {
    char *end = NULL;
    switch (option->kind) {
    case VW_OPTION_FLAG:
        *(bool *)option->value = true;
        break;
    case VW_OPTION_TEXT:
        *(const char **)option->value = text;
        break;
    case VW_OPTION_NUMBER:
        *(double *)option->value = strtod(text, &end);
        if (end == text || *end || !isfinite(*(double *)option->value))
            return vw_fail(VW_INVALID, "--%s takes a number, not \"%s\"", option->name, text);
        break;
    case VW_OPTION_COUNT:
        if (!parse_count(text, option->value))
            return vw_fail(VW_INVALID, "--%s takes a whole number, not \"%s\"", option->name, text);
        break;
    }
    return vw_ok();
}

vw_status vw_parse_options(vw_arguments *arguments, const vw_option *options) {
    const vw_command *command = arguments->command;
    struct option longs[MAX_OPTIONS + 2] = {{"help", no_argument, NULL, HELP}};
    char letters[2 * MAX_OPTIONS + 3] = ":h";
    int count = 0;
    for (size_t used = strlen(letters); count < MAX_OPTIONS && options[count].name; count++) {
        const vw_option *option = &options[count];
        int takes = option->kind == VW_OPTION_FLAG ? no_argument : required_argument;
        longs[count + 1] = (struct option){option->name, takes, NULL, FIRST_LONG + count};
        if (option->letter)
            letters[used++] = option->letter;
        if (option->letter && takes)
            letters[used++] = ':';
    }

    for (int code;
         (code = getopt_long(arguments->count, arguments->words, letters, longs, NULL)) != -1;) {
        if (code == HELP) {
            print_help(command, options);
            exit(EXIT_SUCCESS);
        }
        if (code == ':' || code == '?')
            return vw_fail(VW_INVALID, "%s %s; see voxwire %s --help", arguments->words[optind - 1],
                           code == ':' ? "needs a value" : "is not an option", command->name);
        for (int i = 0; i < count; i++)
            if (code == FIRST_LONG + i || code == options[i].letter)
                VW_TRY(vw_set_option(&options[i], optarg));
    }

    arguments->count -= optind;
    arguments->words += optind;
    if (arguments->count < command->least_operands || arguments->count > command->most_operands)
        return vw_fail(VW_INVALID, "usage: voxwire %s %s", command->name, command->usage);
    return vw_ok();
}

void vw_show_progress(const char *what, uint64_t done, uint64_t total) {
    if (!isatty(STDERR_FILENO))
        return;
    (void)fputs("\r\033[K", stderr);
    if (done < total)
        (void)fprintf(stderr, "%s %3.0f%%", what, 100.0 * (double)done / (double)total);
}
