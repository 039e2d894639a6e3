// Voxels that cannot be read in place are first written out plainly, in the scan's scratch folder.
#include "server/disk/disk.h"
#include "server/import/array.h"
#include "server/import/scan.h"

#include <archive.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BLOCK_BYTES = 1 << 16 };

typedef struct expansion {
    vw_scan *scan;
    const vw_array *array;
    FILE *from;
    int to;
    uint64_t skip, left; // bytes to pass over, and then to write
    uint8_t in[BLOCK_BYTES], out[BLOCK_BYTES];
} expansion;

static vw_status emit(expansion *job, size_t size) {
    size_t skipped = VW_MIN(size, job->skip);
    size_t kept = VW_MIN(size - skipped, job->left);
    job->skip -= skipped;
    job->left -= kept;
    VW_TRY(vw_scan_count_unpacked(job->scan, size));
    return vw_disk_write(job->to, job->out + skipped, kept);
}

static vw_status copy_plain(expansion *job) {
    for (size_t size; job->left && (size = fread(job->out, 1, BLOCK_BYTES, job->from));)
        VW_TRY(emit(job, size));
    return vw_ok();
}

// It reads to the end, where the checksum is.
static vw_status inflate_all(expansion *job) {
    enum { ZLIB_OR_GZIP = 32 };
    z_stream stream = {0};
    int code = inflateInit2(&stream, MAX_WBITS + ZLIB_OR_GZIP);
    vw_status status = vw_ok();
    while (code == Z_OK && !VW_FAILED(status)) {
        if (stream.avail_in == 0) {
            stream.next_in = job->in;
            stream.avail_in = (uInt)fread(job->in, 1, BLOCK_BYTES, job->from);
        }
        stream.next_out = job->out;
        stream.avail_out = BLOCK_BYTES;
        code = inflate(&stream, Z_NO_FLUSH);
        status = emit(job, BLOCK_BYTES - stream.avail_out);
    }
    inflateEnd(&stream);
    VW_TRY(status);
    return code == Z_STREAM_END
               ? vw_ok()
               : vw_fail(VW_DAMAGED, "the compressed data is damaged or cut short");
}

static vw_status unpack_bzip2(expansion *job) {
    struct archive *archive = archive_read_new();
    struct archive_entry *entry = NULL;
    if (!archive)
        return vw_no_memory();
    archive_read_support_filter_bzip2(archive);
    archive_read_support_format_raw(archive);
    la_ssize_t size = archive_read_open_FILE(archive, job->from) == ARCHIVE_OK &&
                              archive_read_next_header(archive, &entry) == ARCHIVE_OK &&
                              archive_filter_code(archive, 0) == ARCHIVE_FILTER_BZIP2
                          ? 1
                          : -1;
    vw_status status = vw_ok();
    while (size > 0 && !VW_FAILED(status)) {
        size = archive_read_data(archive, job->out, BLOCK_BYTES);
        status = emit(job, (size_t)VW_MAX(size, 0));
    }
    archive_read_free(archive);
    return size < 0 ? vw_fail(VW_DAMAGED, "the compressed data is damaged or cut short") : status;
}

static vw_status read_words(expansion *job, bool is_hex) {
    vw_type type = is_hex ? VW_U8 : job->array->source.shape.type;
    size_t width = vw_type_bytes(type);
    for (size_t count = 1; job->left && count;) {
        char word[64];
        for (count = 0; (count + 1) * width <= VW_MIN(BLOCK_BYTES, job->left) &&
                        fscanf(job->from, is_hex ? " %2s" : " %63[^, \t\r\n]%*[,]", word) == 1;
             count++) {
            char *end = NULL;
            double value = is_hex ? (double)strtol(word, &end, 16) : strtod(word, &end);
            vw_set_value(job->out, type, count, value);
            if (*end || (type < VW_F32 && vw_value_at(job->out, type, count) != value))
                return vw_fail(VW_INVALID, "its data has \"%s\", which is no %s", word,
                               vw_type_name(type));
        }
        VW_TRY(emit(job, count * width));
    }
    return vw_ok();
}

static vw_status expand_part(expansion *job, const vw_data_part *part) {
    struct stat facts;
    if (fstat(fileno(job->from), &facts) != 0 ||
        fseeko(job->from, (off_t)part->start, SEEK_SET) != 0)
        return vw_fail_errno("cannot read");
    job->scan->packed_bytes += part->counts_as_input ? (uint64_t)facts.st_size : 0;
    VW_TRY(part->coding == VW_PLAIN      ? copy_plain(job)
           : part->coding == VW_DEFLATED ? inflate_all(job)
           : part->coding == VW_BZIPPED  ? unpack_bzip2(job)
                                         : read_words(job, part->coding == VW_HEXADECIMAL));
    return job->left ? vw_fail(VW_DAMAGED, "the file is cut short") : vw_ok();
}

vw_status vw_array_append(vw_scan *scan, vw_array *array, const vw_data_part *part) {
    if (!array->expanded) {
        VW_TRY(vw_path(array->data.path, "%s/voxels-%zu", scan->scratch, scan->expansions++));
        array->expanded = true;
    }
    if (part->coding == VW_DECIMAL)
        array->big_endian = false;
    expansion *job = malloc(sizeof *job);
    if (!job)
        return vw_no_memory();
    *job = (expansion){scan,
                       array,
                       fopen(part->path, "rbe"),
                       open(array->data.path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600),
                       part->skip,
                       .left = part->size};
    vw_status status =
        job->from && job->to >= 0 ? expand_part(job, part) : vw_fail_errno("cannot open");
    if (job->from)
        (void)fclose(job->from);
    if (job->to >= 0)
        close(job->to);
    free(job);
    return status;
}
