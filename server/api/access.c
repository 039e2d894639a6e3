// A signed credential is KIND~ROLE~NAME~GRANT~STUDY~VOLUME~ROOM~HOSTS~EXPIRES~UNTIL~SIGNATURE, with
// the name in hexadecimal.
#include "server/api/access.h"

#include "server/net/log.h"
#include "server/store/journal.h"

#include <inttypes.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SIGNATURE_BYTES = 16, SIGNATURE_DIGITS = 2 * SIGNATURE_BYTES, GRANT_DIGITS = 16 };
enum { KIND, ROLE, NAME, GRANT, STUDY, VOLUME, ROOM, HOSTS, EXPIRES, UNTIL, FIELDS };

static const struct {
    const char *name;
    vw_right most;
} roles[] = {
    [VW_NOBODY] = {"nobody", VW_ANYONE},
    [VW_GUEST] = {"guest", VW_LIST},
    [VW_VIEWER] = {"viewer", VW_EXPORT},
    [VW_UPLOADER] = {"uploader", VW_UPLOAD},
    [VW_ADMINISTRATOR] = {"administrator", VW_ADMINISTER},
};

const char *vw_role_name(vw_role role) {
    return roles[role].name;
}

vw_role vw_role_named(const char *name) {
    for (vw_role role = VW_VIEWER; role <= VW_ADMINISTRATOR; role++)
        if (strcmp(name, roles[role].name) == 0)
            return role;
    return VW_NOBODY;
}

static bool is_same(const char *asked, const char *granted) {
    return asked && *granted && strcmp(asked, granted) == 0;
}

static bool link_opens(const vw_principal *guest, vw_scope scope) {
    return (is_same(scope.study, guest->study) || is_same(scope.volume, guest->volume)) &&
           (!scope.room || !*scope.room || is_same(scope.room, guest->room));
}

vw_status vw_allow(vw_store *store, const vw_principal *principal, vw_right right, vw_scope scope) {
    const char *kind = principal->role == VW_GUEST ? "link" : "token";
    if (principal->expires && time(NULL) >= principal->expires)
        return vw_fail(VW_DENIED, "this %s has expired", kind);
    if (*principal->grant && vw_store_is_revoked(store, principal->grant))
        return vw_fail(VW_DENIED, "this %s was revoked", kind);
    if (right > roles[principal->role].most ||
        (principal->role == VW_GUEST && right > VW_SIGNED_IN && !link_opens(principal, scope)))
        return vw_fail(VW_DENIED, "this %s does not give access to that", kind);
    return vw_ok();
}

bool vw_is_host(const vw_principal *principal) {
    return principal->role != VW_GUEST || principal->hosts;
}

vw_status vw_find_allowed(vw_store *store, const vw_principal *principal, vw_right right,
                          vw_scope scope, const char *version, char path[PATH_MAX],
                          json_t **entry) {
    json_t *own = NULL;
    vw_status found = vw_store_find(store, scope.volume, version, path, &own);
    scope.study = json_string_value(json_object_get(own, "study_uid"));
    vw_status allowed = vw_allow(store, principal, right, scope);
    if (entry && !VW_FAILED(allowed))
        *entry = own;
    else
        json_decref(own);
    return VW_FAILED(allowed) ? allowed : found;
}

static bool make_signature(vw_store *store, const char *text, size_t size,
                           char digits[SIGNATURE_DIGITS + 1]) {
    unsigned char digest[EVP_MAX_MD_SIZE];
    digits[0] = '\0';
    return HMAC(EVP_sha256(), vw_store_secret(store), VW_SECRET_BYTES, (const unsigned char *)text,
                size, digest, NULL) &&
           OPENSSL_buf2hexstr_ex(digits, SIGNATURE_DIGITS + 1, NULL, digest, SIGNATURE_BYTES, '\0');
}

void vw_sign(vw_store *store, vw_credential kind, const vw_principal *principal, int64_t until,
             char text[VW_TOKEN_SIZE]) {
    char name[2 * VW_HOLDER_SIZE] = "";
    for (size_t i = 0; principal->name[i]; i++)
        (void)snprintf(name + 2 * i, 3, "%02x", (unsigned char)principal->name[i]);
    int size =
        snprintf(text, VW_TOKEN_SIZE, "%c~%d~%s~%s~%s~%s~%s~%d~%" PRId64 "~%" PRId64 "~", kind,
                 principal->role, name, principal->grant, principal->study, principal->volume,
                 principal->room, principal->hosts, principal->expires, until);
    make_signature(store, text, size, text + size);
}

