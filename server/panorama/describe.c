// Tells a panorama's file from others, and describes it for the store.
#include "protocol/portable.h"
#include "server/disk/disk.h"
#include "server/panorama/kind.h"
#include "server/panorama/video.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { TS_PACKET_BYTES = 188 };

#define SIGNATURE(offset, text) {offset, sizeof(text) - 1, text}

bool vw_is_panorama_file(const vw_head *head, __attribute__((unused)) const char *name) {
    static const struct {
        size_t offset, size;
        const char *bytes;
    } signatures[] = {
        SIGNATURE(0, "\xff\xd8\xff"),
        SIGNATURE(0, "\x89PNG"),
        SIGNATURE(8, "WEBP"),
        SIGNATURE(4, "ftyp"),
        SIGNATURE(4, "moov"),
        SIGNATURE(4, "wide"),
        SIGNATURE(0, "\x1a\x45\xdf\xa3"),
        SIGNATURE(8, "AVI "),
        SIGNATURE(0, "FLV\x01"),
    };
    const uint8_t *bytes = head->bytes;
    bool found =
        bytes[0] == 'G' && bytes[TS_PACKET_BYTES] == 'G' && bytes[2 * TS_PACKET_BYTES] == 'G';
    for (size_t i = 0; i < VW_COUNT(signatures); i++)
        found |= memcmp(bytes + signatures[i].offset, signatures[i].bytes, signatures[i].size) == 0;
    return found && !head->gzipped;
}

static json_t *facts_json(const vw_media_facts *facts, const vw_moment *first) {
    char length[48] = "";
    long seconds = lround(facts->duration_s);
    if (!facts->still)
        (void)snprintf(length, sizeof length, ", %ld:%02ld", seconds / 60, seconds % 60);
    return json_pack("{ss so si si sb so* so* sb sb}", "format", facts->codec, "summary",
                     json_sprintf("360° %s, %d × %d%s", facts->still ? "picture" : "video",
                                  first->width, first->height, length),
                     "width", first->width, "height", first->height, "still", facts->still,
                     "duration_s", facts->still ? NULL : json_real(facts->duration_s), "frame_rate",
                     facts->still ? NULL : json_real(facts->frame_rate), "sound", facts->has_sound,
                     "stereo", facts->stereo != VW_MONO);
}

// One frame goes all the way, so that a file that cannot be shown is refused now.
static vw_status examine(vw_video *video, bool alone, json_t **json) {
    const vw_media_facts *facts = &vw_video_media(video)->facts;
    if (!alone && (facts->width != 2 * facts->height || facts->height < 256))
        return vw_fail(VW_NOT_FOUND, "not a volume, and not shaped like a panorama");
    vw_moment first = {0};
    VW_TRY(vw_video_seek(video, 0, &first.time_s));
    vw_status status = vw_video_load(video, &first);
    vw_moment_free(&first);
    VW_TRY(status);
    return (*json = facts_json(facts, &first)) ? vw_ok() : vw_no_memory();
}

vw_status vw_describe_panorama(const char *path, __attribute__((unused)) const char *name,
                               bool alone, json_t **facts) {
    vw_device *host = NULL;
    vw_queue *queue = NULL;
    vw_video *video = NULL;
    VW_TRY(vw_device_open("cpu", &host));
    vw_status status = vw_queue_open(host, &queue);
    if (!VW_FAILED(status))
        status = vw_video_open(&(vw_media_input){.path = path}, queue, &video);
    if (VW_FAILED(status) && !alone) // a disc of scans also holds its viewer's icons and sounds
        status.code = VW_NOT_FOUND;
    if (!VW_FAILED(status))
        status = examine(video, alone, facts);
    vw_video_close(video);
    vw_queue_close(queue);
    vw_device_close(host);
    return status;
}
