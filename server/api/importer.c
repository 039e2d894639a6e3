#include "server/api/importer.h"

#include "server/worker/child.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct vw_importer {
    pid_t process;
    LIST_ENTRY(vw_importer) link;
} vw_importer;

void vw_stop_imports(vw_service *service) {
    pthread_mutex_lock(&service->lock);
    service->stopping = true;
    vw_importer *importer = NULL;
    LIST_FOREACH (importer, &service->importers, link)
        kill(importer->process, SIGKILL);
    pthread_mutex_unlock(&service->lock);
}

static vw_status start(vw_service *service, const vw_import_order *order, const int descriptors[3],
                       vw_importer *importer) {
    const char *first[] = {"voxwire", order->exporting ? "decompress" : "import", "--json",
                           "--data", vw_store_folder(service->store)};
    size_t count = order->exporting ? 2 : sizeof first / sizeof *first;
    const char **words = calloc(count + order->word_count + 1, sizeof *words);
    if (!words)
        return vw_no_memory();
    memcpy(words, first, count * sizeof *first);
    memcpy(words + count, order->words, order->word_count * sizeof *words);
    vw_status status = vw_start_child(words, descriptors, 3, &importer->process);
    free(words);
    VW_TRY(status);
    pthread_mutex_lock(&service->lock);
    LIST_INSERT_HEAD(&service->importers, importer, link);
    if (service->stopping)
        kill(importer->process, SIGKILL);
    pthread_mutex_unlock(&service->lock);
    return vw_ok();
}

// Returns whether the child closed its output, rather than falling silent.
static bool read_lines(FILE *output, const vw_import_order *order, json_t **report) {
    char *line = NULL;
    size_t room = 0;
    while (getline(&line, &room, output) > 0) {
        line[strcspn(line, "\n")] = '\0';
        json_t *json = json_loads(line, 0, NULL);
        const json_t *share = json_object_get(json, "progress");
        if (share && order->progress)
            order->progress(order->context, json_number_value(share), line);
        if (!share && !*report && json_is_object(json))
            *report = json;
        else
            json_decref(json);
    }
    free(line);
    return feof(output);
}

// The last line that the child wrote to standard error, as a failure.
static vw_status last_words(int errors) {
    static const char prefix[] = "voxwire: ";
    char text[1024] = "";
    off_t size = lseek(errors, 0, SEEK_END);
    off_t room = sizeof text - 1;
    ssize_t count = pread(errors, text, room, size > room ? size - room : 0);
    if (count > 0 && text[count - 1] == '\n')
        text[count - 1] = '\0';
    const char *line = strrchr(text, '\n');
    line = line ? line + 1 : text;
    if (strncmp(line, prefix, sizeof prefix - 1) != 0)
        return vw_fail(VW_DAMAGED, "the import failed");
    return vw_fail(VW_DAMAGED, "%s", line + sizeof prefix - 1);
}

static vw_status finish(vw_service *service, vw_importer *importer, bool ended, int errors) {
    pthread_mutex_lock(&service->lock);
    LIST_REMOVE(importer, link);
    bool stopping = service->stopping;
    pthread_mutex_unlock(&service->lock);
    if (!ended)
        kill(importer->process, SIGKILL);
    int how = 0;
    while (waitpid(importer->process, &how, 0) < 0 && errno == EINTR) {
    }
    if (WIFEXITED(how))
        return WEXITSTATUS(how) == 0 ? vw_ok() : last_words(errors);
    if (stopping)
        return vw_fail(VW_IO, "the server is stopping");
    if (!ended)
        return vw_fail(VW_DAMAGED, "the import made no progress for %g s",
                       service->settings.import_timeout_s);
    return vw_fail(VW_DAMAGED, "the import was ended by signal %d", WTERMSIG(how));
}

vw_status vw_run_import(vw_service *service, const vw_import_order *order, json_t **report) {
    *report = NULL;
    int pair[2];
    VW_TRY(vw_socket_pair(SOCK_STREAM, service->settings.import_timeout_s, pair));
    FILE *output = fdopen(pair[0], "r");
    int errors = memfd_create("import-errors", MFD_CLOEXEC);
    vw_importer importer = {0};
    vw_status status = output && errors >= 0
                           ? start(service, order, (int[]){-1, pair[1], errors}, &importer)
                           : vw_fail_errno("cannot start an import");
    close(pair[1]);
    if (output && importer.process)
        status = finish(service, &importer, read_lines(output, order, report), errors);
    if (output)
        (void)fclose(output);
    else
        close(pair[0]);
    if (errors >= 0)
        close(errors);
    return status;
}
