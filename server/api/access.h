// Who is asking, and the one check of what they may touch. Only vw_audit blocks.
//
// Links, tokens and tickets are signed with the store's secret and kept nowhere, so every node that
// shares the store accepts them.
#pragma once

#include "server/store/store.h"

enum {
    VW_NAME_SIZE = 65,
    VW_UID_SIZE = 72, // DICOM allows 64 characters, and some writers take a few more
    VW_HOLDER_SIZE = 129,
    VW_TOKEN_SIZE = 576,
    VW_TICKET_S = 60,
};

// Each may do all that those before it may.
typedef enum vw_role { VW_NOBODY, VW_GUEST, VW_VIEWER, VW_UPLOADER, VW_ADMINISTRATOR } vw_role;

typedef enum vw_right {
    VW_ANYONE,
    VW_SIGNED_IN,
    VW_VIEW,
    VW_LIST,
    VW_EXPORT,
    VW_UPLOAD,
    VW_ADMINISTER,
} vw_right;

typedef struct vw_principal {
    vw_role role;
    char name[VW_HOLDER_SIZE]; // for the audit log, or empty
    char grant[VW_ID_SIZE];    // the ID that revokes it, or empty
    int64_t expires;           // in Unix seconds, or 0
    // All that a guest's link opens.
    char study[VW_UID_SIZE], volume[VW_ID_SIZE], room[VW_NAME_SIZE];
    bool hosts; // a guest who may set that room's clock
} vw_principal;

// What a request touches. A volume comes with its study. What does not apply is NULL or empty.
typedef struct vw_scope {
    const char *study, *volume, *room;
} vw_scope;

typedef enum vw_credential { VW_BEARER = 'b', VW_TICKET = 't' } vw_credential;

vw_status vw_authenticate(vw_store *store, vw_credential kind, const char *text,
                          vw_principal *principal);

// May this principal, now, do this to that?
vw_status vw_allow(vw_store *store, const vw_principal *principal, vw_right right, vw_scope scope);

// Whether, in a room that it may join, it sets the clock and is followed.
bool vw_is_host(const vw_principal *principal);

// Finds a volume as vw_store_find does, and checks it with its study. Those who may not have it do
// not learn whether it exists.
vw_status vw_find_allowed(vw_store *store, const vw_principal *principal, vw_right right,
                          vw_scope scope, const char *version, char path[PATH_MAX], json_t **entry);

// Makes a credential that vw_authenticate takes until `until`, in Unix seconds.
void vw_sign(vw_store *store, vw_credential kind, const vw_principal *principal, int64_t until,
             char text[VW_TOKEN_SIZE]);

// Gives the principal a new grant that lasts `life_s`, and makes its token.
vw_status vw_grant(vw_store *store, vw_principal *principal, double life_s,
                   char token[VW_TOKEN_SIZE]);

// Whether text may name a room or a link: 1 to 64 letters, digits, '-' or '_'.
bool vw_is_name(const char *text);
bool vw_is_uid(const char *text);

const char *vw_role_name(vw_role role);
vw_role vw_role_named(const char *name); // a viewer's or above, or else VW_NOBODY

// `detail` follows the action. It and `volume` may be NULL or empty.
void vw_audit(vw_store *store, const vw_principal *principal, const char *action,
              const char *detail, const char *volume);
