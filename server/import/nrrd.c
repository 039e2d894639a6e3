// Imports NRRD files, with attached or detached data, raw or gzipped.
#include "server/import/array.h"
#include "server/import/geometry.h"
#include "server/import/note.h"
#include "server/import/scan.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum { MAX_AXES = 5, MAX_HEADER_BYTES = 1 << 24 };

static bool recognises(const vw_head *head, __attribute__((unused)) const char *name) {
    return !head->gzipped && memcmp(head->bytes, "NRRD000", 7) == 0;
}

// Field names lose their spaces, since both "data file" and "datafile" are right. The keys of
// key-value pairs get a leading '='.
static void add_line(json_t *fields, char *line) {
    char *colon = strchr(line, ':');
    char key[128] = "=";
    if (!colon || line[0] == '#')
        return;
    size_t length = colon[1] == '=';
    for (const char *c = line; c < colon && length + 1 < sizeof key; c++)
        if (*c != ' ')
            key[length++] = (char)tolower((unsigned char)*c);
    const char *value = colon + 1 + strspn(colon + 1, "= \t");
    json_object_set_new_nocheck(fields, key, json_string_nocheck(value));
}

static vw_status read_fields(vw_array *array, json_t *fields) {
    FILE *file = fopen(array->header.path, "rbe");
    if (!file)
        return vw_fail_errno("cannot open");
    char *line = NULL;
    size_t room = 0;
    for (ssize_t length;
         array->header_bytes < MAX_HEADER_BYTES && (length = getline(&line, &room, file)) > 0;) {
        array->header_bytes += (size_t)length;
        while (length > 0 && isspace((unsigned char)line[length - 1]))
            line[--length] = '\0';
        if (length == 0)
            break;
        add_line(fields, line);
    }
    free(line);
    (void)fclose(file);
    return array->header_bytes < MAX_HEADER_BYTES
               ? vw_ok()
               : vw_fail(VW_LIMIT, "a NRRD header may take at most 16 MiB");
}

static const char *field(const json_t *fields, const char *key) {
    const char *value = json_string_value(json_object_get(fields, key));
    return value ? value : "";
}

// Whether `word` is one of the `choices`, which each end with '|'.
static bool is_one_of(const char *word, const char *choices) {
    size_t length = strlen(word);
    for (; *choices; choices = strchr(choices, '|') + 1)
        if (strncasecmp(choices, word, length) == 0 && choices[length] == '|')
            return true;
    return false;
}

// Reads numbers and vectors' components alike, and skips "none". Returns how many there were.
static int read_numbers(const char *text, double *values, int most) {
    for (int count = 0;; count++) {
        while (*text && (strchr(" \t(),", *text) || strncmp(text, "none", 4) == 0))
            text += *text == 'n' ? 4 : 1;
        char *end = NULL;
        double value = strtod(text, &end);
        if (end == text || count == most)
            return *text ? -1 : count;
        values[count] = value;
        text = end;
    }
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
    const char *endian = field(fields, "endian");
    array->big_endian = is_one_of(endian, "big|");
    for (size_t i = 0; i < VW_COUNT(types); i++)
        if (is_one_of(field(fields, "type"), types[i].names)) {
            array->source.shape.type = types[i].type;
            array->wide = types[i].wide;
            return types[i].type < VW_U16 || is_one_of(endian, "big|little|")
                       ? vw_ok()
                       : vw_fail(VW_INVALID, "the header gives no byte order");
        }
    return vw_fail(VW_UNSUPPORTED, "NRRD type \"%s\" is not supported", field(fields, "type"));
}

// Axes are taken as: channels if the first is not spatial, up to three of space, then time.
static vw_status read_sizes(const json_t *fields, vw_shape *shape, int *first_spatial) {
    double sizes[MAX_AXES];
    double declared = 0;
    char kind[32] = "domain";
    int count = read_numbers(field(fields, "sizes"), sizes, MAX_AXES);
    read_numbers(field(fields, "dimension"), &declared, 1);
    (void)sscanf(field(fields, "kinds"), "%31s", kind);
    *first_spatial = !is_one_of(kind, "domain|space|???|none|") ||
                     strncmp(field(fields, "spacedirections"), "none", 4) == 0;
    if (count <= *first_spatial || count != declared || count > 4 + *first_spatial)
        return vw_fail(VW_INVALID, "the header's dimension and sizes describe no volume");
    uint32_t *lengths[] = {&shape->channels, &shape->dims[0], &shape->dims[1], &shape->dims[2],
                           &shape->times};
    for (int axis = 0; axis < count; axis++) {
        if (!(sizes[axis] >= 1 && sizes[axis] <= UINT32_MAX) || sizes[axis] != floor(sizes[axis]))
            return vw_fail(VW_INVALID, "the header gives an axis of length %g", sizes[axis]);
        *lengths[axis + 1 - *first_spatial] = (uint32_t)sizes[axis];
    }
    return vw_ok();
}

