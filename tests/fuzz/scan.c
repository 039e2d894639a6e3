// A file that is imported: NIfTI, NRRD or MetaImage.
// clang-format off
// Sources: server/import/array.c server/import/expand.c server/import/header.c server/import/metaimage.c server/import/nifti.c server/import/nifti_header.c server/import/note.c server/import/nrrd.c server/import/statistics.c
// clang-format on
#include "server/disk/disk.h"
#include "server/import/digest.h"

#include "tests/fuzz/fuzz.h"

#include <unistd.h>

enum { MOST_VOXELS = 1 << 16 };

static char folder[PATH_MAX];

static void remove_folder(void) {
    vw_remove_tree(folder);
}

// A header may promise any size; reading a large volume would only be slow.
static vw_status read_if_small(__attribute__((unused)) void *context, vw_original *source) {
    const vw_shape *shape = &source->shape;
    EXPECT(!vw_shape_problem(shape) && vw_affine_is_sound(source->description.affine));
    double voxels = (double)shape->dims[0] * shape->dims[1] * shape->dims[2] * shape->times;
    return voxels > MOST_VOXELS ? vw_ok() : vw_digest(source, NULL, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    // These would test DCMTK and libtiff, whose faults cost only an import's own process.
    vw_head head = {.size = VW_MIN(size, VW_HEAD_BYTES)};
    memcpy(head.bytes, bytes, head.size);
    if (vw_dicom_importer.recognises(&head, "") || vw_tiff_importer.recognises(&head, ""))
        return 0;
    if (!*folder) {
        EXPECT(!VW_FAILED(vw_scratch_open("/dev/shm", folder)));
        EXPECT(atexit(remove_folder) == 0);
    }
    char path[PATH_MAX];
    EXPECT(!VW_FAILED(vw_path(path, "%s/input", folder)));
    EXPECT(!VW_FAILED(vw_disk_save(path, bytes, size, false)));
    vw_scan *scan = NULL;
    if (!VW_FAILED(
            vw_scan_open((char *[]){path}, 1, &(vw_scan_options){.scratch_parent = folder}, &scan)))
        (void)vw_scan_each(scan, read_if_small, NULL);
    vw_scan_close(scan);
    unlink(path);
    return 0;
}
