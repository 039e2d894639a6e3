#include "server/cli/volumes.h"
#include "server/disk/disk.h"
#include "server/import/phantom/phantom.h"
#include "server/molecule/molecule.h"
#include "server/molecule/show/kind.h"
#include "server/panorama/sample.h"
#include "server/source/kind.h"
#include "server/store/intake.h"

static void print_progress(__attribute__((unused)) void *context, const char *stage, uint64_t done,
                           uint64_t total) {
    printf("{\"progress\":%.3f,\"stage\":\"%s\"}\n",
           done < total ? (double)done / (double)total : 1, stage);
    (void)fflush(stdout);
}

static const char *text_of(const json_t *line, const char *key) {
    const char *text = json_string_value(json_object_get(line, key));
    return text ? text : "";
}

static void print_report(const json_t *report) {
    char prefix[128];
    size_t index = 0;
    const json_t *line = NULL;
    json_array_foreach (json_object_get(report, "volumes"), index, line) {
        (void)snprintf(prefix, sizeof prefix, "%-9s %s  ", text_of(line, "outcome"),
                       text_of(line, "id"));
        vw_print_volume(prefix, line);
        if (*text_of(line, "conflict_of"))
            printf("  %s has the same UIDs and other content; both are kept\n",
                   text_of(line, "conflict_of"));
    }
    json_array_foreach (json_object_get(report, "objects"), index, line)
        vw_print_line(stdout, "%-9s %-32s  %s: %s object, kept as it is", text_of(line, "outcome"),
                      text_of(line, "id"), text_of(line, "file"), text_of(line, "modality"));
    vw_print_notes(stdout, "ignored   ", json_object_get(report, "ignored"));
    vw_print_notes(stdout, "failed    ", json_object_get(report, "problems"));
}

static vw_status take_phantom(vw_intake *intake) {
    vw_original *source = NULL;
    VW_TRY(vw_phantom_open(vw_phantom_dims, &source));
    vw_status status = vw_intake_source(intake, source);
    vw_original_free(source);
    return status;
}

static vw_status take_helix(vw_intake *intake) {
    char scratch[PATH_MAX], path[PATH_MAX];
    json_t *entry = NULL;
    VW_TRY(vw_scratch_open(NULL, scratch));
    vw_status status = vw_path(path, "%s/helix.pdb", scratch);
    if (!VW_FAILED(status))
        status = vw_write_helix(path);
    if (!VW_FAILED(status))
        status = vw_molecule_entry(path, "Generated helices", &entry);
    if (!VW_FAILED(status))
        status = vw_intake_kept(intake, entry, path);
    json_decref(entry);
    vw_scratch_close(scratch);
    return status;
}

static vw_status take_sphere(vw_intake *intake) {
    char folder[PATH_MAX];
    char path[PATH_MAX];
    VW_TRY(vw_scratch_open(NULL, folder));
    vw_status status = vw_path(path, "%s/Labelled sphere", folder);
    if (!VW_FAILED(status))
        status = vw_write_labelled_sphere(path);
    if (!VW_FAILED(status))
        status = vw_intake_paths(intake, (char *[]){path}, 1);
    vw_scratch_close(folder);
    return status;
}

static vw_status take(vw_intake *intake, const vw_arguments *arguments, bool phantom, bool settle) {
    if (phantom)
        VW_TRY(take_phantom(intake));
    for (int i = 0; settle && i < arguments->count; i++)
        VW_TRY(vw_intake_settle(intake, arguments->words[i]));
    return settle || arguments->count == 0
               ? vw_ok()
               : vw_intake_paths(intake, arguments->words, (size_t)arguments->count);
}

static vw_status run(vw_arguments *arguments) {
    const char *data = NULL;
    const char *study = NULL;
    bool as_json = false;
    bool phantom = false;
    bool helix = false;
    bool sphere = false;
    bool settle = false;
    vw_reading reading = {0};
    const vw_option options[] = {
        VW_DATA_OPTION(data),
        {"json", 0, VW_OPTION_FLAG, &as_json, NULL,
         "Print progress and the report as lines of JSON"},
        VW_READING_OPTIONS(reading),
        {"phantom", 0, VW_OPTION_FLAG, &phantom, NULL, "Store the generated phantom"},
        {"helix", 0, VW_OPTION_FLAG, &helix, NULL, "Store the generated molecule"},
        {"sphere", 0, VW_OPTION_FLAG, &sphere, NULL,
         "Store the generated panorama, if this build has panoramas"},
        {"hold", 0, VW_OPTION_FLAG, &reading.options.hold, NULL,
         "Store DICOM images one by one, and make volumes of them later"},
        {"study", 0, VW_OPTION_TEXT, &study, "UID", "With --hold, refuse files of other studies"},
        {"settle", 0, VW_OPTION_FLAG, &settle, NULL,
         "Make those volumes now; the operands are the IDs that --hold reported"},
        {0},
    };
    VW_TRY(vw_parse_options(arguments, options));
    VW_TRY(vw_finish_reading(&reading));
    if (arguments->count == 0 && !phantom && !helix && !sphere)
        return vw_fail(VW_INVALID, "usage: voxwire import %s", arguments->command->usage);
    reading.options.progress = as_json ? print_progress : vw_show_stage;
    reading.options.hold &= !settle;
    char folder[PATH_MAX];
    vw_intake *intake = NULL;
    VW_TRY(vw_data_folder(data, folder));
    VW_TRY(vw_intake_open(folder, &reading.options, &intake));
    vw_intake_expect_study(intake, study);
    vw_status status = helix ? take_helix(intake) : vw_ok();
    if (!VW_FAILED(status) && sphere && vw_kind_of(".panorama") >= 0)
        status = take_sphere(intake);
    if (!VW_FAILED(status))
        status = take(intake, arguments, phantom, settle);
    const json_t *report = vw_intake_report(intake);
    size_t problems = json_array_size(json_object_get(report, "problems"));
    if (as_json)
        vw_print_json(report, JSON_COMPACT);
    else
        print_report(report);
    vw_intake_close(intake);
    // A program reads the report. A person or a script may see only the exit status.
    if (!VW_FAILED(status) && problems && !as_json)
        return vw_fail(VW_INVALID, "%zu file%s not imported; the rest was", problems,
                       problems > 1 ? "s were" : " was");
    return status;
}

const vw_command vw_import_command = {
    "import",
    "PATH... [--data DIR]",
    "Store every volume in files, folders or archives",
    0,
    INT_MAX,
    run,
};
