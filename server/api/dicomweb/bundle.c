#include "server/api/dicomweb/bundle.h"

#include "server/store/journal.h"

#include <archive.h>
#include <archive_entry.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static vw_status put(vw_bundle *bundle, vw_buffer *piece) {
    if (!piece)
        return vw_no_memory();
    bundle->size += piece->size;
    STAILQ_INSERT_TAIL(bundle->pieces, piece, link);
    return vw_ok();
}

static la_ssize_t put_zipped(__attribute__((unused)) struct archive *zip, void *bundle,
                             const void *bytes, size_t size) {
    return VW_FAILED(put(bundle, vw_buffer_copy(bytes, size))) ? -1 : (la_ssize_t)size;
}

static bool open_zip(vw_bundle *bundle) {
    bundle->zip = archive_write_new();
    return bundle->zip && archive_write_set_format_zip(bundle->zip) == ARCHIVE_OK &&
           archive_write_zip_set_compression_store(bundle->zip) == ARCHIVE_OK &&
           archive_write_set_bytes_per_block(bundle->zip, 0) == ARCHIVE_OK &&
           archive_write_open(bundle->zip, bundle, NULL, put_zipped, NULL) == ARCHIVE_OK;
}

static vw_status add_entry(vw_bundle *bundle, const char *name, const void *bytes, size_t size) {
    if (!bundle->zip && !open_zip(bundle))
        return vw_no_memory();
    struct archive_entry *entry = archive_entry_new();
    if (!entry)
        return vw_no_memory();
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, AE_IFREG | 0600);
    archive_entry_set_size(entry, (la_int64_t)size);
    archive_entry_set_mtime(entry, time(NULL), 0);
    bool written = archive_write_header(bundle->zip, entry) == ARCHIVE_OK &&
                   archive_write_data(bundle->zip, bytes, size) == (la_ssize_t)size;
    archive_entry_free(entry);
    return written ? vw_ok() : vw_no_memory();
}

static vw_status name_whole(vw_bundle *bundle, const char *type) {
    if (bundle->packing != VW_PARTS) {
        (void)snprintf(bundle->type, sizeof bundle->type, "%s",
                       bundle->packing == VW_ZIP ? "application/zip" : type);
        return vw_ok();
    }
    VW_TRY(vw_random_hex(bundle->boundary, sizeof bundle->boundary - 1));
    (void)snprintf(bundle->type, sizeof bundle->type, VW_MULTIPART "; type=\"%.*s\"; boundary=%s",
                   (int)strcspn(type, ";"), type, bundle->boundary);
    return vw_ok();
}

vw_status vw_bundle_add(vw_bundle *bundle, const char *type, const char *name, const void *bytes,
                        size_t size) {
    bool first = bundle->count++ == 0;
    if (first)
        VW_TRY(name_whole(bundle, type));
    if (bundle->packing == VW_ZIP)
        return add_entry(bundle, name, bytes, size);
    if (bundle->packing == VW_JSON_ARRAY)
        VW_TRY(put(bundle, vw_buffer_copy(first ? "[" : ",", 1)));
    if (bundle->packing == VW_PARTS)
        VW_TRY(put(bundle,
                   vw_buffer_format(
                       "%s--%s\r\nContent-Type: %s\r\nContent-Length: %zu\r\n%s%s%s\r\n",
                       first ? "" : "\r\n", bundle->boundary, type, size,
                       name ? "Content-Location: " : "", name ? name : "", name ? "\r\n" : "")));
    return put(bundle, vw_buffer_copy(bytes, size));
}

vw_status vw_bundle_add_attributes(vw_bundle *bundle, const char *type, const json_t *attributes) {
    char *text = strcmp(type, VW_DICOM_XML) == 0
                     ? vw_native_xml(attributes)
                     : json_dumps(attributes, JSON_COMPACT | JSON_SORT_KEYS);
    vw_status status =
        text ? vw_bundle_add(bundle, type, NULL, text, strlen(text)) : vw_no_memory();
    free(text);
    return status;
}

