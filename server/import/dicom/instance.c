#include "server/import/dicom/identity.h"
#include "server/import/dicom/set.h"
#include "server/import/geometry.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { TEXT_SIZE = 256, MAX_FRAMES = 1 << 20, META_START = 144 };
#define MAX_FRAME_BYTES (1ULL << 31)

static uint32_t whole_number(vw_item *item, uint32_t tag, uint32_t absent) {
    double value = vw_item_number(item, tag, absent);
    return (uint32_t)VW_CLAMP(value, 0, UINT32_MAX);
}

static vw_status read_photometric(vw_item *root, vw_instance *instance) {
    static const struct {
        const char *name;
        vw_photometric photometric;
        uint32_t samples;
    } kinds[] = {
        {"MONOCHROME2", VW_MONOCHROME2, 1},
        {"MONOCHROME1", VW_MONOCHROME1, 1},
        {"", VW_MONOCHROME2, 1},
        {"PALETTE COLOR", VW_PALETTE, 1},
        {"RGB", VW_RGB, 3},
        {"YBR_RCT", VW_RGB, 3}, // JPEG 2000 undoes these two itself
        {"YBR_ICT", VW_RGB, 3},
        {"YBR_FULL", VW_YBR, 3},
        {"YBR_FULL_422", VW_YBR_422, 3},
    };
    char name[TEXT_SIZE];
    vw_item_text(NULL, root, TAG_PHOTOMETRIC_INTERPRETATION, name, sizeof name);
    for (size_t i = 0; i < VW_COUNT(kinds); i++)
        if (strcmp(name, kinds[i].name) == 0 && instance->samples == kinds[i].samples) {
            instance->photometric = kinds[i].photometric;
            return vw_ok();
        }
    return vw_fail(VW_UNSUPPORTED, "photometric interpretation \"%s\" with %u samples is unknown",
                   name, instance->samples);
}

static vw_status read_type(vw_item *root, vw_instance *instance) {
    uint32_t bits = instance->bits_allocated = whole_number(root, TAG_BITS_ALLOCATED, 0);
    bool is_float = instance->facts.is_float;
    uint32_t stored = is_float ? bits : whole_number(root, TAG_BITS_STORED, bits);
    uint32_t high = whole_number(root, TAG_HIGH_BIT, stored - 1);
    bool is_signed = whole_number(root, TAG_PIXEL_REPRESENTATION, 0) == 1 && bits > 1;
    bool is_native = instance->facts.coding == VW_PIXELS_NATIVE;
    bool known = is_float ? bits == 32 || bits == 64
                          : bits == 8 || bits == 16 || bits == 32 || (bits == 1 && is_native);
    bool converted = instance->photometric >= VW_PALETTE;
    if (!known || stored < 1 || stored > bits || (bits == 1 && instance->samples > 1) ||
        (converted && bits != 8 && (bits != 16 || instance->photometric != VW_PALETTE)))
        return vw_fail(VW_UNSUPPORTED, "samples of %u bits in %u are not supported", stored, bits);
    instance->bits_stored = stored;
    // Decoders deliver values in the low bits, whatever High Bit says.
    instance->high_bit = is_native && high >= stored && high < bits ? high : stored - 1;
    instance->type = converted    ? VW_U8
                     : is_float   ? (bits == 32 ? VW_F32 : VW_F64)
                     : bits == 32 ? VW_U32 + is_signed
                     : bits == 16 ? VW_U16 + is_signed
                                  : VW_U8 + is_signed;
    return vw_ok();
}

