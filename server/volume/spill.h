// Holds coded slabs in a temporary file, and then writes them plane by plane as a .vxw stream.
//
// Only the table of bricks and the segments' sizes stay in memory: about 30 bytes for each brick.
#pragma once

#include "protocol/container.h"
#include "server/volume/slab.h"

typedef struct vw_spill vw_spill;

// `descriptor` is an empty file. It stays the caller's.
vw_status vw_spill_open(const vw_shape *shape, int descriptor, vw_spill **spill);
void vw_spill_close(vw_spill *spill);

// Slabs may come in any order, each once.
vw_status vw_spill_add(vw_spill *spill, uint32_t layer, uint32_t z, const vw_bank *bank,
                       vw_coded_brick *bricks);

// Writes all of the stream but its header, which it fills in as far as the stream goes.
vw_status vw_spill_write(vw_spill *spill, const char *description, int descriptor,
                         vw_header *header);
