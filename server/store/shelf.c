#include "server/store/shelf.h"

#include "protocol/portable.h"
#include "server/disk/disk.h"
#include "server/source/kept.h"
#include "server/store/journal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

enum { DAY_S = 86400 };

bool vw_is_hex(const char *text, size_t digits) {
    return text && strspn(text, "0123456789abcdef") == digits && text[digits] == '\0';
}

void vw_series_key(const char *study_uid, const char *series_uid, char key[VW_KEY_SIZE]) {
    XXH128_hash_t hash = XXH3_128bits_withSeed(series_uid, strlen(series_uid),
                                               XXH3_64bits(study_uid, strlen(study_uid)));
    (void)snprintf(key, VW_KEY_SIZE, "%016" PRIx64 "%08" PRIx32, hash.high64, (uint32_t)hash.low64);
}

static vw_status remove_if_old(void *days, const char *folder, const char *name) {
    char path[PATH_MAX];
    struct stat facts;
    VW_TRY(vw_path(path, "%s/%s", folder, name));
    if (lstat(path, &facts) == 0 && time(NULL) - facts.st_mtime > *(int *)days * DAY_S)
        vw_remove_tree(path);
    return vw_ok();
}

vw_status vw_store_prepare(const char *folder, char absolute[PATH_MAX]) {
    static const struct {
        const char *name;
        int days; // that its entries last; 0 for ever
    } parts[] = {{"shelves", 0}, {"revoked", 0}, {"uploads", 1}, {"trash", VW_TRASH_DAYS}};
    VW_TRY(vw_make_folders(folder));
    if (!realpath(folder, absolute))
        return vw_fail_errno("cannot open %s", folder);
    for (size_t i = 0; i < VW_COUNT(parts); i++) {
        char path[PATH_MAX];
        VW_TRY(vw_path(path, "%s/%s", absolute, parts[i].name));
        VW_TRY(vw_make_folder(path));
        if (parts[i].days)
            VW_TRY(vw_each_name(path, remove_if_old, &(int){parts[i].days}));
    }
    return vw_sync_folder(absolute);
}

vw_status vw_store_locate(const char *folder, char absolute[PATH_MAX]) {
    char path[PATH_MAX];
    VW_TRY(vw_path(path, "%s/shelves", folder));
    if (access(path, R_OK) != 0 || !realpath(folder, absolute))
        return vw_fail_errno("there is no store in %s", folder);
    return vw_ok();
}

// SEQUENCE.TAIL.VERSION[.TAIL].vxw, where a tail is what an ID adds to the shelf's key. Other kinds
// of source have their own suffix.
static bool parse_volume(const char *key, const char *name, vw_shelved *volume) {
    char sequence[10];
    char tail[9];
    char other[9] = "";
    *volume = (vw_shelved){.current = true};
    if (!(vw_has_suffix(name, ".vxw") || vw_is_kept(name)) ||
        sscanf(name, "%9[0-9].%8[0-9a-f].%32[0-9a-f].%8[0-9a-f]", sequence, tail, volume->version,
               other) < 3)
        return false;
    volume->sequence = (uint32_t)strtoul(sequence, NULL, 10);
    (void)snprintf(volume->name, sizeof volume->name, "%s", name);
    (void)snprintf(volume->id, VW_ID_SIZE, "%s%s", key, tail);
    if (*other)
        (void)snprintf(volume->conflict_of, VW_ID_SIZE, "%s%s", key, other);
    return true;
}

// UID.CONTENT.dcm, or UID.CONTENT.new while it waits.
bool vw_parse_loose(const char *name, vw_loose *loose) {
    char *end = NULL;
    *loose = (vw_loose){.uid = strtoull(name, &end, 16), .waiting = vw_has_suffix(name, ".new")};
    if (end != name + 16 || *end != '.')
        return false;
    loose->content = strtoull(end + 1, NULL, 16);
    (void)snprintf(loose->name, sizeof loose->name, "%s", name);
    return loose->waiting || vw_has_suffix(name, ".dcm");
}

static vw_status add_name(void *context, __attribute__((unused)) const char *folder,
                          const char *name) {
    vw_shelf *shelf = context;
    if (!vw_grow(&shelf->volumes, shelf->volume_count, sizeof *shelf->volumes) ||
        !vw_grow(&shelf->loose, shelf->loose_count, sizeof *shelf->loose))
        return vw_no_memory();
    if (parse_volume(shelf->key, name, &shelf->volumes[shelf->volume_count]))
        shelf->volume_count++;
    else if (vw_parse_loose(name, &shelf->loose[shelf->loose_count]))
        shelf->loose_count++;
    return vw_ok();
}

