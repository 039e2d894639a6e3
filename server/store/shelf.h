// The files of a store, without any catalogue. docs/import.md has the layout.
//
// A shelf is the folder of one DICOM series, or of one volume from elsewhere. Its files never
// change, and their names say all that their contents cannot. Any thread or process may call.
#pragma once

#include "server/store/store.h"

enum {
    VW_KEY_DIGITS = 24, // a shelf's key, which is also the start of its volumes' IDs
    VW_KEY_SIZE = VW_KEY_DIGITS + 1,
    VW_SHELVED_NAME_SIZE = 80,
    VW_TRASH_DAYS = 30,
};

// One version of one volume.
typedef struct vw_shelved {
    char name[VW_SHELVED_NAME_SIZE];
    char id[VW_ID_SIZE], version[VW_ID_SIZE];
    char conflict_of[VW_ID_SIZE]; // or empty
    uint32_t sequence;            // the order of arrival on the shelf
    bool current;
} vw_shelved;

// A DICOM file that is kept as it came.
typedef struct vw_loose {
    char name[VW_SHELVED_NAME_SIZE];
    uint64_t uid, content; // hashes of its UID, and of all its bytes
    bool waiting;          // an image that is yet to join a volume
} vw_loose;

typedef struct vw_shelf {
    const char *store;
    char key[VW_KEY_SIZE];
    char path[PATH_MAX];
    vw_shelved *volumes; // oldest first
    size_t volume_count;
    vw_loose *loose; // by UID, and then oldest first
    size_t loose_count;
} vw_shelf;

// Creates whatever a store's folder lacks, and clears out old trash and abandoned uploads.
vw_status vw_store_prepare(const char *folder, char absolute[PATH_MAX]);
// Finds a store that exists, and changes nothing.
vw_status vw_store_locate(const char *folder, char absolute[PATH_MAX]);

bool vw_is_hex(const char *text, size_t digits);
void vw_series_key(const char *study_uid, const char *series_uid, char key[VW_KEY_SIZE]);

// False for a name that is not a loose file's.
bool vw_parse_loose(const char *name, vw_loose *loose);

// `key` may be a whole ID. A shelf that does not exist is empty. `store` must outlive the result.
vw_status vw_shelf_read(const char *store, const char *key, vw_shelf *shelf);
void vw_shelf_free(vw_shelf *shelf);
vw_status vw_shelf_path(const vw_shelf *shelf, const char *name, char path[PATH_MAX]);

typedef vw_status (*vw_shelf_visitor)(void *context, const vw_shelf *shelf);
vw_status vw_each_shelf(const char *store, vw_shelf_visitor visit, void *context);

// Calls `change` while no one else changes the store, then makes the shelf durable. Every node's
// catalogue learns of it, even if the process dies halfway.
vw_status vw_shelf_change(const char *store, const char *key, vw_shelf_visitor change,
                          void *context);

// These are for a change. Each moves a durable file from elsewhere in the store onto the shelf.
vw_status vw_shelf_add_volume(const vw_shelf *shelf, const char *path, const vw_shelved *volume);
vw_status vw_shelf_add_loose(const vw_shelf *shelf, const char *path, const vw_loose *loose);
vw_status vw_shelf_replace(const vw_shelf *shelf, const char *path, const char *name);
// Moves all versions of a volume to the trash, or with the shelf's key for `id`, its loose files.
vw_status vw_shelf_discard(const vw_shelf *shelf, const char *id);
// Puts back what was last discarded under this ID.
vw_status vw_store_restore(const char *store, const char *id);
