// The running server: its settings, and the parts that all routes and sessions share.
#pragma once

#include "server/net/http.h"
#include "server/store/store.h"
#include "server/worker/scheduler.h"

// server/cli/settings.c describes each, and has the defaults.
typedef struct vw_settings {
    const char *listen, *data, *catalogue;
    const char *device;
    uint64_t budget_bytes;
    bool tls, behind_tls_proxy, log_requests, no_phantom;
    const char *tls_certificate, *tls_key;
    const char *hosts, *origins, *public_url;
    const char *oidc_issuer, *oidc_audience, *oidc_client, *oidc_secret, *oidc_claim, *oidc_roles;
    uint64_t loops, max_connections, max_room_members, max_upload_bytes, max_store_bytes;
    const char *live;
    uint64_t max_viewers, max_playbacks;
    double timeout_s, work_timeout_s, import_timeout_s, drain_timeout_s, settle_after_s, sign_in_s;
} vw_settings;

typedef enum vw_counter {
    VW_COUNT_REQUESTS,
    VW_COUNT_FAILED_REQUESTS,
    VW_COUNT_SOCKETS,
    VW_COUNT_ROOMS,
    VW_COUNT_PLAYBACKS,
    VW_COUNT_VIEWERS,
    VW_COUNT_UPLOADS,
    VW_COUNT_EXPORTS,
    VW_COUNT_REPLIES,
    VW_COUNT_PICTURES,
    VW_COUNT_SHOTS,
    VW_COUNT_SKIPPED_VIEWS,
    VW_COUNT_SENT_BYTES,
    VW_COUNTERS,
} vw_counter;

typedef struct vw_service {
    vw_settings settings;
    vw_store *store;
    vw_scheduler *scheduler;
    vw_http *http;
    vw_tls *tls;                  // or NULL
    struct vw_provider *provider; // or NULL
    vw_pool *pool;                // for short waits on the disk
    vw_pool *slow_pool;           // for decoding
    vw_pool *provider_pool;       // for waiting on the identity provider
    vw_pool *import_pool;         // for waiting on child processes
    atomic_llong counters[VW_COUNTERS];

    pthread_mutex_t lock; // guards the rest
    LIST_HEAD(, vw_session) sessions;
    LIST_HEAD(, vw_room) rooms;
    LIST_HEAD(, vw_importer) importers;
    LIST_HEAD(, vw_playback) playbacks;
    int64_t last_playback;
    int playback_threads;
    pthread_cond_t playback_ended;
    bool stopping;
} vw_service;

typedef struct vw_start_up {
    vw_status (*fill)(vw_service *service, void *context); // may import; failure ends the server
    void (*announce)(const vw_service *service);           // all is ready
    void *context;
} vw_start_up;

// Serves until SIGINT or SIGTERM.
vw_status vw_serve(const vw_settings *settings, const vw_start_up *start_up);
