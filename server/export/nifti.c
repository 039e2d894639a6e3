#include "server/export/export.h"
#include "server/import/geometry.h"
#include "server/import/nifti_header.h"
#include "server/import/note.h"

#include <stdlib.h>

// A quaternion holds a rotation, so a sheared volume has an sform alone.
static void set_quaternion(vw_nifti *header) {
    double axes[3][3];
    double normal[3];
    for (int axis = 0; axis < 3; axis++)
        for (int i = 0; i < 3; i++)
            axes[axis][i] = header->srow[4 * i + axis] / header->pixdim[axis + 1];
    vw_normal3(axes[0], axes[1], normal);
    double handedness = vw_dot3(normal, axes[2]);
    if (fabs(vw_dot3(axes[0], axes[1])) > 1e-4 || fabs(handedness) < 1 - 1e-8)
        return;
    header->qform_code = header->sform_code;
    header->pixdim[0] = handedness < 0 ? -1 : 1;
    const double *x = axes[0];
    const double *y = axes[1];
    const double *z = normal;
    // Each row is the quaternion times four times one of its parts. The largest is the most exact.
    const double rows[4][4] = {{1 + x[0] + y[1] + z[2], y[2] - z[1], z[0] - x[2], x[1] - y[0]},
                               {y[2] - z[1], 1 + x[0] - y[1] - z[2], x[1] + y[0], z[0] + x[2]},
                               {z[0] - x[2], x[1] + y[0], 1 - x[0] + y[1] - z[2], y[2] + z[1]},
                               {x[1] - y[0], z[0] + x[2], y[2] + z[1], 1 - x[0] - y[1] + z[2]}};
    int best = 0;
    for (int i = 1; i < 4; i++)
        best = rows[i][i] > rows[best][best] ? i : best;
    double length = copysign(hypot(rows[best][0], vw_length3(rows[best] + 1)), rows[best][0]);
    for (int i = 0; i < 3; i++) {
        header->quatern[i] = rows[best][i + 1] / length;
        header->qoffset[i] = header->srow[4 * i + 3];
    }
}

static void set_geometry(const vw_description *description, vw_nifti *header) {
    double steps[3][3];
    vw_affine_steps(description->affine, steps);
    for (int i = 0; i < 3; i++) {
        header->pixdim[i + 1] = vw_length3(steps[i]);
        for (int j = 0; j < 4 && description->oriented; j++)
            header->srow[4 * i + j] = description->affine[i][j] * (i < 2 ? -1 : 1) + 0.0;
    }
    header->sform_code = description->oriented;
    if (description->oriented)
        set_quaternion(header);
    header->pixdim[4] = description->time_step_s;
    header->xyzt_units = (description->spacing_mm[0] > 0 ? VW_NIFTI_MM : 0) +
                         (description->time_step_s > 0 ? VW_NIFTI_SECONDS : 0);
}

vw_status vw_nifti_header(const vw_values *values, char **bytes, size_t *size) {
    const vw_shape *shape = &values->shape;
    const vw_description *description = &values->description;
    if (shape->channels > 1 && (shape->type != VW_U8 || shape->channels < 3 || shape->channels > 4))
        return vw_fail(VW_UNSUPPORTED, "NIfTI holds only 8-bit RGB and RGBA colour; use .nrrd");
    vw_nifti header = {.version = 1,
                       .dim = {shape->times > 1 ? 4 : 3, shape->dims[0], shape->dims[1],
                               shape->dims[2], shape->times, 1, 1, 1},
                       .pixdim = {1},
                       .datatype = shape->channels == 1   ? vw_nifti_datatypes[shape->type]
                                   : shape->channels == 3 ? VW_NIFTI_RGB
                                                          : VW_NIFTI_RGBA,
                       .bitpix = 8 * vw_type_bytes(shape->type) * shape->channels,
                       .intent_code = shape->labels ? VW_NIFTI_INTENT_LABEL : 0,
                       .scl_slope = description->rescale.slope,
                       .scl_inter = description->rescale.intercept,
                       .cal_min = description->window_center - description->window_width / 2,
                       .cal_max = description->window_center + description->window_width / 2};
    for (int axis = 1; axis <= 4; axis++)
        header.version = header.dim[axis] > INT16_MAX ? 2 : header.version;
    set_geometry(description, &header);
    vw_note_write(description, header.descrip);
    *bytes = malloc(VW_NIFTI2_BYTES + 4);
    if (!*bytes)
        return vw_no_memory();
    *size = vw_nifti_print(header, (uint8_t *)*bytes);
    return vw_ok();
}
