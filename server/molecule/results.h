// What a diagram measures, for atoms, residues and chains alike. Results own their arrays.
#pragma once

#include "server/molecule/lattice.h"

typedef enum vw_rank { VW_ATOMS, VW_RESIDUES, VW_CHAINS, VW_RANKS } vw_rank;

typedef struct vw_cell {
    double volume;
    double exposed; // the solvent-accessible area
    uint32_t atoms;
} vw_cell;

typedef struct vw_contact {
    uint32_t pair[2]; // ascending
    double area;
} vw_contact;

typedef struct vw_tally {
    vw_cell *cells;
    vw_contact *contacts; // in order of their pairs
    size_t cell_count, contact_count;
} vw_tally;

typedef struct vw_results {
    vw_tally ranks[VW_RANKS];
    vw_cell total;
    double contact_area; // between atoms
} vw_results;

// Waits for the queue. The budget and `progress` are those of vw_measure_faces.
vw_status vw_measure_molecule(vw_queue *queue, const vw_molecule *molecule,
                              const vw_lattice *lattice, uint64_t budget_bytes,
                              void (*progress)(uint64_t done, uint64_t total), vw_results *results);
void vw_results_free(vw_results *results);
