#include "server/store/verify.h"
#include "server/cli/volumes.h"

#include <sys/stat.h>
#include <unistd.h>

typedef struct tally {
    size_t files, damaged;
} tally;

static void count(tally *result, const char *path, vw_status status) {
    result->files++;
    result->damaged += VW_FAILED(status);
    if (VW_FAILED(status))
        vw_print_line(stdout, "%s: %s", path, status.message);
}

static vw_status verify_shelf(void *context, const vw_shelf *shelf) {
    char path[PATH_MAX];
    for (size_t i = 0; i < shelf->volume_count; i++) {
        VW_TRY(vw_shelf_path(shelf, shelf->volumes[i].name, path));
        count(context, path, vw_in_context(vw_verify_volume(path), shelf->volumes[i].id));
    }
    for (size_t i = 0; i < shelf->loose_count; i++) {
        VW_TRY(vw_shelf_path(shelf, shelf->loose[i].name, path));
        vw_status status = vw_verify_loose(path, &shelf->loose[i]);
        if (!shelf->loose[i].waiting || access(path, F_OK) == 0) // or it has just joined a volume
            count(context, path, status);
    }
    return vw_ok();
}

static vw_status verify_path(const char *path, tally *result) {
    struct stat facts;
    char store[PATH_MAX];
    if (stat(path, &facts) == 0 && S_ISREG(facts.st_mode)) {
        count(result, path, vw_verify_volume(path));
        return vw_ok();
    }
    VW_TRY(vw_store_locate(path, store));
    return vw_each_shelf(store, verify_shelf, result);
}

static vw_status run(vw_arguments *arguments) {
    const char *data = NULL;
    char folder[PATH_MAX];
    tally result = {0};
    VW_TRY(vw_parse_options(arguments, (vw_option[]){VW_DATA_OPTION(data), {0}}));
    if (data || arguments->count == 0) {
        VW_TRY(vw_data_folder(data, folder));
        VW_TRY(verify_path(folder, &result));
    }
    for (int i = 0; i < arguments->count; i++)
        VW_TRY(verify_path(arguments->words[i], &result));
    if (result.damaged)
        return vw_fail(VW_DAMAGED, "%zu of %zu files are damaged", result.damaged, result.files);
    printf("%zu file%s checked, none damaged\n", result.files, result.files == 1 ? "" : "s");
    return vw_ok();
}

const vw_command vw_verify_command = {
    "verify",
    "[FILE.vxw | DIR]... [--data DIR]",
    "Check every checksum of a store, or of .vxw files",
    0,
    INT_MAX,
    run,
};
