#include "gpu/cpu/parallel.h"
#include "gpu/device.h"
#include "server/cli/command.h"
#include "server/volume/engine.h"

#include <stdio.h>

// An engine is opened too, since a GPU that the driver lists may still be unable to run kernels.
static vw_status examine(const char *name, char *model, size_t room) {
    vw_device *device = NULL;
    VW_TRY(vw_device_open(name, &device));
    (void)snprintf(model, room, "%s, %.1f GiB free", vw_device_model(device),
                   (double)vw_device_free_bytes(device) / (1 << 30));
    vw_device_close(device);
    vw_engine *engine = NULL;
    VW_TRY(vw_engine_open(&(vw_engine_options){.device = name, .lanes = 1}, &engine));
    vw_engine_close(engine);
    return vw_ok();
}

static vw_status run(vw_arguments *arguments) {
    VW_TRY(vw_parse_options(arguments, (const vw_option[]){{0}}));
    char model[256];
    VW_TRY(examine("cpu", model, sizeof model));
    printf("Version:    " VW_VERSION "\nCPU:        %s, %d cores\n", model, vw_thread_count());
    int working = 0;
    for (int gpu = 0; gpu < VW_MAX(vw_cuda_device_count(), 1); gpu++) {
        char name[24];
        (void)snprintf(name, sizeof name, "cuda:%d", gpu);
        vw_status status = examine(name, model, sizeof model);
        working += !VW_FAILED(status);
        printf("GPU:        %s: %s\n", name, VW_FAILED(status) ? status.message : model);
    }
    if (working)
        printf("Serving on: %d GPU%s\n", working, working > 1 ? "s" : "");
    else
        puts("Serving on: the CPU");
    return vw_ok();
}

const vw_command vw_doctor_command = {
    "doctor", "", "Say which devices there are, and why a GPU cannot be used", 0, 0, run,
};
