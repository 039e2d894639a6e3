// The headers of NIfTI-1 and NIfTI-2, through one struct.
#pragma once

#include "protocol/shape.h"

enum {
    VW_NIFTI1_BYTES = 348,
    VW_NIFTI2_BYTES = 540,
    VW_NIFTI_RGB = 128,
    VW_NIFTI_RGBA = 2304,
    VW_NIFTI_INTENT_LABEL = 1002,
    VW_NIFTI_INTENT_NEURONAME = 1003,
    VW_NIFTI_MM = 2,
    VW_NIFTI_SECONDS = 8,
};

// Every number is a double here, whatever its type in the file. Names are the standard's.
typedef struct vw_nifti {
    int version; // 1 or 2; 0 for Analyze 7.5, which lacks the fields of geometry
    bool big_endian;
    bool is_pair; // the voxels lie in an .img file
    double dim[8], pixdim[8];
    double datatype, bitpix, intent_code, xyzt_units;
    double vox_offset, scl_slope, scl_inter, cal_max, cal_min;
    double qform_code, sform_code, quatern[3], qoffset[3], srow[12];
    char descrip[81];
} vw_nifti;

// The datatype code of each vw_type.
extern const int vw_nifti_datatypes[VW_TYPE_COUNT];

// Takes VW_NIFTI2_BYTES bytes, zero-filled. False where they are no such header.
bool vw_nifti_parse(const uint8_t *bytes, vw_nifti *header);

// Writes the little-endian header of a single file, up to its voxels. Returns its size.
size_t vw_nifti_print(vw_nifti header, uint8_t bytes[VW_NIFTI2_BYTES + 4]);
