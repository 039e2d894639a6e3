// Runs `voxwire import` on the server's store, or `decompress`, so that a file that crashes or
// hangs a parser costs only that request.
#pragma once

#include "server/api/service.h"

typedef struct vw_import_order {
    const char *const *words; // options and paths; any from a client have been checked
    int word_count;
    void (*progress)(void *context, double share, const char *line); // or NULL; the line is JSON
    void *context;
    bool exporting;
} vw_import_order;

// Blocks. `report` gets a new reference or NULL, also on failure.
vw_status vw_run_import(vw_service *service, const vw_import_order *order, json_t **report);

// Ends all imports, and fails later ones.
void vw_stop_imports(vw_service *service);
