// A view of a molecule as docs/molecules.md defines it, and the colours that it gives the atoms.
#pragma once

#include "server/molecule/show/study.h"
#include "server/render/view.h"

typedef enum vw_coloring { VW_BY_ELEMENT, VW_BY_CHAIN, VW_BY_RESIDUE, VW_BY_ATOM } vw_coloring;

typedef struct vw_molecule_view {
    vw_study_key key;
    int mode;     // vw_portrait_mode
    int coloring; // vw_coloring
    char sides[2][VW_NAME_SIZE];
    bool has_sides;
    int selected;         // an atom, or -1
    double cut;           // NaN for none
    const json_t *camera; // borrowed from the request
    int size[2], pixel[2];
    int format, quality;
    double background[3];
    bool occlusion, report;
} vw_molecule_view;

// `json` comes from a client. It sets all of the key but its path.
vw_status vw_molecule_view_read(const json_t *json, vw_molecule_view *view);

// Sets all of a portrait that is not memory.
vw_status vw_aim_portrait(const vw_molecule_view *view, const vw_study *study,
                          vw_portrait *portrait);

// Fills a look for each atom.
vw_status vw_choose_looks(const vw_molecule_view *view, const vw_molecule *molecule,
                          uint32_t *looks);

// The middle of the balls' box, and the radius round it that holds them all.
double vw_enclose(const vw_molecule *molecule, double center[3]);
