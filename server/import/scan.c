#include "server/import/scan.h"

#include "gpu/cpu/parallel.h"
#include "server/disk/disk.h"
#include "server/source/kind.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

// DICOM comes first, since its preamble may hold the start of any other format.
static const vw_importer *const importers[] = {
    &vw_dicom_importer,     &vw_nifti_importer, &vw_nrrd_importer,
    &vw_metaimage_importer, &vw_tiff_importer,  &vw_vxw_importer,
};

// What a file that no importer knows may still be.
static const vw_importer as_archive, as_unreadable;

vw_status vw_scan_add_entry(vw_scan *scan, const char *path, const char *name, int depth) {
    if (scan->entry_count == VW_MAX_FILES)
        return vw_fail(VW_LIMIT, "one import takes at most 2,000,000 files");
    size_t path_size = strlen(path) + 1;
    size_t name_size = strlen(name) + 1;
    if (!vw_grow(&scan->entries, scan->entry_count, sizeof(vw_entry *)))
        return vw_no_memory();
    vw_entry *entry = malloc(sizeof *entry + path_size + name_size);
    if (!entry)
        return vw_no_memory();
    char *text = (char *)(entry + 1);
    *entry = (vw_entry){.path = memcpy(text, path, path_size),
                        .name = memcpy(text + path_size, name, name_size),
                        .depth = depth};
    scan->entries[scan->entry_count++] = entry;
    return vw_ok();
}

vw_status vw_scan_add_source(vw_scan *scan, vw_original *source) {
    const char *problem = vw_shape_problem(&source->shape);
    vw_status status = problem ? vw_fail(VW_LIMIT, "%s", problem) : vw_ok();
    if (!VW_FAILED(status) && !vw_affine_is_sound(source->description.affine))
        status = vw_fail(VW_INVALID, "its orientation or spacing makes no sense");
    if (!VW_FAILED(status) && scan->options.labels && source->shape.channels > 1)
        status = vw_fail(VW_INVALID, "a colour image cannot be a label map");
    source->shape.labels |= scan->options.labels;
    if (!VW_FAILED(status) && vw_grow(&scan->sources, scan->source_count, sizeof(vw_original *))) {
        scan->sources[scan->source_count++] = source;
        return status;
    }
    if (VW_FAILED(status))
        vw_scan_problem(scan, source->origin, status);
    vw_original_free(source);
    return VW_FAILED(status) ? vw_ok() : vw_no_memory();
}

static void note(json_t *list, const char *name, const char *reason) {
    json_array_append_new(
        list, json_pack("{soso}", "file", vw_json_string(name), "reason", vw_json_string(reason)));
}

void vw_scan_problem(vw_scan *scan, const char *name, vw_status status) {
    note(scan->problems, name, status.message);
}

void vw_scan_ignore(vw_scan *scan, const char *name, const char *reason) {
    note(scan->ignored, name, reason);
}

void vw_scan_progress(const vw_scan *scan, const char *stage, uint64_t done, uint64_t total) {
    if (scan->options.progress)
        scan->options.progress(scan->options.context, stage, done, total);
}

vw_status vw_scan_partner(vw_scan *scan, const vw_entry *entry, const char *name,
                          char path[PATH_MAX]) {
    name += strncmp(name, "./", 2) == 0 ? 2 : 0;
    if (*name == '/' || strncmp(name, "../", 3) == 0 || strstr(name, "/../"))
        return vw_fail(VW_INVALID, "its data file must lie in or below its folder, unlike %s",
                       name);
    VW_TRY(
        vw_path(path, "%.*s%s", (int)(vw_base_name(entry->path) - entry->path), entry->path, name));
    // An archive's folders are not kept on the disk, but they are in its members' names.
    size_t folder = (size_t)(vw_base_name(entry->name) - entry->name);
    for (size_t i = 0; i < scan->entry_count; i++) {
        vw_entry *other = scan->entries[i];
        if (entry->depth > 0 && strncmp(other->name, entry->name, folder) == 0 &&
            strcmp(other->name + folder, name) == 0)
            VW_TRY(vw_path(path, "%s", other->path));
        other->used |= other != entry && strcmp(other->path, path) == 0;
    }
    struct stat facts;
    if (stat(path, &facts) != 0)
        return vw_fail_errno("cannot open its data file %s", name);
    return S_ISREG(facts.st_mode) ? vw_ok() : vw_fail(VW_INVALID, "%s is not a file", name);
}

static vw_status read_head(const char *path, vw_head *head) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return vw_fail_errno("cannot open");
    ssize_t size = pread(descriptor, head->bytes, sizeof head->bytes, 0);
    vw_status status = size < 0 ? vw_fail_errno("cannot read") : vw_ok();
    head->gzipped = size > 2 && memcmp(head->bytes, "\x1f\x8b\x08", 3) == 0;
    gzFile stream = head->gzipped ? gzdopen(descriptor, "rb") : NULL;
    if (stream) {
        memset(head->bytes, 0, sizeof head->bytes);
        size = gzread(stream, head->bytes, sizeof head->bytes);
        gzclose(stream);
    } else {
        close(descriptor);
    }
    head->size = size > 0 ? (size_t)size : 0;
    return status;
}