static int by_sequence(const void *a, const void *b) {
    return (int)((const vw_shelved *)a)->sequence - (int)((const vw_shelved *)b)->sequence;
}

static int64_t arrival_ns(const vw_shelf *shelf, const vw_loose *loose) {
    char path[PATH_MAX];
    struct stat facts;
    if (VW_FAILED(vw_shelf_path(shelf, loose->name, path)) || stat(path, &facts) != 0)
        return 0;
    return facts.st_mtim.tv_sec * 1000000000LL + facts.st_mtim.tv_nsec;
}

static int by_uid_then_arrival(const void *left, const void *right, void *shelf) {
    const vw_loose *a = left;
    const vw_loose *b = right;
    int64_t gap = a->uid == b->uid ? arrival_ns(shelf, a) - arrival_ns(shelf, b) : 0;
    return gap ? (gap > 0) - (gap < 0) : strcmp(a->name, b->name);
}

vw_status vw_shelf_read(const char *store, const char *key, vw_shelf *shelf) {
    *shelf = (vw_shelf){.store = store};
    (void)snprintf(shelf->key, VW_KEY_SIZE, "%.*s", VW_KEY_DIGITS, key);
    if (!vw_is_hex(shelf->key, VW_KEY_DIGITS))
        return vw_fail(VW_NOT_FOUND, "there is no such volume");
    VW_TRY(vw_path(shelf->path, "%s/shelves/%s", store, shelf->key));
    vw_status status = vw_each_name(shelf->path, add_name, shelf);
    if (VW_FAILED(status) || !shelf->volumes) {
        vw_shelf_free(shelf);
        return status.code == VW_NOT_FOUND ? vw_ok() : status;
    }
    qsort(shelf->volumes, shelf->volume_count, sizeof *shelf->volumes, by_sequence);
    qsort_r(shelf->loose, shelf->loose_count, sizeof *shelf->loose, by_uid_then_arrival, shelf);
    for (size_t i = 0; i < shelf->volume_count; i++)
        for (size_t j = i + 1; j < shelf->volume_count && shelf->volumes[i].current; j++)
            shelf->volumes[i].current = strcmp(shelf->volumes[i].id, shelf->volumes[j].id) != 0;
    return vw_ok();
}

void vw_shelf_free(vw_shelf *shelf) {
    free(shelf->volumes);
    free(shelf->loose);
    shelf->volumes = NULL;
    shelf->loose = NULL;
    shelf->volume_count = shelf->loose_count = 0;
}

vw_status vw_shelf_path(const vw_shelf *shelf, const char *name, char path[PATH_MAX]) {
    return vw_path(path, "%s/%s", shelf->path, name);
}

typedef struct tour {
    const char *store;
    vw_shelf_visitor visit;
    void *context;
} tour;

static vw_status visit_shelf(void *context, __attribute__((unused)) const char *folder,
                             const char *key) {
    const tour *each = context;
    vw_shelf shelf;
    if (!vw_is_hex(key, VW_KEY_DIGITS))
        return vw_ok();
    VW_TRY(vw_shelf_read(each->store, key, &shelf));
    vw_status status = each->visit(each->context, &shelf);
    vw_shelf_free(&shelf);
    return status;
}

vw_status vw_each_shelf(const char *store, vw_shelf_visitor visit, void *context) {
    char path[PATH_MAX];
    VW_TRY(vw_path(path, "%s/shelves", store));
    return vw_each_name(path, visit_shelf, &(tour){store, visit, context});
}

static vw_status apply(const vw_shelf *shelf, vw_shelf_visitor change, void *context) {
    char parent[PATH_MAX];
    VW_TRY(vw_path(parent, "%s/shelves", shelf->store));
    VW_TRY(vw_make_folder(shelf->path));
    vw_status status = change(context, shelf);
    if (rmdir(shelf->path) != 0) // it is not empty
        VW_TRY(vw_sync_folder(shelf->path));
    VW_TRY(vw_sync_folder(parent));
    return status;
}

