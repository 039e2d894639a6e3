// Everything that the ray caster needs for one picture. Pointers lie in device memory.
//
// Lengths along a ray are in steps, from the plane through the picture's centre.
#pragma once

#include "gpu/kernels/pages.h"

enum {
    VW_MAX_SCENE_CHANNELS = 4, // red, green, blue and an overlay
    VW_MAX_CLIP_PLANES = 6,
    VW_PROGRESS_PLANES = 7,
};

#define VW_NO_DEPTH 1e30F

typedef enum vw_reduction {
    VW_COMPOSITE,
    VW_BANDED,  // composite, where a transparent band of values lies between two that show
    VW_SURFACE, // composite, with each hit moved back to where the value crosses `lowest`
    VW_MAXIMUM,
    VW_MINIMUM,
    VW_MEAN,
    VW_INTEGRAL, // of what exceeds `lowest`
} vw_reduction;

// Where one slice of an uneven stack lies, in the evenly spaced grid of the volume's affine.
typedef struct vw_station {
    float x, y, z;
    float reach; // 0, or a gap follows, and the slices at its ends show only this far into it
} vw_station;

// A field, and how the scene sees it. Coordinates are in the grid of its affine.
typedef struct vw_channel {
    vw_field field;
    uint8_t *needed; // one for each page: a ray sampled it, or waits for it
    uint8_t *ahead;  // one for each page: it lies in front of a waiting ray, and may show

    float center[3], right[3], down[3]; // the picture's middle, and one pixel each way
    float forward[3];                   // one step
    float box[2][3];                    // what is drawn
    float to_eye[3][3]; // a gradient to right, up and towards the eye; noise has a length near 1

    const vw_station *stations; // NULL for an even stack
    float z_pace;               // the least length of the grid's z from one slice to the next
    bool wobbles;               // some station's x or y is not 0

    bool labels;
    float lowest, highest;  // texels outside these do not show
    float enough;           // a maximum or minimum that gets this far looks no different beyond it
    const float *opacities; // of one step, for each entry of the table
    const int32_t *colors;  // likewise; red is the lowest byte
    const int32_t *next_shown;       // the first entry from each on with any opacity
    float table_scale, table_offset; // texel to entry
    float last_entry;
    float window_scale, window_offset; // texel to 0..1, for the channels of a colour volume
} vw_channel;

// Set by the first ray of a pass that has to wait.
typedef struct vw_stall {
    int32_t stalled;
    int32_t pages[VW_MAX_SCENE_CHANNELS]; // all that this ray needs at once, or -1
} vw_stall;

typedef struct vw_scene {
    vw_reduction reduction;
    int32_t colors;   // the volume's channels: 1 or 3
    int32_t channels; // with the overlay, which is the last
    vw_channel channel[VW_MAX_SCENE_CHANNELS];

    int32_t width, height;   // of what is cast
    float left, top;         // its first pixel, from the picture's middle
    float spread;            // a step over the distance to the eye; 0 for a parallel camera
    float pixel_steps;       // a pixel's width, in steps
    float nearest, farthest; // of a slice; otherwise without bound
    float phase;             // samples lie at whole steps plus this
    float longest;           // no ray has more samples
    float occlusion_radius;  // in pixels; 0 for none
    int32_t planes;          // in the first channel's grid
    float plane[VW_MAX_CLIP_PLANES][4];
    bool jitter, shading;
    float cut_fade[2]; // scale and offset from a sample's number to its share of shading
    bool picking;      // a volume's depth is that of the greatest contribution
    float background[3];

    // A ray that reaches a missing page stops, and goes on from there in the next pass.
    bool resume;
    float lookahead; // how many more pages it names
    vw_stall *stall;
    float *progress; // VW_PROGRESS_PLANES planes of width x height

    const bool *abandoned; // in host memory, or NULL; another thread may set it

    uint8_t *pixels; // rows of red, green and blue
    float *depths;   // or NULL
} vw_scene;

// One channel of values on an even grid, which has kernels of its own.
VW_INLINE bool vw_scene_is_simple(const vw_scene *scene) {
    return scene->channels == 1 && !scene->channel[0].stations && !scene->channel[0].labels &&
           !scene->picking;
}
