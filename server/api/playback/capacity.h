// How much video the server takes on. Past it a newcomer is refused, and the others keep their
// pace. Any thread may call.
#pragma once

#include "server/api/service.h"

// Gives the settings that are 0 a value that suits the devices.
void vw_choose_capacity(vw_service *service);

// With the service's lock held.
vw_status vw_admit_playback(const vw_service *service);

// Changes what a viewer holds, in `held`, to what a picture of this size takes: 1 up to 480 x 480,
// and one more for each time as many pixels. Size 0 gives it all back.
vw_status vw_admit_viewer(vw_service *service, int width, int height, int *held);
