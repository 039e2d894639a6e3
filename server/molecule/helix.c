// The generated sample: two ideal alpha helices of alanine that lie against each other.
#include "server/disk/disk.h"
#include "server/molecule/molecule.h"

#include <math.h>
#include <stdio.h>

enum { RESIDUES = 25 };

static const double TURN_DEG = 100, RISE = 1.5, AXES_APART = 8.6, CROSSING_DEG = 24;

// One residue in cylindrical coordinates round the helix's axis.
static const struct {
    const char *name;
    double radius, angle_deg, height;
} alanine[] = {{"N", 1.56, -26.8, -0.92},
               {"CA", 2.28, 0, 0},
               {"C", 1.68, 27, 1.07},
               {"O", 1.92, 22, 2.26},
               {"CB", 3.32, 16.8, -0.77}};

// The second helix is the first, turned half round the y axis.
static void place(int chain, int residue, size_t atom, double position[3]) {
    double angle = (alanine[atom].angle_deg + TURN_DEG * residue) * M_PI / 180;
    double along = alanine[atom].height + RISE * (residue - RESIDUES / 2.0);
    double depth = alanine[atom].radius * cos(angle), tilt = CROSSING_DEG / 2 * M_PI / 180;
    double up = alanine[atom].radius * sin(angle) + AXES_APART / 2;
    double side = chain ? -1 : 1;
    position[0] = side * (along * cos(tilt) - depth * sin(tilt));
    position[1] = along * sin(tilt) + depth * cos(tilt);
    position[2] = side * up;
}

vw_status vw_write_helix(const char *path) {
    vw_draft draft;
    VW_TRY(vw_draft_open(path, &draft));
    int file = draft.descriptor, serial = 0;
    bool written = dprintf(file, "HEADER    GENERATED ALANINE HELICES\n") > 0;
    for (int chain = 0; chain < 2; chain++)
        for (int residue = 0; residue < RESIDUES; residue++)
            for (size_t atom = 0; atom < VW_COUNT(alanine); atom++) {
                double at[3];
                place(chain, residue, atom, at);
                written &=
                    dprintf(file, "ATOM  %5d  %-3s ALA %c%4d    %8.3f%8.3f%8.3f  1.00  0.00%12c\n",
                            ++serial, alanine[atom].name, 'A' + chain, residue + 1, at[0], at[1],
                            at[2], alanine[atom].name[0]) > 0;
            }
    written &= dprintf(file, "END\n") > 0;
    return vw_draft_close(&draft, written ? vw_ok() : vw_fail_errno("cannot write %s", path));
}
