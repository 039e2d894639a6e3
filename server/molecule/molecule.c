// Turns a file into text, tells its format, and hands it to that format's reader.
#include "server/molecule/molecule.h"

#include "server/disk/disk.h"
#include "server/molecule/read/records.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>
#include <zlib.h>

enum { MOST_TEXT_BYTES = 1 << 30, FIRST_TEXT_BYTES = 1 << 14, HEAD_BYTES = 1024 };

// `bytes` comes from malloc, and ends in a NUL.
typedef struct text {
    char *bytes;
    size_t size;
} text;

static vw_status inflate_all(gzFile stream, text *content) {
    for (size_t room = FIRST_TEXT_BYTES; room <= MOST_TEXT_BYTES; room *= 2) {
        char *grown = realloc(content->bytes, room + 1);
        if (!grown)
            return vw_no_memory();
        content->bytes = grown;
        int count = gzread(stream, grown + content->size, (unsigned)(room - content->size));
        int error = Z_OK;
        (void)gzerror(stream, &error);
        if (error == Z_ERRNO)
            return vw_fail_errno("cannot read");
        if (count < 0 || error != Z_OK)
            return vw_fail(VW_DAMAGED, "the gzip data is damaged or cut short");
        content->size += (size_t)count;
        grown[content->size] = '\0';
        if (content->size < room)
            return vw_ok();
    }
    return vw_fail(VW_LIMIT, "a structure's text must be under 1 GiB");
}

static vw_status read_text(int descriptor, text *content) {
    int own = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (own < 0)
        return vw_fail_errno("cannot read");
    gzFile stream = gzdopen(own, "rb");
    if (!stream) {
        close(own);
        return vw_no_memory();
    }
    vw_status status = inflate_all(stream, content);
    gzclose(stream);
    VW_TRY(status);
    if (content->size && strlen(content->bytes) < content->size)
        return vw_fail(VW_INVALID,
                       "this is not ASCII or UTF-8 text; if it is UTF-16, save it as UTF-8");
    return vw_ok();
}

static char *after_byte_order_mark(const char *bytes) {
    return (char *)bytes + (strncmp(bytes, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0);
}

static char *start_of(const text *content) {
    static char nothing[1];
    return content->size ? after_byte_order_mark(content->bytes) : nothing;
}

static const char *following_line(const char *line) {
    line += strcspn(line, "\r\n");
    return line + strspn(line, " \t\r\n");
}

static bool is_cif(const char *line) {
    for (line += strspn(line, " \t\r\n"); *line == '#';)
        line = following_line(line);
    return strncasecmp(line, "data_", 5) == 0;
}

// Whether some line starts with one of the first `count` names of PDB records.
static bool has_pdb_record(const char *line, size_t count) {
    static const char *const names[] = {"ATOM ", "HETATM", "HEADER    ", "CRYST1", "REMARK  "};
    for (; *line; line = following_line(line))
        for (size_t i = 0; i < count; i++)
            if (strncmp(line, names[i], strlen(names[i])) == 0)
                return true;
    return false;
}

static vw_status read_records(const text *content, vw_records *records) {
    char *start = start_of(content);
    if (is_cif(start))
        return vw_read_mmcif(start, strlen(start), records);
    VW_TRY(has_pdb_record(start, 2) ? vw_read_pdb(start, records) : vw_read_balls(start, records));
    return records->count ? vw_ok()
                          : vw_fail(VW_INVALID, "it holds no atoms: voxwire reads PDB, mmCIF, PQR, "
                                                "and tables with the columns x, y, z and r");
}

static vw_status load_radii(const char *path, vw_radii *radii) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return vw_fail_errno("cannot open");
    text content = {0};
    vw_status status = read_text(descriptor, &content);
    close(descriptor);
    if (!VW_FAILED(status))
        status = vw_read_radii(start_of(&content), radii);
    free(content.bytes);
    return status;
}

vw_status vw_molecule_read(int descriptor, uint64_t offset, const vw_selection *selection,
                           vw_molecule *molecule) {
    *molecule = (vw_molecule){0};
    if (offset && lseek(descriptor, (off_t)offset, SEEK_SET) < 0)
        return vw_fail_errno("cannot read");
    text content = {0};
    vw_records records = {0};
    vw_radii radii = {0};
    vw_status status = read_text(descriptor, &content);
    if (!VW_FAILED(status))
        status = read_records(&content, &records);
    free(content.bytes);
    if (!VW_FAILED(status) && selection->radii)
        status = vw_in_context(load_radii(selection->radii, &radii), selection->radii);
    if (!VW_FAILED(status))
        status = vw_choose_atoms(&records, selection, &radii, molecule);
    free(records.list);
    free(radii.rules);
    if (VW_FAILED(status))
        vw_molecule_free(molecule);
    return status;
}

vw_status vw_molecule_load(const char *path, const vw_selection *selection, vw_molecule *molecule) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return vw_fail_errno("cannot open");
    vw_status status = vw_molecule_read(descriptor, 0, selection, molecule);
    close(descriptor);
    return status;
}

static void *duplicate(const void *bytes, size_t size) {
    void *copy = malloc(size);
    return copy ? memcpy(copy, bytes, size) : NULL;
}

vw_status vw_molecule_copy(const vw_molecule *molecule, vw_molecule *copy) {
    *copy = *molecule;
    copy->atoms = duplicate(molecule->atoms, molecule->atom_count * sizeof(vw_atom));
    copy->residues = duplicate(molecule->residues, molecule->residue_count * sizeof(vw_residue));
    copy->chains = duplicate(molecule->chains, molecule->chain_count * sizeof(vw_chain));
    if (copy->atoms && copy->residues && copy->chains)
        return vw_ok();
    vw_molecule_free(copy);
    return vw_no_memory();
}

void vw_molecule_free(vw_molecule *molecule) {
    free(molecule->atoms);
    free(molecule->residues);
    free(molecule->chains);
    *molecule = (vw_molecule){0};
}

bool vw_looks_like_structure(const char *name, const char *head, size_t size) {
    static const char *const suffixes[] = {".pdb",    ".ent",    ".cif",    ".mmcif",
                                           ".pqr",    ".xyzr",   ".pdb.gz", ".ent.gz",
                                           ".cif.gz", ".pqr.gz", ".xyzr.gz"};
    char copy[HEAD_BYTES + 1] = "", *rest = NULL;
    size = VW_MIN(size, (size_t)HEAD_BYTES);
    memcpy(copy, head, size);
    if (strlen(copy) < size)
        return false;
    for (size_t i = 0; i < VW_COUNT(suffixes); i++)
        if (vw_has_suffix(name, suffixes[i]))
            return true;
    rest = after_byte_order_mark(copy);
    if (is_cif(rest) || has_pdb_record(rest, 5))
        return true;
    for (const char *line; (line = vw_next_line(&rest));)
        if (vw_is_balls_header(line))
            return true;
    return false;
}

bool vw_is_structure_file(const char *path) {
    char head[HEAD_BYTES];
    gzFile stream = gzopen(path, "rbe");
    if (!stream)
        return false;
    int size = gzread(stream, head, sizeof head);
    gzclose(stream);
    return size > 0 && vw_looks_like_structure(path, head, (size_t)size);
}

int vw_find_chain(const vw_molecule *molecule, const char *name) {
    // From the end, since a file's next residue is nearly always in its last chain.
    for (int chain = (int)molecule->chain_count - 1; chain >= 0; chain--)
        if (strcmp(molecule->chains[chain].name, name) == 0)
            return chain;
    return -1;
}
