// Uncompressed frames of an open DICOM file.
#pragma once

#include "server/import/dicom/dcmtk.h"

// Native frames come as they lie in the file, little-endian. Compressed ones are decoded, colour to
// interleaved red, green and blue. `index` counts from 0, and the bytes are from malloc.
vw_status vw_dicom_samples(vw_dicom *file, uint32_t index, uint8_t **samples, size_t *size);
