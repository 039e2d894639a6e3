// Packs the items of a DICOMweb response into the pieces of its body.
#pragma once

#include "server/api/route.h"
#include "server/net/media.h"

#define VW_DICOM "application/dicom"
#define VW_DICOM_JSON "application/dicom+json"
#define VW_DICOM_XML "application/dicom+xml"
#define VW_OCTETS "application/octet-stream"
#define VW_MULTIPART "multipart/related"

typedef enum vw_packing { VW_ALONE, VW_PARTS, VW_JSON_ARRAY, VW_ZIP } vw_packing;

// Starts zeroed but for `packing`, and must not move.
typedef struct vw_bundle {
    vw_packing packing;
    char type[256]; // of the whole, once it has an item
    size_t count;
    char boundary[33];
    struct archive *zip;
    vw_buffers *pieces; // where the next bytes go; the owner sets it
    size_t size;        // of all pieces so far
} vw_bundle;

// `name` is a part's Content-Location or a zip entry's name, and may be NULL for others.
vw_status vw_bundle_add(vw_bundle *bundle, const char *type, const char *name, const void *bytes,
                        size_t size);
// Adds DICOM JSON as the type that vw_choose_model gave.
vw_status vw_bundle_add_attributes(vw_bundle *bundle, const char *type, const json_t *attributes);
vw_status vw_bundle_end(vw_bundle *bundle);
void vw_bundle_free(vw_bundle *bundle);

// What the client accepts, by the parameter "accept" or else the header.
void vw_read_wishes(const vw_visit *visit, vw_wishes *wishes);

// Chooses VW_DICOM_JSON or VW_DICOM_XML.
vw_status vw_choose_model(const vw_visit *visit, const char **type);

// Answers with DICOM JSON in the client's model: an array of data sets, or one. Takes the
// reference.
vw_status vw_answer_attributes(vw_visit *visit, int http_status, json_t *attributes);

// The first value of an attribute in DICOM JSON, or NULL.
json_t *vw_first_value(const json_t *attributes, uint32_t tag);

// Writes the URL of a study, or of its series or instance where those are not NULL.
enum { VW_RESOURCE_SIZE = 1024 };
void vw_resource_url(const vw_visit *visit, const char *study, const char *series,
                     const char *instance, char url[VW_RESOURCE_SIZE]);

// xml.c. The Native DICOM Model of PS3.19, from malloc, or NULL.
char *vw_native_xml(const json_t *attributes);
