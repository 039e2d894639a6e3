// Moves all of a study to the trash, and back: its volumes, and the files that are kept as they
// came.
#pragma once

#include "server/store/store.h"

vw_status vw_store_delete_study(vw_store *store, const char *study_uid);
vw_status vw_store_restore_study(vw_store *store, const char *study_uid);
