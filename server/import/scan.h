// Finds the volumes in files, folders and archives. One thread at a time may use a scan.
//
// A bad file never fails a scan: it is listed under `problems`, and the rest carries on.
#pragma once

#include "server/import/original.h"

#include <limits.h>

enum { VW_HEAD_BYTES = 544, VW_MAX_FILES = 2000000 };

typedef struct vw_entry {
    char *path; // where it can be read
    char *name; // what the user calls it
    int depth;  // how many archives it lay in
    const struct vw_importer *importer;
    const struct vw_source_kind *kind; // where it seems to be a source other than a volume
    bool used;                         // an importer reads it for another file's header
    bool recalled;                     // it came from the store, not from the user
} vw_entry;

// The start of a file, zero-filled, and inflated if the file is gzipped.
typedef struct vw_head {
    uint8_t bytes[VW_HEAD_BYTES];
    size_t size;
    bool gzipped;
} vw_head;

typedef struct vw_importer {
    bool (*recognises)(const vw_head *head, const char *name);
    // One of these two: a volume for a file, or volumes for all of this importer's files together.
    // The scan frees a source that a failed `open` has set.
    vw_status (*open)(vw_scan *scan, const vw_entry *entry, const vw_head *head,
                      vw_original **source);
    vw_status (*gather)(vw_scan *scan, vw_entry **entries, size_t count);
} vw_importer;

typedef void (*vw_progress)(void *context, const char *stage, uint64_t done, uint64_t total);

// What a file of bare voxels cannot say of itself.
typedef struct vw_raw_layout {
    vw_shape shape;
    double spacing_mm[3]; // 0 where unknown
    uint64_t offset;
    bool big_endian;
} vw_raw_layout;

// A DICOM file that is to be kept as it is.
typedef struct vw_object {
    const vw_entry *entry;
    json_t *names; // study_uid, series_uid, sop_class_uid, sop_instance_uid, modality
    uint64_t uid;  // its hash
    bool is_image; // so it can join a volume later
} vw_object;

// Frames of one DICOM series that might stack, and that the input has.
typedef struct vw_stack {
    const char *key; // of the series' shelf
    const char *family;
    vw_slice_marks *marks; // without content; they may be reordered
    size_t count;
} vw_stack;

typedef struct vw_scan_options {
    const char *scratch_parent; // where archives are unpacked; NULL for the system's folder
    bool labels;                // every volume is a label map
    vw_progress progress;       // or NULL
    const vw_raw_layout *raw;   // every file is bare voxels; or NULL
    bool hold;                  // DICOM images are checked and become objects, not volumes
    bool other_kinds;           // entries get their `kind`, and are left to the caller
    // Optional. Without it, objects are listed under `ignored`.
    vw_status (*keep)(void *context, const vw_object *object);
    // Optional. Adds entries for the stored instances that belong in the stack too.
    vw_status (*recall)(void *context, vw_scan *scan, const vw_stack *stack);
    void *context;
} vw_scan_options;

struct vw_scan {
    vw_scan_options options;
    char scratch[PATH_MAX];
    vw_entry **entries;
    size_t entry_count;
    uint64_t packed_bytes, unpacked_bytes;
    size_t expansions;     // of voxels into the scratch folder
    vw_original **sources; // the list grows when a source is salvaged
    size_t source_count;
    json_t *problems, *ignored; // arrays of {file, reason}: data that was lost, and other files
    struct vw_dicom_set *dicom;
};

// Fails only for a path that does not exist, and when out of memory or disk space.
vw_status vw_scan_open(char *const *paths, size_t count, const vw_scan_options *options,
                       vw_scan **scan);
void vw_scan_close(vw_scan *scan);

// Fails with the likeliest cause if the scan found no volume.
vw_status vw_scan_expect_volumes(const vw_scan *scan);
// Fails with the first problem, if there is one.
vw_status vw_scan_expect_no_problem(const vw_scan *scan);

// Calls `use` for each volume. Where that fails on bad input, the problem is recorded and what can
// be salvaged is visited too. Other failures end the walk.
typedef vw_status (*vw_original_user)(void *context, vw_original *source);
vw_status vw_scan_each(vw_scan *scan, vw_original_user use, void *context);

// Calls `visit` for each regular file at or below `path`, in the order of their names, and with a
// failure for each thing that cannot be looked at.
struct stat;
typedef vw_status (*vw_file_visitor)(void *context, const char *path, const struct stat *facts,
                                     vw_status failure);
vw_status vw_walk(const char *path, vw_file_visitor visit, void *context);

// The rest is for importers.
vw_status vw_scan_add_entry(vw_scan *scan, const char *path, const char *name, int depth);
vw_status vw_scan_add_source(vw_scan *scan, vw_original *source); // takes it, whatever happens
void vw_scan_problem(vw_scan *scan, const char *name, vw_status status);
void vw_scan_ignore(vw_scan *scan, const char *name, const char *reason);
void vw_scan_progress(const vw_scan *scan, const char *stage, uint64_t done, uint64_t total);
// Finds a file in or below the folder of `entry`, whose header refers to it.
vw_status vw_scan_partner(vw_scan *scan, const vw_entry *entry, const char *name,
                          char path[PATH_MAX]);

// Counts bytes that compressed input gave, and fails past the limits on expansion.
vw_status vw_scan_count_unpacked(vw_scan *scan, size_t size);

bool vw_is_archive(const vw_head *head);
// Adds the archive's files to the scan. Those before a fault are kept.
vw_status vw_unpack(vw_scan *scan, const vw_entry *archive);

extern const vw_importer vw_dicom_importer, vw_nifti_importer, vw_nrrd_importer,
    vw_metaimage_importer, vw_tiff_importer, vw_raw_importer, vw_vxw_importer;
void vw_dicom_set_free(struct vw_dicom_set *set);
