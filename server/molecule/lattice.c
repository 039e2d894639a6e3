#include "server/molecule/lattice.h"

#include <math.h>
#include <stdlib.h>

static const double LEAST_VOXEL = 1e-4, MOST_VOXEL = 1e4;

void vw_molecule_bounds(const vw_molecule *molecule, double low[3], double high[3]) {
    for (int axis = 0; axis < 3; axis++) {
        low[axis] = INFINITY;
        high[axis] = -INFINITY;
    }
    for (const vw_atom *atom = molecule->atoms; atom < molecule->atoms + molecule->atom_count;
         atom++)
        for (int axis = 0; axis < 3; axis++) {
            low[axis] = VW_MIN(low[axis], atom->center[axis] - atom->radius);
            high[axis] = VW_MAX(high[axis], atom->center[axis] + atom->radius);
        }
}

// Where the domain has a surface of its own, the outermost voxel centres lie on the box or beyond
// it, so that grid lines cross all of that surface.
static vw_status divide(const vw_lattice_options *options, int axis, double length,
                        vw_packing *packing) {
    double extra = options->whole_box ? 0 : 1, count = options->counts[axis];
    if (options->voxel == 0 && (count < 2 || count > VW_MAX_GRID_SIDE))
        return vw_fail(VW_INVALID, "a grid has 2 to %d voxels along each axis", VW_MAX_GRID_SIDE);
    double voxel = options->voxel != 0 ? options->voxel : length / (count - extra);
    if (!(voxel >= LEAST_VOXEL && voxel <= MOST_VOXEL))
        return vw_fail(VW_INVALID, "a voxel measures %g to %g Å, not %g", LEAST_VOXEL, MOST_VOXEL,
                       voxel);
    if (options->voxel != 0)
        count = fmax(ceil(length / voxel) + extra, 1);
    if (count > VW_MAX_GRID_SIDE)
        return vw_fail(VW_LIMIT,
                       "the box is %.1f Å along %c, which takes over %d voxels of %g Å: choose "
                       "larger ones",
                       length, "xyz"[axis], VW_MAX_GRID_SIDE, voxel);
    packing->dims[axis] = (int32_t)count;
    packing->voxel[axis] = (float)voxel;
    return vw_ok();
}

vw_status vw_lattice_open(const vw_molecule *molecule, const vw_lattice_options *options,
                          vw_lattice *lattice) {
    *lattice = (vw_lattice){0};
    if (!(options->probe >= 0 && options->probe <= VW_MOST_PROBE))
        return vw_fail(VW_INVALID, "the probe's radius is 0 to %g Å", VW_MOST_PROBE);
    vw_packing *packing = &lattice->packing;
    double low[3], high[3];
    vw_molecule_bounds(molecule, low, high);
    for (int axis = 0; axis < 3; axis++) {
        VW_TRY(divide(options, axis, high[axis] - low[axis] + 2 * options->probe, packing));
        lattice->corner[axis] =
            (low[axis] + high[axis] - (double)packing->voxel[axis] * packing->dims[axis]) / 2;
    }
    vw_ball *balls = malloc(molecule->atom_count * sizeof *balls);
    if (!balls)
        return vw_no_memory();
    for (uint32_t i = 0; i < molecule->atom_count; i++) {
        for (int axis = 0; axis < 3; axis++)
            balls[i].center[axis] =
                (float)(molecule->atoms[i].center[axis] - lattice->corner[axis]);
        balls[i].radius = (float)molecule->atoms[i].radius;
    }
    packing->balls = balls;
    packing->count = molecule->atom_count;
    packing->probe = options->whole_box ? VW_WHOLE_BOX : (float)options->probe;
    return vw_ok();
}

void vw_lattice_close(vw_lattice *lattice) {
    free((void *)lattice->packing.balls);
    *lattice = (vw_lattice){0};
}

uint64_t vw_lattice_voxels(const vw_lattice *lattice) {
    const int32_t *dims = lattice->packing.dims;
    return (uint64_t)dims[0] * (uint64_t)dims[1] * (uint64_t)dims[2];
}
