#include "server/import/dicom/identity.h"

#include "server/import/original.h"

#include <string.h>

const vw_dicom_key vw_dicom_keys[] = {
    {"study_date", 0x00080020, "DA", false, true},
    {"series_date", 0x00080021, "DA", true, false},
    {"study_time", 0x00080030, "TM", false, true},
    {"series_time", 0x00080031, "TM", true, false},
    {"accession", 0x00080050, "SH", false, true},
    {"modality", 0x00080060, "CS", true, true},
    {"institution", 0x00080080, "LO", false, false},
    {"referring_physician", 0x00080090, "PN", false, true},
    {"timezone", 0x00080201, "SH", false, false},
    {"study_description", 0x00081030, "LO", false, false},
    {"series_description", 0x0008103e, "LO", true, false},
    {"patient_name", 0x00100010, "PN", false, true},
    {"patient_id", 0x00100020, "LO", false, true},
    {"patient_id_issuer", 0x00100021, "LO", false, false},
    {"patient_birth_date", 0x00100030, "DA", false, true},
    {"patient_sex", 0x00100040, "CS", false, true},
    {"patient_age", 0x00101010, "AS", false, false},
    {"body_part", 0x00180015, "CS", true, false},
    {"protocol", 0x00181030, "LO", true, false},
    {"study_uid", 0x0020000d, "UI", false, true},
    {"series_uid", 0x0020000e, "UI", true, true},
    {"study_id", 0x00200010, "SH", false, true},
    {"series_number", 0x00200011, "IS", true, true},
    {"frame_of_reference_uid", 0x00200052, "UI", true, false},
    {"step_start_date", 0x00400244, "DA", true, false},
    {"step_start_time", 0x00400245, "TM", true, false},
    {0},
};

json_t *vw_dicom_identity(vw_dicom *file) {
    json_t *identity = json_object();
    for (const vw_dicom_key *key = vw_dicom_keys; key->name; key++) {
        char text[256];
        vw_item_text(file, vw_dicom_root(file), key->tag, text, sizeof text);
        // Before 1993, dates were written YYYY.MM.DD and times HH:MM:SS.
        const char *separator = strcmp(key->vr, "DA") == 0   ? ".-"
                                : strcmp(key->vr, "TM") == 0 ? ":"
                                                             : "";
        for (char *found; (found = strpbrk(text, separator));)
            memmove(found, found + 1, strlen(found));
        if (*text)
            json_object_set_new(identity, key->name, vw_json_string(text));
    }
    return identity;
}

json_t *vw_dicom_facts_at(const char *path) {
    vw_dicom *file = NULL;
    json_t *facts = VW_FAILED(vw_dicom_open(path, &file)) ? NULL : vw_dicom_identity(file);
    vw_dicom_close(file);
    return facts;
}

json_t *vw_dicom_facts_of(const json_t *identity) {
    json_t *facts =
        json_pack("{sI}", "instances", json_integer_value(json_object_get(identity, "instances")));
    for (const vw_dicom_key *key = vw_dicom_keys; key->name; key++)
        if (json_is_string(json_object_get(identity, key->name)))
            json_object_set(facts, key->name, json_object_get(identity, key->name));
    return facts;
}
