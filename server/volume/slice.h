// Exact slices: the stored values of one slice along any axis, losslessly compressed.
#pragma once

#include "gpu/device.h"
#include "server/volume/engine.h"
#include "server/volume/file.h"

// `parameters` is {"axis": 0 to 2, "index": N, "time": T}. The slice's rows run along the lower of
// the other two axes. The answer is about {"axis", "index", "time", "width", "height"}. Its bytes
// are a whole .vxw stream of width x 32 x ceil(height / 32) voxels, so the first `height` rows of
// each decoded channel are the slice.
vw_status vw_slice_answer(vw_file *file, vw_queue *queue, const json_t *parameters,
                          vw_answer *answer);
