#include "server/molecule/show/kind.h"

#include "gpu/render.h"
#include "server/disk/disk.h"
#include "server/molecule/show/report.h"
#include "server/molecule/show/view.h"
#include "server/render/lane.h"
#include "server/source/kept.h"
#include "server/source/kind.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

// The share of an engine's budget that diagrams may take, beside the brick cache.
static const double BUDGET_SHARE = 0.25;
// Creases narrower than this, in ångströms, are darkened.
static const float OCCLUSION_REACH = 6;

static bool recognises(const vw_head *head, const char *name) {
    return vw_looks_like_structure(name, (const char *)head->bytes, head->size);
}

static json_t *facts_of(const vw_molecule *molecule) {
    char summary[96];
    (void)snprintf(summary, sizeof summary, "%u atom%s in %u chain%s", molecule->atom_count,
                   molecule->atom_count == 1 ? "" : "s", molecule->chain_count,
                   molecule->chain_count == 1 ? "" : "s");
    double low[3], high[3], center[3], radius = vw_enclose(molecule, center);
    vw_molecule_bounds(molecule, low, high);
    json_t *chains = json_array();
    for (uint32_t i = 0; i < molecule->chain_count; i++)
        json_array_append_new(chains, json_string(molecule->chains[i].name));
    return json_pack("{ss ss si si si so s[fff] s[fff] sf sf}", "format", molecule->format,
                     "summary", summary, "atoms", (int)molecule->atom_count, "residues",
                     (int)molecule->residue_count, "models", (int)molecule->models, "chains",
                     chains, "center", center[0], center[1], center[2], "extent", high[0] - low[0],
                     high[1] - low[1], high[2] - low[2], "radius", radius, "voxel",
                     vw_usual_voxel(molecule));
}

static vw_status describe(const char *path, __attribute__((unused)) const char *name,
                          __attribute__((unused)) bool alone, json_t **facts) {
    vw_molecule molecule;
    VW_TRY(vw_molecule_load(path, &(vw_selection){0}, &molecule));
    *facts = facts_of(&molecule);
    vw_molecule_free(&molecule);
    return *facts ? vw_ok() : vw_no_memory();
}

vw_status vw_molecule_entry(const char *path, const char *name, json_t **entry) {
    VW_TRY(describe(path, name, true, entry));
    json_object_set_new(*entry, "kind", json_string(vw_molecule_kind.name));
    json_object_set_new(*entry, "name", vw_json_string(name));
    return vw_ok();
}

vw_status vw_molecule_input(const char *path, vw_input *input) {
    *input = (vw_input){0};
    json_t *entry = NULL;
    VW_TRY(vw_in_context(vw_molecule_entry(path, vw_base_name(path), &entry), path));
    vw_status status = vw_scratch_open(NULL, input->scratch);
    if (!VW_FAILED(status)) {
        status = vw_path(input->path, "%s/input.molecule", input->scratch);
        if (!VW_FAILED(status))
            status = vw_kept_write(input->path, entry, path);
        if (VW_FAILED(status))
            vw_input_close(input);
    }
    json_decref(entry);
    return status;
}

static vw_status open_kind(const vw_workshop *workshop, void **state) {
    return vw_studies_open(workshop->device,
                           (uint64_t)((double)workshop->budget_bytes * BUDGET_SHARE),
                           (vw_studies **)state);
}

typedef struct sitting {
    vw_studies *studies;
    vw_lane *lane;
    vw_molecule_view view;
    const vw_study *study;
    vw_portrait portrait;
    uint32_t *memory; // on the device: pixels, depths, atoms and looks
} sitting;

