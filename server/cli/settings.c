#include "server/cli/settings.h"

#include "server/cli/config.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

static const vw_settings defaults = {
    .listen = "127.0.0.1:8642",
    .device = "auto",
    .hosts = "",
    .origins = "",
    .max_connections = 16384,
    .max_room_members = 2048,
    .max_upload_bytes = 64ULL << 30,
    .timeout_s = 30,
    .work_timeout_s = 60,
    .import_timeout_s = 600,
    .drain_timeout_s = 25,
    .settle_after_s = 3,
    .oidc_claim = "roles",
    .oidc_roles = "voxwire-viewer=viewer, voxwire-uploader=uploader, "
                  "voxwire-administrator=administrator",
    .sign_in_s = 8 * 60 * 60,
};

static vw_status read_layers(vw_arguments *arguments, vw_settings *settings, char **text) {
    const char *config = getenv("VOXWIRE_CONFIG");
    const vw_option options[] = {
        {"config", 'c', VW_OPTION_TEXT, &config, "FILE", "Any of the options below; flags win"},
        {"listen", 0, VW_OPTION_TEXT, &settings->listen, "HOST:PORT",
         "127.0.0.1:8642 by default; port 0 picks a free one"},
        {"data", 0, VW_OPTION_TEXT, &settings->data, "DIR",
         "The store; ~/.local/share/voxwire by default"},
        {"catalogue", 0, VW_OPTION_TEXT, &settings->catalogue, "FILE",
         "This node's index; in the store by default"},
        {"no-phantom", 0, VW_OPTION_FLAG, &settings->no_phantom, NULL,
         "Leave an empty store empty"},
        {"device", 0, VW_OPTION_TEXT, &settings->device, "NAMES",
         "auto (all GPUs, or the CPU), or a list of cpu, cuda and cuda:N"},
        {"budget", 0, VW_OPTION_COUNT, &settings->budget_bytes, "BYTES",
         "Memory for each device, such as 4G; 40% of what is free by default"},
        {"tls", 0, VW_OPTION_FLAG, &settings->tls, NULL,
         "Serve HTTPS, with a generated certificate unless one is given"},
        {"tls-certificate", 0, VW_OPTION_TEXT, &settings->tls_certificate, "FILE",
         "A certificate and its chain, as PEM; implies --tls"},
        {"tls-key", 0, VW_OPTION_TEXT, &settings->tls_key, "FILE",
         "Its key, unless the same file has it"},
        {"behind-tls-proxy", 0, VW_OPTION_FLAG, &settings->behind_tls_proxy, NULL,
         "A proxy provides TLS, so the address need not be loopback"},
        {"hosts", 0, VW_OPTION_TEXT, &settings->hosts, "NAMES",
         "Host names to answer to, besides loopback"},
        {"origins", 0, VW_OPTION_TEXT, &settings->origins, "ORIGINS",
         "Other sites whose pages may call, such as https://ris.example.org"},
        {"public-url", 0, VW_OPTION_TEXT, &settings->public_url, "URL",
         "Where clients reach the server, if a proxy changes the host or path"},
        {"oidc-issuer", 0, VW_OPTION_TEXT, &settings->oidc_issuer, "URL",
         "An OpenID provider whose tokens are accepted"},
        {"oidc-audience", 0, VW_OPTION_TEXT, &settings->oidc_audience, "NAME",
         "The audience that they must name; the client's ID by default"},
        {"oidc-client", 0, VW_OPTION_TEXT, &settings->oidc_client, "ID",
         "This server's ID at the provider; lets browsers sign in"},
        {"oidc-secret", 0, VW_OPTION_TEXT, &settings->oidc_secret, "SECRET",
         "The client's secret, if it has one; best kept in the file"},
        {"oidc-claim", 0, VW_OPTION_TEXT, &settings->oidc_claim, "PATH",
         "The claim that lists a user's roles or groups; roles by default"},
        {"oidc-roles", 0, VW_OPTION_TEXT, &settings->oidc_roles, "PAIRS",
         "Its values and the roles that they give, as in radiology=viewer"},
        {"sign-in-time", 0, VW_OPTION_NUMBER, &settings->sign_in_s, "SECONDS",
         "How long a browser stays signed in; 8 hours by default"},
        {"log-requests", 0, VW_OPTION_FLAG, &settings->log_requests, NULL,
         "Log every request's route, status and time"},
        {"loops", 0, VW_OPTION_COUNT, &settings->loops, "N",
         "Event loops; by default half the cores, from 2 to 8"},
        {"max-connections", 0, VW_OPTION_COUNT, &settings->max_connections, "N",
         "WebSockets included; 16384 by default"},
        {"max-room-members", 0, VW_OPTION_COUNT, &settings->max_room_members, "N",
         "2048 by default"},
        {"live", 0, VW_OPTION_TEXT, &settings->live, "INPUTS",
         "Live 360° inputs, as NAME=URL with spaces between them"},
        {"max-viewers", 0, VW_OPTION_COUNT, &settings->max_viewers, "N",
         "Of 360° video, at 480x480; by default 1024 for each GPU, or 16 for each core"},
        {"max-playbacks", 0, VW_OPTION_COUNT, &settings->max_playbacks, "N",
         "Videos playing at once; by default 24 for each GPU, or half the cores"},
        {"max-upload", 0, VW_OPTION_COUNT, &settings->max_upload_bytes, "BYTES", "64G by default"},
        {"max-store", 0, VW_OPTION_COUNT, &settings->max_store_bytes, "BYTES",
         "Refuse uploads once the store holds this much; no limit by default"},
        {"timeout", 0, VW_OPTION_NUMBER, &settings->timeout_s, "SECONDS",
         "For an idle or stalled HTTP client; 30 by default"},
        {"work-timeout", 0, VW_OPTION_NUMBER, &settings->work_timeout_s, "SECONDS",
         "For one request on a device; 60 by default"},
        {"import-timeout", 0, VW_OPTION_NUMBER, &settings->import_timeout_s, "SECONDS",
         "For an import that makes no progress; 600 by default"},
        {"drain-timeout", 0, VW_OPTION_NUMBER, &settings->drain_timeout_s, "SECONDS",
         "For requests under way when the server is told to stop; 25 by default"},
        {"settle-after", 0, VW_OPTION_NUMBER, &settings->settle_after_s, "SECONDS",
         "The pause after which images from STOW-RS become a volume; 3 by default"},
        {0},
    };
    vw_arguments first = *arguments;
    VW_TRY(vw_parse_options(&first, options));
    if (config && *config)
        VW_TRY(vw_read_config(config, options + 1, text));
    VW_TRY(vw_read_environment(options + 1));
    optind = 0; // again, so that flags win
    return vw_parse_options(arguments, options);
}

