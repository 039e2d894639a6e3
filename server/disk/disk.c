#include "server/disk/disk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

vw_status vw_path(char path[PATH_MAX], const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, PATH_MAX, format, arguments);
    va_end(arguments);
    return length >= 0 && length < PATH_MAX ? vw_ok() : vw_fail(VW_LIMIT, "a path is too long");
}

const char *vw_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool vw_has_suffix(const char *text, const char *suffix) {
    size_t length = strlen(text);
    size_t wanted = strlen(suffix);
    return length >= wanted && strcasecmp(text + length - wanted, suffix) == 0;
}

vw_status vw_disk_read(int descriptor, void *bytes, size_t size, uint64_t offset) {
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(descriptor, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got == 0)
            return vw_fail(VW_DAMAGED, "the file is cut short");
        if (got < 0 && errno != EINTR)
            return vw_fail_errno("cannot read");
        done += got > 0 ? (size_t)got : 0;
    }
    return vw_ok();
}

vw_status vw_disk_write(int descriptor, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t put = write(descriptor, (const char *)bytes + done, size - done);
        if (put < 0 && errno != EINTR)
            return vw_fail_errno("cannot write");
        done += put > 0 ? (size_t)put : 0;
    }
    return vw_ok();
}

vw_status vw_disk_load(const char *path, uint8_t **bytes, size_t *size) {
    struct stat facts;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return vw_fail_errno("cannot open");
    *size = fstat(descriptor, &facts) == 0 ? (size_t)facts.st_size : 0;
    *bytes = calloc(*size + 1, 1);
    vw_status status = *bytes ? vw_disk_read(descriptor, *bytes, *size, 0) : vw_no_memory();
    close(descriptor);
    if (VW_FAILED(status)) {
        free(*bytes);
        *bytes = NULL;
    }
    return status;
}

vw_status vw_disk_save(const char *path, const void *bytes, size_t size, bool durable) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return vw_fail_errno("cannot create %s", vw_base_name(path));
    vw_status status = vw_disk_write(descriptor, bytes, size);
    if (!VW_FAILED(status) && durable && fsync(descriptor) != 0)
        status = vw_fail_errno("cannot write");
    close(descriptor);
    if (VW_FAILED(status))
        unlink(path);
    return status;
}

// The capacity is the next power of two.
bool vw_grow(void *list, size_t count, size_t item_size) {
    void *items = NULL;
    if (count & (count - 1))
        return true;
    memcpy(&items, list, sizeof items);
    items = reallocarray(items, count ? 2 * count : 1, item_size);
    if (items)
        memcpy(list, &items, sizeof items);
    return items;
}

vw_status vw_make_folder(const char *path) {
    return mkdir(path, 0700) == 0 || errno == EEXIST ? vw_ok()
                                                     : vw_fail_errno("cannot create %s", path);
}

vw_status vw_make_folders(const char *path) {
    char above[PATH_MAX];
    for (const char *slash = path; *slash && (slash = strchr(slash + 1, '/'));)
        if (!VW_FAILED(vw_path(above, "%.*s", (int)(slash - path), path)))
            (void)mkdir(above, 0700);
    return vw_make_folder(path);
}

vw_status vw_each_name(const char *folder, vw_name_visitor visit, void *context) {
    DIR *listing = opendir(folder);
    if (!listing)
        return vw_fail_errno("cannot open %s", folder);
    vw_status status = vw_ok();
    for (struct dirent *entry; !VW_FAILED(status) && (entry = readdir(listing));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            status = visit(context, folder, entry->d_name);
    closedir(listing);
    return status;
}

vw_status vw_sync_folder(const char *path) {
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return vw_fail_errno("cannot open %s", path);
    vw_status status = fsync(descriptor) == 0 ? vw_ok() : vw_fail_errno("cannot sync %s", path);
    close(descriptor);
    return status;
}

static int remove_entry(const char *path, __attribute__((unused)) const struct stat *facts,
                        __attribute__((unused)) int kind,
                        __attribute__((unused)) struct FTW *place) {
    (void)remove(path);
    return 0;
}

void vw_remove_tree(const char *path) {
    (void)nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

vw_status vw_draft_open(const char *path, vw_draft *draft) {
    struct stat facts;
    if (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode))
        return vw_fail(VW_INVALID, "%s exists and is not a regular file", path);
    VW_TRY(vw_path(draft->path, "%s", path));
    VW_TRY(vw_path(draft->scratch, "%s", path));
    VW_TRY(vw_path(draft->folder, "%s", dirname(draft->scratch)));
    VW_TRY(vw_scratch_open(draft->folder, draft->scratch));
    draft->descriptor = -1;
    vw_status status = vw_path(draft->temporary, "%s/draft", draft->scratch);
    if (!VW_FAILED(status)) {
        draft->descriptor = open(draft->temporary, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
        if (draft->descriptor < 0)
            status = vw_fail_errno("cannot create %s", path);
    }
    if (VW_FAILED(status))
        vw_scratch_close(draft->scratch);
    return status;
}

vw_status vw_draft_close(vw_draft *draft, vw_status status) {
    if (!VW_FAILED(status) &&
        (fsync(draft->descriptor) != 0 || rename(draft->temporary, draft->path) != 0))
        status = vw_fail_errno("cannot write %s", draft->path);
    close(draft->descriptor);
    vw_scratch_close(draft->scratch);
    return VW_FAILED(status) ? status : vw_sync_folder(draft->folder);
}
