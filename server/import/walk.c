// Lists the files below a path.
#include "server/import/scan.h"

#include <errno.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>

static int by_name(const FTSENT **a, const FTSENT **b) {
    return strverscmp((*a)->fts_name, (*b)->fts_name);
}

vw_status vw_walk(const char *path, vw_file_visitor visit, void *context) {
    struct stat facts;
    if (stat(path, &facts) != 0)
        return vw_fail_errno("cannot open %s", path);
    if (!S_ISREG(facts.st_mode) && !S_ISDIR(facts.st_mode))
        return vw_fail(VW_INVALID, "%s is neither a file nor a folder", path);
    FTS *tree = fts_open((char *const[]){(char *)path, NULL}, FTS_LOGICAL, by_name);
    if (!tree)
        return vw_fail_errno("cannot open %s", path);
    vw_status status = vw_ok();
    for (FTSENT *node; !VW_FAILED(status) && (node = fts_read(tree));) {
        int kind = node->fts_info;
        errno = kind == FTS_SLNONE ? ENOENT : node->fts_errno;
        if (kind == FTS_F)
            status = visit(context, node->fts_path, node->fts_statp, vw_ok());
        else if (kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS || kind == FTS_SLNONE)
            status = visit(context, node->fts_path, NULL, vw_fail_errno("cannot open"));
    }
    fts_close(tree);
    return status;
}
