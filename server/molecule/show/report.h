// What a pick of a molecule answers, as docs/molecules.md lists it.
#pragma once

#include "server/molecule/results.h"

#include <jansson.h>

// A new reference, or NULL when out of memory. `atom` is -1 for none.
json_t *vw_molecule_report(const vw_molecule *molecule, const vw_lattice *lattice,
                           const vw_results *results, int32_t atom);
