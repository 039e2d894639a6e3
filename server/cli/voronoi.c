// voxwire voronoi: the volumes, contacts and voxels of a structure's diagram.
#include "server/cli/volumes.h"
#include "server/disk/disk.h"
#include "server/import/digest.h"
#include "server/molecule/tables.h"
#include "server/molecule/voxels.h"
#include "server/store/intake.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

static const double USUAL_VOXEL = 0.25;

typedef struct settings {
    const char *input, *device, *grid, *data;
    const char *tables[VW_RANKS][2]; // of cells, and of contacts
    const char *volumes[VW_VOXEL_KINDS];
    bool store;
    uint64_t model, budget_bytes;
    vw_selection selection;
    vw_lattice_options lattice;
} settings;

typedef struct job {
    settings given;
    vw_molecule molecule;
    vw_lattice lattice;
    vw_device *device;
    vw_queue *queue;
    FILE *talk; // where the summary goes
} job;

static vw_status parse(vw_arguments *arguments, settings *given) {
    vw_selection *chosen = &given->selection;
    const vw_option options[] = {
        {"voxel", 0, VW_OPTION_NUMBER, &given->lattice.voxel, "SIZE", "In Å; 0.25 by default"},
        {"grid", 0, VW_OPTION_TEXT, &given->grid, "N|XxYxZ", "Voxels along each axis, instead"},
        {"probe", 0, VW_OPTION_NUMBER, &given->lattice.probe, "RADIUS",
         "Cells end this far from the atoms, in Å; 1.4 by default"},
        {"whole-box", 0, VW_OPTION_FLAG, &given->lattice.whole_box, NULL,
         "Cells fill the box round all that instead"},
        {"volumes", 0, VW_OPTION_TEXT, &given->tables[VW_ATOMS][0], "TABLE",
         "Each atom's volume and accessible area: .tsv, .json, or - to print it"},
        {"contacts", 0, VW_OPTION_TEXT, &given->tables[VW_ATOMS][1], "TABLE",
         "Areas between atoms"},
        {"residue-volumes", 0, VW_OPTION_TEXT, &given->tables[VW_RESIDUES][0], "TABLE",
         "Volume and accessible area by residue"},
        {"residue-contacts", 0, VW_OPTION_TEXT, &given->tables[VW_RESIDUES][1], "TABLE",
         "Areas between residues"},
        {"chain-volumes", 0, VW_OPTION_TEXT, &given->tables[VW_CHAINS][0], "TABLE",
         "Volume and accessible area by chain"},
        {"interfaces", 0, VW_OPTION_TEXT, &given->tables[VW_CHAINS][1], "TABLE",
         "Areas between chains"},
        {"labels", 0, VW_OPTION_TEXT, &given->volumes[VW_LABEL_VOXELS], "VOLUME",
         "Each voxel's atom, from 1: .nii, .nii.gz, .nrrd, .raw or .vxw"},
        {"distances", 0, VW_OPTION_TEXT, &given->volumes[VW_DISTANCE_VOXELS], "VOLUME",
         "Each voxel's distance from that atom's ball"},
        {"boundaries", 0, VW_OPTION_TEXT, &given->volumes[VW_BOUNDARY_VOXELS], "VOLUME",
         "1 in the voxels through which a face may pass"},
        {"store", 0, VW_OPTION_FLAG, &given->store, NULL, "Put labels and distances in the store"},
        VW_DATA_OPTION(given->data),
        {"model", 0, VW_OPTION_COUNT, &given->model, "N", "Of several models; 1 by default"},
        {"chains", 0, VW_OPTION_TEXT, &chosen->chains, "A,B", "Only these chains"},
        {"no-hydrogens", 0, VW_OPTION_FLAG, &chosen->no_hydrogens, NULL, "Leave out hydrogens"},
        {"no-waters", 0, VW_OPTION_FLAG, &chosen->no_waters, NULL, "Leave out water"},
        {"no-hetero", 0, VW_OPTION_FLAG, &chosen->no_hetero, NULL, "Leave out all HETATM records"},
        {"radii", 0, VW_OPTION_TEXT, &chosen->radii, "FILE",
         "Lines like \"C 1.7\" or \"ALA CB 1.9\""},
        {"budget", 0, VW_OPTION_COUNT, &given->budget_bytes, "BYTES", "Of memory; 1G by default"},
        VW_DEVICE_OPTION(given->device),
        {0}};
    VW_TRY(vw_parse_options(arguments, options));
    given->input = arguments->words[0];
    chosen->model = (int)VW_MIN(given->model, (uint64_t)INT_MAX);
    return given->model ? vw_ok() : vw_fail(VW_INVALID, "--model counts from 1");
}

