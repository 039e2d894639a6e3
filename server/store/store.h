// A node's view of the store: a folder of immutable .vxw files that several nodes may share, and a
// catalogue of its own that is only an index of them. docs/import.md has the layout.
//
// Any thread may call. Calls may wait for the disk, so keep them off event loops, except where
// "never blocks" is noted. Volumes get in through `voxwire import`, in another process.
#pragma once

#include "protocol/status.h"

#include <jansson.h>
#include <limits.h>
#include <stdint.h>

enum {
    VW_ID_SIZE = 33, // 32 lower-case hexadecimal digits and a NUL
    VW_SECRET_BYTES = 32,
    VW_DEFAULT_PAGE = 100,
    VW_MAX_PAGE = 1000,
};

typedef struct vw_store vw_store;

// Creates the folder, private to the user, if need be. `catalogue` is the path of this node's
// SQLite file, or NULL for one in the folder, named after the host. A lost or damaged one is
// rebuilt.
vw_status vw_store_open(const char *folder, const char *catalogue, vw_store **store);
void vw_store_close(vw_store *store);

// These never block, and their results live as long as the store.
const char *vw_store_folder(const vw_store *store);    // absolute
const char *vw_store_token(const vw_store *store);     // the administrator's; safe in a URL
const uint8_t *vw_store_secret(const vw_store *store); // VW_SECRET_BYTES, to sign with

// Takes in what other processes and nodes did. It costs one stat while nothing has changed.
// Listing and finding do it first; call it about once a second to learn of revocations.
vw_status vw_store_refresh(vw_store *store);

// NULL or empty text matches everything.
typedef struct vw_query {
    const char *text;        // starts of words in the patient, descriptions, modality or accession
    const char *patient;     // starts of words in the patient's name or ID
    const char *description; // starts of words in the series' or the study's description
    const char *patient_id, *modality, *study_uid, *accession; // whole values
    const char *date_from, *date_to;                           // YYYYMMDD or YYYY-MM-DD, inclusive
    const char *kind; // "volume", or another kind of source
    uint64_t offset;
    uint64_t limit; // 0 means VW_DEFAULT_PAGE; more than VW_MAX_PAGE is an error
} vw_query;

// A new reference to {"total": N, "volumes": [entry, ...]}, newest study first. An entry has
//   id, version, kind, name, dims, channels, times, type, labels, spacing, lossy, bytes,
//   stream_bytes, stored_at (Unix seconds), format
// and, where they are known,
//   modality, patient_name, patient_id, patient_birth_date, patient_sex, study_uid, study_date,
//   study_time, study_description, accession, series_uid, series_number, series_description,
//   frame_of_reference_uid, conflict_of (the ID of a volume with the same UIDs and other content).
// Other kinds of source have id, version, kind, name, bytes, stored_at, and keys of their own.
vw_status vw_store_list(vw_store *store, const vw_query *query, json_t **page);

// What all versions of all volumes take. It reads the whole catalogue.
vw_status vw_store_bytes(vw_store *store, uint64_t *bytes);

// Finds the current version of a volume, or with `version` an earlier one. Both may come from a
// client. `path` and `entry` (a new reference) may each be NULL. A path never gets other content.
vw_status vw_store_find(vw_store *store, const char *id, const char *version, char path[PATH_MAX],
                        json_t **entry);

// Moves all versions of a volume to the store's trash; or with a series' ID, its loose files.
vw_status vw_store_delete(vw_store *store, const char *id);

// Makes an empty folder in the store for files that are still arriving, and removes it with all
// that it holds. Folders that were abandoned go after a day.
vw_status vw_store_begin_upload(vw_store *store, char folder[PATH_MAX]);
void vw_store_end_upload(vw_store *store, const char *folder);

// `grant` names a signed token: 1 to 64 letters, digits, '-' or '_'.
vw_status vw_store_revoke(vw_store *store, const char *grant);
bool vw_store_is_revoked(vw_store *store, const char *grant); // never blocks

// Appends {time, who, action, volume} to the audit log. `volume` may be NULL.
vw_status vw_store_audit(vw_store *store, const char *who, const char *action, const char *volume);
