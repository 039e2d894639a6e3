// STOW-RS. Each instance is stored as it came, and is durable before the answer leaves. Upkeep
// makes volumes of them later.
#include "server/api/dicomweb/bundle.h"
#include "server/api/importer.h"
#include "server/api/upload.h"
#include "server/export/dicom_json.h"

#include <stdio.h>
#include <string.h>

enum {
    TAG_REFERENCED_SOP_CLASS_UID = 0x00081150,
    TAG_REFERENCED_SOP_INSTANCE_UID = 0x00081155,
    TAG_RETRIEVE_URL = 0x00081190,
    TAG_WARNING_REASON = 0x00081196,
    TAG_FAILURE_REASON = 0x00081197,
    TAG_ERROR_COMMENT = 0x00000902,
    PREAMBLE_BYTES = 128,
};

// Status codes of PS3.18, annex I.2, in decimal.
#define DUPLICATE_INSTANCE "273"
#define OTHER_STUDY "43264"
#define CANNOT_UNDERSTAND "49152"

typedef struct outcome {
    const vw_visit *visit;
    json_t *stored, *failed, *unknown; // the items of the response's three sequences
    bool warned;
} outcome;

// Anything else might be an archive or another format, which the importer would gladly take.
static vw_status save_part(void *context, const vw_part *part) {
    vw_upload *upload = context;
    char name[32];
    (void)snprintf(name, sizeof name, "part-%d.dcm", ++upload->parts);
    bool dicom =
        part->size > PREAMBLE_BYTES + 4 && memcmp(part->bytes + PREAMBLE_BYTES, "DICM", 4) == 0;
    return dicom ? vw_upload_save(upload, name, part) : vw_ok();
}

static const char *text_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static void note_object(outcome *self, const json_t *object) {
    const char *study = text_of(object, "study_uid");
    const char *instance = text_of(object, "sop_instance_uid");
    const char *result = text_of(object, "outcome");
    json_t *item = json_object();
    vw_dicom_json_set(item, TAG_REFERENCED_SOP_CLASS_UID, "UI", text_of(object, "sop_class_uid"));
    vw_dicom_json_set(item, TAG_REFERENCED_SOP_INSTANCE_UID, "UI", instance);
    if (strcmp(result, "refused") == 0) {
        vw_dicom_json_set(item, TAG_FAILURE_REASON, "US", OTHER_STUDY);
        json_array_append_new(self->failed, item);
        return;
    }
    char url[VW_RESOURCE_SIZE];
    vw_resource_url(self->visit, study, text_of(object, "series_uid"), instance, url);
    vw_dicom_json_set(item, TAG_RETRIEVE_URL, "UR", url);
    if (strcmp(result, "conflict") == 0) {
        vw_dicom_json_set(item, TAG_WARNING_REASON, "US", DUPLICATE_INSTANCE);
        self->warned = true;
    }
    json_array_append_new(self->stored, item);
    char detail[3 * VW_UID_SIZE];
    (void)snprintf(detail, sizeof detail, "study %.71s instance %.71s", study, instance);
    vw_audit(self->visit->service->store, &self->visit->principal, "store", detail, NULL);
}

// A part that yielded no object has no UIDs to be named by.
static void note_unknown(outcome *self, const json_t *problem) {
    const char *reason = text_of(problem, "reason");
    json_t *item = json_object();
    vw_dicom_json_set(item, TAG_ERROR_COMMENT, "LO", reason ? reason : "it is not a DICOM file");
    vw_dicom_json_set(item, TAG_FAILURE_REASON, "US", CANNOT_UNDERSTAND);
    json_array_append_new(self->unknown, item);
}

static void set_sequence(json_t *set, const char *tag, json_t *items) {
    if (json_array_size(items))
        json_object_set_new(set, tag, json_pack("{ss sO}", "vr", "SQ", "Value", items));
    json_decref(items);
}

// The study's URL, if all that was stored belongs to one.
static void set_study_url(const vw_visit *visit, const json_t *objects, json_t *response) {
    const char *study =
        *visit->study ? visit->study : text_of(json_array_get(objects, 0), "study_uid");
    for (size_t i = 0; !*visit->study && study && i < json_array_size(objects); i++)
        if (strcmp(study, text_of(json_array_get(objects, i), "study_uid")) != 0)
            study = NULL;
    char url[VW_RESOURCE_SIZE] = "";
    if (study)
        vw_resource_url(visit, study, NULL, NULL, url);
    vw_dicom_json_set(response, TAG_RETRIEVE_URL, "UR", url);
}

static vw_status answer(vw_visit *visit, size_t parts, const json_t *report) {
    outcome self = {visit, json_array(), json_array(), json_array(), false};
    const json_t *objects = json_object_get(report, "objects");
    for (size_t i = 0; i < json_array_size(objects); i++)
        note_object(&self, json_array_get(objects, i));
    for (size_t i = 0; json_array_size(objects) + i < parts; i++)
        note_unknown(&self, json_array_get(json_object_get(report, "problems"), i));
    size_t stored = json_array_size(self.stored);
    json_t *response = json_object();
    set_study_url(visit, objects, response);
    set_sequence(response, "00081198", self.failed);
    set_sequence(response, "00081199", self.stored);
    set_sequence(response, "0008119A", self.unknown);
    return vw_answer_attributes(visit,
                                !stored                         ? 409
                                : stored < parts || self.warned ? 202
                                                                : 200,
                                response);
}

static void finish(vw_upload *upload, vw_status status) {
    vw_visit *visit = upload->visit;
    int parts = upload->parts;
    if (!VW_FAILED(status) && parts == 0)
        status = vw_fail(VW_INVALID, "the request has no parts");
    json_t *report = NULL;
    const char *words[] = {"--hold", upload->folder, "--study", visit->study};
    if (!VW_FAILED(status) && upload->files > 1) { // the body counts as one
        vw_import_order order = {words, .word_count = *visit->study ? 4 : 2};
        status = vw_run_import(visit->service, &order, &report);
        // A failure that no file is to blame for, such as a full disk, is the server's.
        size_t blamed = json_array_size(json_object_get(report, "problems")) +
                        json_array_size(json_object_get(report, "ignored"));
        if (VW_FAILED(status) && (!blamed || json_array_size(json_object_get(report, "objects"))))
            status.code = VW_IO;
        else
            status = vw_ok();
    }
    vw_upload_end(upload);
    if (!VW_FAILED(status))
        status = answer(visit, parts, report);
    if (VW_FAILED(status))
        vw_answer_error(visit->exchange, 0, status);
    json_decref(report);
}

vw_status vw_store_dicom(vw_visit *visit) {
    static const vw_upload_steps steps = {NULL, save_part, finish};
    const char *header = vw_http_header(visit->exchange, "Content-Type");
    const char *model = NULL;
    vw_wishes body;
    vw_parse_accept(header, &body);
    if (body.count == 0 || strcasecmp(body.at[0].type, VW_MULTIPART) != 0 ||
        !vw_range_holds(body.at[0].part_type, VW_DICOM))
        return vw_fail(VW_UNSUPPORTED, "the body must be " VW_MULTIPART "; type=\"" VW_DICOM "\"");
    if (*visit->study && !vw_is_uid(visit->study))
        return vw_fail(VW_INVALID, "the study's UID is malformed");
    vw_status status = vw_choose_model(visit, &model);
    if (!VW_FAILED(status))
        return vw_upload_begin(visit, &steps, NULL);
    vw_answer_error(visit->exchange, 406, status);
    return vw_ok();
}
