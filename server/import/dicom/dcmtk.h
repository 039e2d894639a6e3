// DICOM files through DCMTK, for C. A file and its items belong to one thread at a time.
//
// A tag is group << 16 | element. Every function takes a NULL item as an empty one.
#pragma once

#include "protocol/status.h"

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct vw_dicom vw_dicom;
typedef struct vw_item vw_item; // a data set, or an item of a sequence

typedef enum vw_pixel_coding {
    VW_PIXELS_ABSENT,
    VW_PIXELS_NATIVE,
    VW_PIXELS_JPEG2000, // HTJ2K too
    VW_PIXELS_ENCAPSULATED,
    VW_PIXELS_UNKNOWN, // in a transfer syntax that has no decoder here, such as video
} vw_pixel_coding;

typedef struct vw_pixel_facts {
    vw_pixel_coding coding;
    const char *syntax; // its UID; static
    bool is_image;      // by its SOP class
    bool is_float, big_endian;
    bool may_be_lossy, is_lossy; // by its transfer syntax
    uint64_t native_bytes;
    uint64_t native_offset; // in the file, if they lie there little-endian; otherwise 0
} vw_pixel_facts;

// The paths that DCMTK was built with, the standard's first, with colons between.
const char *vw_dicom_dictionaries(void);

// Leaves large values on the disk. After a failure *file, unless NULL, holds what came before the
// fault, and must be closed too.
vw_status vw_dicom_open(const char *path, vw_dicom **file);
// The same for bytes, which are copied.
vw_status vw_dicom_parse(const void *bytes, size_t size, vw_dicom **file);
void vw_dicom_close(vw_dicom *file);

vw_item *vw_dicom_root(vw_dicom *file);
vw_pixel_facts vw_dicom_inspect(vw_dicom *file);

// Writes the file again, in its transfer syntax, without its pixel data. The bytes are from malloc.
vw_status vw_dicom_header(vw_dicom *file, uint8_t **bytes, size_t *size);

// The attributes without the pixel data, in a form that does not depend on the transfer syntax.
// The file loses its group lengths and offset tables.
vw_status vw_dicom_canonical(vw_dicom *file, uint8_t **bytes, size_t *size);

// Replaces the pixel data by native samples. `as_rgb` declares them interleaved red, green and
// blue.
vw_status vw_dicom_set_pixels(vw_dicom *file, const void *samples, size_t size, bool is_float,
                              bool as_rgb);
// Writes a whole file with native pixel data, in Explicit VR Little Endian, unless `keep_syntax`
// keeps it implicit or big-endian. The bytes are from malloc.
vw_status vw_dicom_write(vw_dicom *file, bool keep_syntax, uint8_t **bytes, size_t *size);

// Native pixel data, little-endian.
vw_status vw_dicom_native(vw_dicom *file, uint64_t offset, void *bytes, size_t size);
// The bytes of one encapsulated frame, from malloc.
vw_status vw_dicom_codestream(vw_dicom *file, uint32_t frame, uint8_t **bytes, size_t *size);
// One frame of RLE, JPEG or JPEG-LS, with samples interleaved. `samples` needs one spare byte.
vw_status vw_dicom_decode(vw_dicom *file, uint32_t frame, void *samples, size_t size, bool *is_ybr);

// Returns `text`: all values, cut to fit. With a `file`, it is converted to UTF-8 where possible.
const char *vw_item_text(vw_dicom *file, vw_item *item, uint32_t tag, char *text, size_t size);
// Returns how many finite numbers came first, at most `most`.
size_t vw_item_numbers(vw_item *item, uint32_t tag, double *values, size_t most);
const uint16_t *vw_item_words(vw_item *item, uint32_t tag, size_t *count);

// The value, little-endian, from malloc.
vw_status vw_item_bytes(vw_item *item, uint32_t tag, uint8_t **bytes, size_t *size);

typedef struct vw_attribute {
    uint32_t tag, size;
    char vr[3];
    void *place; // NULL before the first
} vw_attribute;

// Steps to the item's next attribute. False after the last.
bool vw_item_step(vw_item *item, vw_attribute *attribute);

// The tag of a keyword of PS3.6, or 0.
uint32_t vw_dicom_tag(const char *keyword);

// The first item of a sequence, and the item after one. NULL where there is none.
vw_item *vw_item_first(vw_item *item, uint32_t tag);
vw_item *vw_item_next(vw_item *item);

#ifdef __cplusplus
}
#endif
