#include "server/worker/child.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { CHILD_NICENESS = 5, SHORT_TURN_NS = 100000 };

// Linux 6.12 and later run a thread that asks for short turns sooner after it wakes.
static void schedule(pid_t process, int more_niceness, uint64_t turn_ns) {
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t niceness;
        uint32_t priority;
        uint64_t turn_ns, deadline_ns, period_ns;
    } wish = {sizeof wish, SCHED_OTHER, .niceness = getpriority(PRIO_PROCESS, 0) + more_niceness,
              .turn_ns = turn_ns};
    syscall(SYS_sched_setattr, process, &wish, 0);
}

void vw_go_before_children(void) {
    schedule(0, 0, SHORT_TURN_NS);
}

vw_status vw_start_child(const char *const *words, const int *descriptors, int count,
                         pid_t *child) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int copies[VW_MAX_CHILD_DESCRIPTORS];
    int copied = 0;
    int error = 0;
    for (int i = 0; i < count && !error; i++) {
        if (descriptors[i] < 0)
            continue;
        // Above all targets, so that placing one cannot overwrite another.
        int copy = fcntl(descriptors[i], F_DUPFD_CLOEXEC, count);
        error = copy < 0 ? errno : posix_spawn_file_actions_adddup2(&actions, copy, i);
        if (copy >= 0)
            copies[copied++] = copy;
    }

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t defaults;
    sigemptyset(&defaults);
    sigaddset(&defaults, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &defaults);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    // This path leads to the running version even after an upgrade has replaced the file.
    if (!error)
        error = posix_spawn(child, "/proc/self/exe", &actions, &attributes, (char *const *)words,
                            environ);

    if (!error)
        schedule(*child, CHILD_NICENESS, 0);

    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    while (copied > 0)
        close(copies[--copied]);
    errno = error;
    return error ? vw_fail_errno("cannot start voxwire %s", words[1]) : vw_ok();
}

vw_status vw_socket_pair(int type, double timeout_s, int pair[2]) {
    if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, pair) != 0)
        return vw_fail_errno("cannot make a socket pair");
    long microseconds = (long)(timeout_s * 1e6);
    struct timeval timeout = {microseconds / 1000000, microseconds % 1000000};
    setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    setsockopt(pair[0], SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    return vw_ok();
}
