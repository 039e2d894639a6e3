#include "server/api/identity/provider.h"

#include "protocol/portable.h"
#include "server/api/identity/jwt.h"
#include "server/net/fetch.h"
#include "server/net/log.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Tokens with unknown keys must not make the server flood the provider.
static const double LEAST_PAUSE_S = 2, RETRY_S = 30, KEY_LIFE_S = 600;

struct vw_provider {
    const vw_settings *settings;
    json_t *roles; // the number of the role that each value of the claim gives

    pthread_mutex_t fetching; // guards the next two
    double tried_s;
    bool failed;

    pthread_mutex_t lock; // guards the next two pointers; what they point to never changes
    json_t *discovery, *keys;
};

static json_t *borrow(vw_provider *provider, json_t *const *field) {
    pthread_mutex_lock(&provider->lock);
    json_t *json = json_incref(*field);
    pthread_mutex_unlock(&provider->lock);
    return json;
}

static vw_status fetch(const char *issuer, json_t **discovery, json_t **keys) {
    char url[1024];
    (void)snprintf(url, sizeof url, "%s%s.well-known/openid-configuration", issuer,
                   issuer[strlen(issuer) - 1] == '/' ? "" : "/");
    VW_TRY(vw_fetch_json(url, NULL, NULL, discovery));
    const char *named = NULL;
    const char *keys_url = NULL;
    if (json_unpack(*discovery, "{ss ss}", "issuer", &named, "jwks_uri", &keys_url) != 0)
        return vw_fail(VW_INVALID, "its discovery document lacks issuer or jwks_uri");
    if (strcmp(named, issuer) != 0)
        return vw_fail(VW_INVALID, "it calls itself %.150s", named);
    return vw_fetch_json(keys_url, NULL, NULL, keys);
}

static void renew(vw_provider *provider, bool needed) {
    pthread_mutex_lock(&provider->fetching);
    double pause_s = provider->failed ? RETRY_S : needed ? LEAST_PAUSE_S : KEY_LIFE_S;
    json_t *fetched[2] = {NULL, NULL};
    if (provider->tried_s == 0 || vw_now_s() - provider->tried_s >= pause_s) {
        vw_status status = fetch(provider->settings->oidc_issuer, &fetched[0], &fetched[1]);
        provider->tried_s = vw_now_s();
        provider->failed = VW_FAILED(status);
        if (provider->failed)
            vw_log("error", "identity provider failed",
                   json_pack("{ss?}", "reason", status.message));
    }
    if (fetched[1]) {
        pthread_mutex_lock(&provider->lock);
        json_t *old[2] = {provider->discovery, provider->keys};
        provider->discovery = fetched[0];
        provider->keys = fetched[1];
        memcpy(fetched, old, sizeof old);
        pthread_mutex_unlock(&provider->lock);
    }
    pthread_mutex_unlock(&provider->fetching);
    json_decref(fetched[0]);
    json_decref(fetched[1]);
}

void vw_provider_renew(vw_provider *provider) {
    renew(provider, false);
}

static vw_status read_roles(const char *text, json_t *roles) {
    for (size_t size; *(text += strspn(text, ", ")); text += size) {
        size = strcspn(text, ",");
        const char *equals = memrchr(text, '=', size);
        char name[16] = "";
        if (equals)
            (void)snprintf(name, sizeof name, "%.*s", (int)strcspn(equals + 1, ", "), equals + 1);
        if (!equals || vw_role_named(name) == VW_NOBODY)
            return vw_fail(VW_INVALID,
                           "oidc-roles takes VALUE=viewer, uploader or administrator, not \"%.*s\"",
                           (int)size, text);
        json_object_setn_new(roles, text, equals - text, json_integer(vw_role_named(name)));
    }
    return vw_ok();
}

vw_status vw_provider_open(const vw_settings *settings, vw_provider **opened) {
    VW_TRY(vw_in_context(vw_check_url(settings->oidc_issuer), "oidc-issuer"));
    vw_provider *provider = malloc(sizeof *provider);
    if (!provider)
        return vw_no_memory();
    *provider = (vw_provider){settings, json_object(), PTHREAD_MUTEX_INITIALIZER,
                              .lock = PTHREAD_MUTEX_INITIALIZER};
    vw_status status = read_roles(settings->oidc_roles, provider->roles);
    if (VW_FAILED(status)) {
        vw_provider_close(provider);
        return status;
    }
    renew(provider, true);
    *opened = provider;
    return status;
}

