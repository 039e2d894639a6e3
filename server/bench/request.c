#include "server/bench/request.h"

#include "server/bench/bench.h"

int vw_timed_side(vw_engine *engine) {
    return vw_engine_is_cpu(engine) ? 512 : 1024;
}

vw_status vw_time_picture(vw_engine *engine, const char *path, json_t *view, double yaw_deg,
                          vw_cost *cost) {
    int side = vw_timed_side(engine);
    json_object_update_new(view, json_pack("{s[ii] s{sf si}}", "size", side, side, "camera",
                                           "yaw_deg", yaw_deg, "pitch_deg", 15));
    const char *overlay = json_object_get(view, "overlay") ? path : NULL;
    vw_answer answer;
    double start = vw_now_ms();
    vw_status status =
        vw_engine_answer(engine, &(vw_request){VW_ASK_PICTURE, path, overlay, view, NULL}, &answer);
    *cost = (vw_cost){.ms = vw_now_ms() - start};
    (void)json_unpack(answer.about, "{sF sI sI}", "cast_ms", &cost->cast_ms, "decoded_bricks",
                      &cost->decoded_bricks, "passes", &cost->passes);
    vw_answer_free(&answer);
    json_decref(view);
    return status;
}
