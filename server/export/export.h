// Writes a stored volume in another format. Nothing appears at the path unless all of it does.
#pragma once

#include "server/export/series.h"
#include "server/export/values.h"
#include "server/import/scan.h"

typedef struct vw_export_options {
    const char *device;
    uint64_t byte_limit;
    vw_conversion conversion; // its meaning is the format's to choose
    bool ignore_positions;    // writes unevenly spaced slices as if they were even
    vw_progress progress;
} vw_export_options;

// The suffix of `output` chooses the format. A folder, or a path that ends in a slash, means DICOM.
vw_status vw_export(const char *input, const char *output, const vw_export_options *options);

bool vw_means_dicom(const char *output);
// Fails if the options ask for anything but the stored values, which DICOM must have.
vw_status vw_check_exact(const vw_export_options *options);

// Writes each instance as UID.dcm. A file that is there already must hold the same.
vw_status vw_export_series(vw_series *series, const char *folder, vw_progress progress);

// Each gives a header from malloc, after which the voxels follow.
vw_status vw_nifti_header(const vw_values *values, char **bytes, size_t *size);
vw_status vw_nrrd_header(const vw_values *values, char **bytes, size_t *size);
