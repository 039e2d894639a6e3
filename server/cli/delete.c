#include "server/cli/volumes.h"
#include "server/store/shelf.h"

static vw_status run(vw_arguments *arguments) {
    const char *data = NULL;
    bool undo = false;
    const vw_option options[] = {
        VW_DATA_OPTION(data),
        {"undo", 0, VW_OPTION_FLAG, &undo, NULL, "Bring it back from the trash"},
        {0},
    };
    VW_TRY(vw_parse_options(arguments, options));
    vw_store *store = NULL;
    VW_TRY(vw_open_existing_store(data, &store));
    vw_status status = vw_ok();
    for (int i = 0; i < arguments->count && !VW_FAILED(status); i++) {
        const char *id = arguments->words[i];
        status = undo ? vw_store_restore(vw_store_folder(store), id)
                      : vw_in_context(vw_store_delete(store, id), id);
        if (!VW_FAILED(status))
            status = vw_store_audit(store, "command line", undo ? "restore" : "delete", id);
    }
    vw_store_close(store);
    return status;
}

const vw_command vw_delete_command = {
    "delete",
    "ID... [--undo] [--data DIR]",
    "Move stored volumes to the trash, which keeps them for 30 days",
    1,
    INT_MAX,
    run,
};
