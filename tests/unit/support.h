// What every unit test includes.
#pragma once

#include "protocol/status.h"

#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

#define assert_ok(call)                                 \
    do {                                                \
        vw_status checked = call;                       \
        if (VW_FAILED(checked))                         \
            fail_msg("%s: %s", #call, checked.message); \
    } while (0)

// A seeded generator, so that a failure repeats.
static inline uint32_t next_random(uint64_t *seed) {
    *seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return (uint32_t)(*seed >> 32);
}
