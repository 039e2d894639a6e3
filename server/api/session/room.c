// Rooms. Members may be on different loops. Nothing is queued for anyone: each member remembers
// what it has been told, and catches up with the latest when its socket can be written.
#include "server/api/session/session.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NAME_BYTES = 100, MOST_POINTER_BYTES = 1 << 10, MOST_STATE_BYTES = 32 << 10 };

// A message for the others. Editions count up across the room.
typedef struct posting {
    vw_buffer *text;
    uint64_t edition;
} posting;

typedef struct vw_member {
    vw_session *session;
    struct vw_room *room;
    int seat;
    vw_call nudge;

    // The room's lock guards these.
    int64_t number, following;
    posting card, state;

    // These are its own.
    json_t *card_json;
    bool behind;
    int next_seat;
    uint64_t state_told;
    struct told {
        int64_t number;
        uint64_t edition;
    } told[]; // by seat
} vw_member;

typedef struct vw_room {
    LIST_ENTRY(vw_room) link;
    char volume[VW_ID_SIZE], name[VW_NAME_SIZE];
    pthread_mutex_t lock;
    int64_t last_number;
    uint64_t last_edition;
    int count, seats_used; // no seat from seats_used on has ever been taken
    vw_member *seats[];
} vw_room;

static void catch_up(vw_call *call) {
    vw_member *member = VW_OWNER(call, vw_member, nudge);
    member->behind = true;
    vw_socket_wake(&member->session->socket);
}

// With the room's lock held. Nudges everyone, or only the followers of `leader`.
static void nudge(vw_room *room, int64_t leader) {
    for (int seat = 0; seat < room->seats_used; seat++) {
        vw_member *member = room->seats[seat];
        if (member && (!leader || member->following == leader))
            vw_loop_post(member->session->socket.loop, &member->nudge);
    }
}

// Takes `text`, which may be NULL for no change.
static void post(vw_member *member, posting *place, vw_buffer *text) {
    if (!text)
        return;
    vw_room *room = member->room;
    pthread_mutex_lock(&room->lock);
    free(place->text);
    *place = (posting){text, ++room->last_edition};
    member->following = json_integer_value(json_object_get(member->card_json, "following"));
    nudge(room, place == &member->state ? member->number : 0);
    pthread_mutex_unlock(&room->lock);
}

// With the service's lock held.
static vw_room *find_room(vw_session *session) {
    vw_service *service = session->service;
    vw_room *room = NULL;
    LIST_FOREACH (room, &service->rooms, link)
        if (strcmp(room->name, session->room) == 0 && strcmp(room->volume, session->volume) == 0)
            return room;
    room = calloc(1, sizeof *room + service->settings.max_room_members * sizeof(vw_member *));
    if (!room)
        return NULL;
    memcpy(room->volume, session->volume, VW_ID_SIZE);
    memcpy(room->name, session->room, VW_NAME_SIZE);
    pthread_mutex_init(&room->lock, NULL);
    LIST_INSERT_HEAD(&service->rooms, room, link);
    service->counters[VW_COUNT_ROOMS]++;
    return room;
}

static void take_seat(vw_room *room, vw_member *member) {
    pthread_mutex_lock(&room->lock);
    while (room->seats[member->seat])
        member->seat++;
    room->seats[member->seat] = member;
    room->seats_used += member->seat == room->seats_used;
    room->count++;
    member->number = ++room->last_number;
    member->room = room;
    pthread_mutex_unlock(&room->lock);
}

vw_status vw_join_room(vw_session *session) {
    vw_service *service = session->service;
    int seats = (int)service->settings.max_room_members;
    vw_member *member = calloc(1, sizeof *member + seats * sizeof(struct told));
    if (!member)
        return vw_no_memory();
    member->session = session;
    member->nudge.run = catch_up;
    pthread_mutex_lock(&service->lock);
    vw_room *room = find_room(session);
    if (room && room->count < seats)
        take_seat(room, member);
    pthread_mutex_unlock(&service->lock);
    if (!member->room) {
        free(member);
        return vw_fail(VW_LIMIT, "the room is full");
    }
    session->member = member;
    member->card_json =
        json_pack("{ss sI sb ss sn sn}", "type", "member", "member", (json_int_t)member->number,
                  "host", vw_is_host(&session->principal), "name", "", "pointer", "following");
    post(member, &member->card, vw_json_text(json_incref(member->card_json)));
    return vw_ok();
}

