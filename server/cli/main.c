// The voxwire program: finds the command, runs it, and reports a failure in one line.
#include "server/cli/command.h"
#include "server/cli/environment.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Each lives in the file of its name.
extern const vw_command vw_list_command;
extern const vw_command vw_export_command;
extern const vw_command vw_delete_command;
extern const vw_command vw_compress_command;
extern const vw_command vw_decompress_command;
extern const vw_command vw_import_command;
extern const vw_command vw_info_command;
extern const vw_command vw_phantom_command;
extern const vw_command vw_verify_command;
extern const vw_command vw_bench_command;
extern const vw_command vw_render_command;
extern const vw_command vw_voronoi_command;
extern const vw_command vw_serve_command;
extern const vw_command vw_track_command;
extern const vw_command vw_doctor_command;
extern const vw_command vw_worker_command;
extern const vw_command vw_load_command;
extern const vw_command vw_viewport_command;

static const vw_command *const commands[] = {
    &vw_serve_command,    &vw_compress_command, &vw_decompress_command,
    &vw_info_command,     &vw_import_command,   &vw_list_command,
    &vw_export_command,   &vw_delete_command,   &vw_verify_command,
    &vw_phantom_command,  &vw_render_command,   &vw_bench_command,
    &vw_voronoi_command,  &vw_track_command,    &vw_doctor_command,
#ifdef VW_HAVE_FFMPEG
    &vw_viewport_command,
#endif
    &vw_load_command,     &vw_worker_command,   NULL,
};

static void print_help(void) {
    puts("Usage: voxwire COMMAND [OPTIONS]\n");
    for (const vw_command *const *command = commands; *command; command++)
        if ((*command)->summary)
            printf("  %-12s %s\n", (*command)->name, (*command)->summary);
    puts("\nvoxwire COMMAND --help lists a command's options.");
}

static vw_status run(int count, char **words) {
    if (count == 0)
        return vw_fail(VW_INVALID, "a command is missing; see voxwire --help");
    if (strcmp(words[0], "--help") == 0 || strcmp(words[0], "-h") == 0) {
        print_help();
        return vw_ok();
    }
    if (strcmp(words[0], "--version") == 0) {
        puts("voxwire " VW_VERSION);
        return vw_ok();
    }
    for (const vw_command *const *command = commands; *command; command++)
        if (strcmp(words[0], (*command)->name) == 0)
            return (*command)->run(&(vw_arguments){*command, count, words});
    return vw_fail(VW_INVALID, "unknown command \"%s\"; see voxwire --help", words[0]);
}

int main(int argc, char **argv) {
    vw_prepare_environment();
    vw_status status = run(argc - 1, argv + 1);
    if (!VW_FAILED(status) && fflush(stdout) != 0)
        status = vw_fail_errno("cannot write the output");
    if (!VW_FAILED(status))
        return EXIT_SUCCESS;
    vw_show_progress("", 0, 0);
    (void)fprintf(stderr, "voxwire: %s\n", status.message);
    return EXIT_FAILURE;
}
