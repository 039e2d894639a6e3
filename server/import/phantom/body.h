// The phantom's body, as solids in LPS millimetres: x to the left, y to the back, z to the head.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Tissues are painted in this order, each over those before it.
typedef enum vw_tissue {
    VW_TORSO,
    VW_MUSCLE,
    VW_CAVITY,
    VW_LUNG,
    VW_LUNG_VESSEL, // shows inside the lungs only
    VW_DIAPHRAGM,
    VW_LIVER,
    VW_BOWEL,
    VW_KIDNEY,
    VW_HEART,
    VW_VEIN,
    VW_ARTERY,
    VW_AIRWAY,
    VW_CARTILAGE,
    VW_BONE,
    VW_CANAL,
    VW_TISSUE_COUNT,
} vw_tissue;

// The points within a radius of a line, after space is squeezed by `stretch` along each axis. The
// radius runs from one end's to the other's. With both ends in one place it is an ellipsoid.
typedef struct vw_solid {
    vw_tissue tissue;
    float ends[2][3], radii[2];
    float stretch[3];
} vw_solid;

enum { VW_MOST_SOLIDS = 8192 };

typedef struct vw_body {
    vw_solid solids[VW_MOST_SOLIDS];
    size_t count;
    unsigned random;
} vw_body;

// Fills in a body that is all zero.
void vw_build_body(vw_body *body);
