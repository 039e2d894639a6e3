// Imports bare voxels, laid out as the user says.
#include "server/import/array.h"
#include "server/import/geometry.h"
#include "server/import/scan.h"

#include <inttypes.h>
#include <sys/stat.h>

static vw_status open_raw(vw_scan *scan, const vw_entry *entry,
                          __attribute__((unused)) const vw_head *head, vw_original **source) {
    const vw_raw_layout *layout = scan->options.raw;
    vw_array *array = vw_array_new("raw", entry->path, entry->name);
    if (!array)
        return vw_no_memory();
    *source = &array->source;
    array->source.shape = layout->shape;
    array->big_endian = layout->big_endian;
    array->header_bytes = array->offset = layout->offset;
    vw_affine_from_spacing(&array->source.description, layout->spacing_mm);
    // Nothing else would show a slip in the dimensions or the type.
    struct stat facts;
    uint64_t wanted = layout->offset + vw_array_bytes(array);
    if (!vw_shape_problem(&layout->shape) && stat(entry->path, &facts) == 0 &&
        (uint64_t)facts.st_size != wanted)
        return vw_fail(VW_INVALID, "it has %" PRIu64 " bytes, but --dims and --type make %" PRIu64,
                       (uint64_t)facts.st_size, wanted);
    return vw_array_check(array);
}

const vw_importer vw_raw_importer = {.open = open_raw};
