// voxwire load: puts a simulated audience on a server's panoramas, and reports what it gets.
#include "gpu/cpu/parallel.h"
#include "protocol/portable.h"
#include "server/cli/volumes.h"
#include "server/load/audience.h"
#include "server/net/fetch.h"
#include "server/net/http.h"

#include <string.h>
#include <sys/resource.h>

enum { MOST_VIEWERS = 100000, MOST_DEFAULT_THREADS = 4 };

// Keeps the entries that play, and only the one that `wanted` names unless that is NULL.
static vw_status list_videos(const char *host, const char *token, const char *wanted,
                             json_t *videos) {
    char url[512];
    char authorization[1024];
    json_t *page = NULL;
    (void)snprintf(url, sizeof url, "http://%s/api/volumes?kind=panorama&limit=1000", host);
    (void)snprintf(authorization, sizeof authorization, "Bearer %s", token);
    VW_TRY(
        vw_in_context(vw_fetch_json(url, NULL, authorization, &page), "cannot list the panoramas"));
    size_t index = 0;
    json_t *entry = NULL;
    json_array_foreach (json_object_get(page, "volumes"), index, entry) {
        const char *id = "";
        const char *name = "";
        int still = true;
        json_unpack(entry, "{ss ss sb}", "id", &id, "name", &name, "still", &still);
        if (!still && (!wanted || strcmp(wanted, id) == 0 || strcmp(wanted, name) == 0))
            json_array_append(videos, entry);
    }
    json_decref(page);
    return json_array_size(videos)
               ? vw_ok()
               : vw_fail(VW_NOT_FOUND, "the server has no such 360° video or live input");
}

static vw_status run_at(const char *url, const char *wanted, vw_audience audience) {
    char host[256];
    const char *token = strstr(url, "token=");
    if (sscanf(url, "http://%255[^/#?]", host) != 1 || !token)
        return vw_fail(VW_INVALID,
                       "give the URL that the server printed, as http://127.0.0.1:PORT/#token=T");
    audience.host = host;
    audience.token = token + strlen("token=");
    VW_TRY(vw_resolve_address(host, &audience.address));
    if (!vw_is_loopback(&audience.address))
        return vw_fail(VW_INVALID, "the token would travel in the clear: run this on the server's "
                                   "machine, or through a tunnel");
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);

    json_t *videos = json_array();
    json_t *report = NULL;
    audience.videos = videos;
    vw_status status = list_videos(host, audience.token, wanted, videos);
    if (!VW_FAILED(status))
        status = vw_run_audience(&audience, &report);
    if (!VW_FAILED(status))
        vw_print_json(report, JSON_INDENT(2) | JSON_REAL_PRECISION(8));
    json_decref(report);
    json_decref(videos);
    return status;
}

static vw_status run(vw_arguments *arguments) {
    vw_audience audience = {.warm_up_s = 3, .duration_s = 10};
    uint64_t viewers = 10, stalled = 0, rooms = 1, quality = 85;
    uint64_t threads = VW_CLAMP(vw_thread_count() / 4, 1, MOST_DEFAULT_THREADS);
    double link_mbit = 0;
    const char *size = "480x480";
    const char *source = NULL;
    const vw_option options[] = {
        {"viewers", 0, VW_OPTION_COUNT, &viewers, "N", "10 by default"},
        {"stalled", 0, VW_OPTION_COUNT, &stalled, "N",
         "How many of them stop reading after the warm-up"},
        {"rooms", 0, VW_OPTION_COUNT, &rooms, "N",
         "Spread them over N rooms, which take the videos in turn"},
        {"source", 0, VW_OPTION_TEXT, &source, "NAME", "Only the video with this name or ID"},
        {"members", 0, VW_OPTION_FLAG, &audience.members, NULL,
         "They also join the room's list of members"},
        {"size", 0, VW_OPTION_TEXT, &size, "WxH", "480x480 by default"},
        {"quality", 0, VW_OPTION_COUNT, &quality, "N", "85 by default"},
        {"adapt", 0, VW_OPTION_FLAG, &audience.adapt, NULL,
         "Let the server adapt size and quality"},
        {"link", 0, VW_OPTION_NUMBER, &link_mbit, "MBIT",
         "Each viewer reads at most this many Mbit/s"},
        {"seconds", 0, VW_OPTION_NUMBER, &audience.duration_s, "SECONDS",
         "To measure; 10 by default"},
        {"warm-up", 0, VW_OPTION_NUMBER, &audience.warm_up_s, "SECONDS",
         "Before that; 3 by default"},
        {"threads", 0, VW_OPTION_COUNT, &threads, "N",
         "A quarter of the cores by default, up to 4"},
        {0},
    };
    VW_TRY(vw_parse_options(arguments, options));
    double sides[2];
    if (vw_parse_sizes(size, sides, 2) != 2 || VW_MIN(sides[0], sides[1]) < 1 ||
        VW_MAX(sides[0], sides[1]) > 4096)
        return vw_fail(VW_INVALID, "--size is like 480x480, and at most 4096x4096");
    if (viewers < 1 || viewers > MOST_VIEWERS || stalled >= viewers || rooms < 1 || rooms > viewers)
        return vw_fail(VW_INVALID,
                       "there can be 1 to %d viewers, in 1 to as many rooms, and not all stalled",
                       MOST_VIEWERS);
    if (quality < 1 || quality > 100 || threads < 1 || threads > 256)
        return vw_fail(VW_INVALID, "--quality is from 1 to 100, and --threads from 1 to 256");
    if (audience.duration_s <= 0 || audience.warm_up_s < 0 || link_mbit < 0)
        return vw_fail(VW_INVALID,
                       "--seconds must be above 0, and --warm-up and --link cannot be below it");
    audience.viewers = (int)viewers;
    audience.stalled = (int)stalled;
    audience.rooms = (int)rooms;
    audience.threads = (int)threads;
    audience.quality = (int)quality;
    audience.width = (int)sides[0];
    audience.height = (int)sides[1];
    audience.link_bytes_per_s = link_mbit * 1e6 / 8;
    return run_at(arguments->words[0], source, audience);
}

const vw_command vw_load_command = {
    "load",
    "URL [--viewers N] [--seconds S]",
    "Put simulated viewers on a server's 360° videos, and measure",
    1,
    1,
    run,
};
