#include "server/cli/volumes.h"

static vw_status run(vw_arguments *arguments) {
    const char *output = NULL;
    vw_export_options options;
    VW_TRY(vw_parse_export(arguments, NULL, &output, &options));
    VW_TRY(vw_export(arguments->words[0], output, &options));
    vw_show_progress("", 0, 0);
    return vw_ok();
}

const vw_command vw_decompress_command = {
    "decompress",
    "IN.vxw -o OUT",
    "Write a volume as NIfTI, NRRD, raw voxels, OME-Zarr or DICOM",
    1,
    1,
    run,
};
