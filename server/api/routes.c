// Every HTTP request passes through here: host, origin, credentials, access, audit, handler.
#include "protocol/portable.h"
#include "server/api/origin.h"
#include "server/api/route.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { JSON_BODY = 1, TICKET = 2, ANY_HOST = 4, CACHED = 8 };

typedef struct vw_route {
    const char *method;
    const char *pattern; // with {volume}, {room} and {name} for segments
    vw_right right;
    vw_handler *handle;
    unsigned flags;
    const char *audit; // handlers that change something write their own entry
} vw_route;

static const vw_route routes[] = {
    {"GET", "/healthz", VW_ANYONE, vw_get_health, ANY_HOST, NULL},
    {"GET", "/metrics", VW_ADMINISTER, vw_get_metrics, 0, NULL},
    {"GET", "/api/session", VW_SIGNED_IN, vw_get_session, 0, NULL},
    {"POST", "/api/tickets", VW_SIGNED_IN, vw_post_ticket, JSON_BODY, NULL},
    {"POST", "/api/links", VW_ADMINISTER, vw_post_link, JSON_BODY, NULL},
    {"DELETE", "/api/links/{name}", VW_ADMINISTER, vw_delete_link, 0, NULL},
    {"GET", "/api/presets", VW_SIGNED_IN, vw_get_presets, 0, NULL},
    {"GET", "/api/volumes", VW_LIST, vw_get_volumes, 0, "list"},
    {"POST", "/api/volumes", VW_UPLOAD, vw_post_volumes, 0, NULL},
    {"GET", "/api/volumes/{volume}", VW_VIEW, vw_get_volume, 0, "view"},
    {"DELETE", "/api/volumes/{volume}", VW_ADMINISTER, vw_delete_volume, 0, NULL},
    {"GET", "/api/volumes/{volume}/file", VW_EXPORT, vw_get_file, TICKET, "export"},
    {"GET", "/api/volumes/{volume}/thumbnail", VW_VIEW, vw_get_thumbnail, 0, NULL},
    {"GET", "/api/volumes/{volume}/picture", VW_VIEW, vw_get_picture, 0, "view"},
    {"POST", "/api/volumes/{volume}/picture", VW_VIEW, vw_get_picture, JSON_BODY, "view"},
    {"GET", "/api/volumes/{volume}/slice", VW_VIEW, vw_get_slice, 0, "view"},
    {"GET", "/api/volumes/{volume}/socket", VW_VIEW, vw_open_session, TICKET, "view"},
    {"GET", "/api/volumes/{volume}/rooms/{room}/socket", VW_VIEW, vw_open_session, TICKET, "view"},
    {"GET", "/", VW_ANYONE, vw_get_viewer_file, CACHED, NULL},
    {"GET", "/{name}", VW_ANYONE, vw_get_viewer_file, CACHED, NULL},
};

static bool match(const char *pattern, const char *path, vw_visit *visit) {
    visit->volume[0] = visit->room[0] = visit->name[0] = '\0';
    while (*pattern) {
        if (*pattern != '{') {
            if (*pattern++ != *path++)
                return false;
            continue;
        }
        size_t size = strcspn(path, "/");
        if (size == 0 || size >= VW_NAME_SIZE)
            return false;
        char *value = pattern[1] == 'v'   ? visit->volume
                      : pattern[1] == 'r' ? visit->room
                                          : visit->name;
        (void)snprintf(value, VW_NAME_SIZE, "%.*s", (int)size, path);
        path += size;
        pattern = strchr(pattern, '}') + 1;
    }
    return !*path;
}

// Sets the visit's route, or else lists the methods that its path takes.
static void find_route(vw_visit *visit, char *methods, size_t room) {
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
        (void)snprintf(methods + used, room - used, "%s%s", used ? ", " : "", route->method);
    }
}

static vw_status check_caller(const vw_visit *visit) {
    vw_exchange *exchange = visit->exchange;
    unsigned flags = visit->route ? visit->route->flags : 0;
    vw_http_add_header(exchange, "Cache-Control", flags & CACHED ? "no-cache" : "no-store");
    vw_http_add_header(exchange, "X-Content-Type-Options", "nosniff");
    vw_http_add_header(exchange, "Referrer-Policy", "no-referrer");
    // Any page may frame the viewer: without cookies, a frame has only the token that it is given.
    vw_http_add_header(exchange, "Content-Security-Policy",
                       "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; "
                       "img-src 'self' blob: data:; object-src 'none'; base-uri 'none'; "
                       "form-action 'none'");
    vw_http_add_header(exchange, "Vary", "Origin");
    if (flags & ANY_HOST)
        return vw_ok();
    const char *host = vw_http_header(exchange, "Host");
    const char *origin = vw_http_header(exchange, "Origin");
    VW_TRY(vw_check_host(&visit->service->settings, host));
    VW_TRY(vw_check_origin(&visit->service->settings, host, origin));
    if (origin) {
        vw_http_add_header(exchange, "Access-Control-Allow-Origin", "%s", origin);
        vw_http_add_header(exchange, "Access-Control-Expose-Headers", "*");
    }
    return vw_ok();
}

