#include "server/store/relation.h"

#include "server/import/digest.h"

#include <stdlib.h>
#include <string.h>

typedef int (*order)(const void *, const void *);

#define DEFINE_ORDER(field)                                      \
    static int by_##field(const void *left, const void *right) { \
        const vw_slice_marks *a = left;                          \
        const vw_slice_marks *b = right;                         \
        return (a->field > b->field) - (a->field < b->field);    \
    }
DEFINE_ORDER(instance)
DEFINE_ORDER(place)
DEFINE_ORDER(content)

static void sort(vw_marks marks, order by) {
    if (marks.count)
        qsort(marks.at, marks.count, sizeof *marks.at, by);
}

static const vw_slice_marks *find(vw_marks sorted, const vw_slice_marks *wanted, order by) {
    return sorted.count ? bsearch(wanted, sorted.at, sorted.count, sizeof *wanted, by) : NULL;
}

// Counts the marks of `these` that `those` has too.
static size_t count_shared(vw_marks these, vw_marks those, order by) {
    size_t shared = 0;
    sort(those, by);
    for (size_t i = 0; i < these.count; i++)
        shared += find(those, &these.at[i], by) != NULL;
    return shared;
}

vw_relation vw_relate(vw_marks new, vw_marks old) {
    size_t same = count_shared(new, old, by_content);
    if (new.count == 0 || old.count == 0)
        return VW_UNRELATED;
    bool covers_old = count_shared(old, new, by_content) == old.count;
    if (same == new.count)
        return covers_old ? VW_SAME : VW_PART;
    if (covers_old)
        return VW_WHOLE;
    bool clashes =
        count_shared(new, old, by_instance) > same || count_shared(new, old, by_place) > same;
    return clashes ? VW_CLASHING : VW_UNRELATED;
}

bool vw_marks_compete(vw_marks new, vw_marks old) {
    sort(old, by_place);
    for (size_t i = 0; i < new.count; i++) {
        const vw_slice_marks *there = find(old, &new.at[i], by_place);
        if (there && there->instance != new.at[i].instance)
            return true;
    }
    return false;
}

void vw_sort_by_instance(vw_marks marks) {
    sort(marks, by_instance);
}

bool vw_has_instance(vw_marks sorted, uint64_t instance) {
    return find(sorted, &(vw_slice_marks){.instance = instance}, by_instance);
}

vw_status vw_shelved_identity(const vw_shelf *shelf, const vw_shelved *volume, json_t **identity) {
    char path[PATH_MAX];
    vw_file *file = NULL;
    VW_TRY(vw_shelf_path(shelf, volume->name, path));
    VW_TRY(vw_file_open(path, VW_WHOLE_FILE, &file));
    vw_status status = vw_file_identity(file, identity);
    if (!VW_FAILED(status))
        json_object_set_new(*identity, "labels", json_boolean(vw_file_shape(file)->labels));
    vw_file_close(file);
    return status;
}

vw_status vw_shelf_marks(const vw_shelf *shelf, vw_marks *marks) {
    *marks = (vw_marks){0};
    for (size_t i = 0; i < shelf->volume_count; i++) {
        json_t *identity = NULL;
        if (!shelf->volumes[i].current ||
            VW_FAILED(vw_shelved_identity(shelf, &shelf->volumes[i], &identity)))
            continue;
        vw_marks more = {0};
        more.at = vw_identity_marks(identity, &more.count);
        json_decref(identity);
        if (!more.at)
            continue;
        vw_slice_marks *grown = reallocarray(marks->at, marks->count + more.count, sizeof *grown);
        if (grown)
            memcpy(grown + marks->count, more.at, more.count * sizeof *grown);
        else
            free(marks->at);
        free(more.at);
        if (!grown)
            return vw_no_memory();
        *marks = (vw_marks){grown, marks->count + more.count};
    }
    vw_sort_by_instance(*marks);
    return vw_ok();
}
