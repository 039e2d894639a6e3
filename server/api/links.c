// The routes that describe, make and revoke credentials.
#include "server/api/route.h"
#include "server/api/session/session.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

enum { DAY_S = 24 * 60 * 60, LONGEST_LINK_S = 30 * DAY_S, YEAR_S = 365 * DAY_S };

static const char *unless_empty(const char *text) {
    return *text ? text : NULL;
}

vw_status vw_get_session(vw_visit *visit) {
    const vw_principal *who = &visit->principal;
    vw_answer_json(visit->exchange, 200,
                   json_pack("{ss ss* ss* ss* ss* so* so* ss}", "role", vw_role_name(who->role),
                             "name", unless_empty(who->name), "study", unless_empty(who->study),
                             "volume", unless_empty(who->volume), "room", unless_empty(who->room),
                             "host", who->hosts ? json_true() : NULL, "expires",
                             who->expires ? json_integer(who->expires) : NULL, "version",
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

static vw_status give(const vw_visit *visit, vw_principal *holder, double life_s, int longest_s) {
    if (life_s < 1 || life_s > longest_s)
        return vw_fail(VW_INVALID, "expires_in_s must be from 1 to %d", longest_s);
    char token[VW_TOKEN_SIZE];
    VW_TRY(vw_grant(visit->service->store, holder, life_s, token));
    bool guest = holder->role == VW_GUEST;
    char detail[2 * VW_HOLDER_SIZE];
    (void)snprintf(detail, sizeof detail, "%s%s%s", holder->grant,
                   !guest           ? " to "
                   : *holder->study ? " study "
                                    : "",
                   guest ? holder->study : holder->name);
    vw_audit(visit->service->store, &visit->principal, guest ? "share" : "grant", detail,
             holder->volume);
    vw_answer_json(visit->exchange, 201,
                   json_pack("{ss ss sI}", "id", holder->grant, "token", token, "expires",
                             (json_int_t)holder->expires));
    return vw_ok();
}

// A study's link also names one of its volumes, for the viewer to open first.
static vw_status aim_at_study(vw_store *store, const char *study, vw_principal *guest) {
    if (!vw_is_uid(study))
        return vw_fail(VW_INVALID, "study must be a Study Instance UID");
    json_t *page = NULL;
    VW_TRY(vw_store_list(store, &(vw_query){.study_uid = study, .limit = 1}, &page));
    const char *volume = NULL;
    bool found = json_unpack(page, "{s[{ss}]}", "volumes", "id", &volume) == 0;
    (void)snprintf(guest->study, sizeof guest->study, "%s", study);
    (void)snprintf(guest->volume, sizeof guest->volume, "%s", found ? volume : "");
    json_decref(page);
    return found ? vw_ok() : vw_fail(VW_NOT_FOUND, "the store has no volume of that study");
}

vw_status vw_post_link(vw_visit *visit) {
    vw_store *store = visit->service->store;
    const char *volume = NULL;
    const char *study = NULL;
    const char *room = NULL;
    int host = false;
    double life_s = DAY_S;
    json_error_t error;
    if (json_unpack_ex(visit->body, &error, JSON_STRICT, "{s?s s?s s?s s?b s?F}", "volume", &volume,
                       "study", &study, "room", &room, "host", &host, "expires_in_s", &life_s) != 0)
        return vw_fail(VW_INVALID, "a link takes volume, study, room, host and expires_in_s: %s",
                       error.text);
    if (!volume == !study)
        return vw_fail(VW_INVALID, "a link opens either a volume or a study");
    if (room && !vw_is_name(room))
        return vw_fail(VW_INVALID, VW_BAD_ROOM_NAME);
    if (host && !room)
        return vw_fail(VW_INVALID, "a host's link needs a room");
    vw_principal guest = {.role = VW_GUEST, .hosts = host};
    (void)snprintf(guest.volume, sizeof guest.volume, "%s", volume ? volume : "");
    (void)snprintf(guest.room, sizeof guest.room, "%s", room ? room : "");
    VW_TRY(study ? aim_at_study(store, study, &guest)
                 : vw_store_find(store, volume, NULL, NULL, NULL));
    return give(visit, &guest, life_s, LONGEST_LINK_S);
}

vw_status vw_post_token(vw_visit *visit) {
    const char *role = NULL;
    const char *name = NULL;
    double life_s = YEAR_S;
    json_error_t error;
    if (json_unpack_ex(visit->body, &error, JSON_STRICT, "{ss ss s?F}", "role", &role, "name",
                       &name, "expires_in_s", &life_s) != 0)
        return vw_fail(VW_INVALID, "a token takes role, name and expires_in_s: %s", error.text);
    vw_principal holder = {.role = vw_role_named(role)};
    if (holder.role == VW_NOBODY)
        return vw_fail(VW_INVALID, "role must be viewer, uploader or administrator");
    if (!*name || strlen(name) >= VW_HOLDER_SIZE)
        return vw_fail(VW_INVALID, "name must have 1 to %d bytes", VW_HOLDER_SIZE - 1);
    (void)snprintf(holder.name, sizeof holder.name, "%s", name);
    return give(visit, &holder, life_s, 10 * YEAR_S);
}

vw_status vw_delete_grant(vw_visit *visit) {
    VW_TRY(vw_store_revoke(visit->service->store, visit->name));
    vw_audit(visit->service->store, &visit->principal, "revoke", visit->name, NULL);
    vw_review_sessions(visit->service);
    vw_http_respond(visit->exchange, 204, NULL, NULL);
    return vw_ok();
}
