// The DICOM files of one import, and what the files of this folder share.
//
//   importer.c  parses all files at once      instance.c  what one file says about its frames
//   stack.c     sorts frames into volumes     describe.c  a volume's geometry, values and identity
//   volume.c    a volume as a source          pixels.c    one frame's samples, as voxels
//   objects.c   files that stay as they are   identity.c  patient, study and series
#pragma once

#include "server/import/dicom/dcmtk.h"
#include "server/import/dicom/tags.h"
#include "server/import/scan.h"
#include "server/store/shelf.h"

#include <pthread.h>

typedef enum vw_photometric {
    VW_MONOCHROME2,
    VW_MONOCHROME1,
    VW_RGB,
    VW_PALETTE,
    VW_YBR,
    VW_YBR_422,
} vw_photometric;

// What orders the frames at one position, most telling first.
enum {
    VW_BY_TEMPORAL_POSITION,
    VW_BY_ECHO,
    VW_BY_TRIGGER,
    VW_BY_ACQUISITION,
    VW_BY_REFERENCE_TIME,
    VW_BY_INSTANCE,
    VW_BY_DIMENSION,
};
enum { VW_ORDER_KEYS = VW_BY_DIMENSION + 4 };

// Bytes in the set's spill file.
typedef struct vw_span {
    uint64_t offset;
    size_t size;
} vw_span;

typedef struct vw_frame {
    struct vw_instance *instance;
    uint32_t index;
    uint32_t segment;
    bool placed, oriented;
    double position_mm[3], axes[2][3];
    double spacing_mm[3], thickness_mm; // 0 where unknown; [2] is as declared, not as measured
    vw_rescale rescale;
    double order[VW_ORDER_KEYS];

    uint32_t copy; // how many other frames of this UID and place came before
    double distance_mm;
    uint64_t part; // the key by which stack.c is sorting
    vw_span mask;  // the bits that masking to Bits Stored flipped; empty where there are none
    uint64_t mask_hash;
} vw_frame;

typedef struct vw_instance {
    const vw_entry *entry;
    char *problem;    // from malloc; the instance has no frames then
    bool is_object;   // it has no image that can be read, so it is kept as it is
    bool verbatim;    // its voxels would not give it back, so the volume holds the whole file too
    json_t *names;    // as in vw_object; only for files that may become one
    uint64_t *listed; // a DICOMDIR's instances
    size_t listed_count;
    char key[VW_KEY_SIZE]; // of its series' shelf
    uint64_t series, uid, header_hash;
    uint64_t data_hash; // of the file after its meta information; 0 until it is needed
    uint64_t family;    // equal for instances whose frames may share a volume
    vw_span header;
    vw_pixel_facts facts;
    uint32_t columns, rows, samples, bits_allocated, bits_stored, high_bit;
    vw_photometric photometric;
    vw_type type; // of the voxels
    bool planar, lossy;
    bool alone; // its frames are no slices of a larger stack
    bool cine, binary_segments, labels;
    double acquired_s; // since 1970, or NaN
    vw_frame *frames;
    uint32_t frame_count;
} vw_instance;

typedef struct vw_dicom_set {
    vw_scan *scan;
    vw_instance *instances;
    size_t count;
    // Headers wait here, not in memory, until their volume is written.
    int spill;
    uint64_t spilled;
    pthread_mutex_t lock;
} vw_dicom_set;

// The frames of one slice: one, except in a segmentation, which has one for each segment there.
typedef struct vw_dicom_slice {
    vw_frame **frames;
    size_t count;
    double position_mm[3];
} vw_dicom_slice;

enum { VW_OPEN_FILES = 16 };

typedef struct vw_dicom_volume {
    vw_original source;
    vw_dicom_set *set;
    vw_frame **frames;
    size_t frame_count;
    vw_dicom_slice *slices; // at [time * slices + z]
    // Multi-frame files stay open between their frames. The set's lock guards this.
    struct {
        const vw_instance *instance;
        vw_dicom *file;
    } idle[VW_OPEN_FILES];
    size_t next_idle;
} vw_dicom_volume;

// Any thread may call.
vw_status vw_dicom_spill(vw_dicom_set *set, const void *bytes, size_t size, vw_span *span);

// Fills in an instance that has only its entry. Any thread may call.
vw_status vw_instance_read(vw_dicom_set *set, vw_instance *instance);
// Whether two files hold the same attributes and the same pixel data.
bool vw_instances_match(vw_instance *a, vw_instance *b);
// Fills in only how the samples are laid out.
vw_status vw_instance_read_format(vw_dicom *file, vw_instance *instance, uint32_t *frame_count);

// Notes what an instance needs in order to be kept as an object, or to be checked as a DICOMDIR.
vw_status vw_instance_read_names(vw_item *root, vw_instance *instance);
// Hands the set's objects to the scan's `keep`, and reports what its DICOMDIRs miss.
vw_status vw_keep_objects(vw_dicom_set *set);
// Has the scan's `recall` add the stored instances that stack with the set's.
vw_status vw_recall_stacks(vw_dicom_set *set);

vw_slice_marks vw_frame_marks(const vw_frame *frame); // without the voxels
uint64_t vw_item_hash(vw_item *item, uint32_t tag);   // of its text; 0 where it has none

double vw_item_number(vw_item *item, uint32_t tag, double absent);
// The item that holds a functional group's attributes for a frame: its own, the shared one, or
// root.
vw_item *vw_functional_group(vw_item *root, vw_item *frame, uint32_t tag);
// Seconds since 1970 from the text of a date and a time. NaN without a time.
double vw_dicom_seconds(const char *date, const char *time);
// Reads a descriptor and its data. `is_signed` says how to read the first value mapped.
vw_status vw_item_lut(vw_item *item, uint32_t descriptor_tag, uint32_t data_tag, bool is_signed,
                      vw_lut *lut, int *bits);

// Adds the volumes that these frames make to the scan. It reorders the list.
vw_status vw_stack_frames(vw_dicom_set *set, vw_frame **all, size_t count);

// Room for the slices of a volume of these frames, which are copied. NULL when out of memory.
vw_dicom_volume *vw_dicom_volume_new(vw_dicom_set *set, vw_frame *const *frames, size_t count,
                                     uint32_t depth, uint32_t times);
vw_status vw_dicom_describe(vw_dicom_volume *volume);

// Turns a frame into voxels, and spills the bits that it masks. `file` is NULL if the frame needs
// none.
bool vw_frame_needs_file(const vw_frame *frame);
vw_status vw_frame_read(vw_dicom_set *set, vw_frame *frame, vw_dicom *file, void *voxels);

// Decodes a codestream to interleaved samples of the instance's allocated size.
vw_status vw_jpeg2000_decode(const uint8_t *bytes, size_t size, const vw_instance *instance,
                             void *samples);
