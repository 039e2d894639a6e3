// The routes that describe, make and revoke credentials.
#include "server/api/route.h"
#include "server/api/session/session.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <time.h>

enum { DAY_S = 24 * 60 * 60, LONGEST_LINK_S = 30 * DAY_S };

vw_status vw_get_session(vw_visit *visit) {
    const vw_principal *principal = &visit->principal;
    bool guest = principal->role == VW_GUEST;
    vw_answer_json(visit->exchange, 200,
                   json_pack("{ss ss* ss* so* ss}", "role", vw_role_name(principal->role), "volume",
                             guest ? principal->volume : NULL, "room",
                             *principal->room ? principal->room : NULL, "expires",
                             guest ? json_integer(principal->expires) : NULL, "version",
                             VW_VERSION));
    return vw_ok();
}

vw_status vw_post_ticket(vw_visit *visit) {
    char ticket[VW_TOKEN_SIZE];
    vw_sign(visit->service->store, VW_TICKET, &visit->principal, time(NULL) + VW_TICKET_S + 1,
            ticket);
    vw_answer_json(visit->exchange, 200,
                   json_pack("{ss si}", "ticket", ticket, "expires_in_s", VW_TICKET_S));
    return vw_ok();
}

static void audit_link(const vw_visit *visit, const char *verb, const char *link,
                       const char *volume) {
    char action[2 * VW_NAME_SIZE];
    (void)snprintf(action, sizeof action, "%s %s", verb, link);
    vw_audit(visit->service->store, &visit->principal, action, volume);
}

vw_status vw_post_link(vw_visit *visit) {
    vw_store *store = visit->service->store;
    const char *volume = NULL;
    const char *room = NULL;
    double life_s = DAY_S;
    json_error_t error;
    if (json_unpack_ex(visit->body, &error, JSON_STRICT, "{ss s?s s?F}", "volume", &volume, "room",
                       &room, "expires_in_s", &life_s) != 0)
        return vw_fail(VW_INVALID, "a link takes volume, room and expires_in_s: %s", error.text);
    if (room && !vw_is_name(room))
        return vw_fail(VW_INVALID, VW_BAD_ROOM_NAME);
    if (life_s < 1 || life_s > LONGEST_LINK_S)
        return vw_fail(VW_INVALID, "expires_in_s must be from 1 to %d", LONGEST_LINK_S);
    VW_TRY(vw_allow(store, &visit->principal, VW_VIEW, volume, room));
    VW_TRY(vw_store_find(store, volume, NULL, NULL, NULL));

    uint64_t number = 0;
    if (getentropy(&number, sizeof number) != 0)
        return vw_fail_errno("cannot make a link");
    vw_principal guest = {.role = VW_GUEST, .expires = time(NULL) + (int64_t)life_s};
    (void)snprintf(guest.link, sizeof guest.link, "%016" PRIx64, number);
    (void)snprintf(guest.volume, sizeof guest.volume, "%s", volume);
    (void)snprintf(guest.room, sizeof guest.room, "%s", room ? room : "");
    char token[VW_TOKEN_SIZE];
    vw_sign(store, VW_BEARER, &guest, guest.expires, token);
    audit_link(visit, "share", guest.link, guest.volume);
    vw_answer_json(visit->exchange, 201,
                   json_pack("{ss ss sI}", "id", guest.link, "token", token, "expires",
                             (json_int_t)guest.expires));
    return vw_ok();
}

vw_status vw_delete_link(vw_visit *visit) {
    VW_TRY(vw_store_revoke(visit->service->store, visit->name));
    audit_link(visit, "revoke", visit->name, NULL);
    vw_review_sessions(visit->service, NULL);
    vw_http_respond(visit->exchange, 204, NULL, NULL);
    return vw_ok();
}