static void answer_without_route(vw_exchange *exchange, const char *methods) {
    if (!*methods) {
        vw_answer_error(exchange, 0, vw_fail(VW_NOT_FOUND, "there is nothing at this address"));
        return;
    }
    vw_http_add_header(exchange, "Allow", "%s", methods);
    if (strcmp(exchange->method, "OPTIONS") != 0) {
        vw_answer_error(exchange, 405, vw_fail(VW_INVALID, "this address takes %s", methods));
        return;
    }
    vw_http_add_header(exchange, "Access-Control-Allow-Methods", "%s", methods);
    vw_http_add_header(exchange, "Access-Control-Allow-Headers",
                       "Authorization, Content-Type, Range, If-Range");
    vw_http_add_header(exchange, "Access-Control-Max-Age", "7200");
    vw_http_respond(exchange, 204, NULL, NULL);
}

static vw_status authenticate(vw_visit *visit) {
    if (visit->route->right == VW_ANYONE)
        return vw_ok();
    vw_store *store = visit->service->store;
    const char *header = vw_http_header(visit->exchange, "Authorization");
    const char *ticket = vw_http_parameter(visit->exchange, "ticket");
    if (ticket && visit->route->flags & TICKET)
        return vw_authenticate(store, VW_TICKET, ticket, &visit->principal);
    if (header && strncasecmp(header, "Bearer ", 7) == 0)
        return vw_authenticate(store, VW_BEARER, header + 7 + strspn(header + 7, " "),
                               &visit->principal);
    return vw_fail(VW_DENIED, "a token is needed, in the header Authorization: Bearer");
}

static void run_handler(vw_exchange *exchange, vw_status status) {
    vw_visit *visit = exchange->memo;
    vw_store *store = visit->service->store;
    char path[PATH_MAX];
    json_t *entry = NULL;
    json_t *body = NULL;
    if (!VW_FAILED(status) && visit->route->flags & JSON_BODY)
        status = vw_parse_object(exchange->body, exchange->body_size, &body);
    if (!VW_FAILED(status) && *visit->volume)
        status = vw_store_find(store, visit->volume, vw_http_parameter(exchange, "version"), path,
                               &entry);
    if (!VW_FAILED(status)) {
        if (visit->route->audit)
            vw_audit(store, &visit->principal, visit->route->audit, entry ? visit->volume : NULL);
        visit->path = entry ? path : NULL;
        visit->entry = entry;
        visit->body = body;
        status = visit->route->handle(visit);
    }
    if (VW_FAILED(status))
        vw_answer_error(exchange, 0, status);
    json_decref(entry);
    json_decref(body);
} // NOLINT(clang-analyzer-core.StackAddressEscape): route.h says how long `path` lasts

static void admit(vw_visit *visit) {
    vw_exchange *exchange = visit->exchange;
    vw_status status = authenticate(visit);
    if (VW_FAILED(status)) {
        vw_http_add_header(exchange, "WWW-Authenticate", "Bearer");
        vw_answer_error(exchange, 401, status);
        return;
    }
    status = vw_allow(visit->service->store, &visit->principal, visit->route->right,
                      *visit->volume ? visit->volume : NULL, *visit->room ? visit->room : NULL);
    if (!VW_FAILED(status) && visit->route->flags & JSON_BODY)
        vw_http_receive(exchange, -1, VW_MAX_MESSAGE_BYTES, run_handler);
    else
        run_handler(exchange, status);
}

void vw_route_request(vw_exchange *exchange) {
    vw_service *service = exchange->context;
    service->counters[VW_COUNT_REQUESTS]++;
    if (!exchange->memo && !(exchange->memo = calloc(1, sizeof(vw_visit)))) {
        vw_answer_error(exchange, 0, vw_no_memory());
        return;
    }
    vw_visit *visit = exchange->memo;
    vw_account account = visit->account;
    *visit = (vw_visit){.service = service, .exchange = exchange, .account = account};

    char methods[64] = "";
    find_route(visit, methods, sizeof methods);
    vw_status status = check_caller(visit);
    if (VW_FAILED(status))
        vw_answer_error(exchange, 0, status);
    else if (visit->route)
        admit(visit);
    else
        answer_without_route(exchange, methods);
}

vw_status vw_number_parameter(const vw_visit *visit, const char *name, uint64_t *value) {
    const char *text = vw_http_parameter(visit->exchange, name);
    if (!text)
        return vw_ok();
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > 15 || text[digits])
        return vw_fail(VW_INVALID, "%s takes a whole number, not \"%.40s\"", name, text);
    *value = strtoull(text, NULL, 10);
    return vw_ok();
}
