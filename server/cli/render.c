// voxwire render: one picture of a volume or a molecule.
#include "protocol/portable.h"
#include "server/cli/command.h"
#include "server/disk/disk.h"
#include "server/import/input.h"
#include "server/molecule/molecule.h"
#include "server/molecule/show/kind.h"
#include "server/volume/engine.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Enough for most scans at once, and little enough to share a GPU.
static const uint64_t USUAL_BUDGET = 1U << 30;

typedef struct settings {
    const char *output, *view, *preset, *mode, *size, *overlay, *pick, *device, *color;
    double yaw_deg, pitch_deg, voxel, probe; // NaN where absent
    uint64_t budget_bytes;
    bool labels, overlay_labels, occlusion;
} settings;

static vw_status load_view(const char *text, json_t **view) {
    json_error_t error;
    *view = text[strspn(text, " \t\r\n")] == '{'
                ? json_loads(text, JSON_REJECT_DUPLICATES, &error)
                : json_load_file(text, JSON_REJECT_DUPLICATES, &error);
    if (!*view && error.line > 0)
        return vw_fail(VW_INVALID, "--view is not JSON: line %d: %s", error.line, error.text);
    if (!*view)
        return vw_fail(VW_INVALID, "--view: %s", error.text);
    return json_is_object(*view) ? vw_ok() : vw_fail(VW_INVALID, "--view: a view is a JSON object");
}

static vw_status set_pair(json_t *view, const char *key, const char *text, char between,
                          const char *problem) {
    if (!text)
        return vw_ok();
    char *middle = NULL, *end = NULL;
    long long first = strtoll(text, &middle, 10);
    long long second = *middle == between ? strtoll(middle + 1, &end, 10) : 0;
    if (middle == text || !end || end == middle + 1 || *end)
        return vw_fail(VW_INVALID, "%s", problem);
    json_object_set_new(view, key, json_pack("[II]", first, second));
    return vw_ok();
}

static vw_status set_text(json_t *view, const char *key, const char *text) {
    if (text && json_object_set_new(view, key, json_string(text)) != 0)
        return vw_fail(VW_INVALID, "--%s is not UTF-8", key);
    return vw_ok();
}

static void set_angle(json_t *view, const char *key, double degrees) {
    if (isnan(degrees))
        return;
    if (!json_is_object(json_object_get(view, "camera")))
        json_object_set_new(view, "camera", json_object());
    json_object_set_new(json_object_get(view, "camera"), key, json_real(degrees));
}

static vw_status set_format(json_t *view, const char *output) {
    static const char *const formats[][2] = {
        {".png", "png"}, {".jpg", "jpeg"}, {".jpeg", "jpeg"}, {".rgb", "rgb"}};
    for (size_t i = 0; i < VW_COUNT(formats); i++)
        if (vw_has_suffix(output, formats[i][0]))
            return set_text(view, "format", formats[i][1]);
    return vw_fail(VW_INVALID, "the output's name must end in .png, .jpg or .rgb");
}

static vw_status make_view(const settings *given, json_t **view) {
    if (!given->output == !given->pick)
        return vw_fail(VW_INVALID, "give either -o OUT.png or --pick X,Y");
    VW_TRY(load_view(given->view, view));
    if (given->output)
        VW_TRY(set_format(*view, given->output));
    VW_TRY(set_text(*view, "preset", given->preset));
    VW_TRY(set_text(*view, "mode", given->mode));
    VW_TRY(set_text(*view, "color", given->color));
    if (!isnan(given->voxel))
        json_object_set_new(*view, "voxel", json_real(given->voxel));
    if (!isnan(given->probe))
        json_object_set_new(*view, "probe", json_real(given->probe));
    VW_TRY(set_pair(*view, "size", given->size, 'x', "--size is like 1024x768"));
    VW_TRY(set_pair(*view, "pixel", given->pick, ',', "--pick is like 256,100"));
    set_angle(*view, "yaw_deg", given->yaw_deg);
    set_angle(*view, "pitch_deg", given->pitch_deg);
    if (given->occlusion)
        json_object_set_new(*view, "occlusion", json_true());
    return vw_ok();
}

static vw_status deliver(const settings *given, const json_t *view, const vw_answer *answer) {
    if (given->pick || json_is_true(json_object_get(view, "explain"))) {
        (void)json_dumpf(answer->about, stdout, JSON_REAL_PRECISION(15));
        putchar('\n');
    }
    if (!given->output)
        return vw_ok();
    vw_draft draft;
    VW_TRY(vw_draft_open(given->output, &draft));
    vw_status status = vw_disk_write(draft.descriptor, answer->bytes, answer->size);
    return vw_in_context(vw_draft_close(&draft, status), given->output);
}

