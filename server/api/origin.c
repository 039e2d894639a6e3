#include "server/api/origin.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

enum { HOST_SIZE = 256 };

// "name:8080" gives "name", and "[::1]:8080" gives "[::1]".
static void strip_port(const char *authority, char name[HOST_SIZE]) {
    size_t size = strlen(authority);
    const char *colon = strrchr(authority, ':');
    if (colon && !colon[1 + strspn(colon + 1, "0123456789")])
        size = colon - authority;
    (void)snprintf(name, HOST_SIZE, "%.*s", (int)size, authority);
}

static bool is_loopback(const char *authority) {
    char name[HOST_SIZE];
    strip_port(authority, name);
    struct in_addr address;
    return strcasecmp(name, "localhost") == 0 || strcmp(name, "[::1]") == 0 ||
           (inet_pton(AF_INET, name, &address) == 1 &&
            ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET);
}

static bool is_listed(const char *list, const char *text) {
    for (size_t size; *(list += strspn(list, ", ")); list += size) {
        size = strcspn(list, ", ");
        if (size == strlen(text) && strncasecmp(list, text, size) == 0)
            return true;
    }
    return false;
}

vw_status vw_check_host(const vw_settings *settings, const char *host) {
    if (!host)
        return vw_fail(VW_INVALID, "the request has no Host header");
    char name[HOST_SIZE];
    strip_port(host, name);
    // Under TLS, the certificate ties a name to this server.
    if (settings->tls && !*settings->hosts)
        return vw_ok();
    if (is_loopback(host) || is_listed(settings->hosts, name) || is_listed(settings->hosts, host))
        return vw_ok();
    return vw_fail(VW_DENIED, "the host name \"%.100s\" is not allowed; see the setting hosts",
                   name);
}

vw_status vw_check_origin(const vw_settings *settings, const char *host, const char *origin) {
    if (!origin || is_listed(settings->origins, origin))
        return vw_ok();
    const char *authority = strncmp(origin, "http://", 7) == 0    ? origin + 7
                            : strncmp(origin, "https://", 8) == 0 ? origin + 8
                                                                  : NULL;
    if (authority && (strcasecmp(authority, host) == 0 || is_loopback(authority)))
        return vw_ok();
    return vw_fail(VW_DENIED, "the origin \"%.100s\" is not allowed; see the setting origins",
                   origin);
}
