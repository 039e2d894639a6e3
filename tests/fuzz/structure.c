// A structure or a table of balls, which then also serves as a file of radii.
// Sources: server/molecule/molecule.c server/molecule/read/records.c server/molecule/read/pdb.c
// Sources: server/molecule/read/balls.c server/molecule/read/choose.c
// Sources: server/molecule/read/elements.c
#include "server/molecule/molecule.h"

#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static void check(const vw_molecule *molecule) {
    EXPECT(molecule->atom_count > 0);
    for (uint32_t i = 0; i < molecule->atom_count; i++) {
        const vw_atom *atom = &molecule->atoms[i];
        EXPECT(atom->radius >= 0 && atom->residue < molecule->residue_count);
        EXPECT(molecule->residues[atom->residue].chain < molecule->chain_count);
        EXPECT(!strpbrk(atom->name, "\t\r\n"));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    int file = memfd_create("structure", 0);
    EXPECT(write(file, bytes, size) == (ssize_t)size);
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    (void)vw_looks_like_structure("", (const char *)bytes, size);
    vw_molecule molecule;
    const vw_selection selection = {.radii = size % 8 == 0 ? path : NULL, .no_waters = size % 2};
    if (!VW_FAILED(vw_molecule_load(path, &selection, &molecule))) {
        check(&molecule);
        vw_molecule_free(&molecule);
    }
    close(file);
    return 0;
}
