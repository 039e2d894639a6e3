// WADO-RS: instances, their metadata, frames and bulk data.
#include "protocol/portable.h"
#include "server/api/dicomweb/retrieval.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Frees the bytes.
static vw_status add_bytes(vw_retrieval *self, const char *type, const char *syntax,
                           const char *name, uint8_t *bytes, size_t size) {
    char full_type[3 * VW_MEDIA_SIZE];
    (void)snprintf(full_type, sizeof full_type, "%s; transfer-syntax=%s", type,
                   syntax ? syntax : VW_EXPLICIT_LITTLE_ENDIAN);
    vw_status status = vw_bundle_add(&self->bundle, full_type, name, bytes, size);
    free(bytes);
    return status;
}

// The media type of a compressed frame, by PS3.18, table 8.7.3-5.
static const char *type_of_codestream(const char *syntax) {
    static const char *const prefixes[][2] = {
        {"1.2.840.10008.1.2.4.5", "image/jpeg"},  {"1.2.840.10008.1.2.4.70", "image/jpeg"},
        {"1.2.840.10008.1.2.4.8", "image/jls"},   {"1.2.840.10008.1.2.4.9", "image/jp2"},
        {"1.2.840.10008.1.2.4.20", "image/jphc"}, {"1.2.840.10008.1.2.5", "image/dicom-rle"},
    };
    for (size_t i = 0; i < VW_COUNT(prefixes); i++)
        if (strncmp(syntax, prefixes[i][0], strlen(prefixes[i][0])) == 0)
            return prefixes[i][1];
    return VW_OCTETS;
}

// Whether the wish is for this type in this packing.
static bool wants(const vw_wish *wish, vw_packing packing, const char *type) {
    if (packing == VW_PARTS)
        return vw_range_holds(wish->type, VW_MULTIPART) && vw_range_holds(wish->part_type, type);
    return vw_range_holds(wish->type, packing == VW_ZIP ? "application/zip" : type);
}

// Sets `syntax` to the instance's own compressed one, or to NULL for Explicit VR Little Endian.
static bool can_grant(const vw_retrieval *self, const vw_wish *wish, vw_packing packing,
                      const char **syntax) {
    const char *held = self->instance->compressed_syntax;
    bool plain = wants(wish, packing, self->type);
    bool any = strcmp(wish->syntax, "*") == 0;
    bool coded = held && self->frames && !plain && wants(wish, packing, type_of_codestream(held));
    bool as_held = held && (any || strcmp(wish->syntax, held) == 0 || (coded && !*wish->syntax));
    *syntax = as_held ? held : NULL;
    return as_held ? plain || coded
                   : plain && (any || !*wish->syntax ||
                               strcmp(wish->syntax, VW_EXPLICIT_LITTLE_ENDIAN) == 0);
}

static vw_status choose_syntax(const vw_retrieval *self, const char **syntax) {
    for (int i = 0; i < self->wishes.count; i++)
        if (can_grant(self, &self->wishes.at[i], self->bundle.packing, syntax))
            return vw_ok();
    return vw_fail(VW_UNSUPPORTED,
                   "this comes as %s in " VW_EXPLICIT_LITTLE_ENDIAN ", or with transfer-syntax=* "
                   "as it is held",
                   self->type);
}

static vw_status choose_packing(vw_retrieval *self, const char *type, bool single, bool zip) {
    const char *syntax = NULL;
    self->type = type;
    const vw_packing packings[] = {VW_PARTS, single ? VW_ALONE : VW_PARTS, zip ? VW_ZIP : VW_PARTS};
    for (int i = 0; i < self->wishes.count; i++)
        for (size_t j = 0; j < VW_COUNT(packings); j++) {
            self->bundle.packing = packings[j];
            if (can_grant(self, &self->wishes.at[i], packings[j], &syntax))
                return vw_ok();
        }
    return choose_syntax(self, &syntax);
}

static vw_status add_file(vw_retrieval *self) {
    const char *syntax = NULL;
    uint8_t *bytes = NULL;
    size_t size = 0;
    VW_TRY(choose_syntax(self, &syntax));
    vw_status status = vw_series_file(self->series, self->index,
                                      syntax ? VW_EXPLICIT : VW_UNCOMPRESSED, &bytes, &size);
    if (status.code == VW_UNSUPPORTED && !syntax) { // video, which PS3.18 lets pass as it is
        syntax = self->instance->compressed_syntax;
        status = vw_series_file(self->series, self->index, VW_EXPLICIT, &bytes, &size);
    }
    VW_TRY(status);
    char name[VW_UID_SIZE + 32];
    const char *uid = self->instance->uid;
    (void)snprintf(name, sizeof name, "%06zu-%s.dcm", self->bundle.count + 1,
                   vw_is_uid(uid) ? uid : "");
    return add_bytes(self, VW_DICOM, syntax, self->bundle.packing == VW_ZIP ? name : self->url,
                     bytes, size);
}

static const vw_retriever files = {NULL, add_file};

// A refusal must come before the answer has begun.
static vw_status check_all(const vw_retrieval *answering) {
    vw_retrieval *self = NULL;
    VW_TRY(vw_retrieval_open(answering->visit, &self));
    self->type = answering->type;
    self->bundle.packing = answering->bundle.packing;
    const char *syntax = NULL;
    vw_status status = vw_ok();
    while (self->instance && !VW_FAILED(status = choose_syntax(self, &syntax)) &&
           !VW_FAILED(status = vw_retrieval_step(self))) {
    }
    vw_retrieval_close(self);
    return status;
}

