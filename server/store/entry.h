// How a volume appears in lists. store.h has the keys.
#pragma once

#include "server/store/shelf.h"
#include "server/volume/description.h"

// What the volume says of itself, whether it is stored or not. NULL when out of memory.
json_t *vw_volume_entry(const vw_shape *shape, const vw_description *description,
                        const json_t *identity);

// Reads a stored volume's entry and identity. Both are new references. Other kinds of source have
// no identity.
vw_status vw_shelved_entry(const vw_shelf *shelf, const vw_shelved *volume, json_t **entry,
                           json_t **identity);
