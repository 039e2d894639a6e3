#include "server/api/dicomweb/retrieval.h"

#include "server/store/search.h"

#include <stdlib.h>
#include <string.h>

enum { PIECE_BYTES = 512 << 10 };

static vw_status read_frames(const char *text, json_t *frames) {
    for (;;) {
        size_t digits = strspn(text, "0123456789");
        json_int_t number = digits <= 9 ? strtol(text, NULL, 10) : 0;
        if (digits == 0 || number == 0)
            break;
        if (json_array_append_new(frames, json_integer(number - 1)) != 0)
            return vw_no_memory();
        text += digits;
        if (!*text || *text == '/')
            return vw_ok();
        if (*text != ',' && strncasecmp(text, "%2C", 3) != 0)
            break;
        text += *text == ',' ? 1 : 3;
    }
    return vw_fail(VW_INVALID, "frames are numbers from 1, with commas between");
}

static vw_status open_series(vw_retrieval *self, const char *uid) {
    const vw_visit *visit = self->visit;
    char key[VW_KEY_SIZE];
    vw_series_key(visit->study, uid, key);
    VW_TRY(vw_series_open(vw_store_folder(visit->service->store), key, &self->series));
    self->index = 0;
    self->end = vw_series_count(self->series);
    if (*visit->instance) {
        VW_TRY(vw_series_find(self->series, visit->instance, &self->index));
        self->end = self->index + 1;
    }
    return vw_ok();
}

static void put_down(vw_retrieval *self) {
    json_decref(self->attributes);
    json_decref(self->list);
    self->attributes = self->list = NULL;
    self->instance = NULL;
    self->item = self->items = 0;
}

vw_status vw_retrieval_step(vw_retrieval *self) {
    put_down(self);
    if (++self->index >= self->end) {
        if (self->next_series == json_array_size(self->series_uids))
            return vw_ok();
        vw_series_close(self->series);
        self->series = NULL;
        VW_TRY(open_series(
            self, json_string_value(json_array_get(self->series_uids, self->next_series++))));
    }
    self->instance = vw_series_instance(self->series, self->index);
    vw_resource_url(self->visit, self->visit->study,
                    json_string_value(json_array_get(self->series_uids, self->next_series - 1)),
                    self->instance->uid, self->url);
    return vw_ok();
}

static vw_status select_instances(vw_retrieval *self) {
    const vw_visit *visit = self->visit;
    if (!*visit->study) // the caller brings a series
        return vw_ok();
    if (strstr(visit->route->pattern, "{frames}"))
        VW_TRY(read_frames(visit->rest, self->frames = json_array()));
    if (*visit->series)
        self->series_uids = json_pack("[s]", visit->series);
    else
        VW_TRY(vw_store_series_of(visit->service->store, visit->study, &self->series_uids));
    if (!self->series_uids)
        return vw_fail(VW_NOT_FOUND, "there is no such series");
    VW_TRY(vw_retrieval_step(self));
    for (size_t i = 0; i < json_array_size(self->frames); i++)
        if (json_integer_value(json_array_get(self->frames, i)) >= self->instance->frames)
            return vw_fail(VW_NOT_FOUND, "the instance has %u frames", self->instance->frames);
    return vw_ok();
}

vw_status vw_retrieval_open(vw_visit *visit, vw_retrieval **opened) {
    vw_retrieval *self = *opened = calloc(1, sizeof *self);
    if (!self)
        return vw_no_memory();
    self->visit = visit;
    vw_read_wishes(visit, &self->wishes);
    vw_status status = select_instances(self);
    if (VW_FAILED(status)) {
        vw_retrieval_close(self);
        *opened = NULL;
    }
    return status;
}

void vw_retrieval_close(vw_retrieval *self) {
    put_down(self);
    vw_bundle_free(&self->bundle);
    vw_series_close(self->series);
    json_decref(self->frames);
    json_decref(self->series_uids);
    free(self);
}

uint32_t vw_retrieval_frame(const vw_retrieval *self) {
    return (uint32_t)(self->frames
                          ? (size_t)json_integer_value(json_array_get(self->frames, self->item))
                          : self->item);
}

static vw_status advance(vw_retrieval *self) {
    if (self->item == 0) {
        self->items = self->frames ? json_array_size(self->frames) : 1;
        if (self->retriever->begin)
            VW_TRY(self->retriever->begin(self));
    }
    if (self->items)
        VW_TRY(self->retriever->add(self));
    if (self->bundle.packing == VW_ALONE && self->bundle.count)
        put_down(self);
    else if (++self->item >= self->items)
        VW_TRY(vw_retrieval_step(self));
    return vw_ok();
}

static vw_status make_pieces(vw_stream *stream, vw_buffers *pieces) {
    vw_retrieval *self = VW_OWNER(stream, vw_retrieval, stream);
    self->bundle.pieces = pieces;
    for (size_t before = self->bundle.size;
         self->instance && self->bundle.size - before < PIECE_BYTES;)
        VW_TRY(advance(self));
    stream->ended = !self->instance;
    if (self->bundle.count == 0)
        return vw_fail(VW_NOT_FOUND, "there is no image or bulk data at this address");
    return stream->ended ? vw_bundle_end(&self->bundle) : vw_ok();
}

static void close_stream(vw_stream *stream) {
    vw_retrieval_close(VW_OWNER(stream, vw_retrieval, stream));
}

vw_status vw_retrieval_answer(vw_retrieval *self, const vw_retriever *retriever, vw_status status) {
    if (VW_FAILED(status)) {
        vw_retrieval_close(self);
        return status;
    }
    self->retriever = retriever;
    self->stream = (vw_stream){make_pieces, close_stream, .pool = self->visit->service->slow_pool};
    return vw_http_respond_stream(self->visit->exchange, 200, self->bundle.type, &self->stream);
}