static vw_status draw(const settings *given, vw_engine *engine, const char *path,
                      const json_t *view) {
    vw_input input, overlay;
    VW_TRY(vw_is_structure_file(path) ? vw_molecule_input(path, &input)
                                      : vw_input_open(path, given->labels, &input));
    vw_status status =
        given->overlay ? vw_input_open(given->overlay, given->overlay_labels, &overlay) : vw_ok();
    if (!VW_FAILED(status)) {
        const vw_request request = {given->pick ? VW_ASK_PICK : VW_ASK_PICTURE, input.path,
                                    given->overlay ? overlay.path : NULL, view, NULL};
        vw_answer answer;
        status = vw_engine_answer(engine, &request, &answer);
        if (!VW_FAILED(status))
            status = deliver(given, view, &answer);
        else if (status.code != VW_INVALID)
            status = vw_in_context(status, path);
        vw_answer_free(&answer);
        if (given->overlay)
            vw_input_close(&overlay);
    }
    vw_input_close(&input);
    return status;
}

static vw_status run(vw_arguments *arguments) {
    settings given = {.view = "{}",
                      .device = "auto",
                      .yaw_deg = NAN,
                      .pitch_deg = NAN,
                      .voxel = NAN,
                      .probe = NAN,
                      .budget_bytes = USUAL_BUDGET};
    const vw_option options[] = {
        {"output", 'o', VW_OPTION_TEXT, &given.output, "FILE", "the picture: .png, .jpg or .rgb"},
        {"preset", 0, VW_OPTION_TEXT, &given.preset, "NAME",
         "auto, bone, skin, lung, vessels, soft-tissue, mr or pet"},
        {"mode", 0, VW_OPTION_TEXT, &given.mode, "NAME",
         "volume, surface, mip, minip, average, xray or slice; of a molecule, cells, atoms, faces, "
         "interface or slice"},
        {"color", 0, VW_OPTION_TEXT, &given.color, "NAME",
         "a molecule's: element, chain, residue or atom"},
        {"voxel", 0, VW_OPTION_NUMBER, &given.voxel, "SIZE", "of a molecule's diagram, in Å"},
        {"probe", 0, VW_OPTION_NUMBER, &given.probe, "RADIUS",
         "where its cells end; 1.4 Å by default"},
        {"size", 0, VW_OPTION_TEXT, &given.size, "WxH", "512x512 by default"},
        {"yaw", 0, VW_OPTION_NUMBER, &given.yaw_deg, "DEGREES", "round to the patient's left"},
        {"pitch", 0, VW_OPTION_NUMBER, &given.pitch_deg, "DEGREES", "up towards the head"},
        {"occlusion", 0, VW_OPTION_FLAG, &given.occlusion, NULL, "add ambient occlusion"},
        {"view", 0, VW_OPTION_TEXT, &given.view, "JSON|FILE", "a view; the options override it"},
        {"labels", 0, VW_OPTION_FLAG, &given.labels, NULL, "IN is a label map"},
        {"overlay", 0, VW_OPTION_TEXT, &given.overlay, "PATH", "a second volume to draw over IN"},
        {"overlay-labels", 0, VW_OPTION_FLAG, &given.overlay_labels, NULL,
         "the overlay is a label map"},
        {"pick", 0, VW_OPTION_TEXT, &given.pick, "X,Y", "print what lies under a pixel instead"},
        {"budget", 0, VW_OPTION_COUNT, &given.budget_bytes, "BYTES", "of memory; 1G by default"},
        VW_DEVICE_OPTION(given.device),
        {0}};
    VW_TRY(vw_parse_options(arguments, options));

    json_t *view = NULL;
    vw_engine *engine = NULL;
    vw_status status = make_view(&given, &view);
    if (!VW_FAILED(status))
        status = vw_engine_open(&(vw_engine_options){given.device, given.budget_bytes, 1}, &engine);
    if (!VW_FAILED(status))
        status = draw(&given, engine, arguments->words[0], view);
    vw_engine_close(engine);
    json_decref(view);
    return status;
}

const vw_command vw_render_command = {"render",
                                      "IN -o OUT.png [--preset NAME] [--size WxH]",
                                      "Draws one picture of a volume or a molecule",
                                      1,
                                      1,
                                      run};
