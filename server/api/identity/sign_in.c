// Browser sign-in: OpenID Connect's authorization code flow, with PKCE.
//
// The server keeps nothing between the two steps, so any node can take the second. A cookie holds
// the verifier, whose hash is the challenge, the state and the nonce.
#include "server/api/identity/provider.h"
#include "server/api/route.h"
#include "server/net/fetch.h"
#include "server/store/journal.h"

#include <ctype.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>

#define COOKIE "voxwire_sign_in"

enum { VERIFIER_DIGITS = 64, CHALLENGE_SIZE = 48, COOKIE_S = 600, FORM_SIZE = 12 << 10 };

static void make_challenge(const char *verifier, char challenge[CHALLENGE_SIZE]) {
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)verifier, strlen(verifier), digest);
    EVP_EncodeBlock((unsigned char *)challenge, digest, sizeof digest);
    for (char *at = challenge; *at; at++)
        *at = *at == '+' ? '-' : *at == '/' ? '_' : *at == '=' ? '\0' : *at;
}

// Appends `prefix` as it is, and `value` percent-encoded.
static void append(char text[FORM_SIZE], const char *prefix, const char *value) {
    size_t used = strlen(text);
    used += snprintf(text + used, FORM_SIZE - used, "%s", prefix);
    for (const unsigned char *at = (const unsigned char *)value; *at && used + 4 < FORM_SIZE; at++)
        used +=
            snprintf(text + used, 4, isalnum(*at) || strchr("-._~", *at) ? "%c" : "%%%02X", *at);
}

static void append_client(char text[FORM_SIZE], const vw_visit *visit) {
    char base[VW_URL_SIZE];
    vw_base_url(visit, base);
    append(text, "&client_id=", visit->service->settings.oidc_client);
    append(text, "&redirect_uri=", base);
    append(text, "", "/signed-in");
}

static void redirect(const vw_visit *visit, const char *url, const char *verifier) {
    char base[VW_URL_SIZE];
    vw_base_url(visit, base);
    vw_http_add_header(visit->exchange, "Set-Cookie",
                       COOKIE "=%s; Max-Age=%d; HttpOnly; SameSite=Lax%s", verifier,
                       *verifier ? COOKIE_S : 0, strncmp(base, "https:", 6) == 0 ? "; Secure" : "");
    vw_http_add_header(visit->exchange, "Location", "%s", url);
    vw_http_respond(visit->exchange, 303, NULL, NULL);
}

static vw_status find_address(const vw_visit *visit, const char *name, char url[FORM_SIZE]) {
    if (!visit->service->settings.oidc_client)
        return vw_fail(VW_NOT_FOUND, "this server has no sign-in; see the setting oidc-client");
    return vw_provider_address(visit->service->provider, name, url, 2 * VW_URL_SIZE);
}

vw_status vw_get_sign_in(vw_visit *visit) {
    char url[FORM_SIZE];
    char verifier[VERIFIER_DIGITS + 1];
    char challenge[CHALLENGE_SIZE];
    VW_TRY(find_address(visit, "authorization_endpoint", url));
    VW_TRY(vw_random_hex(verifier, VERIFIER_DIGITS));
    make_challenge(verifier, challenge);
    append(url, strchr(url, '?') ? "&scope=" : "?scope=", "openid profile");
    append(url, "&response_type=code&code_challenge_method=S256&code_challenge=", challenge);
    append(url, "&state=", challenge);
    append(url, "&nonce=", challenge);
    append_client(url, visit);
    redirect(visit, url, verifier);
    return vw_ok();
}

static vw_status redeem(const vw_visit *visit, const char *code, const char *verifier,
                        json_t **tokens) {
    const vw_settings *settings = &visit->service->settings;
    char url[FORM_SIZE];
    char form[FORM_SIZE] = "";
    char authorization[2 * FORM_SIZE] = "Basic ";
    VW_TRY(find_address(visit, "token_endpoint", url));
    if (settings->oidc_secret) {
        append(form, "", settings->oidc_client);
        append(form, ":", settings->oidc_secret);
        EVP_EncodeBlock((unsigned char *)authorization + strlen(authorization),
                        (const unsigned char *)form, (int)strlen(form));
        form[0] = '\0';
    }
    append(form, "grant_type=authorization_code&code_verifier=", verifier);
    append_client(form, visit);
    append(form, "&code=", code);
    vw_status status =
        vw_fetch_json(url, form, settings->oidc_secret ? authorization : NULL, tokens);
    return VW_FAILED(status)
               ? vw_fail(VW_DENIED, "the identity provider did not confirm the sign-in: %s",
                         status.message)
               : status;
}

static vw_status identify(const vw_visit *visit, vw_principal *user) {
    const char *refusal = vw_http_parameter(visit->exchange, "error");
    if (refusal)
        return vw_fail(VW_DENIED, "the identity provider refused the sign-in: %.100s", refusal);
    const char *cookies = vw_http_header(visit->exchange, "Cookie");
    const char *cookie = cookies ? strstr(cookies, COOKIE "=") : NULL;
    const char *state = vw_http_parameter(visit->exchange, "state");
    const char *code = vw_http_parameter(visit->exchange, "code");
    char verifier[VERIFIER_DIGITS + 1];
    char challenge[CHALLENGE_SIZE];
    (void)snprintf(verifier, sizeof verifier, "%s", cookie ? cookie + sizeof COOKIE : "");
    make_challenge(verifier, challenge);
    if (!vw_is_hex(verifier, VERIFIER_DIGITS) || !code || !state || strcmp(state, challenge) != 0)
        return vw_fail(VW_DENIED, "this sign-in is too old, or began in another browser");
    json_t *tokens = NULL;
    VW_TRY(redeem(visit, code, verifier, &tokens));
    const char *token = json_string_value(json_object_get(tokens, "id_token"));
    vw_status status =
        vw_provider_identify(visit->service->provider, token ? token : "", challenge, user);
    json_decref(tokens);
    return status;
}

vw_status vw_get_signed_in(vw_visit *visit) {
    vw_service *service = visit->service;
    vw_principal user = {0};
    char url[VW_TOKEN_SIZE + 16] = "./#token=";
    VW_TRY(identify(visit, &user));
    VW_TRY(vw_grant(service->store, &user, service->settings.sign_in_s, url + strlen(url)));
    vw_audit(service->store, &user, "sign-in", NULL, NULL);
    redirect(visit, url, "");
    return vw_ok();
}