void vw_provider_close(vw_provider *provider) {
    if (!provider)
        return;
    json_decref(provider->roles);
    json_decref(provider->discovery);
    json_decref(provider->keys);
    free(provider);
}

vw_status vw_provider_address(vw_provider *provider, const char *name, char *url, size_t room) {
    json_t *discovery = borrow(provider, &provider->discovery);
    const char *found = json_string_value(json_object_get(discovery, name));
    (void)snprintf(url, room, "%s", found ? found : "");
    json_decref(discovery);
    return *url ? vw_ok() : vw_fail(VW_IO, "the identity provider has not given its %s", name);
}

bool vw_is_jwt(const char *token) {
    return strncmp(token, "ey", 2) == 0; // how a JSON object starts in base 64
}

static vw_status verify(vw_provider *provider, const char *token, const char *audience,
                        json_t **claims) {
    vw_status status = {VW_NOT_FOUND, ""};
    for (int pass = 0; pass < 2 && status.code == VW_NOT_FOUND; pass++) {
        if (pass) // the provider may have a new key
            renew(provider, true);
        json_t *keys = borrow(provider, &provider->keys);
        status = vw_jwt_verify(token, keys, provider->settings->oidc_issuer, audience, claims);
        json_decref(keys);
    }
    status.code = VW_FAILED(status) ? VW_DENIED : VW_OK;
    return status;
}

// The claim's name may itself hold dots, or be a path with them.
static const json_t *find_claim(const json_t *claims, const char *path) {
    const char *dot = NULL;
    while (!json_object_get(claims, path) && (dot = strchr(path, '.'))) {
        claims = json_object_getn(claims, path, dot - path);
        path = dot + 1;
    }
    return json_object_get(claims, path);
}

// The claim is a list, or text with spaces as "scope" is.
static vw_role role_of(const vw_provider *provider, const json_t *claims) {
    const json_t *claim = find_claim(claims, provider->settings->oidc_claim);
    json_int_t role = VW_NOBODY;
    for (size_t i = 0; i < json_array_size(claim); i++) {
        const char *value = json_string_value(json_array_get(claim, i));
        role = VW_MAX(role, json_integer_value(json_object_get(provider->roles, value)));
    }
    const char *text = json_is_string(claim) ? json_string_value(claim) : "";
    for (size_t size; *(text += strspn(text, " ")); text += size) {
        size = strcspn(text, " ");
        role = VW_MAX(role, json_integer_value(json_object_getn(provider->roles, text, size)));
    }
    return (vw_role)role;
}

// Takes the reference to `claims`.
static vw_status describe(const vw_provider *provider, json_t *claims, vw_principal *principal) {
    double expires = json_number_value(json_object_get(claims, "exp"));
    vw_principal holder = {role_of(provider, claims),
                           .expires = (int64_t)VW_CLAMP(expires, 1, 1e15)};
    // The subject is what cannot change, but a name makes the audit log readable.
    const char *subject = json_string_value(json_object_get(claims, "sub"));
    const char *name = json_string_value(json_object_get(claims, "preferred_username"));
    bool named = subject && name &&
                 snprintf(holder.name, VW_HOLDER_SIZE, "%s (%s)", name, subject) < VW_HOLDER_SIZE;
    named = named || (subject && *subject &&
                      snprintf(holder.name, VW_HOLDER_SIZE, "%s", subject) < VW_HOLDER_SIZE);
    json_decref(claims);
    if (!named)
        return vw_fail(VW_DENIED, "the token needs a subject of at most %d bytes",
                       VW_HOLDER_SIZE - 1);
    if (holder.role == VW_NOBODY)
        return vw_fail(VW_DENIED, "the identity provider gives this user no role here");
    *principal = holder;
    return vw_ok();
}

vw_status vw_provider_authenticate(vw_provider *provider, const char *token,
                                   vw_principal *principal) {
    const vw_settings *settings = provider->settings;
    json_t *claims = NULL;
    VW_TRY(verify(provider, token,
                  settings->oidc_audience ? settings->oidc_audience : settings->oidc_client,
                  &claims));
    return describe(provider, claims, principal);
}

vw_status vw_provider_identify(vw_provider *provider, const char *token, const char *nonce,
                               vw_principal *principal) {
    json_t *claims = NULL;
    VW_TRY(verify(provider, token, provider->settings->oidc_client, &claims));
    const char *answered = json_string_value(json_object_get(claims, "nonce"));
    if (answered && strcmp(answered, nonce) == 0)
        return describe(provider, claims, principal);
    json_decref(claims);
    return vw_fail(VW_DENIED, "the identity token belongs to another sign-in");
}
