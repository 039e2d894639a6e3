#include "server/cli/environment.h"

#include "server/disk/disk.h"
#include "server/import/dicom/dcmtk.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void use_package(const char *top) {
    char value[PATH_MAX];
    if (VW_FAILED(vw_path(value, "%s/share/voxwire/dcmtk/", top)) || access(value, R_OK) != 0)
        return;
    setenv("DCMICONVPATH", value, 1);
    if (!VW_FAILED(vw_path(value, "%s/share/voxwire/dcmtk/dicom.dic", top)))
        setenv("DCMDICTPATH", value, 1);
    // libwebsockets looks for its event loop here, but cannot parse a long path or one with spaces.
    // So the folder stays open, and is named by its descriptor.
    int folder = VW_FAILED(vw_path(value, "%s/lib", top)) ? -1 : open(value, O_PATH | O_CLOEXEC);
    const char *others = getenv("LD_LIBRARY_PATH");
    others = others ? others : "";
    if (folder >= 0 &&
        !VW_FAILED(vw_path(value, "/proc/self/fd/%d%s%s", folder, *others ? ":" : "", others)))
        setenv("LD_LIBRARY_PATH", value, 1);
}

void vw_prepare_environment(void) {
    // Only the standard's dictionary: DCMTK's guesses at private attributes would alter them.
    char path[PATH_MAX];
    const char *usual = vw_dicom_dictionaries();
    if (!VW_FAILED(vw_path(path, "%.*s", (int)strcspn(usual, ":"), usual)))
        setenv("DCMDICTPATH", path, 0);
    if (realpath("/proc/self/exe", path))
        use_package(dirname(dirname(path)));
}
