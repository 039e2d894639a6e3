// The CPU as a device: its memory is the host's, and a queue finishes each job before it returns.
#include "gpu/backend.h"
#include "gpu/cpu/parallel.h"
#include "protocol/codec/decode.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20 };

typedef struct cpu_queue {
    vw_queue base;
    atomic_bool damaged;
} cpu_queue;

typedef struct decoding {
    cpu_queue *queue;
    const vw_batch *batch;
    const vw_target *targets;
    const vw_output *output;
    size_t count, per_task;
} decoding;

static void close_device(vw_device *device) {
    free(device);
}

// The page cache gives way on demand, so the kernel's count of free pages would be far too low.
static uint64_t free_bytes(const vw_device *device) {
    (void)device;
    return (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 2;
}

static vw_status pinned_alloc(vw_device *device, size_t bytes, void **memory) {
    (void)device;
    bool huge = bytes >= HUGE_PAGE;
    if (posix_memalign(memory, huge ? HUGE_PAGE : CACHE_LINE, VW_MAX(bytes, 1)) != 0)
        return vw_no_memory();
    if (huge)
        (void)madvise(*memory, bytes, MADV_HUGEPAGE);
    return vw_ok();
}

static vw_status queue_open(vw_device *device, vw_queue **queue) {
    cpu_queue *opened = calloc(1, sizeof *opened);
    if (!opened)
        return vw_no_memory();
    opened->base.device = device;
    *queue = &opened->base;
    return vw_ok();
}

static void queue_close(vw_queue *queue) {
    free(queue);
}

static vw_status queue_alloc(vw_queue *queue, size_t bytes, void **memory) {
    return pinned_alloc(queue->device, bytes, memory);
}

static void queue_free(vw_queue *queue, void *memory) {
    (void)queue;
    free(memory);
}

static vw_status copy(vw_queue *queue, void *to, const void *from, size_t bytes) {
    (void)queue;
    memcpy(to, from, bytes);
    return vw_ok();
}

static vw_status decode_some(void *context, size_t task) {
    const decoding *job = context;
    size_t first = task * job->per_task, end = VW_MIN(first + job->per_task, job->count);
    for (const vw_target *target = job->targets + first; target < job->targets + end; target++)
        if (!vw_decode_brick(vw_usable_routines(0), job->batch, &job->batch->bricks[target->entry],
                             job->output, target->offset))
            job->queue->damaged = true;
    return vw_ok();
}

static vw_status decode(vw_queue *queue, const vw_batch *batch, const vw_target *targets,
                        uint32_t count, const vw_output *output) {
    // Neighbouring bricks share cache lines and pages, so a thread takes several in a row.
    size_t per_task = VW_CLAMP(count / (4 * vw_thread_count()), 1, 16);
    decoding job = {(cpu_queue *)queue, batch, targets, output, count, per_task};
    return vw_parallel(VW_CEIL_DIV(count, per_task), decode_some, &job);
}

static vw_status wait_for(vw_queue *queue, bool *damaged) {
    *damaged = atomic_exchange(&((cpu_queue *)queue)->damaged, false);
    return vw_ok();
}

static const vw_backend backend = {
    .close = close_device,
    .free_bytes = free_bytes,
    .pinned_alloc = pinned_alloc,
    .pinned_free = free,
    .queue_open = queue_open,
    .queue_close = queue_close,
    .alloc = queue_alloc,
    .free = queue_free,
    .copy = copy,
    .decode = decode,
    .wait = wait_for,
};

vw_status vw_cpu_open(vw_device **device) {
    vw_device *opened = calloc(1, sizeof *opened);
    if (!opened)
        return vw_no_memory();
    opened->backend = &backend;
    opened->is_cpu = true;
    (void)snprintf(opened->model, sizeof opened->model, "CPU (%d threads, %s)", vw_thread_count(),
                   vw_usable_routines(0)->name);
    *device = opened;
    return vw_ok();
}
