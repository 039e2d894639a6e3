// The DICOM JSON model of PS3.18, annex F. Results are new references, or NULL when out of memory.
#pragma once

#include "server/import/dicom/dcmtk.h"

#include <jansson.h>

// vw_series_metadata says what `bulk_url` does.
json_t *vw_dicom_json(vw_dicom *file, const char *bulk_url);

// Sets one attribute from its text, in which backslashes part the values. NULL gives it no value.
void vw_dicom_json_set(json_t *set, uint32_t tag, const char *vr, const char *text);

bool vw_is_pixel_tag(uint32_t tag);
