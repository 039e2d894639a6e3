#include "server/panorama/live.h"

#include "protocol/portable.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool vw_is_live_url(const char *text) {
    static const char *const schemes[] = {"rtsp://", "rtsps://", "rtmp://", "rtmps://",
                                          "srt://",  "udp://",   "http://", "https://"};
    for (size_t i = 0; i < VW_COUNT(schemes); i++)
        if (strncmp(text, schemes[i], strlen(schemes[i])) == 0)
            return true;
    return false;
}

vw_status vw_next_live_input(const char **list, vw_live_input *input) {
    const char *text = *list + strspn(*list, " \t");
    size_t size = strcspn(text, " \t");
    size_t name_size =
        strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_");
    if (size == 0)
        return vw_fail(VW_NOT_FOUND, "this server has no live input of that name now");
    if (name_size == 0 || name_size >= VW_LIVE_NAME_SIZE || text[name_size] != '=' ||
        size - name_size > VW_LIVE_URL_SIZE || !vw_is_live_url(text + name_size + 1))
        return vw_fail(VW_INVALID,
                       "live takes NAME=URL, where the name has letters, digits, '-' or '_', "
                       "and the URL is rtsp(s), rtmp(s), srt, udp or http(s)");
    (void)snprintf(input->name, sizeof input->name, "%.*s", (int)name_size, text);
    (void)snprintf(input->url, sizeof input->url, "%.*s", (int)(size - name_size - 1),
                   text + name_size + 1);
    *list = text + size;
    return vw_ok();
}

vw_status vw_find_live_input(const char *name, vw_live_input *input) {
    const char *list = getenv(VW_LIVE_VARIABLE);
    list = list ? list : "";
    do {
        VW_TRY(vw_next_live_input(&list, input));
    } while (strcmp(input->name, name) != 0);
    return vw_ok();
}
