// One client's WebSocket: its source, its link, and the state of its channels.
//
// A session belongs to its loop's thread. Each channel takes messages from the client, and offers
// its next message when the socket can be written. docs/protocol.md has the messages.
#pragma once

#include "server/api/answer.h"
#include "server/api/work.h"
#include "server/net/flow.h"

#define VW_BAD_ROOM_NAME "a room's name has 1 to 64 letters, digits, '-' or '_'"

enum { VW_PANES = 8 };

// What a message in flight was. Lower tags are whole pictures, by pane.
enum { VW_TAG_REPLY = VW_PANES, VW_TAG_BULK, VW_TAGS };

typedef struct vw_session {
    vw_socket socket;
    vw_tenant tenant;
    vw_service *service;
    int holders; // the socket, and each job or read that is away on another thread
    bool open;

    vw_principal principal;
    char study[VW_UID_SIZE], volume[VW_ID_SIZE], version[VW_ID_SIZE], room[VW_NAME_SIZE];
    char *path;
    uint64_t stream_bytes;
    bool plays; // it is a video, or with no duration, a live input
    double duration_s;
    bool unlisted; // it has its room's clock, but is not a member
    vw_account account;

    // Guarded by the service's lock.
    LIST_ENTRY(vw_session) link;
    vw_call expel;

    vw_flow flow;
    struct {
        int messages;
        uint64_t bytes;
    } in_flight[VW_TAGS];
    vw_buffer *details; // until the hello has left
    vw_buffers notices;
    int notice_count;

    TAILQ_HEAD(, vw_reply) replies;
    int reply_count;
    struct vw_pane *panes[VW_PANES];
    int next_pane;
    struct vw_planes *planes;
    struct vw_member *member;
    struct vw_watch *watch;
} vw_session;

// These close the sessions whose access has ended, and those whose volume has left the store. Any
// thread may call; the second waits for the disk.
void vw_review_sessions(vw_service *service);
void vw_review_volumes(vw_service *service);

// Gives up one hold. The session is freed with the last.
void vw_session_release(vw_session *session);

// Makes `work` this session's; `done` is called on any thread.
void vw_session_adopt_work(vw_session *session, vw_work *work, void (*done)(vw_job *job));

// Sends an error. Negative `id` and `pane` are left out, and `code` overrides the status's.
typedef struct vw_cause {
    const char *request;
    int64_t id;
    int pane;
    const char *code;
} vw_cause;
void vw_session_fail(vw_session *session, vw_cause cause, vw_status status);

// Makes `payload` a binary message and counts it as sent. The header gets the fields in `format`,
// which must fit the payload's headroom, and `about` unless that is NULL.
__attribute__((format(printf, 5, 6))) vw_buffer *vw_session_frame(vw_session *session,
                                                                  vw_buffer *payload, int tag,
                                                                  const char *about,
                                                                  const char *format, ...);

// The same for a picture, or for the part of one that starts at `offset`.
typedef struct vw_picture_part {
    int64_t id;
    int pane;
    bool final;
    size_t offset, size;
    double took_s;
} vw_picture_part;
void vw_session_frame_picture(vw_session *session, vw_buffer *payload, int tag, const char *about,
                              const vw_picture_part *part);

// Whether the client has taken enough of a pane's earlier pictures.
bool vw_session_takes_picture(const vw_session *session, int pane);

// Whether the link has room for a piece of a long transfer.
bool vw_session_has_room(const vw_session *session);

// Reads a whole number from 0 to `most`. Leaves `value` as it is where the key is absent.
vw_status vw_whole_number(const json_t *message, const char *key, int64_t most, int64_t *value);

// Takes a message from the client. `id` is -1 where it has none.
typedef vw_status vw_receiver(vw_session *session, json_t *message, int64_t id);
// Returns the message to send now, or NULL.
typedef vw_buffer *vw_sender(vw_session *session);

// Each channel closes when the socket has, and afterwards only waits for its work to come back.
vw_receiver vw_receive_slice, vw_receive_pick, vw_receive_cancel; // replies.c
vw_sender vw_next_reply;
void vw_close_replies(vw_session *session);

vw_receiver vw_receive_view; // pictures.c
vw_sender vw_next_picture, vw_next_picture_piece;
void vw_picture_arrived(vw_session *session, const vw_sent *message);
void vw_start_pictures(vw_session *session);
void vw_close_pictures(vw_session *session);

// A view message, once it is checked.
typedef struct vw_view_message {
    int64_t id;
    int pane;
    json_t *view;
    bool adapt, moving;
} vw_view_message;

// watch.c takes over the pictures channel where the source plays.
vw_status vw_watch_view(vw_session *session, const vw_view_message *message);
vw_receiver vw_receive_clock, vw_receive_listen;
vw_sender vw_next_of_watch;
void vw_watched_picture_arrived(vw_session *session, int index, double link_s);
void vw_resume_watch(vw_session *session);
void vw_close_watch(vw_session *session);

vw_receiver vw_receive_planes, vw_receive_pause; // planes.c
vw_sender vw_next_planes;
void vw_close_planes(vw_session *session);

vw_receiver vw_receive_share; // room.c
vw_sender vw_next_room_news;
vw_status vw_join_room(vw_session *session);
int64_t vw_member_number(const vw_session *session);
void vw_leave_room(vw_session *session);
