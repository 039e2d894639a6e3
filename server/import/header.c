#include "server/import/header.h"

#include "server/disk/disk.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum { MAX_HEADER_BYTES = 1 << 24 };

static const char NAMES[] = "the names";

vw_status vw_open_with_header(vw_scan *scan, const vw_entry *entry, const char *format,
                              vw_header_reader describe, vw_original **source) {
    vw_array *array = vw_array_new(format, entry->path, entry->name);
    json_t *fields = json_object();
    *source = (vw_original *)array;
    vw_status status = array && fields ? describe(scan, entry, fields, array) : vw_no_memory();
    json_decref(fields);
    return status;
}

size_t vw_mark_bytes(const char *text) {
    return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

void vw_add_field(json_t *fields, const char *key, size_t key_length, const char *value) {
    char plain[128];
    size_t length = 0;
    for (const char *c = key; c < key + key_length && length + 1 < sizeof plain; c++)
        if (!isspace((unsigned char)*c))
            plain[length++] = (char)tolower((unsigned char)*c);
    plain[length] = '\0';
    json_object_set_new_nocheck(fields, plain, json_string_nocheck(value + strspn(value, " \t")));
}

const char *vw_field(const json_t *fields, const char *key) {
    const char *value = json_string_value(json_object_get(fields, key));
    return value ? value : "";
}

vw_status vw_read_header_text(vw_array *array, const char *list_key, vw_line_reader add_line,
                              json_t *fields) {
    FILE *file = fopen(array->header.path, "rbe");
    if (!file)
        return vw_fail_errno("cannot open");
    char *line = NULL;
    size_t room = 0;
    json_t *names = NULL;
    for (ssize_t length;
         array->header_bytes < MAX_HEADER_BYTES && (length = getline(&line, &room, file)) > 0;) {
        char *start = line + vw_mark_bytes(line);
        array->header_bytes += (size_t)length;
        while (length > 0 && isspace((unsigned char)line[length - 1]))
            line[--length] = '\0';
        start += strspn(start, " \t");
        if (names && *start)
            json_array_append_new(names, json_string_nocheck(start));
        bool goes_on = names || add_line(fields, start);
        if (!names && strncmp(vw_field(fields, list_key), "LIST", 4) == 0)
            json_object_set_new(fields, NAMES, names = json_array());
        else if (!goes_on)
            break;
    }
    free(line);
    (void)fclose(file);
    return array->header_bytes < MAX_HEADER_BYTES
               ? vw_ok()
               : vw_fail(VW_LIMIT, "a header of text may take at most 16 MiB");
}

bool vw_is_one_of(const char *word, const char *choices) {
    size_t length = strlen(word);
    for (; *choices; choices = strchr(choices, '|') + 1)
        if (strncasecmp(choices, word, length) == 0 && choices[length] == '|')
            return true;
    return false;
}

int vw_parse_numbers(const char *text, double *values, int most) {
    // Outside a vector, a comma would be a decimal one, and its halves would pass for two numbers.
    const char *separators = strchr(text, '(') ? " \t()," : " \t";
    for (int count = 0;; count++) {
        while (*text && (strchr(separators, *text) || strncmp(text, "none", 4) == 0))
            text += *text == 'n' ? 4 : 1;
        char *end = NULL;
        double value = strtod(text, &end);
        if (end == text || count == most)
            return *text ? -1 : count;
        values[count] = value;
        text = end;
    }
}

double vw_unit_mm(const char *unit) {
    static const struct {
        const char *names;
        double mm;
    } units[] = {{"m|meter|", 1000},
                 {"inch|in|", 25.4},
                 {"cm|centimeter|", 10},
                 {"mm|millimeter|", 1},
                 {"um|µm|μm|\xb5m|\\u00B5m|&#181;m|micron|microns|micrometer|", 1e-3},
                 {"nm|nanometer|", 1e-6}};
    for (size_t i = 0; i < VW_COUNT(units); i++)
        if (vw_is_one_of(unit, units[i].names))
            return units[i].mm;
    return 0;
}

vw_status vw_read_length(double size, uint32_t *length) {
    if (!(size >= 1 && size <= UINT32_MAX) || size != floor(size))
        return vw_fail(VW_INVALID, "the header gives an axis of length %g", size);
    *length = (uint32_t)size;
    return vw_ok();
}

// A pattern comes from a file, so it never reaches printf.
static json_t *expand_pattern(const char *text) {
    const char *mark = strchr(text, '%');
    char *end = NULL;
    long width = mark ? strtol(mark + 1, &end, 10) : 0;
    const char *numbers = mark && *end == 'd' ? strchr(end, ' ') : NULL;
    double range[4] = {0, 0, 1};
    if (!numbers || width < 0 || width > 32 || vw_parse_numbers(numbers, range, 4) < 2)
        return NULL;
    json_t *names = json_array();
    double count = (range[1] - range[0]) / range[2] + 1;
    for (int i = 0; i + 1 <= count && count <= VW_MAX_DIM; i++) {
        char name[PATH_MAX];
        (void)snprintf(name, sizeof name, mark[1] == '0' ? "%.*s%0*.0f%.*s" : "%.*s%*.0f%.*s",
                       (int)(mark - text), text, (int)width, range[0] + i * range[2],
                       (int)(numbers - end - 1), end + 1);
        json_array_append_new(names, json_string_nocheck(name));
    }
    return names;
}

static vw_status find_start(const vw_data_place *place, vw_data_part *part) {
    FILE *file = fopen(part->path, "rbe");
    struct stat facts;
    if (!file)
        return vw_fail_errno("cannot open");
    bool sound =
        fstat(fileno(file), &facts) == 0 && fseeko(file, (off_t)part->start, SEEK_SET) == 0;
    for (int64_t lines = 0, c; sound && lines < (int64_t)place->lines; lines += c == '\n') {
        c = getc(file);
        sound = c != EOF;
        part->start++;
    }
    (void)fclose(file);
    if (!sound || (place->skip < 0 && (uint64_t)facts.st_size < part->start + part->size))
        return vw_fail(VW_DAMAGED, "the file is cut short");
    if (place->skip < 0)
        part->start = (uint64_t)facts.st_size - part->size;
    else if (place->coding == VW_DEFLATED || place->coding == VW_BZIPPED)
        part->skip = (uint64_t)place->skip;
    else
        part->start += (uint64_t)place->skip;
    return vw_ok();
}

static bool is_gzip(const vw_data_part *part) {
    vw_stream stream = {.start = part->start};
    uint8_t first = 0;
    (void)snprintf(stream.path, PATH_MAX, "%s", part->path);
    (void)vw_stream_read(&stream, &first, 1, 0);
    vw_stream_close(&stream);
    return first == 0x1f;
}

static vw_status add_parts(vw_scan *scan, const vw_entry *entry, const json_t *names,
                           const vw_data_place *place, vw_array *array) {
    size_t count = json_array_size(names);
    if (count == 0 || vw_array_bytes(array) % count)
        return vw_fail(VW_INVALID, "its %zu data files do not divide its voxels evenly", count);
    for (size_t i = 0; i < count; i++) {
        char path[PATH_MAX];
        const char *name = json_string_value(json_array_get(names, i));
        VW_TRY(*name ? vw_scan_partner(scan, entry, name, path) : vw_path(path, "%s", entry->path));
        vw_data_part part = {path,
                             place->coding,
                             *name ? 0 : array->header_bytes,
                             0,
                             vw_array_bytes(array) / count,
                             entry->depth == 0};
        VW_TRY(find_start(place, &part));
        array->data.gzipped = count == 1 && place->coding == VW_DEFLATED && is_gzip(&part);
        if (count > 1 || (place->coding != VW_PLAIN && !array->data.gzipped)) {
            VW_TRY(vw_array_append(scan, array, &part));
            continue;
        }
        memcpy(array->data.path, path, PATH_MAX);
        array->data.start = part.start;
        array->offset = part.skip;
    }
    return vw_array_check(array);
}

vw_status vw_find_data(vw_scan *scan, const vw_entry *entry, const json_t *fields,
                       const vw_data_place *place, vw_array *array) {
    if (vw_shape_problem(&array->source.shape))
        return vw_array_check(array);
    if (!(place->lines >= 0 && place->lines < 0x1p53 && place->skip < 0x1p53 &&
          place->skip >= (place->coding == VW_PLAIN ? -1 : 0)))
        return vw_fail(VW_INVALID, "the header's count of lines or bytes to skip makes no sense");
    array->wide &= place->coding != VW_DECIMAL;
    json_t *names = json_incref(json_object_get(fields, NAMES));
    names = names ? names : expand_pattern(place->file);
    names = names ? names : json_pack("[o]", json_string_nocheck(place->file));
    vw_status status = add_parts(scan, entry, names, place, array);
    json_decref(names);
    return status;
}
