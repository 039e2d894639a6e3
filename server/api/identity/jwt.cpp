#include "server/api/identity/jwt.h"

// GCC mistakes the moves of its JSON values for reads of uninitialised memory.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <jwt-cpp/jwt.h>

namespace {

constexpr int CLOCK_SKEW_S = 60; // for a token that is not valid yet; expiry is exact

std::string text_of(const json_t *key, const char *name) {
    const char *text = json_string_value(json_object_get(key, name));
    return text ? text : "";
}

// No other algorithm is ever allowed, so a token cannot choose "none" or a MAC.
template <typename Verifier>
void allow(Verifier &verifier, const std::string &algorithm, const json_t *key) {
    auto pem = text_of(key, "kty") == "RSA"
                   ? jwt::helper::create_public_key_from_rsa_components(text_of(key, "n"),
                                                                        text_of(key, "e"))
                   : jwt::helper::create_public_key_from_ec_components(
                         text_of(key, "crv"), text_of(key, "x"), text_of(key, "y"));
    if (algorithm == "RS256")
        verifier.allow_algorithm(jwt::algorithm::rs256(pem));
    else if (algorithm == "RS512")
        verifier.allow_algorithm(jwt::algorithm::rs512(pem));
    else if (algorithm == "PS256")
        verifier.allow_algorithm(jwt::algorithm::ps256(pem));
    else if (algorithm == "ES256")
        verifier.allow_algorithm(jwt::algorithm::es256(pem));
    else if (algorithm == "ES384")
        verifier.allow_algorithm(jwt::algorithm::es384(pem));
}

const json_t *find_key(const json_t *key_set, const std::string &id) {
    const json_t *keys = json_object_get(key_set, "keys");
    for (size_t i = 0; i < json_array_size(keys); i++) {
        const json_t *key = json_array_get(keys, i);
        if (text_of(key, "use") != "enc" && (id.empty() || text_of(key, "kid") == id))
            return key;
    }
    return nullptr;
}

} // namespace

vw_status vw_jwt_verify(const char *token, const json_t *key_set, const char *issuer,
                        const char *audience, json_t **claims) try {
    auto decoded = jwt::decode(token);
    const json_t *key = find_key(key_set, decoded.has_key_id() ? decoded.get_key_id() : "");
    if (!key)
        return vw_fail(VW_NOT_FOUND, "the identity provider has no such key");
    if (!decoded.has_expires_at())
        return vw_fail(VW_DENIED, "the token never expires");
    auto verifier = jwt::verify().with_issuer(issuer).with_audience(audience);
    if (decoded.has_not_before())
        verifier.not_before_leeway(CLOCK_SKEW_S);
    if (decoded.has_issued_at())
        verifier.issued_at_leeway(CLOCK_SKEW_S);
    allow(verifier, decoded.get_algorithm(), key);
    verifier.verify(decoded);
    *claims = json_loads(decoded.get_payload().c_str(), JSON_REJECT_DUPLICATES, nullptr);
    return *claims ? vw_ok() : vw_fail(VW_DENIED, "the token's claims are malformed");
} catch (const std::exception &error) {
    return vw_fail(VW_DENIED, "the token is not valid: %s", error.what());
}
