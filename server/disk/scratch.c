// Temporary folders hold patient data, so an interrupted command must not leave them behind.
#include "server/disk/disk.h"

#include "protocol/portable.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_OPEN = 8, SWEEPS = 3 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char folders[MAX_OPEN][PATH_MAX];
static sem_t interrupted;
static volatile sig_atomic_t cause;

static void on_signal(int number) {
    cause = number;
    sem_post(&interrupted);
}

static void *clean_up_and_end(void *unused) {
    while (sem_wait(&interrupted) != 0)
        continue;
    pthread_mutex_lock(&lock);
    // Other threads may add a file while a sweep runs.
    for (int sweep = 0; sweep < SWEEPS; sweep++)
        for (int i = 0; i < MAX_OPEN; i++)
            if (folders[i][0])
                vw_remove_tree(folders[i]);
    (void)signal(cause, SIG_DFL);
    (void)raise(cause);
    return unused;
}

static void watch_signals(void) {
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    pthread_t thread;
    sem_init(&interrupted, 0, 0);
    if (pthread_create(&thread, NULL, clean_up_and_end, NULL) != 0)
        return;
    pthread_detach(thread);
    for (size_t i = 0; i < VW_COUNT(endings); i++)
        if (signal(endings[i], on_signal) == SIG_IGN)
            (void)signal(endings[i], SIG_IGN);
}

static void replace_entry(const char *old, const char *new) {
    pthread_mutex_lock(&lock);
    for (int i = 0; i < MAX_OPEN; i++)
        if (strcmp(folders[i], old) == 0) {
            memcpy(folders[i], new, strlen(new) + 1);
            break;
        }
    pthread_mutex_unlock(&lock);
}

vw_status vw_scratch_open(const char *parent, char folder[PATH_MAX]) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_signals);
    if (!parent)
        parent = getenv("TMPDIR");
    if (!parent || !*parent)
        parent = "/tmp";
    VW_TRY(vw_path(folder, "%s/.voxwire-XXXXXX", parent));
    if (!mkdtemp(folder))
        return vw_fail_errno("cannot write in %s", parent);
    replace_entry("", folder);
    return vw_ok();
}

void vw_scratch_close(const char *folder) {
    vw_remove_tree(folder);
    replace_entry(folder, "");
}