static double unit_in_mm(const json_t *fields, const char *key) {
    char unit[16] = "";
    (void)sscanf(field(fields, key), "\"%15[^\"]", unit);
    return is_one_of(unit, "m|")                      ? 1000
           : is_one_of(unit, "cm|")                   ? 10
           : is_one_of(unit, "um|µm|micron|microns|") ? 1e-3
           : is_one_of(unit, "nm|")                   ? 1e-6
                                                      : 1;
}

static vw_status read_geometry(const json_t *fields, int first_spatial,
                               vw_description *description) {
    double numbers[9] = {0};
    int count = read_numbers(field(fields, "spacedirections"), numbers, 9);
    if (count == 0 || count == 4) {
        double unit = unit_in_mm(fields, count ? "spaceunits" : "units");
        double spacing[MAX_AXES] = {hypot(numbers[0], numbers[1]), hypot(numbers[2], numbers[3])};
        if (count == 0)
            read_numbers(field(fields, "spacings"), spacing, MAX_AXES);
        const double *step = spacing + (count ? 0 : first_spatial);
        vw_affine_from_spacing(description,
                               (double[]){step[0] * unit, step[1] * unit, step[2] * unit});
        return vw_ok();
    }
    double origin[3] = {0};
    if ((count != 6 && count != 9) || read_numbers(field(fields, "spaceorigin"), origin, 3) < 0)
        return vw_fail(VW_UNSUPPORTED, "the header's space directions or origin are not 2D or 3D");
    if (count == 6)
        vw_normal3(numbers, numbers + 3, numbers + 6);
    const char *space = field(fields, "space");
    bool ras = is_one_of(space, "right-anterior-superior|RAS|");
    bool las = is_one_of(space, "left-anterior-superior|LAS|");
    description->oriented = ras || las || is_one_of(space, "left-posterior-superior|LPS|");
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
    const char *encoding = field(fields, "encoding");
    const char *name = field(fields, "datafile");
    double skip[2] = {0};
    array->data.gzipped = is_one_of(encoding, "gzip|gz|");
    if (!array->data.gzipped && !is_one_of(encoding, "raw|"))
        return vw_fail(VW_UNSUPPORTED, "NRRD encoding \"%s\" is not supported", encoding);
    read_numbers(field(fields, "byteskip"), &skip[0], 1);
    read_numbers(field(fields, "lineskip"), &skip[1], 1);
    if (!(skip[0] >= 0 && skip[0] < 0x1p53) || skip[1] != 0)
        return vw_fail(VW_UNSUPPORTED, "NRRD line skips and negative byte skips are not supported");
    array->offset = (uint64_t)skip[0];
    if (*name)
        return vw_scan_partner(scan, entry, name + (strncmp(name, "./", 2) == 0 ? 2 : 0),
                               array->data.path);
    array->data.start = array->header_bytes;
    return vw_ok();
}

static vw_status describe(vw_scan *scan, const vw_entry *entry, json_t *fields, vw_array *array) {
    vw_original *source = &array->source;
    int first_spatial = 0;
    VW_TRY(read_fields(array, fields));
    VW_TRY(read_type(fields, array));
    VW_TRY(read_sizes(fields, &source->shape, &first_spatial));
    VW_TRY(read_geometry(fields, first_spatial, &source->description));
    VW_TRY(find_voxels(scan, entry, fields, array));
    vw_note_read(field(fields, "=voxwire"), &source->description);
    read_numbers(field(fields, "=time_step_s"), &source->description.time_step_s, 1);
    // 3D Slicer describes each segment of a segmentation.
    source->shape.labels = source->shape.channels == 1 &&
                           (*field(fields, "=labels") || *field(fields, "=segment0_id"));
    return vw_array_check(array);
}

static vw_status open_nrrd(vw_scan *scan, const vw_entry *entry,
                           __attribute__((unused)) const vw_head *head, vw_original **source) {
    vw_array *array = vw_array_new("nrrd", entry->path, entry->name);
    json_t *fields = json_object();
    *source = (vw_original *)array;
    vw_status status = array && fields ? describe(scan, entry, fields, array) : vw_no_memory();
    json_decref(fields);
    return status;
}

const vw_importer vw_nrrd_importer = {.recognises = recognises, .open = open_nrrd};