vw_status vw_instance_read_format(vw_dicom *file, vw_instance *instance, uint32_t *frame_count) {
    vw_item *root = vw_dicom_root(file);
    uint32_t frames = *frame_count = VW_MAX(whole_number(root, TAG_NUMBER_OF_FRAMES, 1), 1);
    instance->facts = vw_dicom_inspect(file);
    if (instance->facts.coding == VW_PIXELS_UNKNOWN)
        return vw_fail(VW_UNSUPPORTED, "its transfer syntax, %s, cannot be decoded",
                       instance->facts.syntax);
    instance->columns = whole_number(root, TAG_COLUMNS, 0);
    instance->rows = whole_number(root, TAG_ROWS, 0);
    instance->samples = whole_number(root, TAG_SAMPLES_PER_PIXEL, 1);
    bool is_native = instance->facts.coding == VW_PIXELS_NATIVE;
    instance->planar =
        is_native && instance->samples > 1 && whole_number(root, TAG_PLANAR_CONFIGURATION, 0) == 1;
    VW_TRY(read_photometric(root, instance));
    VW_TRY(read_type(root, instance));
    if (instance->photometric == VW_PALETTE &&
        !vw_item_words(root, TAG_RED_PALETTE_COLOR_LOOKUP_TABLE_DATA, &(size_t){0}))
        return vw_fail(VW_UNSUPPORTED, "its palette is segmented or missing");
    double bytes = (double)instance->columns * instance->rows * instance->bits_allocated / 8;
    bool halved = is_native && instance->photometric == VW_YBR_422;
    if (bytes == 0 || (halved && instance->columns % 2))
        return vw_fail(VW_INVALID, "an image of %ux%u makes no sense", instance->columns,
                       instance->rows);
    if (bytes * instance->samples >= MAX_FRAME_BYTES || frames > MAX_FRAMES)
        return vw_fail(VW_LIMIT, "a file may hold at most 1,048,576 frames of under 2 GiB");
    double spare =
        (double)instance->facts.native_bytes - bytes * (halved ? 2 : instance->samples) * frames;
    if (is_native && spare < 0)
        return vw_fail(VW_DAMAGED, "its pixel data is too short");
    bool plain = instance->photometric < VW_RGB ||
                 (instance->photometric == VW_RGB && is_native && !instance->planar);
    instance->verbatim = !plain || instance->bits_allocated == 1 || (is_native && spare >= 2) ||
                         (instance->facts.big_endian && instance->bits_allocated > 16);
    return vw_ok();
}

static void read_kind(vw_item *root, vw_instance *instance, uint32_t frames) {
    char text[TEXT_SIZE];
    char time[TEXT_SIZE];
    vw_item_text(NULL, root, TAG_LOSSY_IMAGE_COMPRESSION, text, sizeof text);
    instance->lossy = instance->facts.is_lossy || strcmp(text, "01") == 0 ||
                      (instance->facts.may_be_lossy && strcmp(text, "00") != 0);
    // Decoders of lossy data differ in their last bits.
    instance->verbatim |= instance->lossy && instance->facts.coding != VW_PIXELS_NATIVE;
    vw_item_text(NULL, root, TAG_SEGMENTATION_TYPE, text, sizeof text);
    instance->binary_segments = strcmp(text, "BINARY") == 0 && instance->bits_allocated == 1;
    instance->labels = instance->binary_segments || strcmp(text, "LABELMAP") == 0;
    if (instance->binary_segments)
        instance->type = VW_U16;
    instance->cine = vw_item_number(root, TAG_FRAME_TIME, -1) >= 0 ||
                     vw_item_number(root, TAG_FRAME_TIME_VECTOR, -1) >= 0;
    instance->acquired_s =
        vw_dicom_seconds(vw_item_text(NULL, root, TAG_ACQUISITION_DATE, text, sizeof text),
                         vw_item_text(NULL, root, TAG_ACQUISITION_TIME, time, sizeof time));

    // Without positions, only the single frames of a sectional modality are slices of one stack.
    vw_item_text(NULL, root, TAG_MODALITY, text, sizeof text);
    bool sectional = strstr("|CT|MR|PT|NM|OT|", text);
    instance->alone = instance->labels || !instance->series ||
                      (!instance->frames[0].placed && (frames > 1 || !sectional));
    vw_item_text(NULL, root, TAG_IMAGE_TYPE, text, sizeof text);
    // The Frame of Reference is left out: some anonymisers give each slice its own.
    uint64_t family[] = {vw_item_hash(root, TAG_STUDY_INSTANCE_UID),
                         vw_item_hash(root, TAG_PATIENT_ID),
                         instance->columns,
                         instance->rows,
                         instance->type,
                         VW_MIN(instance->photometric, VW_RGB),
                         strstr(text, "LOCALIZER") != NULL,
                         instance->alone ? instance->header_hash : 0};
    instance->family = XXH3_64bits(family, sizeof family);
}

