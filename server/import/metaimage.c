// Imports ITK's MetaImage files: .mha, and .mhd with its data files.
#include "server/disk/disk.h"
#include "server/import/geometry.h"
#include "server/import/header.h"

#include <string.h>

enum { MAX_AXES = 4 };

static bool recognises(const vw_head *head, const char *name) {
    const void *bytes = head->bytes;
    return !head->gzipped && (vw_has_suffix(name, ".mha") || vw_has_suffix(name, ".mhd") ||
                              memcmp(bytes, "ObjectType = Image", 18) == 0);
}

// ElementDataFile comes last.
static bool add_line(json_t *fields, char *line) {
    const char *sign = strchr(line, '=');
    if (sign)
        vw_add_field(fields, line, (size_t)(sign - line), sign + 1);
    return !json_object_get(fields, "elementdatafile");
}

// The format has several names for some fields. `keys` has NULL after them.
static const char *any_field(const json_t *fields, const char *const *keys) {
    while (keys[1] && !*vw_field(fields, *keys))
        keys++;
    return vw_field(fields, *keys);
}
#define FIELD(...) any_field(fields, (const char *[]){__VA_ARGS__, NULL})

static bool is_true(const char *text) {
    return vw_is_one_of(text, "true|t|1|");
}

static vw_status read_shape(const json_t *fields, vw_array *array, int *axes) {
    static const struct {
        const char *names;
        vw_type type;
        bool wide;
    } types[] = {{"MET_UCHAR|MET_UCHAR_ARRAY|", VW_U8, false},
                 {"MET_CHAR|MET_CHAR_ARRAY|", VW_I8, false},
                 {"MET_USHORT|MET_USHORT_ARRAY|", VW_U16, false},
                 {"MET_SHORT|MET_SHORT_ARRAY|", VW_I16, false},
                 {"MET_UINT|MET_ULONG|MET_UINT_ARRAY|", VW_U32, false},
                 {"MET_INT|MET_LONG|MET_INT_ARRAY|", VW_I32, false},
                 {"MET_ULONG_LONG|", VW_U32, true},
                 {"MET_LONG_LONG|", VW_I32, true},
                 {"MET_FLOAT|MET_FLOAT_ARRAY|", VW_F32, false},
                 {"MET_DOUBLE|MET_DOUBLE_ARRAY|", VW_F64, false}};
    vw_shape *shape = &array->source.shape;
    double sizes[MAX_AXES];
    double declared = 0;
    double channels = 1;
    *axes = vw_parse_numbers(FIELD("dimsize"), sizes, MAX_AXES);
    vw_parse_numbers(FIELD("ndims"), &declared, 1);
    vw_parse_numbers(FIELD("elementnumberofchannels"), &channels, 1);
    if (*axes < 1 || *axes != declared || !*FIELD("elementdatafile"))
        return vw_fail(VW_INVALID,
                       "the header needs NDims up to 4, a DimSize to match, and ElementDataFile");
    for (int axis = 0; axis < *axes; axis++)
        VW_TRY(vw_read_length(sizes[axis], axis < 3 ? &shape->dims[axis] : &shape->times));
    VW_TRY(vw_read_length(channels, &shape->channels));
    array->big_endian = is_true(FIELD("binarydatabyteordermsb", "elementbyteordermsb"));
    for (size_t i = 0; i < VW_COUNT(types); i++)
        if (vw_is_one_of(FIELD("elementtype"), types[i].names)) {
            shape->type = types[i].type;
            array->wide = types[i].wide;
            return vw_ok();
        }
    return vw_fail(VW_UNSUPPORTED, "ElementType \"%s\" is not supported", FIELD("elementtype"));
}

// ITK's space is LPS. It ignores AnatomicalOrientation, which is often wrong, and so does this.
static vw_status read_geometry(const json_t *fields, int axes, vw_description *description) {
    double spacing[MAX_AXES] = {0};
    double origin[MAX_AXES] = {0};
    double matrix[MAX_AXES * MAX_AXES];
    int spacings = vw_parse_numbers(FIELD("elementspacing", "elementsize"), spacing, MAX_AXES);
    int origins = vw_parse_numbers(FIELD("offset", "position", "origin"), origin, MAX_AXES);
    int entries = vw_parse_numbers(FIELD("transformmatrix", "rotation", "orientation"), matrix,
                                   MAX_AXES * MAX_AXES);
    if ((spacings && spacings < axes) || (origins && origins < axes) ||
        (entries && entries != axes * axes))
        return vw_fail(VW_INVALID,
                       "ElementSpacing, Offset or TransformMatrix is not numbers that fit NDims");
    for (int axis = axes; axis < MAX_AXES; axis++)
        spacing[axis] = 0;
    vw_affine_from_spacing(description, spacing);
    description->oriented = entries && axes >= 3;
    for (int i = 0; i < VW_MIN(axes, 3); i++) {
        description->affine[i][3] = origin[i];
        for (int axis = 0; entries && axis < VW_MIN(axes, 3); axis++)
            description->affine[i][axis] = matrix[axis * axes + i] * (spacings ? spacing[axis] : 1);
    }
    return vw_ok();
}

static vw_status describe(vw_scan *scan, const vw_entry *entry, json_t *fields, vw_array *array) {
    vw_description *description = &array->source.description;
    int axes = 0;
    VW_TRY(vw_read_header_text(array, "elementdatafile", add_line, fields));
    VW_TRY(read_shape(fields, array, &axes));
    VW_TRY(read_geometry(fields, axes, description));
    vw_parse_numbers(FIELD("elementtointensityfunctionslope"), &description->rescale.slope, 1);
    vw_parse_numbers(FIELD("elementtointensityfunctionoffset"), &description->rescale.intercept, 1);
    const char *file = FIELD("elementdatafile");
    bool is_local = vw_is_one_of(file, "local|");
    vw_data_place place = {is_local ? "" : file,
                           .coding = vw_is_one_of(FIELD("binarydata"), "false|f|0|") ? VW_DECIMAL
                                     : is_true(FIELD("compresseddata"))              ? VW_DEFLATED
                                                                                     : VW_PLAIN};
    if (place.coding == VW_PLAIN)
        vw_parse_numbers(FIELD("headersize"), &place.skip, 1);
    if (is_local && place.skip > 0) // it counts from the start of the file
        place.skip -= (double)array->header_bytes;
    return vw_find_data(scan, entry, fields, &place, array);
}

static vw_status open_metaimage(vw_scan *scan, const vw_entry *entry,
                                __attribute__((unused)) const vw_head *head, vw_original **source) {
    return vw_open_with_header(scan, entry, "metaimage", describe, source);
}

const vw_importer vw_metaimage_importer = {.recognises = recognises, .open = open_metaimage};
