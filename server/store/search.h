// Searches the store's DICOM as QIDO-RS does. Any thread may call; calls may wait for the disk.
#pragma once

#include "server/store/shelf.h"

typedef enum vw_search_level { VW_FIND_STUDIES, VW_FIND_SERIES, VW_FIND_INSTANCES } vw_search_level;

typedef struct vw_search {
    vw_search_level level;
    const char *study_uid, *series_uid; // from the URL's path, or NULL
    // An object of text by keyword or by tag: {"PatientName": "DOE^*", "00080020": "20240101-"}.
    // Matching is that of PS3.4 C.2.2.2: wildcards, ranges, and lists of UIDs or modalities with
    // commas or backslashes. Keys that cannot be matched are ignored, as PS3.18 asks.
    const json_t *matches;
    const char *include; // includefield's values with commas between, or NULL
    bool fuzzy;          // each word of a person's name matches the start of any of its parts
    uint64_t offset;
    uint64_t limit; // 0, or more than VW_MAX_RESULTS, means that many
} vw_search;

enum { VW_MAX_RESULTS = 5000 };

// A new reference to an array of DICOM JSON, newest study first, without RetrieveURL. Each has the
// attributes of its own level and those above. `more` says whether the limit left some out.
vw_status vw_store_search(vw_store *store, const vw_search *search, json_t **results, bool *more);

// A new reference to an array of a study's Series Instance UIDs. VW_NOT_FOUND if it has none.
vw_status vw_store_series_of(vw_store *store, const char *study_uid, json_t **uids);

// Finds a series whose held images have had no company for `quiet_s` seconds. `key` is for
// `voxwire import --settle`, and empty if there is none.
vw_status vw_store_next_to_settle(vw_store *store, double quiet_s, char key[VW_KEY_SIZE]);
