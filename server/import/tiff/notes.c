#include "server/import/header.h"
#include "server/import/tiff/tiff.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WORD_SIZE = 48 };

// Copies what follows `key`, up to a quote or the end of the line. False if there is no such key.
static bool find_word(const char *text, const char *key, char word[WORD_SIZE]) {
    const char *found = strstr(text, key);
    found = found ? found + strlen(key) : "";
    found += *found == '"' || *found == '\'';
    (void)snprintf(word, WORD_SIZE, "%.*s", (int)strcspn(found, "\"'\r\n"), found);
    return *word;
}

static double find_number(const char *text, const char *key, double absent) {
    char word[WORD_SIZE];
    return find_word(text, key, word) ? strtod(word, NULL) : absent;
}

// 0 for a unit that is no length, such as "pixel".
static double find_unit_mm(const char *text, const char *key, double absent) {
    char word[WORD_SIZE];
    return find_word(text, key, word) ? vw_unit_mm(word) : absent;
}

static void read_resolution(TIFF *file, double x_unit_mm, double y_unit_mm, vw_tiff_notes *notes) {
    float per_unit[2] = {0, 0};
    TIFFGetField(file, TIFFTAG_XRESOLUTION, &per_unit[0]);
    TIFFGetField(file, TIFFTAG_YRESOLUTION, &per_unit[1]);
    notes->spacing_mm[0] = per_unit[0] > 0 ? x_unit_mm / per_unit[0] : 0;
    notes->spacing_mm[1] = per_unit[1] > 0 ? y_unit_mm / per_unit[1] : 0;
}

static void read_imagej(TIFF *file, const char *text, vw_tiff_notes *notes) {
    double *counts = notes->counts;
    notes->is_imagej = true;
    notes->pages = find_number(text, "\nimages=", 0);
    counts[VW_TIFF_C] = find_number(text, "\nchannels=", 1);
    counts[VW_TIFF_T] = find_number(text, "\nframes=", 1);
    counts[VW_TIFF_Z] = notes->pages / counts[VW_TIFF_C] / counts[VW_TIFF_T];
    notes->time_step_s = find_number(text, "\nfinterval=", 0);
    double unit_mm = find_unit_mm(text, "\nunit=", 0);
    read_resolution(file, unit_mm, find_unit_mm(text, "\nyunit=", unit_mm), notes);
    // ImageJ leaves a stack's spacing out where it is 1.
    notes->spacing_mm[2] =
        find_unit_mm(text, "\nzunit=", unit_mm) * find_number(text, "\nspacing=", notes->pages > 1);
}

// `text` is the Pixels element's opening tag.
static void read_ome(const char *text, const vw_tiff_form *form, vw_tiff_notes *notes) {
    static const char axes[] = "CZT";
    char key[WORD_SIZE];
    char order[WORD_SIZE];
    if (!find_word(text, "DimensionOrder=", order) || strlen(order) != 5 ||
        !strchr(order + 2, 'C') || !strchr(order + 2, 'Z') || !strchr(order + 2, 'T'))
        return;
    notes->pages = 1;
    for (int i = 0; i < VW_TIFF_AXES; i++) {
        (void)snprintf(key, sizeof key, " Size%c=", axes[i]);
        notes->counts[i] = ceil(find_number(text, key, 1) / (i == VW_TIFF_C ? form->samples : 1));
        notes->pages *= notes->counts[i];
        notes->order[i] = (int)(strchr(axes, order[2 + i]) - axes);
        (void)snprintf(key, sizeof key, "PhysicalSize%c=", "XYZ"[i]);
        notes->spacing_mm[i] = find_number(text, key, 0);
        (void)snprintf(key, sizeof key, "PhysicalSize%cUnit=", "XYZ"[i]);
        notes->spacing_mm[i] *= find_unit_mm(text, key, 1e-3);
    }
    if (!find_word(text, "TimeIncrementUnit=", key) || strcmp(key, "s") == 0)
        notes->time_step_s = find_number(text, "TimeIncrement=", 0);
}

vw_tiff_notes vw_tiff_read_notes(const vw_tiff *tiff, const vw_tiff_form *form) {
    vw_tiff_notes notes = {.order = {VW_TIFF_C, VW_TIFF_Z, VW_TIFF_T}};
    const char *text = "";
    uint16_t unit = RESUNIT_NONE;
    TIFFGetField(tiff->file, TIFFTAG_IMAGEDESCRIPTION, &text);
    TIFFGetField(tiff->file, TIFFTAG_RESOLUTIONUNIT, &unit);
    const char *pixels = strstr(text, "OME") ? strstr(text, "Pixels ") : NULL;
    char *tag = pixels ? strndup(pixels, strcspn(pixels, ">")) : NULL;
    if (tag)
        read_ome(tag, form, &notes);
    else if (strncmp(text, "ImageJ=", 7) == 0)
        read_imagej(tiff->file, text, &notes);
    else if (unit == RESUNIT_CENTIMETER) // dots per inch are for printers, and mostly made up
        read_resolution(tiff->file, 10, 10, &notes);
    free(tag);
    notes.time_step_s = isnormal(notes.time_step_s) ? fabs(notes.time_step_s) : 0;
    return notes;
}
