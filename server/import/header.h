// What NRRD and MetaImage share: a header of text, and voxels after it or in the files that it
// names.
#pragma once

#include "server/import/array.h"
#include "server/import/scan.h"

// Takes one line, without the space around it. Returns whether the header goes on.
typedef bool (*vw_line_reader)(json_t *fields, char *line);

// Makes an array, and has `describe` fill it in with the help of an empty object for its fields.
typedef vw_status (*vw_header_reader)(vw_scan *scan, const vw_entry *entry, json_t *fields,
                                      vw_array *array);
vw_status vw_open_with_header(vw_scan *scan, const vw_entry *entry, const char *format,
                              vw_header_reader describe, vw_original **source);

// The length of the byte order mark that an editor may have put first, or 0.
size_t vw_mark_bytes(const char *text);

// Fills `fields` and sets the array's header_bytes. Once the field `list_key` starts with LIST, the
// other lines are the names of data files.
vw_status vw_read_header_text(vw_array *array, const char *list_key, vw_line_reader add_line,
                              json_t *fields);
// Adds a field, whose key loses its spaces and capitals.
void vw_add_field(json_t *fields, const char *key, size_t key_length, const char *value);
// Empty where there is none.
const char *vw_field(const json_t *fields, const char *key);

// Whether `word` is one of the `choices`, which each end with '|', in any letter case.
bool vw_is_one_of(const char *word, const char *choices);
// Reads numbers and vectors' components alike, and skips "none". Returns how many, or -1.
int vw_parse_numbers(const char *text, double *values, int most);
// Millimetres in a unit such as "um"; 0 for one that is unknown.
double vw_unit_mm(const char *unit);
vw_status vw_read_length(double size, uint32_t *length);

typedef struct vw_data_place {
    const char *file; // empty for the header's own; or a name, LIST, or "slice%03d.raw 1 50 1"
    vw_coding coding;
    double lines; // to pass over in each file
    double skip;  // bytes to pass over then, after any decompression; -1 if the voxels end the file
} vw_data_place;

// Points an array with its shape at its voxels, and checks it.
vw_status vw_find_data(vw_scan *scan, const vw_entry *entry, const json_t *fields,
                       const vw_data_place *place, vw_array *array);
