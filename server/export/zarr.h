// A volume as multiscale OME-Zarr 0.4: real values in uncompressed chunks, with the axes t, c, z, y
// and x, less t and c where they have one entry.
#pragma once

#include "server/export/values.h"
#include "server/import/scan.h"

// The object at a key such as ".zattrs", "0/.zarray" or "0/3/1/0", from malloc. Any other key is
// VW_NOT_FOUND. `conversion` gives the finest level.
vw_status vw_zarr_object(const vw_decoding *decoding, vw_conversion conversion, const char *key,
                         uint8_t **bytes, size_t *size);

// Writes every object below a new folder.
vw_status vw_zarr_write(const vw_decoding *decoding, vw_conversion conversion, const char *folder,
                        vw_progress progress);
