// What a command of the voxwire program is, and what main.c does for all of them.
#pragma once

#include "protocol/status.h"

#include <stdint.h>

typedef enum vw_option_kind {
    VW_OPTION_FLAG,   // bool
    VW_OPTION_TEXT,   // const char *
    VW_OPTION_NUMBER, // double, finite
    VW_OPTION_COUNT,  // uint64_t; takes the suffixes K, M, G and T, as powers of 1024
} vw_option_kind;

typedef struct vw_option {
    const char *name; // without the dashes; NULL ends a list
    char letter;      // or 0
    vw_option_kind kind;
    void *value;             // keeps its default where the option is absent
    const char *placeholder; // "FILE"
    const char *help;
} vw_option;

typedef struct vw_arguments {
    const struct vw_command *command;
    int count;
    char **words;
} vw_arguments;

typedef struct vw_command {
    const char *name;
    const char *usage;   // "IN -o OUT.vxw"
    const char *summary; // NULL hides a command that only voxwire itself runs
    int least_operands, most_operands;
    vw_status (*run)(vw_arguments *arguments);
} vw_command;

// Sets the options' values and leaves only the operands in `arguments`. On --help it prints the
// command's help and exits.
vw_status vw_parse_options(vw_arguments *arguments, const vw_option *options);

vw_status vw_set_option(const vw_option *option, const char *text);

#define VW_DEVICE_OPTION(variable) \
    {"device", 0, VW_OPTION_TEXT, &(variable), "NAME", "auto (the default), cpu, cuda or cuda:N"}

// Shows a line of progress on standard error if that is a terminal, and clears it at the total.
void vw_show_progress(const char *what, uint64_t done, uint64_t total);
