// Every HTTP request passes through here: host, origin, credentials, access, audit, handler.
#include "server/api/identity/provider.h"
#include "server/api/origin.h"
#include "server/api/route.h"
#include "server/net/log.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <xxhash.h>

static vw_status check_caller(const vw_visit *visit) {
    vw_exchange *exchange = visit->exchange;
    unsigned flags = visit->route ? visit->route->flags : 0;
    vw_http_add_header(exchange, "Cache-Control", flags & VW_CACHED ? "no-cache" : "no-store");
    vw_http_add_header(exchange, "X-Content-Type-Options", "nosniff");
    vw_http_add_header(exchange, "Referrer-Policy", "no-referrer");
    // Any page may frame the viewer: without cookies, a frame has only the token that it is given.
    vw_http_add_header(exchange, "Content-Security-Policy",
                       "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; "
                       "img-src 'self' blob: data:; object-src 'none'; base-uri 'none'; "
                       "form-action 'none'");
    vw_http_add_header(exchange, "Vary", "Origin");
    if (flags & VW_ANY_HOST)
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
                       "Accept, Authorization, Content-Type, Range, If-Range");
    vw_http_add_header(exchange, "Access-Control-Max-Age", "7200");
    vw_http_respond(exchange, 204, NULL, NULL);
}

static vw_status authenticate(vw_visit *visit) {
    if (visit->route->right == VW_ANYONE)
        return vw_ok();
    vw_service *service = visit->service;
    if (*visit->token) {
        VW_TRY(vw_authenticate(service->store, VW_BEARER, visit->token, &visit->principal));
        return visit->principal.role == VW_GUEST
                   ? vw_ok()
                   : vw_fail(VW_DENIED, "only a shared link's token may be part of a URL");
    }
    const char *ticket = vw_http_parameter(visit->exchange, "ticket");
    if (ticket && visit->route->flags & VW_TAKES_TICKET)
        return vw_authenticate(service->store, VW_TICKET, ticket, &visit->principal);
    const char *header = vw_http_header(visit->exchange, "Authorization");
    if (!header || strncasecmp(header, "Bearer ", 7) != 0)
        return vw_fail(VW_DENIED, "a token is needed, in the header Authorization: Bearer");
    const char *token = header + 7 + strspn(header + 7, " ");
    return service->provider && vw_is_jwt(token)
               ? vw_provider_authenticate(service->provider, token, &visit->principal)
               : vw_authenticate(service->store, VW_BEARER, token, &visit->principal);
}

// A viewer asks for hundreds of frames or chunks, which make one record a minute and connection.
static void audit(vw_visit *visit) {
    const char *action = visit->route->audit;
    char detail[3 * VW_UID_SIZE] = "";
    if (*visit->study)
        (void)snprintf(detail, sizeof detail, "study %s%s%s", visit->study,
                       *visit->series ? " series " : "", visit->series);
    uint64_t hash = time(NULL) / 60 + visit->principal.role;
    const char *parts[] = {action, detail, visit->volume, visit->principal.name,
                           visit->principal.grant};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        hash = XXH3_64bits_withSeed(parts[i], strlen(parts[i]), hash);
    if (hash != visit->audited)
        vw_audit(visit->service->store, &visit->principal, action, detail, visit->volume);
    visit->audited = hash;
}

static void fail(const vw_visit *visit, vw_status status) {
    bool dicomweb = visit->route->flags & VW_DICOMWEB;
    int unsupported = strcmp(visit->route->method, "GET") == 0 ? 406 : 415;
    vw_answer_error(visit->exchange,
                    dicomweb && status.code == VW_UNSUPPORTED ? unsupported
                    : dicomweb && status.code == VW_DAMAGED   ? 500
                                                              : 0,
                    status);
}

static vw_status check_access(vw_visit *visit, char path[PATH_MAX], json_t **entry) {
    vw_store *store = visit->service->store;
    vw_right right = visit->route->right;
    if (right == VW_LIST && !*visit->study)
        memcpy(visit->study, visit->principal.study, VW_UID_SIZE);
    vw_scope scope = {visit->study, visit->volume, visit->room};
    return *visit->volume
               ? vw_find_allowed(store, &visit->principal, right, scope,
                                 vw_http_parameter(visit->exchange, "version"), path, entry)
               : vw_allow(store, &visit->principal, right, scope);
}

