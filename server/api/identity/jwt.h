// JSON Web Tokens through jwt-cpp, for C. Any thread may call.
#pragma once

#include "protocol/status.h"

#include <jansson.h>

#ifdef __cplusplus
extern "C" {
#endif

// Checks the signature against a JSON Web Key Set, and the issuer, the audience and the times.
// `claims` gets a new reference. VW_NOT_FOUND means that the set lacks the token's key.
vw_status vw_jwt_verify(const char *token, const json_t *key_set, const char *issuer,
                        const char *audience, json_t **claims);

#ifdef __cplusplus
}
#endif
