// A line of text by which NIfTI and NRRD files carry what their own headers cannot, such as
// "voxwire lossy modality=CT units=HU unspaced=z". Exporters write it and importers read it.
#pragma once

#include "server/volume/description.h"

enum { VW_NOTE_SIZE = 80 };

void vw_note_write(const vw_description *description, char note[VW_NOTE_SIZE]);

// Any other text changes nothing.
void vw_note_read(const char *note, vw_description *description);
