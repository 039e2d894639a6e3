// Panoramas as a kind of source. Besides pictures, an engine answers two questions that only the
// server asks, for the clock whose number is `playback`:
//
//   VW_ASK_TICK       {playback, clock_s, seeks, edition, listening, closing}, as player.h has it.
//   VW_ASK_VIEWPORTS  {playback, viewports: [[yaw, pitch, roll, fov, width, height, filter,
//   quality]]}
//                     gives their JPEGs one after another, about {sizes, clock_s, time_s}.
#pragma once

#include "server/source/kind.h"

enum { VW_BATCH_VIEWPORTS = 64 };

extern const vw_source_kind vw_panorama_kind;

// describe.c
bool vw_is_panorama_file(const vw_head *head, const char *name);
vw_status vw_describe_panorama(const char *path, const char *name, bool alone, json_t **facts);
