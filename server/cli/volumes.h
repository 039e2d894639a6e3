// What the commands that read and write volumes share.
#pragma once

#include "server/cli/command.h"
#include "server/export/export.h"
#include "server/store/store.h"

// The store's folder: `given`, or the user's default where that is NULL.
vw_status vw_data_folder(const char *given, char folder[PATH_MAX]);
// The same, opened. A mistyped folder is an error, not a new store.
vw_status vw_open_existing_store(const char *given, vw_store **store);
#define VW_DATA_OPTION(variable) \
    {"data", 0, VW_OPTION_TEXT, &(variable), "DIR", "The store; ~/.local/share/voxwire by default"}

// How to read the input. Put VW_READING_OPTIONS in a command's options, then call
// vw_finish_reading.
typedef struct vw_reading {
    vw_scan_options options;
    const char *dims, *type, *spacing;
    vw_raw_layout raw;
} vw_reading;

// clang-format off
#define VW_READING_OPTIONS(reading) \
    {"labels", 0, VW_OPTION_FLAG, &(reading).options.labels, NULL, "The values are a label map"}, \
    {"dims", 0, VW_OPTION_TEXT, &(reading).dims, "XxYxZ[xT]", "The input is raw voxels, x fastest"}, \
    {"type", 0, VW_OPTION_TEXT, &(reading).type, "TYPE", \
     "Of raw voxels: uint8, int16, float32 and so on"}, \
    {"spacing", 0, VW_OPTION_TEXT, &(reading).spacing, "XxYxZ", "Of raw voxels, in millimetres"}, \
    {"offset", 0, VW_OPTION_COUNT, &(reading).raw.offset, "BYTES", "Before the first raw voxel"}, \
    {"big-endian", 0, VW_OPTION_FLAG, &(reading).raw.big_endian, NULL, "Raw voxels are big-endian"}
// clang-format on

vw_status vw_finish_reading(vw_reading *reading);

// Reads up to `most` positive numbers with "x" or "," between them. Returns how many, or 0.
int vw_parse_sizes(const char *text, double *values, int most);

// Parses the options of a command that exports. With `data`, it has --data too.
vw_status vw_parse_export(vw_arguments *arguments, const char **data, const char **output,
                          vw_export_options *options);

// A vw_progress for the terminal.
void vw_show_stage(void *context, const char *stage, uint64_t done, uint64_t total);

// Prints one line for people, with control characters as spaces.
__attribute__((format(printf, 2, 3))) void vw_print_line(FILE *stream, const char *format, ...);
// Prints a volume's entry in a line, after `prefix`, and then its warnings.
void vw_print_volume(const char *prefix, const json_t *entry);
void vw_print_json(const json_t *json, size_t flags);
// Prints each {file, reason}.
void vw_print_notes(FILE *stream, const char *prefix, const json_t *notes);
