// DICOM's attribute matching (PS3.4 C.2.2.2) as SQL. For search.c.
#pragma once

#include "server/store/sql.h"

#include <stdint.h>

// The tag that a keyword or eight hexadecimal digits name, or 0.
uint32_t vw_tag_named(const char *name);

// Adds " AND ..." for a value of this VR in the SQL expression `column`.
vw_status vw_match_attribute(vw_clause *clause, const char *column, const char *vr,
                             const char *text, bool fuzzy);

// Narrows a search of studies by the trigram index, where the text starts with a wildcard.
vw_status vw_match_fragments(vw_clause *clause, const char *column, const char *text, bool fuzzy);

// Whether an attribute in DICOM JSON, or NULL, matches.
bool vw_attribute_matches(const json_t *attribute, const char *text);
