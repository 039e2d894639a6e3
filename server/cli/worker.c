#include "server/cli/command.h"
#include "server/worker/wire.h"

static vw_status run(vw_arguments *arguments) {
    vw_engine_options engine = {.device = "auto"};
    const vw_option options[] = {
        VW_DEVICE_OPTION(engine.device),
        {"budget", 0, VW_OPTION_COUNT, &engine.budget_bytes, "BYTES", "Of device memory"},
        {0},
    };
    VW_TRY(vw_parse_options(arguments, options));
    return vw_worker_run(&engine);
}

const vw_command vw_worker_command = {"worker", "[OPTIONS]", NULL, 0, 0, run};
