// Runs a loop on all cores, on one pool of threads that the whole process shares.
//
// Any thread may call, a task too. The caller works on its own loop, so it never waits for others'.
#pragma once

#include "protocol/status.h"

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef vw_status (*vw_task)(void *context, size_t index);

// Calls `task` for each index below `count`. After a failure it starts no more, and returns it.
vw_status vw_parallel(size_t count, vw_task task, void *context);

// The cores that this process may run on, or VOXWIRE_THREADS, or the last limit set.
int vw_thread_count(void);

// For benchmarks: at most `threads` threads work on a loop. 0 lifts the limit.
void vw_limit_threads(int threads);

#ifdef __cplusplus
}
#endif
