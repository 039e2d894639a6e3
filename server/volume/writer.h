// Writes a .vxw file from slices that arrive in order, on all cores.
//
// It holds 16 slices at a time and spills the rest beside the target, so memory does not grow with
// the volume's depth. Nothing appears at the path until vw_writer_finish succeeds. One thread at a
// time may use a writer.
#pragma once

#include "server/volume/description.h"

typedef struct vw_writer vw_writer;

vw_status vw_writer_open(const char *path, const vw_shape *shape, vw_writer **writer);

// Adds `count` slices of stored values: channels interleaved, then x, y, z and time.
vw_status vw_writer_add_slices(vw_writer *writer, const void *voxels, uint32_t count);

// Keeps one record of the source's headers, whole. `kind` says how to read it: "dicom", "nifti".
vw_status vw_writer_add_header(vw_writer *writer, const char *kind, const void *bytes, size_t size);

// Makes the file durable and puts it in place. `identity` is any JSON object about the patient and
// the series, or NULL. It goes after the planes, with the source's headers.
vw_status vw_writer_finish(vw_writer *writer, const vw_description *description,
                           const json_t *identity);

// A whole .vxw stream in memory from malloc, without geometry or identity.
vw_status vw_encode_stream(const vw_shape *shape, const void *voxels, uint8_t **bytes,
                           size_t *size);

// Always call it. Without a finish, nothing is left behind.
void vw_writer_close(vw_writer *writer);