vw_status vw_bundle_end(vw_bundle *bundle) {
    switch (bundle->packing) {
    case VW_PARTS:
        return put(bundle, vw_buffer_format("\r\n--%s--\r\n", bundle->boundary));
    case VW_JSON_ARRAY:
        return put(bundle, vw_buffer_copy("]", 1));
    case VW_ZIP:
        return archive_write_close(bundle->zip) == ARCHIVE_OK ? vw_ok() : vw_no_memory();
    default:
        return vw_ok();
    }
}

void vw_bundle_free(vw_bundle *bundle) {
    // Freeing closes an unfinished archive, which writes its end.
    vw_buffers unwanted = STAILQ_HEAD_INITIALIZER(unwanted);
    bundle->pieces = &unwanted;
    archive_write_free(bundle->zip);
    vw_buffers_clear(&unwanted);
    bundle->pieces = NULL;
}

void vw_read_wishes(const vw_visit *visit, vw_wishes *wishes) {
    const char *parameter = vw_http_parameter(visit->exchange, "accept");
    vw_parse_accept(parameter ? parameter : vw_http_header(visit->exchange, "Accept"), wishes);
}

vw_status vw_choose_model(const vw_visit *visit, const char **type) {
    vw_wishes wishes;
    vw_read_wishes(visit, &wishes);
    for (const vw_wish *wish = wishes.at; wish < wishes.at + wishes.count; wish++) {
        bool json = vw_range_holds(wish->type, VW_DICOM_JSON) ||
                    vw_range_holds(wish->type, "application/json");
        *type = json ? VW_DICOM_JSON : VW_DICOM_XML;
        if (json || vw_range_holds(wish->type, VW_DICOM_XML) ||
            (vw_range_holds(wish->type, VW_MULTIPART) &&
             vw_range_holds(wish->part_type, VW_DICOM_XML)))
            return vw_ok();
    }
    return vw_fail(VW_UNSUPPORTED, "attributes come as " VW_DICOM_JSON " or " VW_DICOM_XML);
}

typedef struct listing {
    vw_stream stream;
    vw_bundle bundle;
    const char *type;
    json_t *attributes;
} listing;

static vw_status write_listing(vw_stream *stream, vw_buffers *pieces) {
    listing *self = VW_OWNER(stream, listing, stream);
    self->bundle.pieces = pieces;
    stream->ended = true;
    if (self->bundle.packing == VW_ALONE)
        return vw_bundle_add_attributes(&self->bundle, self->type, self->attributes);
    for (size_t i = 0; i < json_array_size(self->attributes); i++)
        VW_TRY(vw_bundle_add_attributes(&self->bundle, self->type,
                                        json_array_get(self->attributes, i)));
    return vw_bundle_end(&self->bundle);
}

static void leave_listing(__attribute__((unused)) vw_stream *stream) {}

vw_status vw_answer_attributes(vw_visit *visit, int http_status, json_t *attributes) {
    // It ends with its first pieces, so it can live on the stack.
    listing self = {
        {write_listing, .close = leave_listing}, .type = VW_DICOM_JSON, .attributes = attributes};
    vw_status status = vw_choose_model(visit, &self.type);
    if (!VW_FAILED(status)) {
        bool parts = json_is_array(attributes) && strcmp(self.type, VW_DICOM_XML) == 0;
        self.bundle.packing = parts ? VW_PARTS : VW_ALONE;
        status =
            vw_http_respond_stream(visit->exchange, http_status, self.bundle.type, &self.stream);
    }
    json_decref(attributes);
    return status;
}

json_t *vw_first_value(const json_t *attributes, uint32_t tag) {
    char key[9];
    (void)snprintf(key, sizeof key, "%08X", tag);
    return json_array_get(json_object_get(json_object_get(attributes, key), "Value"), 0);
}

void vw_resource_url(const vw_visit *visit, const char *study, const char *series,
                     const char *instance, char url[VW_RESOURCE_SIZE]) {
    char base[VW_URL_SIZE];
    vw_base_url(visit, base);
    (void)snprintf(url, VW_RESOURCE_SIZE, "%s/dicom-web/studies/%.71s%s%.71s%s%.71s", base,
                   study ? study : "", series ? "/series/" : "", series ? series : "",
                   series && instance ? "/instances/" : "", series && instance ? instance : "");
    // The UIDs come from files, and the URL goes into headers.
    for (char *letter = url; *letter; letter++)
        if (*letter <= ' ' || *letter > '~')
            *letter = '_';
}
