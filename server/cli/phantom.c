#include "server/import/phantom/phantom.h"
#include "server/cli/volumes.h"
#include "server/disk/disk.h"
#include "server/import/digest.h"
#include "server/molecule/molecule.h"

static vw_status run(vw_arguments *arguments) {
    const char *output = NULL;
    const char *size = NULL;
    const vw_option options[] = {
        {"output", 'o', VW_OPTION_TEXT, &output, "OUT.vxw",
         "The file to write; OUT.pdb gets two alpha helices"},
        {"dims", 0, VW_OPTION_TEXT, &size, "XxYxZ",
         "Voxels across the same body; 384x288x400 by default"},
        {0},
    };
    VW_TRY(vw_parse_options(arguments, options));
    if (!output)
        return vw_fail(VW_INVALID, "-o OUT.vxw is missing");
    if (vw_has_suffix(output, ".pdb"))
        return vw_write_helix(output);
    double dims[3] = {vw_phantom_dims[0], vw_phantom_dims[1], vw_phantom_dims[2]};
    if (size && vw_parse_sizes(size, dims, 3) != 3)
        return vw_fail(VW_INVALID, "--dims takes three numbers, such as 512x512x3000");
    vw_original *source = NULL;
    VW_TRY(vw_phantom_open((uint32_t[]){(uint32_t)dims[0], (uint32_t)dims[1], (uint32_t)dims[2]},
                           &source));
    vw_status status = vw_digest(source, output, &(vw_scan_options){.progress = vw_show_stage});
    vw_show_progress("", 0, 0);
    vw_original_free(source);
    return status;
}

const vw_command vw_phantom_command = {
    "phantom", "-o OUT.vxw", "Generate a CT of a made-up chest and abdomen", 0, 0, run,
};