vw_status vw_grant(vw_store *store, vw_principal *principal, double life_s,
                   char token[VW_TOKEN_SIZE]) {
    VW_TRY(vw_random_hex(principal->grant, GRANT_DIGITS));
    principal->expires = time(NULL) + (int64_t)life_s;
    vw_sign(store, VW_BEARER, principal, principal->expires, token);
    return vw_ok();
}

static bool is_signed(vw_store *store, const char *text, size_t size) {
    char digits[SIGNATURE_DIGITS + 1];
    return size > SIGNATURE_DIGITS && size < VW_TOKEN_SIZE &&
           make_signature(store, text, size - SIGNATURE_DIGITS, digits) &&
           CRYPTO_memcmp(digits, text + size - SIGNATURE_DIGITS, SIGNATURE_DIGITS) == 0;
}

vw_status vw_authenticate(vw_store *store, vw_credential kind, const char *text,
                          vw_principal *principal) {
    const char *token = vw_store_token(store);
    size_t size = strlen(text);
    if (kind == VW_BEARER && size == strlen(token) && CRYPTO_memcmp(text, token, size) == 0) {
        *principal = (vw_principal){.role = VW_ADMINISTRATOR};
        return vw_ok();
    }
    if (text[0] != (char)kind || !is_signed(store, text, size))
        return vw_fail(VW_DENIED, "the %s is not valid", kind == VW_TICKET ? "ticket" : "token");

    // The signature shows that vw_sign wrote it.
    char copy[VW_TOKEN_SIZE];
    char *rest = memcpy(copy, text, size + 1);
    const char *fields[FIELDS];
    for (int i = 0; i < FIELDS; i++)
        fields[i] = rest ? strsep(&rest, "~") : "";
    vw_principal holder = {.role = strtol(fields[ROLE], NULL, 10),
                           .hosts = *fields[HOSTS] == '1',
                           .expires = strtoll(fields[EXPIRES], NULL, 10)};
    OPENSSL_hexstr2buf_ex((unsigned char *)holder.name, sizeof holder.name - 1, NULL, fields[NAME],
                          '\0');
    (void)snprintf(holder.grant, sizeof holder.grant, "%s", fields[GRANT]);
    (void)snprintf(holder.study, sizeof holder.study, "%s", fields[STUDY]);
    (void)snprintf(holder.volume, sizeof holder.volume, "%s", fields[VOLUME]);
    (void)snprintf(holder.room, sizeof holder.room, "%s", fields[ROOM]);
    VW_TRY(vw_allow(store, &holder, VW_SIGNED_IN, (vw_scope){0}));
    if (time(NULL) >= strtoll(fields[UNTIL], NULL, 10))
        return vw_fail(VW_DENIED, "the ticket has expired");
    *principal = holder;
    return vw_ok();
}

bool vw_is_name(const char *text) {
    size_t size = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_");
    return size > 0 && size < VW_NAME_SIZE && !text[size];
}

bool vw_is_uid(const char *text) {
    size_t size = strspn(text, "0123456789.");
    return size > 0 && size < VW_UID_SIZE && !text[size];
}

void vw_audit(vw_store *store, const vw_principal *principal, const char *action,
              const char *detail, const char *volume) {
    char who[2 * VW_HOLDER_SIZE];
    char what[4 * VW_UID_SIZE];
    (void)snprintf(who, sizeof who, "%s%s%s%s%s", vw_role_name(principal->role),
                   *principal->name ? " " : "", principal->name, *principal->grant ? " " : "",
                   principal->grant);
    (void)snprintf(what, sizeof what, "%s%s%s", action, detail && *detail ? " " : "",
                   detail ? detail : "");
    // A full disk must not keep a scan from being read.
    vw_status status = vw_store_audit(store, who, what, volume && *volume ? volume : NULL);
    if (VW_FAILED(status))
        vw_log("error", "not audited", json_pack("{ss?}", "reason", status.message));
}
