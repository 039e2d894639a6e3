#include "server/bench/bench.h"
#include "server/cli/command.h"
#include "server/import/input.h"
#include "server/molecule/molecule.h"

#include "protocol/portable.h"

#include <string.h>

static const struct {
    const char *name;
    vw_suite *run;
    bool on_request; // too slow or too large to run unasked
} suites[] = {
    {"encode", vw_bench_encode, false},     {"decode", vw_bench_decode, false},
    {"slices", vw_bench_slices, false},     {"casting", vw_bench_casting, false},
    {"pictures", vw_bench_pictures, false}, {"large", vw_bench_large, true},
};

static vw_status run(vw_arguments *arguments) {
    const char *device = "auto", *only = NULL;
    const vw_option options[] = {
        {"suite", 0, VW_OPTION_TEXT, &only, "NAME",
         "only encode, decode, slices, casting, pictures or large; a structure has voronoi, and a "
         "panorama viewports"},
        VW_DEVICE_OPTION(device),
        {0},
    };
    VW_TRY(vw_parse_options(arguments, options));
    if (only ? strcmp(only, "voronoi") == 0 : vw_is_structure_file(arguments->words[0]))
        return vw_bench_voronoi(arguments->words[0], device);
#ifdef VW_HAVE_FFMPEG
    if (only && strcmp(only, "viewports") == 0)
        return vw_bench_viewports(arguments->words[0], device);
#endif
    bool known = !only;
    for (size_t i = 0; only && i < VW_COUNT(suites); i++)
        known |= strcmp(only, suites[i].name) == 0;
    if (!known)
        return vw_fail(VW_INVALID, "unknown suite \"%s\"; see voxwire bench --help", only);

    vw_input input;
    VW_TRY(vw_input_open(arguments->words[0], false, &input));
    vw_status status = vw_ok();
    for (size_t i = 0; i < VW_COUNT(suites) && !VW_FAILED(status); i++)
        if (only ? strcmp(only, suites[i].name) == 0 : !suites[i].on_request)
            status = suites[i].run(input.path, device);
    vw_input_close(&input);
    return status;
}

const vw_command vw_bench_command = {
    "bench", "IN", "Time the codec and the renderer on a volume, or a structure's diagram",
    1,       1,    run};
