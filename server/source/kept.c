#include "server/source/kept.h"

#include "protocol/portable.h"
#include "server/disk/disk.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

enum { MOST_ENTRY_BYTES = 256 << 10, PIECE_BYTES = 1 << 20 };

bool vw_is_kept(const char *path) {
    // Also the kinds that this build lacks, since builds may share a store.
    return vw_has_suffix(path, ".panorama") || vw_has_suffix(path, ".molecule");
}

static vw_status read_entry(vw_kept *kept, char *text) {
    ssize_t count = pread(kept->descriptor, text, MOST_ENTRY_BYTES, 0);
    off_t size = lseek(kept->descriptor, 0, SEEK_END);
    if (count < 0 || size < 0)
        return vw_fail_errno("cannot read the stored file");
    const char *end = memchr(text, '\n', count);
    kept->entry = end ? json_loadb(text, end - text, 0, NULL) : NULL;
    if (!end || !json_is_string(json_object_get(kept->entry, "version")))
        return vw_fail(VW_DAMAGED, "the stored file is damaged: it has no entry");
    kept->offset = end + 1 - text;
    kept->size = size - kept->offset;
    return vw_ok();
}

vw_status vw_kept_open(const char *path, vw_kept *kept) {
    *kept = (vw_kept){.descriptor = open(path, O_RDONLY | O_CLOEXEC)};
    if (kept->descriptor < 0)
        return vw_fail_errno("cannot open the stored file");
    char *text = malloc(MOST_ENTRY_BYTES);
    vw_status status = text ? read_entry(kept, text) : vw_no_memory();
    free(text);
    if (VW_FAILED(status))
        vw_kept_close(kept);
    return status;
}

void vw_kept_close(vw_kept *kept) {
    if (kept->descriptor >= 0)
        close(kept->descriptor);
    json_decref(kept->entry);
    *kept = (vw_kept){.descriptor = -1};
}

static void name_hash(XXH128_hash_t hash, char version[VW_ID_SIZE]) {
    (void)snprintf(version, VW_ID_SIZE, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}

// Hashes the original's bytes, and appends them to `copy` unless that is negative.
static vw_status read_through(const vw_kept *from, int copy, char version[VW_ID_SIZE]) {
    XXH3_state_t *state = XXH3_createState();
    uint8_t *piece = malloc(PIECE_BYTES);
    vw_status status = state && piece ? vw_ok() : vw_no_memory();
    XXH3_128bits_reset(state);
    for (uint64_t done = 0; done < from->size && !VW_FAILED(status); done += PIECE_BYTES) {
        size_t size = VW_MIN(from->size - done, (uint64_t)PIECE_BYTES);
        status = vw_disk_read(from->descriptor, piece, size, from->offset + done);
        if (!VW_FAILED(status))
            XXH3_128bits_update(state, piece, size);
        if (!VW_FAILED(status) && copy >= 0)
            status = vw_disk_write(copy, piece, size);
    }
    if (!VW_FAILED(status))
        name_hash(XXH3_128bits_digest(state), version);
    XXH3_freeState(state);
    free(piece);
    return status;
}

// The line is as long with any version, so it is written again once the version is known.
static vw_status write_entry(int file, json_t *entry, const char *version) {
    json_object_set_new(entry, "version", json_string(version));
    if (json_dumpb(entry, NULL, 0, JSON_COMPACT) >= MOST_ENTRY_BYTES)
        return vw_fail(VW_LIMIT, "its description is over 256 KiB");
    if (lseek(file, 0, SEEK_SET) != 0 || json_dumpfd(entry, file, JSON_COMPACT) != 0)
        return vw_fail_errno("cannot write in the store");
    return vw_disk_write(file, "\n", 1);
}

static vw_status write_parts(int file, json_t *entry, const vw_kept *original) {
    char version[VW_ID_SIZE];
    char *text = json_dumps(entry, JSON_COMPACT);
    if (!text)
        return vw_no_memory();
    name_hash(XXH3_128bits(text, strlen(text)), version);
    free(text);
    VW_TRY(write_entry(file, entry, version));
    if (original->size) {
        VW_TRY(read_through(original, file, version));
        VW_TRY(write_entry(file, entry, version));
    }
    return fsync(file) == 0 ? vw_ok() : vw_fail_errno("cannot write in the store");
}

vw_status vw_kept_write(const char *path, json_t *entry, const char *original) {
    vw_kept from = {.descriptor = original ? open(original, O_RDONLY | O_CLOEXEC) : -1};
    if (original && from.descriptor < 0)
        return vw_fail_errno("cannot open");
    from.size = original ? lseek(from.descriptor, 0, SEEK_END) : 0;
    json_object_set_new(entry, "original_bytes", json_integer((json_int_t)from.size));
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    vw_status status =
        file < 0 ? vw_fail_errno("cannot write in the store") : write_parts(file, entry, &from);
    if (file >= 0)
        close(file);
    vw_kept_close(&from);
    return status;
}

vw_status vw_kept_verify(const char *path) {
    vw_kept kept;
    char version[VW_ID_SIZE] = "";
    VW_TRY(vw_kept_open(path, &kept));
    const char *stated = json_string_value(json_object_get(kept.entry, "version"));
    uint64_t size = json_integer_value(json_object_get(kept.entry, "original_bytes"));
    vw_status status = read_through(&kept, -1, version);
    if (!VW_FAILED(status) && size && strcmp(version, stated) != 0)
        status = vw_fail(VW_DAMAGED, "the file is damaged: it does not match its checksum");
    vw_kept_close(&kept);
    return status;
}