static vw_status recognise(void *context, size_t index) {
    vw_entry *entry = ((vw_entry **)context)[index];
    vw_head head = {0};
    if (entry->importer)
        return vw_ok();
    // macOS keeps each file's attributes in a second file, with this prefix and the same suffix.
    if (strncmp(vw_base_name(entry->name), "._", 2) == 0)
        return vw_ok();
    if (VW_FAILED(read_head(entry->path, &head)))
        entry->importer = &as_unreadable;
    for (size_t i = 0; i < VW_COUNT(importers) && !entry->importer; i++)
        if (importers[i]->recognises(&head, entry->name))
            entry->importer = importers[i];
    for (size_t i = 0; vw_kinds[i] && !entry->importer && !entry->kind; i++)
        if (vw_kinds[i]->recognises(&head, entry->name))
            entry->kind = vw_kinds[i];
    if (!entry->importer && !entry->kind && vw_is_archive(&head))
        entry->importer = &as_archive;
    return vw_ok();
}

// Whether a failure is the input's fault, and so spares the other files.
static bool is_bad_input(vw_status status) {
    return status.code != VW_NO_MEMORY && status.code != VW_IO && status.code != VW_DEVICE;
}

static vw_status open_file(vw_scan *scan, const vw_entry *entry) {
    vw_original *source = NULL;
    vw_head head = {0};
    vw_status status = read_head(entry->path, &head);
    if (!VW_FAILED(status))
        status = entry->importer->open(scan, entry, &head, &source);
    if (!VW_FAILED(status))
        return vw_scan_add_source(scan, source);
    vw_original_free(source);
    if (!is_bad_input(status))
        return vw_in_context(status, entry->name);
    vw_scan_problem(scan, entry->name, status);
    return vw_ok();
}

// Headers go first, so that a gzipped data file that one of them claims is not unpacked.
static vw_status open_files(vw_scan *scan, size_t first, size_t end) {
    VW_TRY(vw_parallel(end - first, recognise, scan->entries + first));
    for (size_t i = first; i < end; i++)
        if (scan->entries[i]->importer && scan->entries[i]->importer->open)
            VW_TRY(open_file(scan, scan->entries[i]));
    for (size_t i = first; i < end; i++) {
        const vw_entry *entry = scan->entries[i];
        vw_status status = vw_ok();
        if (entry->importer == &as_archive && !entry->used)
            status = vw_unpack(scan, entry);
        if (!is_bad_input(status))
            return vw_in_context(status, entry->name);
        if (entry->importer == &as_unreadable)
            status = read_head(entry->path, &(vw_head){0});
        if (VW_FAILED(status))
            vw_scan_problem(scan, entry->name, status);
    }
    return vw_ok();
}

static vw_status gather(vw_scan *scan, const vw_importer *importer) {
    vw_entry **own = calloc(scan->entry_count + 1, sizeof(vw_entry *));
    if (!own)
        return vw_no_memory();
    size_t count = 0;
    for (size_t i = 0; i < scan->entry_count; i++)
        if (scan->entries[i]->importer == importer && !scan->entries[i]->used)
            own[count++] = scan->entries[i];
    vw_status status = count ? importer->gather(scan, own, count) : vw_ok();
    free(own);
    return status;
}

static void report_unknown(vw_scan *scan, const vw_entry *entry) {
    static const char *const promising[] = {".dcm",  ".ima",    ".nii",    ".nrrd",  ".vxw", ".zip",
                                            ".tar",  ".nii.gz", ".nhdr",   ".mha",   ".mhd", ".tif",
                                            ".tiff", ".tgz",    ".tar.gz", ".tar.xz"};
    bool damaged = false;
    for (size_t i = 0; i < VW_COUNT(promising); i++)
        damaged |= vw_has_suffix(entry->name, promising[i]);
    if (damaged && strncmp(vw_base_name(entry->name), "._", 2) != 0)
        vw_scan_problem(scan, entry->name,
                        vw_fail(VW_DAMAGED, "it is damaged, or not what its name says"));
    else
        vw_scan_ignore(scan, entry->name,
                       vw_has_suffix(entry->name, ".raw") ? "raw voxels need --dims and --type"
                                                          : "not a format that voxwire reads");
}

typedef struct operand {
    vw_scan *scan;
    size_t prefix; // of the paths, which the names leave out
} operand;

static vw_status add_found(void *context, const char *path, const struct stat *facts,
                           vw_status failure) {
    const operand *given = context;
    vw_scan *scan = given->scan;
    const char *name = path + given->prefix + strspn(path + given->prefix, "/");
    name = given->prefix && *name ? name : path;
    if (!facts) {
        vw_scan_problem(scan, name, failure);
        return vw_ok();
    }
    VW_TRY(vw_scan_add_entry(scan, path, name, 0));
    if (scan->options.raw)
        scan->entries[scan->entry_count - 1]->importer = &vw_raw_importer;
    return vw_ok();
}

