// An OpenID provider: its keys, its addresses, and whom its tokens stand for. Any thread may call,
// and a call may wait for the provider.
#pragma once

#include "server/api/access.h"
#include "server/api/service.h"

typedef struct vw_provider vw_provider;

// A provider that cannot be reached is logged and tried again. `settings` must outlive it.
vw_status vw_provider_open(const vw_settings *settings, vw_provider **opened);
void vw_provider_close(vw_provider *provider);

// Fetches the keys if they are missing or old.
void vw_provider_renew(vw_provider *provider);

// Copies an address from the provider's discovery document, such as "token_endpoint".
vw_status vw_provider_address(vw_provider *provider, const char *name, char *url, size_t room);

bool vw_is_jwt(const char *token);

// For an access token; and for an ID token, which must answer this nonce.
vw_status vw_provider_authenticate(vw_provider *provider, const char *token,
                                   vw_principal *principal);
vw_status vw_provider_identify(vw_provider *provider, const char *token, const char *nonce,
                               vw_principal *principal);
