#include "server/export/export.h"
#include "server/import/note.h"

static void print_axes(FILE *text, const vw_shape *shape) {
    bool channels = shape->channels > 1;
    bool times = shape->times > 1;
    (void)fprintf(text, "dimension: %d\nsizes:", 3 + channels + times);
    if (channels)
        (void)fprintf(text, " %u", shape->channels);
    (void)fprintf(text, " %u %u %u", shape->dims[0], shape->dims[1], shape->dims[2]);
    if (times)
        (void)fprintf(text, " %u", shape->times);
    (void)fprintf(text, "\nkinds: %sdomain domain domain%s\n",
                  shape->channels == 3 ? "RGB-color "
                  : channels           ? "vector "
                                       : "",
                  times ? " list" : "");
}

static void print_vector(FILE *text, const double affine[3][4], int column) {
    (void)fprintf(text, " (%.17g,%.17g,%.17g)", affine[0][column], affine[1][column],
                  affine[2][column]);
}

static void print_space(FILE *text, const vw_shape *shape, const vw_description *description) {
    (void)fprintf(text, "%s\nspace directions:%s",
                  description->oriented ? "space: left-posterior-superior" : "space dimension: 3",
                  shape->channels > 1 ? " none" : "");
    for (int axis = 0; axis < 3; axis++)
        print_vector(text, description->affine, axis);
    (void)fprintf(text, "%s\nspace origin:", shape->times > 1 ? " none" : "");
    print_vector(text, description->affine, 3);
    (void)fputs(description->spacing_mm[0] > 0 ? "\nspace units: \"mm\" \"mm\" \"mm\"\n" : "\n",
                text);
}

vw_status vw_nrrd_header(const vw_values *values, char **bytes, size_t *size) {
    const vw_shape *shape = &values->shape;
    char note[VW_NOTE_SIZE];
    FILE *text = open_memstream(bytes, size);
    if (!text)
        return vw_no_memory();
    (void)fprintf(text, "NRRD0004\ntype: %s\nendian: little\nencoding: raw\n",
                  shape->type == VW_F64   ? "double"
                  : shape->type == VW_F32 ? "float"
                                          : vw_type_name(shape->type));
    print_axes(text, shape);
    print_space(text, shape, &values->description);
    if (values->description.time_step_s > 0)
        (void)fprintf(text, "time_step_s:=%.17g\n", values->description.time_step_s);
    vw_note_write(&values->description, note);
    (void)fprintf(text, "%svoxwire:=%s\n\n", shape->labels ? "labels:=true\n" : "", note);
    return fclose(text) == 0 ? vw_ok() : vw_no_memory();
}