int64_t vw_member_number(const vw_session *session) {
    return session->member->number;
}

void vw_leave_room(vw_session *session) {
    vw_service *service = session->service;
    vw_member *member = session->member;
    if (!member)
        return;
    vw_room *room = member->room;
    pthread_mutex_lock(&service->lock);
    pthread_mutex_lock(&room->lock);
    room->seats[member->seat] = NULL;
    nudge(room, 0);
    pthread_mutex_unlock(&room->lock);
    if (--room->count == 0) {
        LIST_REMOVE(room, link);
        free(room);
        service->counters[VW_COUNT_ROOMS]--;
    }
    pthread_mutex_unlock(&service->lock);
    vw_loop_withdraw(session->socket.loop, &member->nudge);
    json_decref(member->card_json);
    free(member->card.text);
    free(member->state.text);
    free(member);
    session->member = NULL;
}

static vw_status check_size(const json_t *value, const char *key, size_t most) {
    if (value && json_dumpb(value, NULL, 0, JSON_COMPACT | JSON_ENCODE_ANY) > most)
        return vw_fail(VW_LIMIT, "%s may take at most %zu bytes", key, most);
    return vw_ok();
}

vw_status vw_receive_share(vw_session *session, json_t *message,
                           __attribute__((unused)) int64_t id) {
    vw_member *member = session->member;
    if (!member)
        return vw_fail(VW_INVALID, "this socket is not in a room");
    json_t *name = json_object_get(message, "name");
    json_t *pointer = json_object_get(message, "pointer");
    json_t *state = json_object_get(message, "state");
    bool follows = json_object_get(message, "following");
    int64_t leader = 0;
    VW_TRY(vw_whole_number(message, "following", 1LL << 53, &leader));
    VW_TRY(check_size(pointer, "pointer", MOST_POINTER_BYTES));
    VW_TRY(check_size(state, "state", MOST_STATE_BYTES));
    if (name && (!json_is_string(name) || json_string_length(name) > MOST_NAME_BYTES))
        return vw_fail(VW_INVALID, "name must be text of at most %d bytes", MOST_NAME_BYTES);

    if (name)
        json_object_set(member->card_json, "name", name);
    if (pointer)
        json_object_set(member->card_json, "pointer", pointer);
    if (follows && leader != member->following) {
        json_object_set_new(member->card_json, "following",
                            leader ? json_integer(leader) : json_null());
        member->state_told = 0;
    }
    if (name || pointer || follows)
        post(member, &member->card, vw_json_text(json_incref(member->card_json)));
    if (state)
        post(member, &member->state,
             vw_json_text(json_pack("{ss sI sO}", "type", "state", "member",
                                    (json_int_t)member->number, "state", state)));
    return vw_ok();
}

// With the room's lock held.
static vw_buffer *news_of_seat(vw_member *member, int seat) {
    const vw_member *other = member->room->seats[seat];
    struct told *told = &member->told[seat];
    if (told->number && (!other || other->number != told->number)) {
        int64_t number = told->number;
        *told = (struct told){0};
        return vw_buffer_format("{\"type\":\"left\",\"member\":%" PRId64 "}", number);
    }
    if (!other || other == member)
        return NULL;
    const vw_buffer *text = NULL;
    // A state comes after its member's first card, but a busy pointer must not hold it back.
    if (told->number && other->number == member->following &&
        other->state.edition > member->state_told &&
        (other->card.edition == told->edition || member->state_told < told->edition)) {
        member->state_told = other->state.edition;
        text = other->state.text;
    } else if (other->card.edition > told->edition) {
        *told = (struct told){other->number, other->card.edition};
        text = other->card.text;
    }
    return text ? vw_buffer_copy(text->bytes, text->size) : NULL;
}

vw_buffer *vw_next_room_news(vw_session *session) {
    vw_member *member = session->member;
    if (!member || !member->behind)
        return NULL;
    vw_room *room = member->room;
    vw_buffer *news = NULL;
    pthread_mutex_lock(&room->lock);
    for (int i = 0; i < room->seats_used && !news; i++) {
        member->next_seat %= room->seats_used;
        news = news_of_seat(member, member->next_seat++);
    }
    pthread_mutex_unlock(&room->lock);
    member->behind = news != NULL;
    return news;
}
