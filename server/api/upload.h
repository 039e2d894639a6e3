// Takes a request's body into a folder of its own in the store.
#pragma once

#include "server/api/route.h"
#include "server/net/multipart.h"

typedef struct vw_upload {
    vw_visit *visit;
    const struct vw_upload_steps *steps;
    vw_call call;
    char folder[PATH_MAX];
    int spool; // the body's file
    int files;

    // The route's.
    int parts;
    bool streaming;
    double reported_s;
} vw_upload;

typedef struct vw_upload_steps {
    void (*arrived)(vw_upload *upload); // the body is whole; may be NULL
    vw_part_visitor take_part;          // is given the upload; NULL if the body is one file
    // May block for long. It ends the upload, and then answers.
    void (*finish)(vw_upload *upload, vw_status status);
} vw_upload_steps;

// Serves as a handler. `name` is the client's for a body that is one file, or NULL.
vw_status vw_upload_begin(vw_visit *visit, const vw_upload_steps *steps, const char *name);

// Whatever the name, the file lies in the upload's folder.
vw_status vw_upload_save(vw_upload *self, const char *name, const vw_part *part);

// Frees it and removes its folder.
void vw_upload_end(vw_upload *self);
