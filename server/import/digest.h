// Reads a source once, on all cores: measures it, hashes it and compresses it.
#pragma once

#include "server/import/scan.h"

// Completes the source's description and identity, whose "content" becomes the hash of everything
// and whose "slices" become the slices' marks. With a `path`, it writes the .vxw file there.
// `options` gives the progress callback, and may be NULL.
vw_status vw_digest(vw_original *source, const char *path, const vw_scan_options *options);

// The marks that an identity holds, from malloc. NULL where it has none.
vw_slice_marks *vw_identity_marks(const json_t *identity, size_t *count);

// Writes 32 hexadecimal digits and a NUL.
void vw_hash_text(const void *bytes, size_t size, char text[33]);
