// TIFF stacks, through libtiff: the pages of one file, or numbered files with a page each.
//
//   stack.c  finds the stacks and reads their slices      page.c  one page's form and samples
//   notes.c  what ImageJ and OME-TIFF add in a file's description
#pragma once

#include "server/import/scan.h"

#include <tiffio.h>

typedef struct vw_tiff_form {
    uint32_t width, height, samples, bits;
    vw_type type;
    bool as_rgb; // libtiff converts it, from YCbCr or another colour space
    bool inverted, lossy;
} vw_tiff_form;

// An open file. libtiff's last complaint about it is in `error`.
typedef struct vw_tiff {
    TIFF *file;
    char error[128];
} vw_tiff;

// `tiff` must stay where it is until it is closed.
vw_status vw_tiff_open(const char *path, vw_tiff *tiff);
void vw_tiff_close(vw_tiff *tiff);

// These are about the current page. Samples come interleaved.
vw_status vw_tiff_read_form(const vw_tiff *tiff, vw_tiff_form *form);
vw_status vw_tiff_read_page(vw_tiff *tiff, const vw_tiff_form *form, uint8_t *samples);

enum { VW_TIFF_C, VW_TIFF_Z, VW_TIFF_T, VW_TIFF_AXES };

typedef struct vw_tiff_notes {
    bool is_imagej;
    double pages;                      // how many the file describes; 0 where it does not say
    double counts[VW_TIFF_AXES];       // of those pages
    int order[VW_TIFF_AXES];           // the axes, fastest first
    double spacing_mm[3], time_step_s; // 0 where unknown
} vw_tiff_notes;

vw_tiff_notes vw_tiff_read_notes(const vw_tiff *tiff, const vw_tiff_form *form);