// Naming the data file of a pair means the pair, and naming a DICOMDIR means its folder.
static vw_status add_path(vw_scan *scan, const char *path, char *const *paths, size_t count) {
    char meant[PATH_MAX] = "";
    struct stat facts;
    const char *base = vw_base_name(path);
    if (vw_has_suffix(path, ".img") && !scan->options.raw)
        VW_TRY(vw_path(meant, "%.*s.hdr", (int)strlen(path) - 4, path));
    if (strcasecmp(base, "DICOMDIR") == 0 && stat(path, &facts) == 0 && S_ISREG(facts.st_mode))
        VW_TRY(vw_path(meant, "%.*s.", (int)(base - path), path));
    for (size_t i = 0; i < count && *meant; i++)
        if (strcmp(paths[i], meant) == 0)
            return vw_ok();
    path = access(meant, F_OK) == 0 ? meant : path;
    bool only_folder = count == 1 && stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
    size_t prefix = strlen(path);
    while (prefix > 1 && path[prefix - 1] == '/')
        prefix--;
    return vw_walk(path, add_found, &(operand){scan, only_folder ? prefix : 0});
}

static vw_status find_volumes(vw_scan *scan, char *const *paths, size_t count) {
    if (!scan->problems || !scan->ignored)
        return vw_no_memory();
    char scratch[PATH_MAX];
    VW_TRY(vw_scratch_open(scan->options.scratch_parent, scratch));
    memcpy(scan->scratch, scratch, sizeof scratch);
    for (size_t i = 0; i < count; i++)
        VW_TRY(add_path(scan, paths[i], paths, count));
    for (size_t first = 0, end; first < (end = scan->entry_count); first = end)
        VW_TRY(open_files(scan, first, end));
    for (size_t i = 0; i < scan->entry_count; i++)
        if (!scan->entries[i]->importer && !scan->entries[i]->used &&
            !(scan->entries[i]->kind && scan->options.other_kinds))
            report_unknown(scan, scan->entries[i]);
    for (size_t i = 0; i < VW_COUNT(importers); i++)
        if (importers[i]->gather)
            VW_TRY(gather(scan, importers[i]));
    return vw_ok();
}

vw_status vw_scan_open(char *const *paths, size_t count, const vw_scan_options *options,
                       vw_scan **scan) {
    // Each slab's buffers are freed and allocated again, and should not go back to the kernel
    // between.
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    mallopt(M_TOP_PAD, 4 << 20);
    *scan = malloc(sizeof **scan);
    if (!*scan)
        return vw_no_memory();
    **scan = (vw_scan){.options = *options, .problems = json_array(), .ignored = json_array()};
    vw_status status = find_volumes(*scan, paths, count);
    if (VW_FAILED(status)) {
        vw_scan_close(*scan);
        *scan = NULL;
    }
    return status;
}

void vw_scan_close(vw_scan *scan) {
    if (!scan)
        return;
    for (size_t i = 0; i < scan->source_count; i++)
        vw_original_free(scan->sources[i]);
    vw_dicom_set_free(scan->dicom);
    for (size_t i = 0; i < scan->entry_count; i++)
        free(scan->entries[i]);
    if (scan->scratch[0])
        vw_scratch_close(scan->scratch);
    json_decref(scan->problems);
    json_decref(scan->ignored);
    free(scan->sources);
    free(scan->entries);
    free(scan);
}

static vw_status fail_with_first(const json_t *notes) {
    const json_t *first = json_array_get(notes, 0);
    const char *file = json_string_value(json_object_get(first, "file"));
    const char *reason = json_string_value(json_object_get(first, "reason"));
    if (strlen(file) > 100)
        file = vw_base_name(file);
    if (json_array_size(notes) == 1)
        return vw_fail(VW_INVALID, "%s: %s", file, reason);
    return vw_fail(VW_INVALID, "%s (and %zu more): %s", file, json_array_size(notes) - 1, reason);
}

vw_status vw_scan_expect_no_problem(const vw_scan *scan) {
    return json_array_size(scan->problems) ? fail_with_first(scan->problems) : vw_ok();
}

vw_status vw_scan_expect_volumes(const vw_scan *scan) {
    if (scan->source_count > 0)
        return vw_ok();
    VW_TRY(vw_scan_expect_no_problem(scan));
    if (json_array_size(scan->ignored))
        return vw_in_context(fail_with_first(scan->ignored), "no volume was found");
    return vw_fail(VW_INVALID, "no volume was found: there are no files");
}

vw_status vw_scan_each(vw_scan *scan, vw_original_user use, void *context) {
    for (size_t i = 0; i < scan->source_count;) {
        vw_original *source = scan->sources[i];
        vw_status status = use(context, source);
        if (!is_bad_input(status))
            return status;
        if (!VW_FAILED(status)) {
            i++;
            continue;
        }
        if (!source->methods->salvage || !source->methods->salvage(source))
            vw_scan_problem(scan, source->origin, status);
        vw_original_free(source);
        memmove(scan->sources + i, scan->sources + i + 1,
                (--scan->source_count - i) * sizeof(vw_original *));
    }
    return vw_ok();
}
