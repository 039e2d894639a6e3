// Lays a grid of voxels over a molecule. Any thread may call.
#pragma once

#include "gpu/voronoi.h"
#include "server/molecule/molecule.h"

#define VW_USUAL_PROBE 1.4 // a water molecule's radius
#define VW_MOST_PROBE 100.0

// The box is that of the balls, grown by the probe.
typedef struct vw_lattice_options {
    double voxel;   // or 0, and then
    int counts[3];  // voxels along each axis
    double probe;   // the domain ends this far from the balls,
    bool whole_box; // unless it fills the box
} vw_lattice_options;

typedef struct vw_lattice {
    vw_packing packing; // it owns the balls
    double corner[3];   // of the first voxel, in the structure's coordinates
} vw_lattice;

// The box of the balls.
void vw_molecule_bounds(const vw_molecule *molecule, double low[3], double high[3]);

vw_status vw_lattice_open(const vw_molecule *molecule, const vw_lattice_options *options,
                          vw_lattice *lattice);
void vw_lattice_close(vw_lattice *lattice);

uint64_t vw_lattice_voxels(const vw_lattice *lattice);
