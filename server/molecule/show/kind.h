// Molecules as a kind of source.
#pragma once

#include "server/import/input.h"

extern const struct vw_source_kind vw_molecule_kind;

// A new reference: what the store needs to keep the structure at `path`.
vw_status vw_molecule_entry(const char *path, const char *name, json_t **entry);

// Keeps a structure in a temporary file that an engine can draw. Close it with vw_input_close.
vw_status vw_molecule_input(const char *path, vw_input *input);