static vw_status settle_grid(settings *given) {
    vw_lattice_options *lattice = &given->lattice;
    if (given->grid && !isnan(lattice->voxel))
        return vw_fail(VW_INVALID, "give either --voxel or --grid");
    if (lattice->voxel <= 0)
        return vw_fail(VW_INVALID, "--voxel must be more than 0");
    if (isnan(lattice->voxel))
        lattice->voxel = given->grid ? 0 : USUAL_VOXEL;
    double counts[3];
    int count = given->grid ? vw_parse_sizes(given->grid, counts, 3) : 0;
    for (int axis = 0; given->grid && axis < 3; axis++) {
        if ((count != 1 && count != 3) || fmod(counts[axis % count], 1) != 0)
            return vw_fail(VW_INVALID, "--grid is like 256 or 256x256x128");
        lattice->counts[axis] = (int)counts[axis % count];
    }
    return vw_ok();
}

static bool is_same_file(const char *one, const char *other) {
    struct stat first, second;
    return strcmp(one, other) == 0 ||
           (stat(one, &first) == 0 && stat(other, &second) == 0 && first.st_dev == second.st_dev &&
            first.st_ino == second.st_ino);
}

// No output may replace an input or another output.
static vw_status check_outputs(job *work) {
    const settings *given = &work->given;
    const char *paths[2 + 2 * VW_RANKS + VW_VOXEL_KINDS] = {given->input, given->selection.radii};
    memcpy(paths + 2, given->tables, sizeof given->tables);
    memcpy(paths + 2 + 2 * VW_RANKS, given->volumes, sizeof given->volumes);
    for (size_t i = 2; i < VW_COUNT(paths); i++) {
        for (size_t j = 0; paths[i] && j < i; j++)
            if (paths[j] && is_same_file(paths[i], paths[j]))
                return vw_fail(VW_INVALID, "%s is named twice; give each output a file of its own",
                               paths[i]);
        if (paths[i] && strcmp(paths[i], "-") == 0)
            work->talk = stderr;
    }
    static const char *const suffixes[] = {".nii", ".nii.gz", ".nrrd", ".raw", ".vxw"};
    for (int kind = 0; kind < VW_VOXEL_KINDS; kind++) {
        bool known = !given->volumes[kind];
        for (size_t i = 0; !known && i < VW_COUNT(suffixes); i++)
            known = vw_has_suffix(given->volumes[kind], suffixes[i]);
        if (!known)
            return vw_fail(VW_INVALID, "%s must end in .nii, .nii.gz, .nrrd, .raw or .vxw",
                           given->volumes[kind]);
    }
    return vw_ok();
}

static void show_slices(uint64_t done, uint64_t total) {
    vw_show_progress("measuring", done, total);
}

static void print_summary(const job *work, const vw_results *results) {
    const vw_molecule *molecule = &work->molecule;
    const vw_packing *packing = &work->lattice.packing;
    (void)fprintf(work->talk, "atoms       %u\nresidues    %u\nchains      %u\n",
                  molecule->atom_count, molecule->residue_count, molecule->chain_count);
    if (molecule->models > 1)
        (void)fprintf(work->talk, "model       %d of %u\n", work->given.selection.model,
                      molecule->models);
    (void)fprintf(work->talk,
                  "grid        %d x %d x %d voxels of %.4g x %.4g x %.4g Å\n"
                  "volume      %.1f Å³\naccessible  %.1f Å²\ncontacts    %.1f Å² in %zu faces\n",
                  packing->dims[0], packing->dims[1], packing->dims[2], packing->voxel[0],
                  packing->voxel[1], packing->voxel[2], results->total.volume,
                  results->total.exposed, results->contact_area,
                  results->ranks[VW_ATOMS].contact_count);
}

static vw_status write_tables(const job *work) {
    vw_results results;
    VW_TRY(vw_measure_molecule(work->queue, &work->molecule, &work->lattice,
                               work->given.budget_bytes, show_slices, &results));
    vw_status status = vw_ok();
    for (vw_rank rank = 0; rank < VW_RANKS; rank++)
        for (int contacts = 0; contacts < 2 && !VW_FAILED(status); contacts++)
            if (work->given.tables[rank][contacts])
                status = vw_write_table(&(vw_table){&work->molecule, &results, rank, contacts},
                                        work->given.tables[rank][contacts]);
    if (!VW_FAILED(status) && work->talk == stdout)
        print_summary(work, &results);
    vw_results_free(&results);
    return status;
}

