// What a set of DICOM files asks of the store: to keep some as they are, and to recall earlier
// ones.
#include "server/disk/disk.h"
#include "server/import/dicom/set.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

vw_status vw_instance_read_names(vw_item *root, vw_instance *instance) {
    static const struct {
        const char *key;
        uint32_t tag;
    } keys[] = {{"study_uid", TAG_STUDY_INSTANCE_UID},
                {"series_uid", TAG_SERIES_INSTANCE_UID},
                {"sop_class_uid", TAG_SOP_CLASS_UID},
                {"sop_instance_uid", TAG_SOP_INSTANCE_UID},
                {"modality", TAG_MODALITY}};
    char text[256];
    instance->names = json_object();
    for (size_t i = 0; i < VW_COUNT(keys); i++)
        if (*vw_item_text(NULL, root, keys[i].tag, text, sizeof text))
            json_object_set_new(instance->names, keys[i].key, vw_json_string(text));
    for (vw_item *record = vw_item_first(root, TAG_DIRECTORY_RECORD_SEQUENCE); record;
         record = vw_item_next(record)) {
        if (!vw_grow(&instance->listed, instance->listed_count, sizeof *instance->listed))
            return vw_no_memory();
        uint64_t uid = vw_item_hash(record, TAG_REFERENCED_SOP_INSTANCE_UID_IN_FILE);
        instance->listed[instance->listed_count] = uid;
        instance->listed_count += uid != 0;
    }
    return instance->names ? vw_ok() : vw_no_memory();
}

static void check_directory(const vw_dicom_set *set, const vw_instance *directory) {
    size_t missing = 0;
    for (size_t i = 0; i < directory->listed_count; i++) {
        size_t j = 0;
        while (j < set->count && set->instances[j].uid != directory->listed[i])
            j++;
        missing += j == set->count;
    }
    if (missing)
        vw_scan_problem(set->scan, directory->entry->name,
                        vw_fail(VW_NOT_FOUND, "%zu of the %zu files that it lists are missing",
                                missing, directory->listed_count));
    else
        vw_scan_ignore(set->scan, directory->entry->name, "an index of the other files");
}

static vw_status keep_object(const vw_dicom_set *set, vw_instance *instance) {
    vw_scan *scan = set->scan;
    const char *name = instance->entry->name;
    bool named = instance->uid && instance->series && json_object_get(instance->names, "study_uid");
    bool kept = scan->options.keep && named;
    if (instance->problem && !(kept && scan->options.hold))
        vw_scan_problem(scan, name,
                        vw_fail(VW_UNSUPPORTED, "%s%s", instance->problem,
                                kept ? "; the file is kept as it is" : ""));
    else if (!kept && scan->options.keep)
        vw_scan_problem(scan, name,
                        vw_fail(VW_INVALID, "it lacks a study, series or instance UID"));
    else if (!kept)
        vw_scan_ignore(scan, name, "a DICOM object without an image");
    if (!kept)
        return vw_ok();
    return scan->options.keep(
        scan->options.context,
        &(vw_object){instance->entry, instance->names, instance->uid, !instance->is_object});
}

vw_status vw_keep_objects(vw_dicom_set *set) {
    for (vw_instance *each = set->instances; each < set->instances + set->count; each++)
        if (each->listed)
            check_directory(set, each);
        else if (each->is_object || (each->names && !each->problem))
            VW_TRY(keep_object(set, each));
    return vw_ok();
}

static int by_stack(const void *left, const void *right) {
    const vw_instance *a = *(const vw_instance *const *)left;
    const vw_instance *b = *(const vw_instance *const *)right;
    int order = strcmp(a->key, b->key);
    return order ? order : (a->family > b->family) - (a->family < b->family);
}

static vw_status recall_each(vw_scan *scan, const vw_instance **sorted, size_t count,
                             vw_slice_marks *marks) {
    for (size_t first = 0, end = 0; first < count; first = end) {
        char family[17];
        vw_stack stack = {sorted[first]->key, family, marks, 0};
        (void)snprintf(family, sizeof family, "%016" PRIx64, sorted[first]->family);
        for (; end < count && by_stack(&sorted[first], &sorted[end]) == 0; end++)
            for (uint32_t i = 0; i < sorted[end]->frame_count; i++)
                marks[stack.count++] = vw_frame_marks(&sorted[end]->frames[i]);
        VW_TRY(scan->options.recall(scan->options.context, scan, &stack));
    }
    return vw_ok();
}

vw_status vw_recall_stacks(vw_dicom_set *set) {
    const vw_instance **sorted = calloc(set->count + 1, sizeof(vw_instance *));
    if (!sorted)
        return vw_no_memory();
    size_t count = 0;
    size_t frames = 0;
    for (const vw_instance *each = set->instances; each < set->instances + set->count; each++)
        if (each->frame_count && !each->alone) {
            sorted[count++] = each;
            frames += each->frame_count;
        }
    qsort(sorted, count, sizeof(vw_instance *), by_stack);
    vw_slice_marks *marks = calloc(frames + 1, sizeof *marks);
    vw_status status = marks ? recall_each(set->scan, sorted, count, marks) : vw_no_memory();
    free(marks);
    free(sorted);
    return status;
}
