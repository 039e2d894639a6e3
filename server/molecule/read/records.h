// What the readers of each format make: every atom of a file, before any is chosen.
#pragma once

#include "server/molecule/molecule.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct vw_record {
    double center[3];
    double radius; // negative where the file has none
    float occupancy;
    uint32_t model; // from 0
    char chain[VW_NAME_SIZE], residue[VW_NAME_SIZE], number[VW_NAME_SIZE], name[VW_NAME_SIZE];
    char element[4]; // or empty
    char alternate;  // or 0
    bool hetero;
    bool wide_symbol; // a PDB file put the name where those of two-letter elements go
} vw_record;

typedef struct vw_records {
    const char *format;
    vw_record *list; // from malloc
    size_t count;
} vw_records;

// Checks the numbers, and appends.
vw_status vw_add_record(vw_records *records, const vw_record *record);

// Copies text without the spaces round it. Bytes that are not printable ASCII become "?".
vw_status vw_set_name(char name[VW_NAME_SIZE], const char *text, size_t length);

// Whether the text, without the spaces round it, is one finite number.
bool vw_read_number(const char *text, size_t length, double *number);

// Ends the line at `*rest` with a NUL and moves past it. NULL at the end of the text.
char *vw_next_line(char **rest);

vw_status vw_at_line(vw_status status, size_t line);

// Each reads a whole text, and may write in it.
vw_status vw_read_pdb(char *text, vw_records *records); // PQR too
vw_status vw_read_mmcif(const char *text, size_t size, vw_records *records);
vw_status vw_read_balls(char *text, vw_records *records);

// Whether a line names the columns of a table of balls.
bool vw_is_balls_header(const char *line);

// From gemmi's tables. Sets `element` to the usual spelling of a symbol in any case, or fails.
bool vw_find_element(const char *symbol, char element[4]);
double vw_van_der_waals_radius(const char *element);
bool vw_is_standard_residue(const char *name); // of a protein or a nucleic acid

bool vw_is_water(const char *residue);
// Fills in a missing element from the atom's and its residue's names, where they tell it.
void vw_infer_element(vw_record *record);

typedef struct vw_radius_rule {
    char residue[VW_NAME_SIZE]; // "*" for any; empty where `name` is an element
    char name[VW_NAME_SIZE];
    double radius;
} vw_radius_rule;

typedef struct vw_radii {
    vw_radius_rule *rules; // from malloc, sorted
    size_t count;
} vw_radii;

vw_status vw_read_radii(char *text, vw_radii *radii);
// The most specific rule's radius, or else the file's own, or else the element's.
vw_status vw_radius_of(const vw_radii *radii, const vw_record *record, double *radius);

vw_status vw_choose_atoms(vw_records *records, const vw_selection *selection, const vw_radii *radii,
                          vw_molecule *molecule);

#ifdef __cplusplus
}
#endif