vw_status vw_shelf_change(const char *store, const char *key, vw_shelf_visitor change,
                          void *context) {
    int lock = -1;
    vw_shelf shelf;
    VW_TRY(vw_journal_begin(store, key, &lock));
    vw_status status = vw_shelf_read(store, key, &shelf);
    if (!VW_FAILED(status))
        status = apply(&shelf, change, context);
    vw_shelf_free(&shelf);
    close(lock);
    return status;
}

static vw_status move(const char *from, const char *folder, const char *name) {
    char to[PATH_MAX];
    VW_TRY(vw_path(to, "%s/%s", folder, name));
    return chmod(from, 0600) == 0 && rename(from, to) == 0
               ? vw_ok()
               : vw_fail_errno("cannot move a file in the store");
}

vw_status vw_shelf_add_volume(const vw_shelf *shelf, const char *path, const vw_shelved *volume) {
    char name[PATH_MAX];
    uint32_t last = shelf->volume_count ? shelf->volumes[shelf->volume_count - 1].sequence : 0;
    VW_TRY(vw_path(name, "%u.%s.%s%s%s%s", last + 1, volume->id + VW_KEY_DIGITS, volume->version,
                   *volume->conflict_of ? "." : "",
                   *volume->conflict_of ? volume->conflict_of + VW_KEY_DIGITS : "",
                   vw_is_kept(path) ? strrchr(path, '.') : ".vxw"));
    return move(path, shelf->path, name);
}

vw_status vw_shelf_add_loose(const vw_shelf *shelf, const char *path, const vw_loose *loose) {
    char name[PATH_MAX];
    VW_TRY(vw_path(name, "%016" PRIx64 ".%016" PRIx64 ".%s", loose->uid, loose->content,
                   loose->waiting ? "new" : "dcm"));
    return move(path, shelf->path, name);
}

vw_status vw_shelf_replace(const vw_shelf *shelf, const char *path, const char *name) {
    return move(path, shelf->path, name);
}

static vw_status move_to_bin(const vw_shelf *shelf, const char *name, const char *bin) {
    char path[PATH_MAX];
    VW_TRY(vw_make_folder(bin));
    VW_TRY(vw_shelf_path(shelf, name, path));
    return move(path, bin, name);
}

// The current version goes last, so that a crash never brings an older one back.
vw_status vw_shelf_discard(const vw_shelf *shelf, const char *id) {
    char bin[PATH_MAX];
    size_t moved = 0;
    VW_TRY(vw_path(bin, "%s/trash/%s", shelf->store, id));
    for (size_t i = 0; i < shelf->volume_count; i++)
        if (strcmp(shelf->volumes[i].id, id) == 0) {
            VW_TRY(move_to_bin(shelf, shelf->volumes[i].name, bin));
            moved++;
        }
    for (size_t i = 0; i < shelf->loose_count && strcmp(shelf->key, id) == 0; i++, moved++)
        VW_TRY(move_to_bin(shelf, shelf->loose[i].name, bin));
    return moved ? vw_sync_folder(bin) : vw_fail(VW_NOT_FOUND, "there is no such volume");
}

static vw_status take_back(void *shelf, const char *bin, const char *name) {
    char path[PATH_MAX];
    VW_TRY(vw_path(path, "%s/%s", bin, name));
    return move(path, ((const vw_shelf *)shelf)->path, name);
}

static vw_status restore(void *id, const vw_shelf *shelf) {
    char bin[PATH_MAX];
    for (size_t i = 0; i < shelf->volume_count; i++)
        if (strcmp(shelf->volumes[i].id, id) == 0)
            return vw_fail(VW_CONFLICT, "%s is in the store already", (const char *)id);
    VW_TRY(vw_path(bin, "%s/trash/%s", shelf->store, (const char *)id));
    if (access(bin, F_OK) != 0)
        return vw_fail(VW_NOT_FOUND, "%s is not in the trash", (const char *)id);
    VW_TRY(vw_each_name(bin, take_back, (void *)shelf));
    (void)rmdir(bin);
    return vw_ok();
}

vw_status vw_store_restore(const char *store, const char *id) {
    if (!vw_is_hex(id, VW_ID_SIZE - 1) && !vw_is_hex(id, VW_KEY_DIGITS))
        return vw_fail(VW_INVALID, "%s is not an ID", id);
    return vw_shelf_change(store, id, restore, (void *)id);
}
