// What the server does every second by itself.
#pragma once

#include "server/api/service.h"

enum { VW_UPKEEP_MS = 1000 };

// Starts zeroed but for `service`, and outlives the service's pools.
typedef struct vw_upkeep {
    vw_service *service;
    struct vw_chore {
        vw_call call;
        struct vw_upkeep *upkeep;
        void (*work)(struct vw_upkeep *upkeep);
        atomic_bool busy;
    } chores[3];
    uint64_t reviewed_stamp;
    double settle_at_s;
} vw_upkeep;

// Hands the chores that are not under way to the pools.
void vw_start_upkeep(vw_upkeep *upkeep);
