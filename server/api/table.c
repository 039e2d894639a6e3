// All routes, and how a URL finds one. docs/openapi.yaml describes them.
#include "protocol/portable.h"
#include "server/api/route.h"

#include <stdio.h>
#include <string.h>

#define VOLUME "/api/volumes/{volume}"
#define STUDY "/dicom-web/studies/{study}"
#define SERIES STUDY "/series/{series}"
#define INSTANCE SERIES "/instances/{instance}"
#define FRAMES INSTANCE "/frames/{frames}"
#define SEARCH(pattern) {"GET", pattern, VW_LIST, vw_search_dicom, VW_DICOMWEB, "list"}
#define RETRIEVE(pattern, handle, audit) \
    {"GET", pattern, VW_VIEW, handle, VW_DICOMWEB | VW_SLOW, audit}
#define RETRIEVE_ALL(level)                                   \
    RETRIEVE(level, vw_get_instances, "export"),              \
        RETRIEVE(level "/metadata", vw_get_metadata, "view"), \
        RETRIEVE(level "/bulkdata", vw_get_bulk, "view"),     \
        RETRIEVE(level "/rendered", vw_get_rendered, "view"), \
        RETRIEVE(level "/thumbnail", vw_get_dicom_thumbnail, NULL)

static const vw_route routes[] = {
    {"GET", "/healthz", VW_ANYONE, vw_get_health, VW_ANY_HOST, NULL},
    {"GET", "/readyz", VW_ANYONE, vw_get_readiness, VW_ANY_HOST, NULL},
    {"GET", "/metrics", VW_ADMINISTER, vw_get_metrics, 0, NULL},
    {"GET", "/sign-in", VW_ANYONE, vw_get_sign_in, 0, NULL},
    {"GET", "/signed-in", VW_ANYONE, vw_get_signed_in, VW_ASKS_PROVIDER, NULL},
    {"GET", "/api/session", VW_SIGNED_IN, vw_get_session, 0, NULL},
    {"POST", "/api/tickets", VW_SIGNED_IN, vw_post_ticket, VW_JSON_BODY, NULL},
    {"POST", "/api/links", VW_ADMINISTER, vw_post_link, VW_JSON_BODY, NULL},
    {"DELETE", "/api/links/{name}", VW_ADMINISTER, vw_delete_grant, 0, NULL},
    {"POST", "/api/tokens", VW_ADMINISTER, vw_post_token, VW_JSON_BODY, NULL},
    {"DELETE", "/api/tokens/{name}", VW_ADMINISTER, vw_delete_grant, 0, NULL},
    {"GET", "/api/presets", VW_SIGNED_IN, vw_get_presets, 0, NULL},

    {"GET", "/api/volumes", VW_LIST, vw_get_volumes, 0, "list"},
    {"POST", "/api/volumes", VW_UPLOAD, vw_post_volumes, 0, NULL},
    {"GET", VOLUME, VW_VIEW, vw_get_volume, 0, "view"},
    {"DELETE", "/api/volumes/{name}", VW_ADMINISTER, vw_delete_volume, 0, NULL},
    {"POST", "/api/volumes/{name}/restore", VW_ADMINISTER, vw_restore_volume, 0, NULL},
    {"DELETE", "/api/studies/{study}", VW_ADMINISTER, vw_delete_study, 0, NULL},
    {"POST", "/api/studies/{study}/restore", VW_ADMINISTER, vw_restore_study, 0, NULL},
    {"GET", VOLUME "/file", VW_EXPORT, vw_get_file, VW_TAKES_TICKET, "export"},
    {"GET", VOLUME "/export", VW_EXPORT, vw_get_export, VW_TAKES_TICKET | VW_SLOW, "export"},
    {"GET", VOLUME "/zarr/{rest}", VW_VIEW, vw_get_zarr, VW_SLOW, "view"},
    {"GET", "/shared/{token}/{volume}.zarr/{rest}", VW_VIEW, vw_get_zarr, VW_SLOW, "view"},
    {"GET", VOLUME "/thumbnail", VW_VIEW, vw_get_thumbnail, 0, NULL},
    {"GET", VOLUME "/picture", VW_VIEW, vw_get_picture, 0, "view"},
    {"POST", VOLUME "/picture", VW_VIEW, vw_get_picture, VW_JSON_BODY, "view"},
    {"GET", VOLUME "/slice", VW_VIEW, vw_get_slice, 0, "view"},
    {"GET", VOLUME "/socket", VW_VIEW, vw_open_session, VW_TAKES_TICKET, "view"},
    {"GET", VOLUME "/rooms/{room}/socket", VW_VIEW, vw_open_session, VW_TAKES_TICKET, "view"},

    SEARCH("/dicom-web/studies"),
    SEARCH("/dicom-web/series"),
    SEARCH("/dicom-web/instances"),
    SEARCH(STUDY "/series"),
    SEARCH(STUDY "/instances"),
    SEARCH(SERIES "/instances"),
    RETRIEVE_ALL(STUDY),
    RETRIEVE_ALL(SERIES),
    RETRIEVE_ALL(INSTANCE),
    RETRIEVE(INSTANCE "/bulkdata/{rest}", vw_get_bulk, "view"),
    RETRIEVE(FRAMES, vw_get_frames, "view"),
    RETRIEVE(FRAMES "/rendered", vw_get_rendered, "view"),
    RETRIEVE(FRAMES "/thumbnail", vw_get_dicom_thumbnail, NULL),
    {"POST", "/dicom-web/studies", VW_UPLOAD, vw_store_dicom, VW_DICOMWEB, NULL},
    {"POST", STUDY, VW_UPLOAD, vw_store_dicom, VW_DICOMWEB, NULL},

    {"GET", "/", VW_ANYONE, vw_get_viewer_file, VW_CACHED, NULL},
    {"GET", "/{name}", VW_ANYONE, vw_get_viewer_file, VW_CACHED, NULL},
};

