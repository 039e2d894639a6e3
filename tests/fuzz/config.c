// A configuration file.
// Sources: server/cli/config.c server/cli/command.c
#include "server/cli/config.h"

#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    const char *hosts = "";
    bool tls = false;
    uint64_t budget = 0;
    double timeout = 0;
    const vw_option options[] = {
        {"hosts", 0, VW_OPTION_TEXT, .value = &hosts},
        {"tls", 0, VW_OPTION_FLAG, .value = &tls},
        {"budget", 0, VW_OPTION_COUNT, .value = &budget},
        {"timeout", 0, VW_OPTION_NUMBER, .value = &timeout},
        {0},
    };
    int file = memfd_create("config", 0);
    EXPECT(write(file, bytes, size) == (ssize_t)size);
    char path[32];
    char *text = NULL;
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    if (!VW_FAILED(vw_read_config(path, options, &text)))
        EXPECT(!strpbrk(hosts, "\r\n"));
    free(text);
    close(file);
    return 0;
}
