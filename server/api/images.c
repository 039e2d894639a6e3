// The routes that need a device: one picture, a thumbnail, one slice.
#include "server/api/route.h"
#include "server/api/work.h"
#include "server/source/kept.h"
#include "server/volume/file.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THUMBNAIL_SIDE = 192 };

typedef struct image {
    vw_work work;
    vw_exchange *exchange;
    char path[PATH_MAX];
} image;

static const char *type_of(const char *about) {
    json_t *json = json_loads(about, 0, NULL);
    const char *format = json_string_value(json_object_get(json, "format"));
    const char *type = format && strcmp(format, "jpeg") == 0  ? "image/jpeg"
                       : format && strcmp(format, "png") == 0 ? "image/png"
                                                              : "application/octet-stream";
    json_decref(json);
    return type;
}

static void answer(vw_job *job) {
    image *self = VW_OWNER(job, image, work.job);
    if (VW_FAILED(job->status)) {
        vw_answer_error(self->exchange, 0, job->status);
    } else {
        vw_http_add_header(self->exchange, "Voxwire-About", "%s", job->about);
        vw_http_respond(self->exchange, 200, type_of(job->about), job->bytes);
        job->bytes = NULL;
    }
    vw_work_clear(&self->work);
    free(self);
}

// Takes the reference to `parameters`.
static vw_status ask(vw_visit *visit, vw_question question, json_t *parameters) {
    image *self = parameters ? calloc(1, sizeof *self) : NULL;
    vw_status status = self ? vw_work_set(&self->work, question, parameters) : vw_no_memory();
    json_decref(parameters);
    if (!self || VW_FAILED(status)) {
        free(self);
        return status;
    }
    (void)snprintf(self->path, sizeof self->path, "%s", visit->path);
    self->exchange = visit->exchange;
    self->work.store = visit->service->store;
    self->work.principal = &visit->principal;
    self->work.job.account = &visit->account;
    self->work.job.path = self->path;
    self->work.job.done = answer;
    vw_scheduler_submit(visit->service->scheduler, &self->work.job);
    return vw_ok();
}

vw_status vw_get_presets(vw_visit *visit) {
    vw_answer_json(visit->exchange, 200, vw_presets());
    return vw_ok();
}

vw_status vw_get_picture(vw_visit *visit) {
    const char *text = vw_http_parameter(visit->exchange, "view");
    json_t *view = json_incref(visit->body);
    if (!view)
        VW_TRY(vw_parse_object(text, text ? strlen(text) : 0, &view));
    return ask(visit, VW_ASK_PICTURE, view);
}

// The sagittal, coronal or axial view that is nearest to the stored slices.
static json_t *facing_slices(const vw_description *description) {
    static const int cameras[3][2][3] = {
        {{-1, 0, 0}, {0, 0, 1}}, {{0, 1, 0}, {0, 0, 1}}, {{0, 0, 1}, {0, -1, 0}}};
    int axis = 2;
    for (int i = 0; i < 2; i++)
        if (fabs(description->affine[i][2]) > fabs(description->affine[axis][2]))
            axis = i;
    const int *forward = cameras[axis][0];
    const int *up = cameras[axis][1];
    return json_pack("{s[iii] s[iii]}", "forward", forward[0], forward[1], forward[2], "up", up[0],
                     up[1], up[2]);
}

vw_status vw_get_thumbnail(vw_visit *visit) {
    if (vw_is_kept(visit->path))
        return ask(visit, VW_ASK_PICTURE,
                   json_pack("{s[ii]}", "size", THUMBNAIL_SIDE, THUMBNAIL_SIDE));
    vw_file *file = NULL;
    VW_TRY(vw_file_open(visit->path, VW_WHOLE_FILE, &file));
    // A single slice is seen face on by default.
    json_t *camera =
        vw_file_shape(file)->dims[2] > 1 ? facing_slices(vw_file_description(file)) : NULL;
    vw_file_close(file);
    return ask(visit, VW_ASK_PICTURE,
               json_pack("{ss so* s[ii]}", "mode", "slice", "camera", camera, "size",
                         THUMBNAIL_SIDE, THUMBNAIL_SIDE));
}

vw_status vw_get_slice(vw_visit *visit) {
    uint64_t axis = 2;
    uint64_t index = UINT64_MAX;
    uint64_t time = 0;
    VW_TRY(vw_number_parameter(visit, "axis", &axis));
    VW_TRY(vw_number_parameter(visit, "index", &index));
    VW_TRY(vw_number_parameter(visit, "time", &time));
    if (index == UINT64_MAX)
        return vw_fail(VW_INVALID, "a slice needs an index");
    return ask(visit, VW_ASK_SLICE,
               json_pack("{sI sI sI}", "axis", (json_int_t)axis, "index", (json_int_t)index, "time",
                         (json_int_t)time));
}