vw_status vw_get_instances(vw_visit *visit) {
    vw_retrieval *self = NULL;
    VW_TRY(vw_retrieval_open(visit, &self));
    vw_status status = choose_packing(self, VW_DICOM, *visit->instance, true);
    if (VW_FAILED(status) && !VW_FAILED(choose_packing(self, VW_OCTETS, false, false))) {
        vw_retrieval_close(self);
        return vw_get_bulk(visit);
    }
    // Where one instance is held compressed as wished, others may not be.
    if (!VW_FAILED(status) && self->instance->compressed_syntax)
        status = check_all(self);
    return vw_retrieval_answer(self, &files, status);
}

vw_status vw_answer_zipped(vw_visit *visit, vw_series *series) {
    vw_retrieval *self = NULL;
    vw_status status = vw_retrieval_open(visit, &self);
    if (!self) {
        vw_series_close(series);
        return status;
    }
    vw_parse_accept("application/zip; transfer-syntax=*", &self->wishes);
    self->type = VW_DICOM;
    self->bundle.packing = VW_ZIP;
    self->series = series;
    self->end = vw_series_count(series);
    self->instance = vw_series_instance(series, 0);
    return vw_retrieval_answer(self, &files, status);
}

static vw_status add_frame(vw_retrieval *self) {
    const char *syntax = NULL;
    uint8_t *bytes = NULL;
    size_t size = 0;
    uint32_t frame = vw_retrieval_frame(self);
    VW_TRY(choose_syntax(self, &syntax));
    VW_TRY(vw_series_frame(self->series, self->index, frame, syntax ? VW_EXPLICIT : VW_UNCOMPRESSED,
                           &bytes, &size));
    char url[VW_RESOURCE_SIZE + 32];
    (void)snprintf(url, sizeof url, "%s/frames/%u", self->url, frame + 1);
    return add_bytes(self, syntax ? type_of_codestream(syntax) : VW_OCTETS, syntax, url, bytes,
                     size);
}

vw_status vw_get_frames(vw_visit *visit) {
    static const vw_retriever frames = {NULL, add_frame};
    vw_retrieval *self = NULL;
    VW_TRY(vw_retrieval_open(visit, &self));
    return vw_retrieval_answer(
        self, &frames, choose_packing(self, VW_OCTETS, json_array_size(self->frames) == 1, false));
}

static vw_status add_metadata(vw_retrieval *self) {
    char url[VW_RESOURCE_SIZE + 16];
    (void)snprintf(url, sizeof url, "%s/bulkdata", self->url);
    VW_TRY(vw_series_metadata(self->series, self->index, url, &self->attributes));
    return vw_bundle_add_attributes(&self->bundle, self->type, self->attributes);
}

vw_status vw_get_metadata(vw_visit *visit) {
    static const vw_retriever metadata = {NULL, add_metadata};
    vw_retrieval *self = NULL;
    const char *type = NULL;
    VW_TRY(vw_choose_model(visit, &type));
    VW_TRY(vw_retrieval_open(visit, &self));
    self->type = type;
    self->bundle.packing = strcmp(type, VW_DICOM_XML) == 0 ? VW_PARTS : VW_JSON_ARRAY;
    return vw_retrieval_answer(self, &metadata, vw_ok());
}

static void collect_paths(json_t *attributes, json_t *paths) {
    const char *tag = NULL;
    json_t *attribute = NULL;
    json_object_foreach (attributes, tag, attribute) {
        const json_t *values = json_object_get(attribute, "Value");
        json_array_append(paths, json_object_get(attribute, "BulkDataURI"));
        for (size_t i = 0; i < json_array_size(values); i++)
            collect_paths(json_array_get(values, i), paths);
    }
}

static vw_status list_bulk(vw_retrieval *self) {
    self->list = json_array();
    if (self->visit->rest) {
        json_array_append_new(self->list, json_sprintf("/%s", self->visit->rest));
    } else {
        VW_TRY(vw_series_metadata(self->series, self->index, "", &self->attributes));
        collect_paths(self->attributes, self->list);
    }
    self->items = json_array_size(self->list);
    return vw_ok();
}

static vw_status add_bulk(vw_retrieval *self) {
    const char *path = json_string_value(json_array_get(self->list, self->item));
    uint8_t *bytes = NULL;
    size_t size = 0;
    VW_TRY(vw_series_bulk(self->series, self->index, path + 1, &bytes, &size));
    char url[2 * VW_RESOURCE_SIZE];
    (void)snprintf(url, sizeof url, "%s/bulkdata%s", self->url, path);
    return add_bytes(self, VW_OCTETS, NULL, url, bytes, size);
}

vw_status vw_get_bulk(vw_visit *visit) {
    static const vw_retriever bulk = {list_bulk, add_bulk};
    vw_retrieval *self = NULL;
    VW_TRY(vw_retrieval_open(visit, &self));
    return vw_retrieval_answer(self, &bulk, choose_packing(self, VW_OCTETS, visit->rest, false));
}
