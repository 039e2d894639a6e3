// The colour of each atom, and its side of an interface.
#include "server/molecule/show/view.h"

#include <math.h>
#include <string.h>

#define RGB(hex) ((hex) >> 16 | ((hex) & 0xFF00U) | ((hex) & 0xFFU) << 16)

static const uint32_t SELECTED = RGB(0xFFF200U), OTHER_ELEMENT = RGB(0xE58FD0U);

static const struct {
    char element[4];
    uint32_t color;
} element_colors[] = {{"C", RGB(0xA9B2BAU)},  {"H", RGB(0xF4F4F4U)},  {"O", RGB(0xEE5A4FU)},
                      {"N", RGB(0x5583F2U)},  {"S", RGB(0xF2D648U)},  {"P", RGB(0xF59B35U)},
                      {"D", RGB(0xF4F4F4U)},  {"Cl", RGB(0x58C24EU)}, {"F", RGB(0x9BDD6BU)},
                      {"Na", RGB(0xA66BE8U)}, {"K", RGB(0x8F4FD1U)},  {"Mg", RGB(0x3FAF7FU)},
                      {"Ca", RGB(0x3C9F52U)}, {"Fe", RGB(0xD1743AU)}, {"Zn", RGB(0x8A8DC4U)}};

// Hues a golden angle apart, so that near numbers never look alike.
static uint32_t distinct_color(uint32_t number) {
    uint32_t hue = 0x94000000U + number * 0x61C88647U, color = 0;
    for (uint32_t part = 0; part < 3; part++) {
        float turn = (float)(uint32_t)(hue - part * 0x55555555U) / 4294967296.0F;
        float strength = VW_CLAMP(6 * fabsf(turn - 0.5F) - 1, 0, 1);
        color |= (uint32_t)(95 + 145 * strength) << 8 * part;
    }
    return color;
}

static uint32_t color_of(vw_coloring coloring, const vw_molecule *molecule, uint32_t index) {
    const vw_atom *atom = &molecule->atoms[index];
    if (coloring == VW_BY_CHAIN)
        return distinct_color(molecule->residues[atom->residue].chain);
    if (coloring == VW_BY_RESIDUE)
        return distinct_color(atom->residue);
    if (coloring == VW_BY_ATOM || !atom->element[0])
        return distinct_color(index);
    for (size_t i = 0; i < VW_COUNT(element_colors); i++)
        if (strcmp(element_colors[i].element, atom->element) == 0)
            return element_colors[i].color;
    return OTHER_ELEMENT;
}

static vw_status find_sides(const vw_molecule_view *view, const vw_molecule *molecule,
                            int sides[2]) {
    for (int i = 0; i < 2; i++)
        sides[i] = view->has_sides ? vw_find_chain(molecule, view->sides[i]) : i;
    if (view->mode == VW_SHOW_INTERFACE &&
        (molecule->chain_count < 2 || sides[0] < 0 || sides[1] < 0 || sides[0] == sides[1]))
        return vw_fail(VW_INVALID,
                       "view: an interface needs two different chains of the structure");
    return vw_ok();
}

vw_status vw_choose_looks(const vw_molecule_view *view, const vw_molecule *molecule,
                          uint32_t *looks) {
    int sides[2];
    VW_TRY(find_sides(view, molecule, sides));
    for (uint32_t i = 0; i < molecule->atom_count; i++) {
        int chain = (int)molecule->residues[molecule->atoms[i].residue].chain;
        looks[i] = (int)i == view->selected ? SELECTED
                                            : color_of((vw_coloring)view->coloring, molecule, i);
        looks[i] |= chain == sides[0] ? VW_FIRST_SIDE : chain == sides[1] ? VW_SECOND_SIDE : 0;
    }
    return vw_ok();
}