static void read_geometry(vw_item *root, vw_item *item, vw_frame *frame) {
    vw_item *measures = vw_functional_group(root, item, TAG_PIXEL_MEASURES_SEQUENCE);
    double values[6] = {0};
    if (vw_item_numbers(measures, TAG_PIXEL_SPACING, values, 2) == 2 && values[0] > 0 &&
        values[1] > 0) {
        // The distance between rows comes first.
        frame->spacing_mm[0] = values[1];
        frame->spacing_mm[1] = values[0];
    }
    frame->spacing_mm[2] = fabs(vw_item_number(measures, TAG_SPACING_BETWEEN_SLICES, 0));
    frame->thickness_mm = fabs(vw_item_number(measures, TAG_SLICE_THICKNESS, 0));

    vw_item *detector = vw_item_first(root, TAG_DETECTOR_INFORMATION_SEQUENCE);
    vw_item *plane = vw_functional_group(root, item, TAG_PLANE_ORIENTATION_SEQUENCE);
    vw_item *place = vw_functional_group(root, item, TAG_PLANE_POSITION_SEQUENCE);
    if (vw_item_numbers(plane, TAG_IMAGE_ORIENTATION_PATIENT, values, 6) < 6) {
        place = detector;
        if (vw_item_numbers(detector, TAG_IMAGE_ORIENTATION_PATIENT, values, 6) < 6)
            return;
    }
    double lengths[] = {vw_length3(values), vw_length3(values + 3)};
    frame->oriented = fabs(lengths[0] - 1) < 0.1 && fabs(lengths[1] - 1) < 0.1 &&
                      fabs(vw_dot3(values, values + 3)) < 0.1;
    if (!frame->oriented)
        return;
    for (int i = 0; i < 6; i++)
        frame->axes[i / 3][i % 3] = values[i] / lengths[i / 3];
    frame->placed =
        vw_item_numbers(place, TAG_IMAGE_POSITION_PATIENT, frame->position_mm, 3) == 3 &&
        vw_length3(frame->position_mm) < 1e9;
}

static void read_frame(vw_item *root, vw_item *item, vw_frame *frame) {
    read_geometry(root, item, frame);
    vw_item *values = vw_functional_group(root, item, TAG_PIXEL_VALUE_TRANSFORMATION_SEQUENCE);
    frame->rescale = (vw_rescale){
        vw_item_number(values, TAG_RESCALE_SLOPE, vw_item_number(root, TAG_DOSE_GRID_SCALING, 1)),
        vw_item_number(values, TAG_RESCALE_INTERCEPT, 0)};
    if (frame->instance->photometric >= VW_RGB)
        frame->rescale = (vw_rescale){1, 0};
    if (item)
        frame->segment =
            whole_number(vw_functional_group(root, item, TAG_SEGMENT_IDENTIFICATION_SEQUENCE),
                         TAG_REFERENCED_SEGMENT_NUMBER, 1);

    vw_item *content = vw_item_first(item, TAG_FRAME_CONTENT_SEQUENCE);
    double *order = frame->order;
    order[VW_BY_TEMPORAL_POSITION] =
        vw_item_number(content, TAG_TEMPORAL_POSITION_INDEX,
                       vw_item_number(root, TAG_TEMPORAL_POSITION_IDENTIFIER, 0));
    order[VW_BY_ECHO] = vw_item_number(root, TAG_ECHO_TIME, 0);
    order[VW_BY_TRIGGER] = vw_item_number(root, TAG_TRIGGER_TIME, 0);
    order[VW_BY_ACQUISITION] = vw_item_number(root, TAG_ACQUISITION_NUMBER, 0);
    order[VW_BY_REFERENCE_TIME] = vw_item_number(root, TAG_FRAME_REFERENCE_TIME, 0);
    order[VW_BY_INSTANCE] = vw_item_number(root, TAG_INSTANCE_NUMBER, 0);
    vw_item_numbers(content, TAG_DIMENSION_INDEX_VALUES, order + VW_BY_DIMENSION,
                    VW_ORDER_KEYS - VW_BY_DIMENSION);
}

// Before functional groups, a multi-frame file placed only its first frame. A dose grid lists the
// others' offsets, and a tomographic NM image steps by a signed spacing.
static vw_status place_older_frames(vw_item *root, vw_frame *frames, uint32_t count) {
    double *offsets = calloc(count, sizeof *offsets);
    if (!offsets)
        return vw_no_memory();
    bool listed = vw_item_numbers(root, TAG_GRID_FRAME_OFFSET_VECTOR, offsets, count) == count;
    double step = vw_item_number(root, TAG_SPACING_BETWEEN_SLICES, 0);
    bool stepped = step != 0 && vw_item_number(root, TAG_NUMBER_OF_SLICES, 0) == count;
    for (uint32_t i = 0; i < count; i++) {
        double normal[3];
        frames[i].placed &= listed || stepped;
        vw_normal3(frames[i].axes[0], frames[i].axes[1], normal);
        for (int axis = 0; frames[i].placed && axis < 3; axis++)
            frames[i].position_mm[axis] +=
                normal[axis] * (listed ? offsets[i] - offsets[0] : i * step);
    }
    free(offsets);
    return vw_ok();
}

static vw_status read_frames(vw_item *root, vw_instance *instance, uint32_t count) {
    instance->frames = calloc(count, sizeof *instance->frames);
    if (!instance->frames)
        return vw_no_memory();
    vw_item *item = vw_item_first(root, TAG_PER_FRAME_FUNCTIONAL_GROUPS_SEQUENCE);
    bool enhanced = item;
    for (uint32_t i = 0; i < count; i++, item = vw_item_next(item)) {
        vw_frame *frame = &instance->frames[i];
        if (enhanced && !item)
            return vw_fail(VW_DAMAGED, "it describes only %u of its %u frames", i, count);
        if (enhanced || i == 0) {
            *frame = (vw_frame){.instance = instance, .segment = 1};
            read_frame(root, item, frame);
        } else {
            *frame = instance->frames[0];
        }
        frame->index = i;
    }
    return enhanced || count == 1 ? vw_ok() : place_older_frames(root, instance->frames, count);
}

