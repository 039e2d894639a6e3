// The attributes that say whose study and series a file belongs to, and their keys in JSON.
#pragma once

#include "server/import/dicom/dcmtk.h"

#include <jansson.h>

typedef struct vw_dicom_key {
    const char *name; // NULL ends the table
    uint32_t tag;
    const char *vr;
    bool of_series; // rather than of the patient or the study
    bool always;    // a search shows it even without a value
} vw_dicom_key;

extern const vw_dicom_key vw_dicom_keys[];

// Each returns a new object with the keys that have a value, as UTF-8 text.
json_t *vw_dicom_identity(vw_dicom *file);
json_t *vw_dicom_facts_at(const char *path);       // NULL if the file cannot be read
json_t *vw_dicom_facts_of(const json_t *identity); // with its count of instances

// The meta information says only who wrote the file. 0 for a file that cannot be read.
uint64_t vw_dicom_file_hash(const char *path, bool with_meta);
