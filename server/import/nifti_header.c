#include "server/import/nifti_header.h"

#include "server/import/array.h"

#include <string.h>

const int vw_nifti_datatypes[VW_TYPE_COUNT] = {2, 256, 512, 4, 768, 8, 16, 64};

typedef enum encoding { BYTE, SHORT, INT, LONG, FLOAT, DOUBLE } encoding;
static const size_t widths[] = {1, 2, 4, 8, 4, 8};

typedef union number {
    uint8_t byte;
    int16_t short_;
    int32_t int_;
    int64_t long_;
    float float_;
    double double_;
} number;

#define MEMBER(name) offsetof(vw_nifti, name), sizeof(((vw_nifti *)NULL)->name)
static const struct field {
    size_t member, size;
    struct place {
        size_t offset;
        encoding encoding;
    } in[2]; // NIfTI-1 and NIfTI-2
} fields[] = {
    {MEMBER(dim), {{40, SHORT}, {16, LONG}}},
    {MEMBER(intent_code), {{68, SHORT}, {504, INT}}},
    {MEMBER(datatype), {{70, SHORT}, {12, SHORT}}},
    {MEMBER(bitpix), {{72, SHORT}, {14, SHORT}}},
    {MEMBER(pixdim), {{76, FLOAT}, {104, DOUBLE}}},
    {MEMBER(vox_offset), {{108, FLOAT}, {168, LONG}}},
    {MEMBER(scl_slope), {{112, FLOAT}, {176, DOUBLE}}},
    {MEMBER(scl_inter), {{116, FLOAT}, {184, DOUBLE}}},
    {MEMBER(xyzt_units), {{123, BYTE}, {500, INT}}},
    {MEMBER(cal_max), {{124, FLOAT}, {192, DOUBLE}}},
    {MEMBER(cal_min), {{128, FLOAT}, {200, DOUBLE}}},
    {MEMBER(qform_code), {{252, SHORT}, {344, INT}}},
    {MEMBER(sform_code), {{254, SHORT}, {348, INT}}},
    {MEMBER(quatern), {{256, FLOAT}, {352, DOUBLE}}},
    {MEMBER(qoffset), {{268, FLOAT}, {376, DOUBLE}}},
    {MEMBER(srow), {{280, FLOAT}, {400, DOUBLE}}},
};

static const struct layout {
    int32_t size;
    size_t magic_offset, descrip_offset, magic_size;
    char magic[9];
} layouts[2] = {{VW_NIFTI1_BYTES, 344, 148, 4, "n+1"},
                {VW_NIFTI2_BYTES, 4, 240, 8, "n+2\0\r\n\032\n"}};

static double get(const uint8_t *bytes, encoding kind, bool big_endian) {
    number value = {.long_ = 0};
    memcpy(&value, bytes, widths[kind]);
    if (big_endian)
        vw_swap_bytes(&value, 1, widths[kind]);
    return (double[]){value.byte,          value.short_, value.int_,
                      (double)value.long_, value.float_, value.double_}[kind];
}

static void put(uint8_t *bytes, encoding kind, double value) {
    number stored = {.double_ = value};
    if (kind == FLOAT)
        stored.float_ = (float)value;
    else if (kind != DOUBLE)
        stored.long_ = (int64_t)value; // its first bytes are the narrower types
    memcpy(bytes, &stored, widths[kind]);
}

bool vw_nifti_parse(const uint8_t *bytes, vw_nifti *header) {
    *header = (vw_nifti){.big_endian = bytes[0] == 0};
    double size = get(bytes, INT, header->big_endian);
    if (size != VW_NIFTI1_BYTES && size != VW_NIFTI2_BYTES)
        return false;
    int index = size == VW_NIFTI2_BYTES;
    const uint8_t *magic = bytes + layouts[index].magic_offset;
    bool has_magic = magic[0] == 'n' && (magic[1] == '+' || magic[1] == 'i') &&
                     magic[2] == '1' + index && magic[3] == 0;
    header->version = has_magic ? index + 1 : 0;
    header->is_pair = !has_magic || magic[1] == 'i';
    for (const struct field *field = fields; field < fields + VW_COUNT(fields); field++) {
        struct place place = field->in[index];
        double *values = (double *)((char *)header + field->member);
        for (size_t i = 0; i < field->size / sizeof(double); i++)
            values[i] = get(bytes + place.offset + i * widths[place.encoding], place.encoding,
                            header->big_endian);
    }
    memcpy(header->descrip, bytes + layouts[index].descrip_offset, sizeof header->descrip - 1);
    if (!has_magic)
        header->qform_code = header->sform_code = header->intent_code = header->xyzt_units = 0;
    return has_magic || index == 0;
}

size_t vw_nifti_print(vw_nifti header, uint8_t bytes[VW_NIFTI2_BYTES + 4]) {
    const struct layout *layout = &layouts[header.version - 1];
    size_t size = (size_t)layout->size + 4;
    header.vox_offset = (double)size;
    memset(bytes, 0, size);
    put(bytes, INT, layout->size);
    memcpy(bytes + layout->magic_offset, layout->magic, layout->magic_size);
    memcpy(bytes + layout->descrip_offset, header.descrip, sizeof header.descrip - 1);
    for (const struct field *field = fields; field < fields + VW_COUNT(fields); field++) {
        struct place place = field->in[header.version - 1];
        const double *values = (const double *)((const char *)&header + field->member);
        for (size_t i = 0; i < field->size / sizeof(double); i++)
            put(bytes + place.offset + i * widths[place.encoding], place.encoding, values[i]);
    }
    return size;
}
