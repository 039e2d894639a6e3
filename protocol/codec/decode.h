// Decodes one brick on the host or in WebAssembly. Any thread may call; it takes 200 KB of stack.
#pragma once

#include "protocol/codec/routines.h"

// `brick` says how many of its segments to use. Returns false if they are damaged; the brick's
// voxels are then undefined, and nothing else is touched.
bool vw_decode_brick(const vw_routines *routines, const vw_batch *batch, const vw_brick *brick,
                     const vw_output *output, uint64_t offset);