static vw_status check_settings(const vw_settings *settings) {
    const struct {
        const char *name;
        double value, least, most;
    } ranges[] = {
        {"loops", (double)settings->loops, 0, 256},
        {"max-connections", (double)settings->max_connections, 1, 1e6},
        {"max-room-members", (double)settings->max_room_members, 1, 1e4},
        {"max-playbacks", (double)settings->max_playbacks, 0, 1000},
        {"timeout", settings->timeout_s, 0.01, 1e6},
        {"work-timeout", settings->work_timeout_s, 0.01, 1e6},
        {"import-timeout", settings->import_timeout_s, 0.01, 1e6},
        {"drain-timeout", settings->drain_timeout_s, 0, 1e6},
        {"settle-after", settings->settle_after_s, 0, 1e6},
        {"sign-in-time", settings->sign_in_s, 1, 1e7},
    };
    for (size_t i = 0; i < sizeof ranges / sizeof *ranges; i++)
        if (ranges[i].value < ranges[i].least || ranges[i].value > ranges[i].most)
            return vw_fail(VW_INVALID, "%s must be from %g to %.0f", ranges[i].name,
                           ranges[i].least, ranges[i].most);
    if (settings->tls_key && !settings->tls_certificate)
        return vw_fail(VW_INVALID, "tls-key needs tls-certificate");
    if (!settings->oidc_issuer != !(settings->oidc_audience || settings->oidc_client))
        return vw_fail(VW_INVALID, "oidc-issuer goes with oidc-audience or oidc-client");
    const char *url = settings->public_url;
    if (url && strncmp(url, "https://", 8) != 0 && strncmp(url, "http://", 7) != 0)
        return vw_fail(VW_INVALID, "public-url must start with https:// or http://");
    return vw_ok();
}

vw_status vw_read_settings(vw_arguments *arguments, vw_settings *settings, char **text) {
    *settings = defaults;
    VW_TRY(read_layers(arguments, settings, text));
    settings->tls |= settings->tls_certificate != NULL;
    return check_settings(settings);
}
