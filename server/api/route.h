// What a route's handler is given, and the handlers. table.c has the routes.
#pragma once

#include "server/api/access.h"
#include "server/api/answer.h"
#include "server/api/service.h"

enum { VW_URL_SIZE = 512 };

// A request that has passed the access check. It lasts as long as the exchange.
typedef struct vw_visit {
    vw_service *service;
    vw_exchange *exchange;
    const struct vw_route *route;
    double started_s;
    vw_principal principal;
    void *state; // the handler's
    vw_call step;

    // From the URL, or empty. For a guest's list or search, `study` is the link's.
    char volume[VW_NAME_SIZE], room[VW_NAME_SIZE], name[VW_NAME_SIZE];
    char study[VW_UID_SIZE], series[VW_UID_SIZE], instance[VW_UID_SIZE];
    char token[VW_TOKEN_SIZE];
    const char *rest; // the path from {frames} or {rest} on, or NULL

    // These last as long as the connection.
    vw_account account;
    uint64_t audited; // a hash of the last record and its minute

    // These are gone once the handler has returned.
    const char *path; // of the volume's file
    json_t *entry;    // the volume's, from the store
    json_t *body;
} vw_visit;

// Runs on a pool thread. It either fails, or gives the exchange back, at once or later; after that
// the visit is gone.
typedef vw_status vw_handler(vw_visit *visit);

enum {
    VW_JSON_BODY = 1,
    VW_TAKES_TICKET = 2,
    VW_ANY_HOST = 4,
    VW_CACHED = 8,
    VW_SLOW = 16,          // it decodes, so it runs apart from small requests
    VW_DICOMWEB = 32,      // its statuses are those of PS3.18
    VW_ASKS_PROVIDER = 64, // anyone may call it, so its waiting must hold up nothing else
};

typedef struct vw_route {
    const char *method;
    const char *pattern; // with the names of a visit's fields in braces
    vw_right right;
    vw_handler *handle;
    unsigned flags;
    const char *audit; // handlers that change something write their own record
} vw_route;

// Sets the visit's route and what its URL names, or else lists the methods that its path takes.
void vw_find_route(vw_visit *visit, char *methods, size_t room);

// What vw_http_options takes.
void vw_route_request(vw_exchange *exchange);
void vw_note_answer(const vw_exchange *exchange, int status);

vw_handler vw_get_viewer_file;                                             // viewer.c
vw_handler vw_get_health, vw_get_readiness, vw_get_metrics;                // metrics.c
vw_handler vw_get_session, vw_post_ticket;                                 // links.c
vw_handler vw_post_link, vw_post_token, vw_delete_grant;                   // links.c
vw_handler vw_get_sign_in, vw_get_signed_in;                               // identity/sign_in.c
vw_handler vw_get_volumes, vw_get_volume, vw_get_file;                     // volumes.c
vw_handler vw_delete_volume, vw_restore_volume;                            // trash.c
vw_handler vw_delete_study, vw_restore_study;                              // trash.c
vw_handler vw_get_export, vw_get_zarr;                                     // exports.c
vw_handler vw_get_presets, vw_get_picture, vw_get_thumbnail, vw_get_slice; // images.c
vw_handler vw_post_volumes;                                                // imports.c
vw_handler vw_open_session;                                                // session/session.c
vw_handler vw_search_dicom;                                                // dicomweb/search.c
vw_handler vw_get_instances, vw_get_metadata, vw_get_frames, vw_get_bulk;  // dicomweb/retrieve.c
vw_handler vw_get_rendered, vw_get_dicom_thumbnail;                        // dicomweb/rendered.c
vw_handler vw_store_dicom;                                                 // dicomweb/store.c

// A new reference to the visit's entry with its description.
vw_status vw_volume_details(const vw_visit *visit, json_t **details);

// These leave `value` as it is where the parameter is absent.
vw_status vw_number_parameter(const vw_visit *visit, const char *name, uint64_t *value);
vw_status vw_flag_parameter(const vw_visit *visit, const char *name, bool *value);

// The server's address as this client knows it, without a slash at its end.
void vw_base_url(const vw_visit *visit, char url[VW_URL_SIZE]);
