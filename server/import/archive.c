// Unpacks zip, 7z and tar archives and single compressed files into a scan's scratch folder.
//
// A member's own path never reaches the file system: its folder becomes a hash, and only regular
// files are written. So no member can leave the folder, and pairs of files stay side by side.
#include "server/disk/disk.h"
#include "server/import/scan.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <inttypes.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum { MAX_DEPTH = 3, MAX_RATIO = 1000, BLOCK_BYTES = 1 << 18 };
#define ALWAYS_ALLOWED_BYTES (1ULL << 30)
#define MAX_UNPACKED_BYTES (1ULL << 40)

typedef struct unpacking {
    vw_scan *scan;
    const vw_entry *entry;
    struct archive *archive;
    uint64_t size;
    uint8_t block[BLOCK_BYTES];
} unpacking;

bool vw_is_archive(const vw_head *head) {
    static const struct {
        size_t offset;
        const char *magic;
    } kinds[] = {{0, "PK\3\4"}, {0, "7z\xbc\xaf"}, {0, "\3757zXZ"},
                 {0, "BZh"},    {0, "(\xb5/\xfd"}, {257, "ustar"}};
    bool known = head->gzipped;
    for (size_t i = 0; i < VW_COUNT(kinds); i++)
        known |= memcmp(head->bytes + kinds[i].offset, kinds[i].magic, strlen(kinds[i].magic)) == 0;
    return known;
}

static vw_status damaged(const unpacking *job) {
    const char *cause = archive_error_string(job->archive);
    return vw_fail(VW_DAMAGED, "the archive cannot be read to its end: %s",
                   cause ? cause : "it is damaged");
}

// The allowance comes from what the user gave, so nesting archives does not multiply it.
vw_status vw_scan_count_unpacked(vw_scan *scan, size_t size) {
    scan->unpacked_bytes += size;
    if (scan->unpacked_bytes > MAX_UNPACKED_BYTES)
        return vw_fail(VW_LIMIT, "one import unpacks at most 1 TiB");
    if (scan->unpacked_bytes > VW_MAX(ALWAYS_ALLOWED_BYTES, MAX_RATIO * scan->packed_bytes))
        return vw_fail(VW_LIMIT, "it expands past 1 GiB and 1,000 times its size; unpack it first");
    return vw_ok();
}

static vw_status copy_data(unpacking *job, int descriptor) {
    for (;;) {
        la_ssize_t size = archive_read_data(job->archive, job->block, sizeof job->block);
        if (size <= 0)
            return size == 0 ? vw_ok() : damaged(job);
        VW_TRY(vw_scan_count_unpacked(job->scan, (size_t)size));
        VW_TRY(vw_disk_write(descriptor, job->block, (size_t)size));
        vw_scan_progress(job->scan, "unpacking", (uint64_t)archive_filter_bytes(job->archive, -1),
                         job->size);
    }
}

static vw_status place_member(const unpacking *job, const char *member, char path[PATH_MAX]) {
    const char *base = vw_base_name(member);
    uint64_t folder = XXH3_64bits_withSeed(member, (size_t)(base - member),
                                           XXH3_64bits(job->entry->path, strlen(job->entry->path)));
    VW_TRY(vw_path(path, "%s/%016" PRIx64, job->scan->scratch, folder));
    VW_TRY(vw_make_folder(path));
    VW_TRY(vw_path(path, "%s/%016" PRIx64 "/%.*s", job->scan->scratch, folder, NAME_MAX, base));
    // The name is taken by an earlier member, or is "", "." or "..".
    if (access(path, F_OK) == 0)
        return vw_path(path, "%s/%zu", job->scan->scratch, job->scan->entry_count);
    return vw_ok();
}

