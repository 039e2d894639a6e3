// voxwire track: from detections to tracks, both as MOTChallenge text.
#include "server/cli/volumes.h"
#include "server/tracking/motchallenge.h"

#include <stdlib.h>

static vw_status choose_canvas(bool flat, const char *size, vw_canvas *canvas) {
    double sides[2];
    if (flat == (size != NULL))
        return vw_fail(VW_INVALID,
                       "give either --flat for ordinary footage, or a panorama's --size");
    if (size && vw_parse_sizes(size, sides, 2) != 2)
        return vw_fail(VW_INVALID, "--size takes a width and a height, such as 3840x1920");
    *canvas = flat ? vw_flat_canvas() : vw_panorama_canvas(sides[0], sides[1]);
    return vw_ok();
}

static vw_status track(const char *input, const char *output, const vw_canvas *canvas,
                       vw_detections *list) {
    VW_TRY(vw_read_motchallenge(input, canvas, list));
    VW_TRY(vw_track_all(list));
    VW_TRY(vw_finish_tracks(list));
    return vw_write_motchallenge(output, canvas, list);
}

static vw_status run(vw_arguments *arguments) {
    const char *input = NULL, *output = NULL, *size = NULL;
    bool flat = false;
    const vw_option options[] = {
        {"detections", 0, VW_OPTION_TEXT, &input, "FILE",
         "Boxes from any detector, as MOTChallenge text"},
        {"output", 'o', VW_OPTION_TEXT, &output, "OUT.txt", "The tracks, likewise"},
        {"flat", 0, VW_OPTION_FLAG, &flat, NULL, "The footage is ordinary, not a panorama"},
        {"size", 0, VW_OPTION_TEXT, &size, "WxH", "Of a panorama's frames, in pixels"},
        {0},
    };
    VW_TRY(vw_parse_options(arguments, options));
    if (!input || !output)
        return vw_fail(VW_INVALID, "%s is missing; see voxwire track --help",
                       input ? "-o" : "--detections");
    vw_canvas canvas = {0};
    VW_TRY(choose_canvas(flat, size, &canvas));
    vw_detections list = {0};
    vw_status status = track(input, output, &canvas, &list);
    free(list.at);
    return status;
}

const vw_command vw_track_command = {"track",
                                     "--detections FILE (--flat | --size WxH) -o OUT.txt",
                                     "Join detections into tracks",
                                     0,
                                     0,
                                     run};
