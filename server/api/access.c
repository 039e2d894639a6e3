// A signed credential is KIND.ROLE.LINK.VOLUME.ROOM.EXPIRES.UNTIL.SIGNATURE.
#include "server/api/access.h"

#include <inttypes.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SIGNATURE_BYTES = 16, SIGNATURE_DIGITS = 2 * SIGNATURE_BYTES, FIELDS = 7 };

static const struct {
    const char *name;
    unsigned rights;
} roles[] = {
    [VW_NOBODY] = {"nobody", 1 << VW_ANYONE},
    [VW_GUEST] = {"guest", 1 << VW_ANYONE | 1 << VW_SIGNED_IN | 1 << VW_VIEW},
    [VW_ADMINISTRATOR] = {"administrator", ~0U},
};

const char *vw_role_name(vw_role role) {
    return roles[role].name;
}

vw_status vw_allow(vw_store *store, const vw_principal *principal, vw_right right,
                   const char *volume, const char *room) {
    bool allowed = roles[principal->role].rights >> right & 1;
    if (principal->role == VW_GUEST) {
        if (time(NULL) >= principal->expires)
            return vw_fail(VW_DENIED, "this link has expired");
        if (vw_store_is_revoked(store, principal->link))
            return vw_fail(VW_DENIED, "this link was revoked");
        allowed &= !volume || strcmp(volume, principal->volume) == 0;
        allowed &= !room || (*room && strcmp(room, principal->room) == 0);
    }
    return allowed ? vw_ok() : vw_fail(VW_DENIED, "this token does not give access to that");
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
    int size = snprintf(text, VW_TOKEN_SIZE, "%c.%d.%s.%s.%s.%" PRId64 ".%" PRId64 ".", kind,
                        principal->role, principal->link, principal->volume, principal->room,
                        principal->expires, until);
    make_signature(store, text, size, text + size);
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
        fields[i] = rest ? strsep(&rest, ".") : "";
    vw_principal holder = {.role = strtol(fields[1], NULL, 10),
                           .expires = strtoll(fields[5], NULL, 10)};
    (void)snprintf(holder.link, sizeof holder.link, "%s", fields[2]);
    (void)snprintf(holder.volume, sizeof holder.volume, "%s", fields[3]);
    (void)snprintf(holder.room, sizeof holder.room, "%s", fields[4]);
    VW_TRY(vw_allow(store, &holder, VW_SIGNED_IN, NULL, NULL));
    if (time(NULL) >= strtoll(fields[6], NULL, 10))
        return vw_fail(VW_DENIED, "the ticket has expired");
    *principal = holder;
    return vw_ok();
}

bool vw_is_name(const char *text) {
    size_t size = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_");
    return size > 0 && size < VW_NAME_SIZE && !text[size];
}

void vw_audit(vw_store *store, const vw_principal *principal, const char *action,
              const char *volume) {
    char who[VW_NAME_SIZE];
    (void)snprintf(who, sizeof who, "%s%s%s", vw_role_name(principal->role),
                   *principal->link ? " " : "", principal->link);
    // A full disk must not keep a scan from being read.
    vw_status status = vw_store_audit(store, who, action, volume);
    if (VW_FAILED(status))
        (void)fprintf(stderr, "voxwire: %s\n", status.message);
}
