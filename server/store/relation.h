// How a new volume relates to those on its shelf, judged by their slices' marks.
#pragma once

#include "server/import/original.h"
#include "server/store/shelf.h"

typedef struct vw_marks {
    vw_slice_marks *at; // from malloc
    size_t count;
} vw_marks;

typedef enum vw_relation {
    VW_UNRELATED,
    VW_SAME,
    VW_PART,     // the old one has every slice of the new one, and more
    VW_WHOLE,    // the new one has every slice of the old one, and more
    VW_CLASHING, // they differ in an instance that both have, or have two in one place
} vw_relation;

// Both lists are reordered.
vw_relation vw_relate(vw_marks new, vw_marks old);

// For marks without content: whether an instance of `new` takes the place of another in `old`.
bool vw_marks_compete(vw_marks new, vw_marks old);

// Sorts the marks, after which vw_has_instance may be asked.
void vw_sort_by_instance(vw_marks marks);
bool vw_has_instance(vw_marks sorted, uint64_t instance);

// What a stored volume says of itself, as a new reference, with "labels" added.
vw_status vw_shelved_identity(const vw_shelf *shelf, const vw_shelved *volume, json_t **identity);

// The marks of all current volumes on a shelf, sorted by instance. Unreadable ones have none.
vw_status vw_shelf_marks(const vw_shelf *shelf, vw_marks *marks);
