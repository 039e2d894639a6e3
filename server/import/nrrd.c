// Imports NRRD files, with attached or detached data, in every encoding of the standard.
#include "server/import/geometry.h"
#include "server/import/header.h"
#include "server/import/note.h"

#include <string.h>

enum { MAX_AXES = 5 };

static bool recognises(const vw_head *head, __attribute__((unused)) const char *name) {
    const char *text = (const char *)head->bytes;
    return !head->gzipped && strncmp(text + vw_mark_bytes(text), "NRRD000", 7) == 0;
}

// The key of a key-value pair keeps its ":=". An empty line ends the header.
static bool add_line(json_t *fields, char *line) {
    const char *colon = strchr(line, ':');
    if (colon && line[0] != '#') {
        bool is_pair = colon[1] == '=';
        vw_add_field(fields, line, (size_t)(colon - line) + 2 * is_pair, colon + 1 + is_pair);
    }
    return *line;
}

static vw_status read_type(const json_t *fields, vw_array *array) {
    static const struct {
        vw_type type;
        bool wide;
        const char *names;
    } types[] = {
        {VW_U8, false, "uchar|unsigned char|uint8|uint8_t|"},
        {VW_I8, false, "signed char|int8|int8_t|"},
        {VW_U16, false, "ushort|unsigned short|unsigned short int|uint16|uint16_t|"},
        {VW_I16, false, "short|short int|signed short|signed short int|int16|int16_t|"},
        {VW_U32, false, "uint|unsigned int|uint32|uint32_t|"},
        {VW_I32, false, "int|signed int|int32|int32_t|"},
        {VW_U32, true, "ulonglong|unsigned long long|unsigned long long int|uint64|uint64_t|"},
        {VW_I32, true,
         "longlong|long long|long long int|signed long long|signed long long int|int64|int64_t|"},
        {VW_F32, false, "float|"},
        {VW_F64, false, "double|"},
    };
    const char *endian = vw_field(fields, "endian");
    array->big_endian = vw_is_one_of(endian, "big|");
    for (size_t i = 0; i < VW_COUNT(types); i++)
        if (vw_is_one_of(vw_field(fields, "type"), types[i].names)) {
            array->source.shape.type = types[i].type;
            array->wide = types[i].wide;
            return types[i].type < VW_U16 ||
                           vw_is_one_of(vw_field(fields, "encoding"), "ascii|text|txt|") ||
                           vw_is_one_of(endian, "big|little|")
                       ? vw_ok()
                       : vw_fail(VW_INVALID, "the header gives no byte order");
        }
    return vw_fail(VW_UNSUPPORTED, "NRRD type \"%s\" is not supported", vw_field(fields, "type"));
}

// Axes are taken as: channels if the first is not spatial, up to three of space, then time.
static vw_status read_sizes(const json_t *fields, vw_shape *shape, int *first_spatial) {
    double sizes[MAX_AXES];
    double declared = 0;
    char kind[32] = "domain";
    int count = vw_parse_numbers(vw_field(fields, "sizes"), sizes, MAX_AXES);
    vw_parse_numbers(vw_field(fields, "dimension"), &declared, 1);
    (void)sscanf(vw_field(fields, "kinds"), "%31s", kind);
    *first_spatial = !vw_is_one_of(kind, "domain|space|???|none|") ||
                     strncmp(vw_field(fields, "spacedirections"), "none", 4) == 0;
    if (count <= *first_spatial || count != declared || count > 4 + *first_spatial)
        return vw_fail(VW_INVALID, "the header's dimension and sizes describe no volume");
    uint32_t *lengths[] = {&shape->channels, &shape->dims[0], &shape->dims[1], &shape->dims[2],
                           &shape->times};
    for (int axis = 0; axis < count; axis++)
        VW_TRY(vw_read_length(sizes[axis], lengths[axis + 1 - *first_spatial]));
    return vw_ok();
}

static double unit_in_mm(const json_t *fields, const char *key) {
    char unit[16] = "";
    (void)sscanf(vw_field(fields, key), "\"%15[^\"]", unit);
    return vw_unit_mm(unit) > 0 ? vw_unit_mm(unit) : 1;
}

