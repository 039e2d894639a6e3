#include "server/source/kind.h"

#include "server/molecule/show/kind.h"
#include "server/panorama/kind.h"

#include <string.h>

const vw_source_kind *const vw_kinds[VW_MAX_KINDS] = {
    &vw_molecule_kind,
#ifdef VW_HAVE_FFMPEG
    &vw_panorama_kind,
#endif
    NULL,
};

int vw_kind_of(const char *path) {
    const char *suffix = strrchr(path, '.');
    for (int i = 0; suffix && vw_kinds[i]; i++)
        if (strcmp(suffix + 1, vw_kinds[i]->name) == 0)
            return i;
    return -1;
}
