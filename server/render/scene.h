// Turns a view into the ray caster's scene, as far as geometry and options go.
#pragma once

#include "server/render/transfer.h"

typedef struct vw_staging {
    vw_sampling sampling;
    vw_transfer transfers[2]; // the volume's, then the overlay's if it has a source
    vw_scene scene;           // still without fields, tables and memory
} vw_staging;

// `overlay` may be NULL. A pick casts only the view's `pixel`.
vw_status vw_stage_view(const vw_view *view, const vw_source *source, const vw_source *overlay,
                        bool picking, vw_staging *staging);