static vw_status read_geometry(const json_t *fields, int first_spatial,
                               vw_description *description) {
    double numbers[9] = {0};
    int count = vw_parse_numbers(vw_field(fields, "spacedirections"), numbers, 9);
    if (count == 0 || count == 4) {
        double unit = unit_in_mm(fields, count ? "spaceunits" : "units");
        double spacing[MAX_AXES] = {hypot(numbers[0], numbers[1]), hypot(numbers[2], numbers[3])};
        if (count == 0 && vw_parse_numbers(vw_field(fields, "spacings"), spacing, MAX_AXES) < 0)
            return vw_fail(VW_INVALID, "the header's spacings are not numbers");
        const double *step = spacing + (count ? 0 : first_spatial);
        vw_affine_from_spacing(description,
                               (double[]){step[0] * unit, step[1] * unit, step[2] * unit});
        return vw_ok();
    }
    double origin[3] = {0};
    if ((count != 6 && count != 9) ||
        vw_parse_numbers(vw_field(fields, "spaceorigin"), origin, 3) < 0)
        return vw_fail(VW_UNSUPPORTED, "the header's space directions or origin are not 2D or 3D");
    if (count == 6)
        vw_normal3(numbers, numbers + 3, numbers + 6);
    const char *space = vw_field(fields, "space");
    bool ras = vw_is_one_of(space, "right-anterior-superior|RAS|");
    bool las = vw_is_one_of(space, "left-anterior-superior|LAS|");
    description->oriented = ras || las || vw_is_one_of(space, "left-posterior-superior|LPS|");
    double unit = unit_in_mm(fields, "spaceunits");
    const double to_lps[3] = {ras ? -unit : unit, ras || las ? -unit : unit, unit};
    for (int i = 0; i < 3; i++)
        for (int axis = 0; axis < 4; axis++)
            description->affine[i][axis] =
                to_lps[i] * (axis < 3 ? numbers[3 * axis + i] : origin[i]);
    vw_spacing_from_affine(description);
    if (count == 6)
        description->spacing_mm[2] = 0;
    return vw_ok();
}

static vw_status find_voxels(vw_scan *scan, const vw_entry *entry, const json_t *fields,
                             vw_array *array) {
    static const char *const encodings[] = {[VW_PLAIN] = "raw|",
                                            [VW_DEFLATED] = "gzip|gz|",
                                            [VW_BZIPPED] = "bzip2|bz2|",
                                            [VW_DECIMAL] = "ascii|text|txt|",
                                            [VW_HEXADECIMAL] = "hex|"};
    vw_data_place place = {.file = vw_field(fields, "datafile")};
    vw_parse_numbers(vw_field(fields, "byteskip"), &place.skip, 1);
    vw_parse_numbers(vw_field(fields, "lineskip"), &place.lines, 1);
    while (!vw_is_one_of(vw_field(fields, "encoding"), encodings[place.coding]))
        if (++place.coding == VW_COUNT(encodings))
            return vw_fail(VW_UNSUPPORTED, "NRRD encoding \"%s\" is not supported",
                           vw_field(fields, "encoding"));
    return vw_find_data(scan, entry, fields, &place, array);
}

static vw_status describe(vw_scan *scan, const vw_entry *entry, json_t *fields, vw_array *array) {
    vw_original *source = &array->source;
    int first_spatial = 0;
    VW_TRY(vw_read_header_text(array, "datafile", add_line, fields));
    VW_TRY(read_type(fields, array));
    VW_TRY(read_sizes(fields, &source->shape, &first_spatial));
    VW_TRY(read_geometry(fields, first_spatial, &source->description));
    vw_note_read(vw_field(fields, "voxwire:="), &source->description);
    vw_parse_numbers(vw_field(fields, "time_step_s:="), &source->description.time_step_s, 1);
    // 3D Slicer describes each segment of a segmentation.
    source->shape.labels = source->shape.channels == 1 &&
                           (*vw_field(fields, "labels:=") || *vw_field(fields, "segment0_id:="));
    return find_voxels(scan, entry, fields, array);
}

static vw_status open_nrrd(vw_scan *scan, const vw_entry *entry,
                           __attribute__((unused)) const vw_head *head, vw_original **source) {
    return vw_open_with_header(scan, entry, "nrrd", describe, source);
}

const vw_importer vw_nrrd_importer = {.recognises = recognises, .open = open_nrrd};
