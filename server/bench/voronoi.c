// Times a structure's diagram: labels over the whole box beside brute force, then tables and
// pictures.
#include "server/bench/bench.h"
#include "server/molecule/results.h"
#include "server/molecule/show/kind.h"
#include "server/volume/engine.h"

#include <stdlib.h>
#include <string.h>

enum { SLICES_COMPARED = 16 };

// Brute force is left out where it would take more than about ten seconds.
static const double MOST_CPU_PAIRS = 3e10, MOST_CUDA_PAIRS = 1e13;

typedef struct trial {
    vw_queue *queue;
    vw_molecule molecule;
    vw_lattice lattice;
    uint32_t *labels[2]; // on the device: with the hierarchy, and by brute force
} trial;

// From balls in host memory to labels on the device.
static vw_status label(void *context) {
    const trial *job = context;
    const vw_packing *packing = &job->lattice.packing;
    vw_diagram diagram;
    VW_TRY(vw_diagram_open(job->queue, packing, VW_FOR_LABELS, 0, packing->dims[2], &diagram));
    vw_status status =
        vw_queue_label(job->queue, &diagram, job->labels[packing->brute_force], NULL);
    vw_diagram_close(job->queue, &diagram);
    return VW_FAILED(status) ? status : vw_queue_wait(job->queue);
}

static vw_status compare(const trial *job, size_t side) {
    size_t count = side * side * SLICES_COMPARED, bytes = count * sizeof(uint32_t);
    char *both = malloc(2 * bytes);
    vw_status status = both ? vw_ok() : vw_no_memory();
    for (size_t first = 0; both && first < side * side * side && !VW_FAILED(status);
         first += count) {
        for (int i = 0; i < 2 && !VW_FAILED(status); i++)
            status = vw_queue_download(job->queue, both + i * bytes, job->labels[i] + first, bytes);
        if (!VW_FAILED(status))
            status = vw_queue_wait(job->queue);
        if (!VW_FAILED(status) && memcmp(both, both + bytes, bytes) != 0)
            status = vw_fail(VW_DAMAGED, "the labels differ from those of brute force");
    }
    free(both);
    return status;
}

static vw_status race(trial *job, int side) {
    size_t voxels = vw_lattice_voxels(&job->lattice);
    for (int i = 0; i < 2; i++)
        VW_TRY(vw_queue_alloc(job->queue, voxels * sizeof(uint32_t), (void **)&job->labels[i]));
    double ms = 0, brute_ms = 0, pairs = (double)voxels * job->molecule.atom_count;
    VW_TRY(vw_median_ms(label, job, &ms));
    vw_report(ms, "ms", "labels and marks, whole box, %d^3", side);
    double most = vw_device_is_cpu(vw_queue_device(job->queue)) ? MOST_CPU_PAIRS : MOST_CUDA_PAIRS;
    if (pairs > most)
        return vw_ok();
    job->lattice.packing.brute_force = true;
    if (pairs < most / 100) {
        VW_TRY(vw_median_ms(label, job, &brute_ms));
    } else {
        double start = vw_now_ms();
        VW_TRY(label(job));
        brute_ms = vw_now_ms() - start;
    }
    VW_TRY(compare(job, (size_t)side));
    vw_report(brute_ms, "ms", "the same voxels by brute force, %d^3", side);
    vw_report(brute_ms / ms, "times", "faster than brute force, %d^3", side);
    return vw_ok();
}

static vw_status time_labels(trial *job, int side) {
    const vw_lattice_options options = {0, {side, side, side}, VW_USUAL_PROBE, true};
    VW_TRY(vw_lattice_open(&job->molecule, &options, &job->lattice));
    vw_status status = race(job, side);
    for (int i = 0; i < 2; i++) {
        vw_queue_free(job->queue, job->labels[i]);
        job->labels[i] = NULL;
    }
    vw_lattice_close(&job->lattice);
    return status;
}

// From parsed atoms to sorted tables of atoms, residues and chains in host memory.
static vw_status measure(void *context) {
    const trial *job = context;
    vw_lattice lattice;
    vw_results results;
    VW_TRY(vw_lattice_open(
        &job->molecule, &(vw_lattice_options){.voxel = 0.25, .probe = VW_USUAL_PROBE}, &lattice));
    vw_status status =
        vw_measure_molecule(job->queue, &job->molecule, &lattice, 1U << 30, NULL, &results);
    vw_results_free(&results);
    vw_lattice_close(&lattice);
    return status;
}

static vw_status time_all(trial *job) {
    vw_report(job->molecule.atom_count, "atoms", "on %s",
              vw_device_model(vw_queue_device(job->queue)));
    VW_TRY(time_labels(job, 256));
    VW_TRY(time_labels(job, 512));
    double ms = 0;
    VW_TRY(vw_median_ms(measure, job, &ms));
    vw_report(ms, "ms", "volumes and contacts, 0.25 A voxels, 1.4 A probe");
    return vw_ok();
}

typedef struct showing {
    vw_engine *engine;
    vw_input input;
    int count;
    bool sliding; // each picture has another probe, so it needs a new diagram
} showing;

static vw_status show(void *context) {
    showing *job = context;
    job->count++;
    json_t *view = json_pack("{s[ii] sf s{si}}", "size", 1024, 1024, "probe",
                             VW_USUAL_PROBE + job->sliding * job->count * 1e-4, "camera", "yaw_deg",
                             job->count * 37);
    vw_answer answer;
    vw_status status = vw_engine_answer(
        job->engine, &(vw_request){VW_ASK_PICTURE, job->input.path, .parameters = view}, &answer);
    vw_answer_free(&answer);
    json_decref(view);
    return status;
}

static vw_status time_pictures(const char *path, const char *device) {
    showing job = {0};
    VW_TRY(vw_molecule_input(path, &job.input));
    vw_status status = vw_engine_open(&(vw_engine_options){device, 2ULL << 30, 1}, &job.engine);
    for (int sliding = 0; sliding < 2 && !VW_FAILED(status); sliding++) {
        double ms = 0;
        job.sliding = sliding;
        status = vw_median_ms(show, &job, &ms);
        if (!VW_FAILED(status))
            vw_report(ms, "ms", "a JPEG of the cells, 1024^2, %s",
                      sliding ? "with a new diagram" : "turning");
    }
    vw_engine_close(job.engine);
    vw_input_close(&job.input);
    return status;
}

vw_status vw_bench_voronoi(const char *path, const char *device_name) {
    trial job = {0};
    vw_device *device = NULL;
    VW_TRY(vw_in_context(vw_molecule_load(path, &(vw_selection){0}, &job.molecule), path));
    vw_status status = vw_device_open(device_name, &device);
    if (!VW_FAILED(status))
        status = vw_queue_open(device, &job.queue);
    if (!VW_FAILED(status))
        status = time_all(&job);
    vw_queue_close(job.queue);
    vw_device_close(device);
    vw_molecule_free(&job.molecule);
    return VW_FAILED(status) ? status : time_pictures(path, device_name);
}