static vw_status unpack_member(unpacking *job, const char *member, const char *name) {
    char path[PATH_MAX];
    VW_TRY(place_member(job, member, path));
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return vw_fail_errno("cannot unpack");
    vw_status status = copy_data(job, descriptor);
    close(descriptor);
    if (!VW_FAILED(status))
        return vw_scan_add_entry(job->scan, path, name, job->entry->depth + 1);
    unlink(path);
    return status;
}

static vw_status take_member(unpacking *job, struct archive_entry *header) {
    char name[PATH_MAX];
    const char *member = archive_entry_pathname(header);
    if (archive_format(job->archive) == ARCHIVE_FORMAT_RAW) {
        const char *dot = strrchr(vw_base_name(job->entry->name), '.');
        VW_TRY(vw_path(name, "%.*s", dot ? (int)(dot - job->entry->name) : PATH_MAX,
                       job->entry->name));
        return unpack_member(job, vw_base_name(name), name);
    }
    member = member ? member : "unnamed";
    VW_TRY(vw_path(name, "%s/%.1024s", job->entry->name, member));
    if (archive_entry_filetype(header) == AE_IFDIR)
        return vw_ok();
    if (archive_entry_filetype(header) != AE_IFREG || archive_entry_hardlink(header)) {
        vw_scan_ignore(job->scan, name, "links and special files in archives are not followed");
        return vw_ok();
    }
    if (archive_entry_is_encrypted(header))
        return vw_fail(VW_UNSUPPORTED, "the archive needs a password; unpack it first");
    vw_status status = unpack_member(job, member, name);
    if (status.code != VW_DAMAGED || archive_format(job->archive) != ARCHIVE_FORMAT_ZIP)
        return status;
    // A zip's members are compressed apart, so the next may be sound.
    vw_scan_problem(job->scan, name, status);
    return vw_ok();
}

static vw_status unpack_all(unpacking *job) {
    static int (*const supports[])(struct archive *) = {
        archive_read_support_filter_gzip, archive_read_support_filter_bzip2,
        archive_read_support_filter_xz,   archive_read_support_filter_zstd,
        archive_read_support_format_tar,  archive_read_support_format_zip,
        archive_read_support_format_7zip, archive_read_support_format_raw};
    for (size_t i = 0; i < VW_COUNT(supports); i++)
        supports[i](job->archive);
    if (archive_read_open_filename(job->archive, job->entry->path, BLOCK_BYTES) != ARCHIVE_OK)
        return damaged(job);
    for (size_t members = 0; members < VW_MAX_FILES; members++) {
        struct archive_entry *header = NULL;
        int result = archive_read_next_header(job->archive, &header);
        if (result == ARCHIVE_EOF)
            return vw_ok();
        if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
            return damaged(job);
        if (archive_format(job->archive) == ARCHIVE_FORMAT_RAW &&
            archive_filter_count(job->archive) < 2)
            return vw_fail(VW_DAMAGED, "the archive is damaged");
        VW_TRY(take_member(job, header));
    }
    return vw_fail(VW_LIMIT, "an archive may have at most 2,000,000 members");
}

vw_status vw_unpack(vw_scan *scan, const vw_entry *archive) {
    struct stat facts;
    if (archive->depth >= MAX_DEPTH)
        return vw_fail(VW_LIMIT, "archives may be nested at most 3 deep");
    if (stat(archive->path, &facts) != 0)
        return vw_fail_errno("cannot open");
    unpacking *job = malloc(sizeof *job);
    if (!job)
        return vw_no_memory();
    job->scan = scan;
    job->entry = archive;
    job->size = (uint64_t)facts.st_size;
    job->archive = archive_read_new();
    scan->packed_bytes += archive->depth == 0 ? job->size : 0;

    // libarchive gives members' names in the locale's encoding.
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t before = uselocale(utf8);
    vw_status status = job->archive ? unpack_all(job) : vw_no_memory();
    archive_read_free(job->archive);
    uselocale(before);
    if (utf8)
        freelocale(utf8);
    free(job);
    return status;
}
