// Fits the pictures of a moving view to the link and to the load on the device.
#pragma once

#include <jansson.h>

// Starts zeroed.
typedef struct vw_adaptation {
    double scale; // of each side
} vw_adaptation;

// The scale of each side for a picture whose longer one would be `side`, and the quality for it.
double vw_adapted_scale(vw_adaptation *adaptation, double side);
int vw_adapted_quality(double scale);

// New references to copies of a view: as a quick JPEG, and as the lossless picture that follows.
json_t *vw_preview_of(vw_adaptation *adaptation, json_t *view);
json_t *vw_final_of(json_t *view);

// Learns from the time that a preview took on the server, and on the link beyond the round trip.
void vw_adapt(vw_adaptation *adaptation, double server_s, double link_s);