static vw_status draw(sitting *job) {
    vw_queue *queue = job->lane->queue;
    vw_portrait *portrait = &job->portrait;
    VW_TRY(vw_aim_portrait(&job->view, job->study, portrait));
    size_t atoms = job->study->molecule.atom_count;
    size_t pixels = (size_t)portrait->width * (size_t)portrait->height;
    VW_TRY(
        vw_queue_alloc(queue, (atoms + 3 * pixels) * sizeof *job->memory, (void **)&job->memory));
    portrait->labels = job->study->labels;
    portrait->pixels = (uint8_t *)job->memory;
    portrait->depths = (float *)job->memory + pixels;
    portrait->atoms = (int32_t *)job->memory + 2 * pixels;
    portrait->looks = job->memory + 3 * pixels;

    uint32_t *looks = malloc(atoms * sizeof *looks);
    vw_status status =
        looks ? vw_choose_looks(&job->view, &job->study->molecule, looks) : vw_no_memory();
    if (!VW_FAILED(status))
        status = vw_queue_upload(queue, job->memory + 3 * pixels, looks, atoms * sizeof *looks);
    free(looks);
    return VW_FAILED(status) ? status : vw_queue_portray(queue, &job->study->diagram, portrait);
}

static vw_status answer_picture(sitting *job, const vw_request *request, vw_answer *answer) {
    const vw_molecule_view *view = &job->view;
    const vw_portrait *portrait = &job->portrait;
    vw_scene scene = {.abandoned = (const bool *)request->abandoned};
    job->view.pixel[0] = -1;
    VW_TRY(vw_check_wanted(&scene));
    VW_TRY(draw(job));
    scene.width = portrait->width;
    scene.height = portrait->height;
    scene.pixel_steps = portrait->pixel;
    scene.occlusion_radius =
        VW_CLAMP(OCCLUSION_REACH / portrait->pixel, 2, (float)scene.height / 8 + 2);
    scene.pixels = portrait->pixels;
    scene.depths = portrait->depths;
    VW_TRY(vw_check_wanted(&scene));
    if (view->occlusion && view->mode != VW_SHOW_SLICE)
        VW_TRY(vw_queue_occlude(job->lane->queue, &scene));
    const vw_image image = {portrait->pixels, portrait->width, portrait->height,
                            (vw_image_format)view->format, view->quality};
    VW_TRY(vw_image_encode(job->lane->encoder, &image, &answer->bytes, &answer->size));
    answer->about = json_pack("{si si ss}", "width", image.width, "height", image.height, "format",
                              vw_format_names[image.format]);
    return answer->about ? vw_ok() : vw_no_memory();
}

static vw_status answer_pick(sitting *job, vw_answer *answer) {
    vw_queue *queue = job->lane->queue;
    int32_t atom = job->view.selected;
    if (!job->view.report) {
        if (job->view.pixel[0] < 0)
            return vw_fail(VW_INVALID, "view: a pick needs a pixel");
        VW_TRY(draw(job));
        VW_TRY(vw_queue_download(queue, &atom, job->portrait.atoms, sizeof atom));
        VW_TRY(vw_queue_wait(queue));
    }
    const vw_results *results = NULL;
    VW_TRY(vw_study_results(job->studies, queue, job->study, &results));
    answer->about = vw_molecule_report(&job->study->molecule, &job->study->lattice, results, atom);
    return answer->about ? vw_ok() : vw_no_memory();
}

static vw_status answer_request(void *state, vw_lane *lane, const vw_request *request,
                                vw_answer *answer) {
    sitting job = {.studies = state, .lane = lane};
    VW_TRY(vw_molecule_view_read(request->parameters, &job.view));
    VW_TRY(vw_path(job.view.key.path, "%s", request->path));
    VW_TRY(vw_study_acquire(job.studies, lane->queue, &job.view.key, &job.study));
    vw_status status = job.view.selected >= (int)job.study->molecule.atom_count
                           ? vw_fail(VW_INVALID, "view: selected is past the last atom")
                       : request->question == VW_ASK_PICK ? answer_pick(&job, answer)
                                                          : answer_picture(&job, request, answer);
    vw_queue_free(lane->queue, job.memory);
    vw_status waited = vw_queue_wait(lane->queue);
    vw_study_release(job.studies, job.study);
    return VW_FAILED(waited) ? waited : status;
}

static void forget(void *state, const char *path) {
    vw_studies_forget(state, path);
}

static void close_kind(void *state) {
    vw_studies_close(state);
}

const vw_source_kind vw_molecule_kind = {
    .name = "molecule",
    .recognises = recognises,
    .describe = describe,
    .open = open_kind,
    .answer = answer_request,
    .forget = forget,
    .close = close_kind,
};
