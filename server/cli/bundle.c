#include "server/cli/bundle.h"

#include "server/disk/disk.h"

#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

void vw_use_bundle(void) {
    char program[PATH_MAX];
    char data[PATH_MAX];
    char value[PATH_MAX];
    if (!realpath("/proc/self/exe", program))
        return;
    const char *top = dirname(dirname(program));
    if (VW_FAILED(vw_path(data, "%s/share/voxwire/dcmtk/", top)) || access(data, R_OK) != 0)
        return;
    setenv("DCMICONVPATH", data, 1);
    if (!VW_FAILED(vw_path(value, "%sdicom.dic:%sprivate.dic", data, data)))
        setenv("DCMDICTPATH", value, 1);
    // libwebsockets looks for its event loop there. The rest may be needed for the CUDA driver.
    const char *others = getenv("LD_LIBRARY_PATH");
    others = others ? others : "";
    if (!VW_FAILED(vw_path(value, "%s/lib%s%s", top, *others ? ":" : "", others)))
        setenv("LD_LIBRARY_PATH", value, 1);
}