static vw_status open_volume(const job *work, vw_voxel_kind kind, bool for_nifti,
                             vw_original **source) {
    const vw_voxel_request request = {
        work->queue, &work->lattice, kind, work->given.budget_bytes, work->given.input, for_nifti};
    return vw_diagram_volume(&request, source);
}

static vw_status convert(vw_original *source, const char *output) {
    const vw_scan_options options = {.progress = vw_show_stage};
    if (vw_has_suffix(output, ".vxw"))
        return vw_digest(source, output, &options);
    char scratch[PATH_MAX], path[PATH_MAX];
    VW_TRY(vw_scratch_open(NULL, scratch));
    vw_status status = vw_path(path, "%s/diagram.vxw", scratch);
    if (!VW_FAILED(status))
        status = vw_digest(source, path, &options);
    if (!VW_FAILED(status))
        status = vw_export(path, output,
                           &(vw_export_options){"cpu", VW_WHOLE_FILE, .progress = vw_show_stage});
    vw_scratch_close(scratch);
    return status;
}

static vw_status write_volume(const job *work, vw_voxel_kind kind) {
    const char *output = work->given.volumes[kind];
    vw_original *source = NULL;
    VW_TRY(open_volume(work, kind,
                       vw_has_suffix(output, ".nii") || vw_has_suffix(output, ".nii.gz"), &source));
    vw_status status = convert(source, output);
    vw_original_free(source);
    return status;
}

static vw_status store_volumes(const job *work) {
    char folder[PATH_MAX];
    vw_intake *intake = NULL;
    VW_TRY(vw_data_folder(work->given.data, folder));
    VW_TRY(vw_intake_open(folder, &(vw_scan_options){.progress = vw_show_stage}, &intake));
    vw_status status = vw_ok();
    for (vw_voxel_kind kind = 0; kind <= VW_DISTANCE_VOXELS && !VW_FAILED(status); kind++) {
        vw_original *source = NULL;
        status = open_volume(work, kind, false, &source);
        if (!VW_FAILED(status))
            status = vw_intake_source(intake, source);
        vw_original_free(source);
    }
    vw_show_progress("", 0, 0);
    size_t index = 0;
    const json_t *line = NULL;
    json_array_foreach (json_object_get(vw_intake_report(intake), "volumes"), index, line)
        vw_print_line(work->talk, "%-11s %s", json_string_value(json_object_get(line, "outcome")),
                      json_string_value(json_object_get(line, "id")));
    vw_intake_close(intake);
    return status;
}

static vw_status compute(job *work) {
    const settings *given = &work->given;
    VW_TRY(vw_in_context(vw_molecule_load(given->input, &given->selection, &work->molecule),
                         given->input));
    VW_TRY(vw_lattice_open(&work->molecule, &given->lattice, &work->lattice));
    VW_TRY(vw_device_open(given->device, &work->device));
    VW_TRY(vw_queue_open(work->device, &work->queue));
    VW_TRY(write_tables(work));
    for (vw_voxel_kind kind = 0; kind < VW_VOXEL_KINDS; kind++)
        if (given->volumes[kind])
            VW_TRY(write_volume(work, kind));
    vw_show_progress("", 0, 0);
    return given->store ? store_volumes(work) : vw_ok();
}

static vw_status run(vw_arguments *arguments) {
    job work = {.given = {.device = "auto",
                          .model = 1,
                          .budget_bytes = 1U << 30,
                          .lattice = {.voxel = NAN, .probe = VW_USUAL_PROBE}},
                .talk = stdout};
    VW_TRY(parse(arguments, &work.given));
    VW_TRY(settle_grid(&work.given));
    VW_TRY(check_outputs(&work));
    vw_status status = compute(&work);
    vw_queue_close(work.queue);
    vw_device_close(work.device);
    vw_lattice_close(&work.lattice);
    vw_molecule_free(&work.molecule);
    return status;
}

const vw_command vw_voronoi_command = {
    "voronoi",
    "IN [--voxel SIZE] [--probe RADIUS] --volumes OUT.tsv --contacts OUT.tsv",
    "Measure the atoms and contacts of a structure",
    1,
    1,
    run};