static size_t meta_bytes(const uint8_t *bytes, size_t size) {
    uint32_t length = 0;
    if (size <= META_START || memcmp(bytes + 128, "DICM\2\0\0\0UL", 10) != 0)
        return 0;
    memcpy(&length, bytes + META_START - sizeof length, sizeof length);
    return length < size - META_START ? META_START + length : 0;
}

uint64_t vw_dicom_file_hash(const char *path, bool with_meta) {
    FILE *file = fopen(path, "rbe");
    if (!file)
        return 0;
    uint8_t block[1 << 16];
    size_t size = fread(block, 1, sizeof block, file);
    uint64_t hash = 0;
    bool sound = fseek(file, with_meta ? 0 : (long)meta_bytes(block, size), SEEK_SET) == 0;
    while (sound && !feof(file)) {
        size = fread(block, 1, sizeof block, file);
        hash = XXH3_64bits_withSeed(block, size, hash);
        sound = !ferror(file);
    }
    (void)fclose(file);
    return sound ? hash : 0;
}

static uint64_t hash_data(vw_instance *instance) {
    if (!instance->data_hash)
        instance->data_hash = vw_dicom_file_hash(instance->entry->path, false);
    return instance->data_hash;
}

bool vw_instances_match(vw_instance *a, vw_instance *b) {
    return a->header_hash == b->header_hash && hash_data(a) && hash_data(a) == hash_data(b);
}

// Without a canonical form, as with an icon in JPEG 2000, only the whole file gives it back.
static vw_status keep_header(vw_dicom_set *set, vw_dicom *file, vw_instance *instance) {
    uint8_t *bytes = NULL;
    size_t size = 0;
    VW_TRY(vw_dicom_header(file, &bytes, &size));
    vw_status status = vw_dicom_spill(set, bytes, size, &instance->header);
    free(bytes);
    VW_TRY(status);
    bool canonical = !VW_FAILED(vw_dicom_canonical(file, &bytes, &size));
    instance->verbatim |= !canonical;
    instance->header_hash = canonical ? XXH3_64bits(bytes, size) : hash_data(instance);
    if (canonical)
        free(bytes);
    return vw_ok();
}

static vw_status read_image(vw_dicom_set *set, vw_dicom *file, vw_instance *instance) {
    vw_item *root = vw_dicom_root(file);
    uint32_t frames = 0;
    VW_TRY(vw_instance_read_format(file, instance, &frames));
    VW_TRY(keep_header(set, file, instance));
    VW_TRY(read_frames(root, instance, frames));
    read_kind(root, instance, frames);
    instance->frame_count = frames;
    return vw_ok();
}

static vw_status read_open_file(vw_dicom_set *set, vw_dicom *file, vw_instance *instance) {
    vw_pixel_facts facts = vw_dicom_inspect(file);
    bool has_pixels = facts.coding != VW_PIXELS_ABSENT;
    if (!has_pixels && facts.is_image)
        return vw_fail(VW_DAMAGED, "it has no pixel data; it may be cut short");
    vw_status status = has_pixels ? read_image(set, file, instance) : vw_ok();
    instance->is_object = !has_pixels || status.code == VW_UNSUPPORTED;
    if (instance->is_object || set->scan->options.hold)
        VW_TRY(vw_instance_read_names(vw_dicom_root(file), instance));
    return status;
}

vw_status vw_instance_read(vw_dicom_set *set, vw_instance *instance) {
    vw_dicom *file = NULL;
    vw_status status = vw_dicom_open(instance->entry->path, &file);
    // Even a damaged file may say which series it is missing from.
    vw_item *root = vw_dicom_root(file);
    char study[TEXT_SIZE];
    char series[TEXT_SIZE];
    vw_series_key(vw_item_text(NULL, root, TAG_STUDY_INSTANCE_UID, study, sizeof study),
                  vw_item_text(NULL, root, TAG_SERIES_INSTANCE_UID, series, sizeof series),
                  instance->key);
    instance->series = vw_item_hash(root, TAG_SERIES_INSTANCE_UID);
    instance->uid = vw_item_hash(root, TAG_SOP_INSTANCE_UID);
    if (!VW_FAILED(status))
        status = read_open_file(set, file, instance);
    vw_dicom_close(file);
    return status;
}
