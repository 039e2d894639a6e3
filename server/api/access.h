// Who is asking, and the one check of what they may touch. Only vw_audit blocks.
//
// Links and tickets are signed with the store's secret and kept nowhere, so every node that shares
// the store accepts them.
#pragma once

#include "server/store/store.h"

enum { VW_NAME_SIZE = 65, VW_TOKEN_SIZE = 256, VW_TICKET_S = 60 };

typedef enum vw_role { VW_NOBODY, VW_GUEST, VW_ADMINISTRATOR } vw_role;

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
    // A guest's link, all that it opens, and its end in Unix seconds.
    char link[VW_ID_SIZE], volume[VW_ID_SIZE], room[VW_NAME_SIZE];
    int64_t expires;
} vw_principal;

typedef enum vw_credential { VW_BEARER = 'b', VW_TICKET = 't' } vw_credential;

vw_status vw_authenticate(vw_store *store, vw_credential kind, const char *text,
                          vw_principal *principal);

// May this principal, now, do this to this volume and room? Each may be NULL.
vw_status vw_allow(vw_store *store, const vw_principal *principal, vw_right right,
                   const char *volume, const char *room);

// Makes a credential that vw_authenticate takes until `until`, in Unix seconds.
void vw_sign(vw_store *store, vw_credential kind, const vw_principal *principal, int64_t until,
             char text[VW_TOKEN_SIZE]);

// Whether text may name a room or a link: 1 to 64 letters, digits, '-' or '_'.
bool vw_is_name(const char *text);

const char *vw_role_name(vw_role role);
void vw_audit(vw_store *store, const vw_principal *principal, const char *action,
              const char *volume);
