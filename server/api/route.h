// What a route's handler is given, and the handlers. routes.c has the table.
#pragma once

#include "server/api/access.h"
#include "server/api/answer.h"
#include "server/api/service.h"

// A request that has passed the access check. It lasts as long as the exchange.
typedef struct vw_visit {
    vw_service *service;
    vw_exchange *exchange;
    const struct vw_route *route;
    vw_principal principal;
    char volume[VW_NAME_SIZE], room[VW_NAME_SIZE], name[VW_NAME_SIZE]; // from the URL, or empty
    void *state;                                                       // the handler's
    vw_account account;                                                // the connection's

    // These are gone once the handler has returned.
    const char *path; // of the volume's file
    json_t *entry;    // the volume's, from the store
    json_t *body;
} vw_visit;

// Runs on a pool thread. It either fails, or gives the exchange back, at once or later; after that
// the visit is gone.
typedef vw_status vw_handler(vw_visit *visit);

// What vw_http_options.handle takes.
void vw_route_request(vw_exchange *exchange);

vw_handler vw_get_viewer_file;                                             // viewer.c
vw_handler vw_get_health, vw_get_metrics;                                  // metrics.c
vw_handler vw_get_session, vw_post_ticket, vw_post_link, vw_delete_link;   // links.c
vw_handler vw_get_volumes, vw_get_volume, vw_delete_volume, vw_get_file;   // volumes.c
vw_handler vw_get_presets, vw_get_picture, vw_get_thumbnail, vw_get_slice; // images.c
vw_handler vw_post_volumes;                                                // upload.c
vw_handler vw_open_session;                                                // session/session.c

// A new reference to the visit's entry with its description.
vw_status vw_volume_details(const vw_visit *visit, json_t **details);

// Leaves `value` as it is where the parameter is absent.
vw_status vw_number_parameter(const vw_visit *visit, const char *name, uint64_t *value);
