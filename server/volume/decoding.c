#include "server/volume/decoding.h"

static vw_status open_all(const char *path, uint64_t byte_limit, const char *device,
                          vw_decoding *decoding) {
    VW_TRY(vw_file_open(path, byte_limit, &decoding->file));
    VW_TRY(vw_device_open(device, &decoding->device));
    return vw_queue_open(decoding->device, &decoding->queue);
}

vw_status vw_decoding_open(const char *path, uint64_t byte_limit, const char *device,
                           vw_decoding *decoding) {
    *decoding = (vw_decoding){0};
    vw_status status = open_all(path, byte_limit, device, decoding);
    if (VW_FAILED(status))
        vw_decoding_close(decoding);
    return status;
}

void vw_decoding_close(vw_decoding *decoding) {
    if (decoding->queue)
        vw_queue_close(decoding->queue);
    if (decoding->device)
        vw_device_close(decoding->device);
    if (decoding->file)
        vw_file_close(decoding->file);
    *decoding = (vw_decoding){0};
}