static void run_handler(vw_exchange *exchange, vw_status status) {
    vw_visit *visit = exchange->memo;
    char path[PATH_MAX];
    json_t *entry = NULL;
    json_t *body = NULL;
    if (!VW_FAILED(status))
        status = check_access(visit, path, &entry);
    if (!VW_FAILED(status) && visit->route->flags & VW_JSON_BODY)
        status = vw_parse_object(exchange->body, exchange->body_size, &body);
    if (!VW_FAILED(status)) {
        if (visit->route->audit)
            audit(visit);
        visit->path = entry ? path : NULL;
        visit->entry = entry;
        visit->body = body;
        status = visit->route->handle(visit);
    }
    if (VW_FAILED(status))
        fail(visit, status);
    json_decref(entry);
    json_decref(body);
} // NOLINT(clang-analyzer-core.StackAddressEscape): route.h says how long `path` lasts

static void run_slow_handler(vw_call *call) {
    run_handler(VW_OWNER(call, vw_visit, step)->exchange, vw_ok());
}

static void admit(vw_visit *visit) {
    vw_exchange *exchange = visit->exchange;
    vw_status status = authenticate(visit);
    if (VW_FAILED(status)) {
        json_t *error = vw_error_json(status);
        if (visit->service->settings.oidc_client)
            json_object_set_new(error, "sign_in", json_string("sign-in"));
        vw_http_add_header(exchange, "WWW-Authenticate", "Bearer");
        vw_answer_json(exchange, 401, error);
    } else if (visit->route->flags & VW_JSON_BODY) {
        vw_http_receive(exchange, -1, VW_MAX_MESSAGE_BYTES, run_handler);
    } else if (visit->route->flags & (VW_SLOW | VW_ASKS_PROVIDER)) {
        const vw_service *service = visit->service;
        visit->step.run = run_slow_handler;
        vw_pool_post(visit->route->flags & VW_SLOW ? service->slow_pool : service->provider_pool,
                     &visit->step);
    } else {
        run_handler(exchange, status);
    }
}

// The log has a route's pattern rather than the URL, which may name a patient or hold a token.
void vw_note_answer(const vw_exchange *exchange, int status) {
    vw_service *service = exchange->context;
    const vw_visit *visit = *exchange->method ? exchange->memo : NULL;
    service->counters[VW_COUNT_FAILED_REQUESTS] += status >= 400;
    if (visit && (service->settings.log_requests || status == 500))
        vw_log(status >= 500 ? "error" : "info", "request",
               json_pack("{ss ss* ss si sf}", "method", exchange->method, "route",
                         visit->route ? visit->route->pattern : NULL, "role",
                         vw_role_name(visit->principal.role), "status", status, "ms",
                         (vw_now_s() - visit->started_s) * 1e3));
}

void vw_route_request(vw_exchange *exchange) {
    vw_service *service = exchange->context;
    service->counters[VW_COUNT_REQUESTS]++;
    if (!exchange->memo)
        exchange->memo = calloc(1, sizeof(vw_visit));
    if (!exchange->memo) {
        vw_answer_error(exchange, 0, vw_no_memory());
        return;
    }
    vw_visit *visit = exchange->memo;
    *visit = (vw_visit){.service = service,
                        .exchange = exchange,
                        .started_s = vw_now_s(),
                        .account = visit->account,
                        .audited = visit->audited};

    char methods[64] = "";
    vw_find_route(visit, methods, sizeof methods);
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

vw_status vw_flag_parameter(const vw_visit *visit, const char *name, bool *value) {
    const char *text = vw_http_parameter(visit->exchange, name);
    if (text && strcmp(text, "true") != 0 && strcmp(text, "false") != 0)
        return vw_fail(VW_INVALID, "%s takes true or false", name);
    *value = text ? *text == 't' : *value;
    return vw_ok();
}

void vw_base_url(const vw_visit *visit, char url[VW_URL_SIZE]) {
    const vw_settings *settings = &visit->service->settings;
    const char *forwarded = vw_http_header(visit->exchange, "X-Forwarded-Proto");
    bool secure =
        settings->tls || (forwarded ? strcmp(forwarded, "https") == 0 : settings->behind_tls_proxy);
    if (settings->public_url)
        (void)snprintf(url, VW_URL_SIZE, "%s", settings->public_url);
    else
        (void)snprintf(url, VW_URL_SIZE, "%s://%s", secure ? "https" : "http",
                       vw_http_header(visit->exchange, "Host"));
    size_t size = strlen(url);
    if (size && url[size - 1] == '/')
        url[size - 1] = '\0';
}
