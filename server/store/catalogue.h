// A node's SQLite index of the store. schema.sql has its tables. One thread at a time may use it.
#pragma once

#include "server/store/shelf.h"
#include "server/store/sql.h"

// Fails with VW_DAMAGED for a file that is no catalogue of this version.
vw_status vw_catalogue_open(const char *path, sqlite3 **database);
void vw_catalogue_remove(const char *path);

// Reads again the shelves that the journal names, or all of them if it is another journal.
vw_status vw_catalogue_update(sqlite3 *database, const char *store);

// Runs `ask` on a store's catalogue, which is up to date and used by no other thread. If the
// catalogue proves damaged, it is rebuilt and `ask` runs again.
typedef vw_status (*vw_enquiry)(sqlite3 *database, void *context);
vw_status vw_store_ask(vw_store *store, vw_enquiry ask, void *context);