#define FIELD(name) {"{" #name "}", offsetof(vw_visit, name), sizeof((vw_visit *)0)->name}

static const struct field {
    const char *mark;
    size_t offset, size;
} fields[] = {FIELD(volume), FIELD(room),     FIELD(name), FIELD(study),
              FIELD(series), FIELD(instance), FIELD(token)};

// Takes what the mark at the start of `pattern` stands for, and returns its length or 0.
static size_t take_value(const char *pattern, const char *path, vw_visit *visit) {
    size_t size = strcspn(path, strchr(pattern, '}')[1] == '.' ? "./" : "/");
    for (const struct field *field = fields; field < fields + VW_COUNT(fields); field++) {
        if (strncmp(pattern, field->mark, strlen(field->mark)) != 0)
            continue;
        (void)snprintf((char *)visit + field->offset, field->size, "%.*s", (int)size, path);
        return size < field->size ? size : 0;
    }
    visit->rest = path;
    return strcmp(pattern, "{rest}") == 0 ? strlen(path) : size;
}

static bool match(const char *pattern, const char *path, vw_visit *visit) {
    for (size_t i = 0; i < VW_COUNT(fields); i++)
        ((char *)visit)[fields[i].offset] = '\0';
    visit->rest = NULL;
    while (*pattern) {
        bool mark = *pattern == '{';
        size_t size = mark ? take_value(pattern, path, visit) : *pattern == *path;
        if (size == 0)
            return false;
        path += size;
        pattern = (mark ? strchr(pattern, '}') : pattern) + 1;
    }
    return !*path;
}

void vw_find_route(vw_visit *visit, char *methods, size_t room) {
    const char *method = visit->exchange->method;
    if (strcmp(method, "HEAD") == 0)
        method = "GET";
    for (const vw_route *route = routes; route < routes + VW_COUNT(routes); route++) {
        if (!match(route->pattern, visit->exchange->path, visit))
            continue;
        if (strcmp(route->method, method) == 0) {
            visit->route = route;
            return;
        }
        size_t used = strlen(methods);
        if (!strstr(methods, route->method))
            (void)snprintf(methods + used, room - used, "%s%s", used ? ", " : "", route->method);
    }
}
