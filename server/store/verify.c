#include "server/store/verify.h"

#include "server/import/dicom/identity.h"
#include "server/source/kept.h"
#include "server/volume/file.h"

#include <stdlib.h>

enum { STRIDE_BYTES = 256 * VW_BLOCK_BYTES };

static vw_status pass_over(__attribute__((unused)) void *context,
                           __attribute__((unused)) const char *kind,
                           __attribute__((unused)) const void *bytes,
                           __attribute__((unused)) size_t size) {
    return vw_ok();
}

static vw_status read_all(vw_file *file, uint8_t *buffer) {
    const vw_index *index = NULL;
    VW_TRY(vw_file_index(file, &index, &(uint64_t){0}));
    for (uint32_t i = 0; i < index->plane_count; i++) {
        const vw_plane *plane = &index->planes[i];
        for (uint64_t done = 0; done < plane->data_bytes; done += STRIDE_BYTES)
            VW_TRY(vw_file_read_blocks(file, i, plane->data_at + done,
                                       VW_MIN(plane->data_bytes - done, STRIDE_BYTES), buffer));
    }
    json_t *identity = NULL;
    VW_TRY(vw_file_identity(file, &identity));
    json_decref(identity);
    return vw_file_each_header(file, pass_over, NULL);
}

vw_status vw_verify_volume(const char *path) {
    if (vw_is_kept(path))
        return vw_kept_verify(path);
    vw_file *file = NULL;
    VW_TRY(vw_file_open(path, VW_WHOLE_FILE, &file));
    uint8_t *buffer = malloc(STRIDE_BYTES);
    vw_status status = buffer ? read_all(file, buffer) : vw_no_memory();
    free(buffer);
    vw_file_close(file);
    return status;
}

vw_status vw_verify_loose(const char *path, const vw_loose *loose) {
    return vw_dicom_file_hash(path, true) == loose->content
               ? vw_ok()
               : vw_fail(VW_DAMAGED, "the file is damaged: it does not match its checksum");
}
