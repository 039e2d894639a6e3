// One frame of an equirectangular panorama on a device, and the flat viewports that are cut from
// it.
//
// A sphere is loaded on one queue. After a wait on that queue, any number of queues may cut from it
// until it is loaded again, so a video needs two or more.
#pragma once

#include "gpu/device.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { VW_MAX_SPHERE_SIDE = 16384, VW_MAX_VIEWPORT_SIDE = 4096, VW_MAX_VIEWPORTS = 4096 };

typedef enum vw_colour_matrix {
    VW_RGB_PARTS,
    VW_GREY,
    VW_BT601,
    VW_BT709,
    VW_BT2020
} vw_colour_matrix;

typedef struct vw_frame_part {
    const uint8_t *first; // in the device's memory
    int32_t row_bytes;
    int32_t sample_bytes; // from one sample to the next: 2 for NV12's chroma, 3 for packed RGB
} vw_frame_part;

// A whole sphere, whatever its proportions. For one eye of a stereo frame, point at that half.
typedef struct vw_frame {
    int32_t width, height;
    vw_frame_part parts[3];  // Y, Cb and Cr; R, G and B; or only Y
    int32_t chroma_shift[2]; // along x and y: 1 and 1 for 4:2:0, 0 and 1 for 4:4:0
    bool chroma_is_left;     // on the first luma sample of its row, as in video; else centred
    int32_t bits;            // 8, or up to 16 in the low bits of two bytes: P010 counts as 16
    vw_colour_matrix matrix;
    bool full_range;
} vw_frame;

typedef enum vw_sphere_filter { VW_BILINEAR, VW_BICUBIC } vw_sphere_filter;

// The camera turns right by the yaw, then up by the pitch, then clockwise by the roll. With all
// three at 0 it looks at the frame's centre. Pixels are square.
typedef struct vw_viewport {
    double yaw_deg, pitch_deg, roll_deg;
    double fov_deg; // horizontal; above 0 and below 180
    int32_t width, height;
    vw_sphere_filter filter;
    bool aliased;    // leaves out the prefilter
    uint8_t *pixels; // rows of red, green and blue in the device's memory, as vw_image takes them
} vw_viewport;

typedef struct vw_sphere vw_sphere;

// It takes about 6 bytes of the device's memory for each pixel.
vw_status vw_sphere_open(vw_device *device, int32_t width, int32_t height, vw_sphere **sphere);
void vw_sphere_close(vw_sphere *sphere);

// Converts a frame of the sphere's size, and prefilters it. Its memory is in use until the next
// wait.
vw_status vw_sphere_load(vw_queue *queue, vw_sphere *sphere, const vw_frame *frame);

// Cuts all viewports in one launch. `viewports` is free on return.
vw_status vw_sphere_cut(vw_queue *queue, const vw_sphere *sphere, const vw_viewport *viewports,
                        uint32_t count);

// The camera's right, down and forward, where x is right, y is down and z is the frame's centre.
void vw_viewport_axes(const vw_viewport *viewport, double axes[3][3]);

#ifdef __cplusplus
}
#endif
