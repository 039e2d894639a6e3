#include "server/cli/volumes.h"
#include "server/disk/disk.h"
#include "server/import/input.h"

#include <string.h>
#include <unistd.h>

// Encoding runs on the CPU, but a device that was asked for must at least exist.
static vw_status check_device(const char *name) {
    vw_device *device = NULL;
    if (strcmp(name, "auto") == 0)
        return vw_ok();
    VW_TRY(vw_device_open(name, &device));
    vw_device_close(device);
    return vw_ok();
}

static vw_status run(vw_arguments *arguments) {
    const char *output = NULL;
    const char *device = "auto";
    vw_reading reading = {0};
    const vw_option options[] = {
        {"output", 'o', VW_OPTION_TEXT, &output, "OUT.vxw", "The file to write"},
        VW_READING_OPTIONS(reading),
        {"device", 0, VW_OPTION_TEXT, &device, "NAME", "Checked only: encoding runs on the CPU"},
        {0},
    };
    VW_TRY(vw_parse_options(arguments, options));
    VW_TRY(vw_finish_reading(&reading));
    VW_TRY(check_device(device));
    if (!output)
        return vw_fail(VW_INVALID, "-o OUT.vxw is missing");
    // Anything else that is there may be the input, or some other scan.
    if (!vw_has_suffix(output, ".vxw") && access(output, F_OK) == 0)
        return vw_fail(VW_INVALID, "%s exists, and only a .vxw file is overwritten", output);
    json_t *warnings = NULL;
    VW_TRY(vw_compress(arguments->words[0], output, &reading.options, &warnings));
    vw_show_progress("", 0, 0);
    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (json_is_string(json_array_get(warnings, i)))
            vw_print_line(stderr, "warning: %s", json_string_value(json_array_get(warnings, i)));
    json_decref(warnings);
    return vw_ok();
}

const vw_command vw_compress_command = {
    "compress",
    "IN -o OUT.vxw",
    "Compress the volume in a file, folder or archive, losslessly",
    1,
    1,
    run,
};
