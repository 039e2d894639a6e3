#include "server/store/journal.h"

#include "server/disk/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RECORD_BYTES = VW_KEY_DIGITS + 1 };

vw_status vw_random_hex(char *text, size_t digits) {
    if (getentropy(text, digits) != 0)
        return vw_fail_errno("cannot get random bytes");
    for (size_t i = 0; i < digits; i++)
        text[i] = "0123456789abcdef"[text[i] & 15];
    text[digits] = '\0';
    return vw_ok();
}

// A record that a full disk cut short is not counted, and the next one overwrites it.
static vw_status count_records(int descriptor, int lock, uint64_t *records) {
    struct stat facts;
    while (flock(descriptor, lock) != 0)
        if (errno != EINTR)
            return vw_fail_errno("cannot lock the store");
    if (fstat(descriptor, &facts) != 0)
        return vw_fail_errno("cannot read the store's journal");
    *records = (uint64_t)facts.st_size / RECORD_BYTES;
    return vw_ok();
}

static vw_status write_record(int descriptor, uint64_t record, const char *key) {
    char line[RECORD_BYTES + 1];
    (void)snprintf(line, sizeof line, "%-*.*s\n", VW_KEY_DIGITS, VW_KEY_DIGITS, key);
    if (lseek(descriptor, (off_t)(record * RECORD_BYTES), SEEK_SET) < 0)
        return vw_fail_errno("cannot write the store's journal");
    VW_TRY(vw_disk_write(descriptor, line, RECORD_BYTES));
    return fdatasync(descriptor) == 0 ? vw_ok() : vw_fail_errno("cannot write the store's journal");
}

static vw_status append(int descriptor, const char *key) {
    uint64_t records = 0;
    VW_TRY(count_records(descriptor, LOCK_EX, &records));
    if (records == 0) {
        char generation[VW_KEY_SIZE];
        VW_TRY(vw_random_hex(generation, VW_KEY_DIGITS));
        VW_TRY(write_record(descriptor, records++, generation));
    }
    return write_record(descriptor, records, key);
}

static int open_file(const char *store) {
    char path[PATH_MAX];
    return VW_FAILED(vw_path(path, "%s/journal", store))
               ? -1
               : open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
}

vw_status vw_journal_begin(const char *store, const char *key, int *lock) {
    *lock = open_file(store);
    if (*lock < 0)
        return vw_fail_errno("cannot open the store's journal");
    vw_status status = append(*lock, key);
    if (VW_FAILED(status))
        close(*lock);
    return status;
}

uint64_t vw_journal_stamp(const char *store) {
    char path[PATH_MAX];
    struct stat facts;
    if (VW_FAILED(vw_path(path, "%s/journal", store)) || stat(path, &facts) != 0)
        return 0;
    return (uint64_t)facts.st_size + ((uint64_t)facts.st_ino << 36);
}

vw_status vw_journal_key(const vw_journal *journal, uint64_t record, char key[VW_KEY_SIZE]) {
    key[VW_KEY_DIGITS] = '\0';
    return vw_disk_read(journal->descriptor, key, VW_KEY_DIGITS, record * RECORD_BYTES);
}

vw_status vw_journal_open(const char *store, vw_journal *journal) {
    *journal = (vw_journal){.descriptor = open_file(store)};
    if (journal->descriptor < 0)
        return vw_fail_errno("cannot open the store's journal");
    vw_status status = count_records(journal->descriptor, LOCK_SH, &journal->records);
    (void)flock(journal->descriptor, LOCK_UN);
    if (!VW_FAILED(status) && journal->records > 0)
        status = vw_journal_key(journal, 0, journal->generation);
    if (VW_FAILED(status))
        close(journal->descriptor);
    return status;
}
