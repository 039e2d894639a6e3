#include "server/store/store.h"

#include "server/disk/disk.h"
#include "server/store/catalogue.h"
#include "server/store/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { TOKEN_DIGITS = 48, SECRET_DIGITS = 2 * VW_SECRET_BYTES, MAX_GRANT = 64 };

struct vw_store {
    char folder[PATH_MAX], catalogue[PATH_MAX];
    char token[TOKEN_DIGITS + 1];
    uint8_t secret[VW_SECRET_BYTES];

    pthread_mutex_t lock; // guards these two, and is held while the disk works
    sqlite3 *database;
    uint64_t stamp; // the journal's, when it was last taken in

    pthread_mutex_t revoked_lock; // never held for long
    json_t *revoked;              // the grants, as keys
};

// The file has two lines: the token, and the secret. Of nodes that start at once, the first wins.
static vw_status create_secrets(vw_store *store, const char *path) {
    char text[TOKEN_DIGITS + SECRET_DIGITS + 3];
    char draft[PATH_MAX];
    VW_TRY(vw_random_hex(text, sizeof text - 1));
    text[TOKEN_DIGITS] = text[sizeof text - 2] = '\n';
    VW_TRY(vw_path(draft, "%s/uploads/secrets-XXXXXX", store->folder));
    int descriptor = mkostemp(draft, O_CLOEXEC);
    if (descriptor < 0)
        return vw_fail_errno("cannot write in %s", store->folder);
    vw_status status = vw_disk_write(descriptor, text, sizeof text - 1);
    if (!VW_FAILED(status) &&
        (fsync(descriptor) != 0 || (link(draft, path) != 0 && errno != EEXIST)))
        status = vw_fail_errno("cannot write %s", path);
    close(descriptor);
    unlink(draft);
    return VW_FAILED(status) ? status : vw_sync_folder(store->folder);
}

static vw_status read_secrets(vw_store *store) {
    char path[PATH_MAX];
    char secret[SECRET_DIGITS + 1] = "";
    VW_TRY(vw_path(path, "%s/secrets", store->folder));
    if (access(path, F_OK) != 0)
        VW_TRY(create_secrets(store, path));
    FILE *file = fopen(path, "re");
    if (!file)
        return vw_fail_errno("cannot open %s", path);
    int found = fscanf(file, "%48s %64s", store->token, secret);
    (void)fclose(file);
    if (found != 2 || !vw_is_hex(store->token, TOKEN_DIGITS) || !vw_is_hex(secret, SECRET_DIGITS))
        return vw_fail(VW_DAMAGED, "%s is damaged; remove it to get a new token", path);
    for (size_t i = 0; i < VW_SECRET_BYTES; i++)
        store->secret[i] =
            (uint8_t)strtoul((char[]){secret[2 * i], secret[2 * i + 1], 0}, NULL, 16);
    return vw_ok();
}

static vw_status note_revoked(void *context, __attribute__((unused)) const char *folder,
                              const char *grant) {
    vw_store *store = context;
    pthread_mutex_lock(&store->revoked_lock);
    int failed = json_object_set_new_nocheck(store->revoked, grant, json_true());
    pthread_mutex_unlock(&store->revoked_lock);
    return failed ? vw_no_memory() : vw_ok();
}

static vw_status update_and_ask(vw_store *store, vw_enquiry ask, void *context) {
    uint64_t stamp = vw_journal_stamp(store->folder);
    if (!store->database) {
        store->stamp = ~stamp;
        VW_TRY(vw_catalogue_open(store->catalogue, &store->database));
    }
    if (stamp != store->stamp) {
        char path[PATH_MAX];
        VW_TRY(vw_catalogue_update(store->database, store->folder));
        VW_TRY(vw_path(path, "%s/revoked", store->folder));
        VW_TRY(vw_each_name(path, note_revoked, store));
        store->stamp = stamp;
    }
    return ask ? ask(store->database, context) : vw_ok();
}

vw_status vw_store_ask(vw_store *store, vw_enquiry ask, void *context) {
    pthread_mutex_lock(&store->lock);
    vw_status status = update_and_ask(store, ask, context);
    if (status.code == VW_DAMAGED) {
        sqlite3_close(store->database);
        store->database = NULL;
        vw_catalogue_remove(store->catalogue);
        status = update_and_ask(store, ask, context);
    }
    pthread_mutex_unlock(&store->lock);
    return status;
}

vw_status vw_store_refresh(vw_store *store) {
    return vw_store_ask(store, NULL, NULL);
}

static vw_status set_up(vw_store *store, const char *folder, const char *catalogue) {
    char host[HOST_NAME_MAX + 1] = "";
    (void)gethostname(host, HOST_NAME_MAX);
    VW_TRY(vw_store_prepare(folder, store->folder));
    VW_TRY(catalogue ? vw_path(store->catalogue, "%s", catalogue)
                     : vw_path(store->catalogue, "%s/catalogue-%s.sqlite", store->folder, host));
    VW_TRY(read_secrets(store));
    return store->revoked ? vw_store_refresh(store) : vw_no_memory();
}

vw_status vw_store_open(const char *folder, const char *catalogue, vw_store **store) {
    *store = malloc(sizeof **store);
    if (!*store)
        return vw_no_memory();
    **store = (vw_store){.lock = PTHREAD_MUTEX_INITIALIZER,
                         .revoked_lock = PTHREAD_MUTEX_INITIALIZER,
                         .revoked = json_object()};
    vw_status status = set_up(*store, folder, catalogue);
    if (VW_FAILED(status)) {
        vw_store_close(*store);
        *store = NULL;
    }
    return status;
}

void vw_store_close(vw_store *store) {
    if (!store)
        return;
    sqlite3_close(store->database);
    json_decref(store->revoked);
    free(store);
}

const char *vw_store_folder(const vw_store *store) {
    return store->folder;
}

const char *vw_store_token(const vw_store *store) {
    return store->token;
}

const uint8_t *vw_store_secret(const vw_store *store) {
    return store->secret;
}

static vw_status discard(void *id, const vw_shelf *shelf) {
    return vw_shelf_discard(shelf, id);
}

vw_status vw_store_delete(vw_store *store, const char *id) {
    if (!vw_is_hex(id, VW_ID_SIZE - 1) && !vw_is_hex(id, VW_KEY_DIGITS))
        return vw_fail(VW_NOT_FOUND, "there is no such volume");
    return vw_shelf_change(store->folder, id, discard, (void *)id);
}

vw_status vw_store_begin_upload(vw_store *store, char folder[PATH_MAX]) {
    VW_TRY(vw_store_prepare(store->folder, folder));
    VW_TRY(vw_path(folder, "%s/uploads/upload-XXXXXX", store->folder));
    return mkdtemp(folder) ? vw_ok() : vw_fail_errno("cannot store the upload");
}

void vw_store_end_upload(__attribute__((unused)) vw_store *store, const char *folder) {
    vw_remove_tree(folder);
}

// One write, so that the lines of several processes do not mix.
static vw_status append(const char *folder, const char *name, const char *text) {
    char path[PATH_MAX];
    VW_TRY(vw_path(path, "%s/%s", folder, name));
    int descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return vw_fail_errno("cannot write in the store");
    vw_status status = vw_disk_write(descriptor, text, strlen(text));
    close(descriptor);
    return status;
}

vw_status vw_store_revoke(vw_store *store, const char *grant) {
    size_t length =
        strspn(grant, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_");
    if (length == 0 || length > MAX_GRANT || grant[length])
        return vw_fail(VW_INVALID, "that is not the ID of a link");
    char folder[PATH_MAX];
    int lock = -1;
    VW_TRY(vw_path(folder, "%s/revoked", store->folder));
    VW_TRY(vw_journal_begin(store->folder, "revocation", &lock));
    vw_status status = append(folder, grant, "");
    close(lock);
    VW_TRY(status);
    VW_TRY(vw_sync_folder(folder));
    return note_revoked(store, folder, grant);
}

bool vw_store_is_revoked(vw_store *store, const char *grant) {
    pthread_mutex_lock(&store->revoked_lock);
    bool revoked = json_object_get(store->revoked, grant);
    pthread_mutex_unlock(&store->revoked_lock);
    return revoked;
}

vw_status vw_store_audit(vw_store *store, const char *who, const char *action, const char *volume) {
    char now[32];
    (void)strftime(now, sizeof now, "%FT%TZ", gmtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    json_t *record =
        json_pack("{ssssssss*}", "time", now, "who", who, "action", action, "volume", volume);
    char line[2048];
    size_t size = record ? json_dumpb(record, line, sizeof line - 2, JSON_COMPACT) : 0;
    json_decref(record);
    if (size == 0 || size > sizeof line - 2)
        return vw_fail(VW_INVALID, "an audit record is too long, or not UTF-8");
    memcpy(line + size, "\n", 2);
    return append(store->folder, "audit.log", line);
}
