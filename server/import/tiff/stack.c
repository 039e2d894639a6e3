#include "server/disk/disk.h"
#include "server/import/geometry.h"
#include "server/import/header.h"
#include "server/import/tiff/tiff.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct page {
    const vw_entry *entry;
    uint64_t offset; // of its directory
} page;

// A file's pages, or the pages of several files.
typedef struct pages {
    page *at;
    size_t count;
    vw_tiff_form form;
    vw_tiff_notes notes;
} pages;

typedef struct stack {
    vw_original source;
    vw_tiff_form form;
    size_t strides[VW_TIFF_AXES];
    page pages[];
} stack;

static bool recognises(const vw_head *head, __attribute__((unused)) const char *name) {
    static const char magics[][5] = {"II*\0", "MM\0*", "II+\0", "MM\0+"};
    bool found = false;
    for (size_t i = 0; i < VW_COUNT(magics); i++)
        found |= memcmp(head->bytes, magics[i], 4) == 0;
    return found && !head->gzipped;
}

static bool same_form(const vw_tiff_form *a, const vw_tiff_form *b) {
    return a->width == b->width && a->height == b->height && a->samples == b->samples &&
           a->type == b->type && a->inverted == b->inverted;
}

static vw_status read_page(const stack *self, const page *wanted, uint8_t *samples) {
    vw_tiff tiff;
    vw_tiff_form form = {0};
    VW_TRY(vw_tiff_open(wanted->entry->path, &tiff));
    vw_status status = vw_ok();
    if (TIFFCurrentDirOffset(tiff.file) == wanted->offset ||
        TIFFSetSubDirectory(tiff.file, wanted->offset))
        status = vw_tiff_read_form(&tiff, &form);
    if (!VW_FAILED(status))
        status = same_form(&form, &self->form)
                     ? vw_tiff_read_page(&tiff, &form, samples)
                     : vw_fail(VW_DAMAGED, "the file changed while it was read");
    vw_tiff_close(&tiff);
    return wanted->entry == self->pages[0].entry
               ? status
               : vw_in_context(status, vw_base_name(wanted->entry->name));
}

static vw_status read_slice(vw_original *source, size_t index, void *voxels,
                            __attribute__((unused)) vw_slice_marks *marks) {
    const stack *self = (stack *)source;
    const vw_shape *shape = &source->shape;
    const page *first = &self->pages[index % shape->dims[2] * self->strides[VW_TIFF_Z] +
                                     index / shape->dims[2] * self->strides[VW_TIFF_T]];
    size_t count = shape->channels / self->form.samples;
    if (count == 1)
        return read_page(self, first, voxels);
    size_t size = self->form.samples * vw_type_bytes(shape->type);
    size_t pixels = (size_t)shape->dims[0] * shape->dims[1];
    uint8_t *samples = calloc(pixels, size);
    if (!samples)
        return vw_no_memory();
    vw_status status = vw_ok();
    for (size_t channel = 0; channel < count && !VW_FAILED(status); channel++) {
        status = read_page(self, first + channel * self->strides[VW_TIFF_C], samples);
        for (size_t i = 0; i < pixels; i++)
            memcpy((uint8_t *)voxels + (i * count + channel) * size, samples + i * size, size);
    }
    free(samples);
    return status;
}

// The first page's description is all that a TIFF file says of its subject.
static vw_status each_header(vw_original *source, vw_header_visitor visit, void *context) {
    vw_tiff tiff;
    const char *text = NULL;
    VW_TRY(vw_tiff_open(((stack *)source)->pages[0].entry->path, &tiff));
    vw_status status = TIFFGetField(tiff.file, TIFFTAG_IMAGEDESCRIPTION, &text)
                           ? visit(context, "tiff", text, strlen(text))
                           : vw_ok();
    vw_tiff_close(&tiff);
    return status;
}

static vw_status describe(const pages *list, vw_original *source) {
    const double *counts = list->notes.counts;
    vw_shape *shape = &source->shape;
    *shape = (vw_shape){{list->form.width, list->form.height, 1}, 1, 1, list->form.type, false};
    VW_TRY(vw_read_length(counts[VW_TIFF_C], &shape->channels));
    VW_TRY(vw_read_length((double)shape->channels * list->form.samples, &shape->channels));
    VW_TRY(vw_read_length(counts[VW_TIFF_Z], &shape->dims[2]));
    VW_TRY(vw_read_length(counts[VW_TIFF_T], &shape->times));
    vw_affine_from_spacing(&source->description, list->notes.spacing_mm);
    source->description.inverted = list->form.inverted;
    source->description.lossy = list->form.lossy;
    source->description.time_step_s = shape->times > 1 ? list->notes.time_step_s : 0;
    return vw_ok();
}

// The scan takes the source, or is told why there is none.
static vw_status add_source(vw_scan *scan, vw_original *source, vw_status status) {
    if (!VW_FAILED(status))
        return vw_scan_add_source(scan, source);
    vw_scan_problem(scan, source->origin, status);
    vw_original_free(source);
    return vw_ok();
}

// Past 4 GB, ImageJ writes one directory, and all the pages one after another.
static vw_status locate_contiguous(const pages *list, vw_array *array) {
    vw_tiff tiff;
    uint16_t compression = COMPRESSION_NONE;
    VW_TRY(vw_tiff_open(array->data.path, &tiff));
    TIFFGetField(tiff.file, TIFFTAG_COMPRESSION, &compression);
    array->offset = TIFFGetStrileOffset(tiff.file, 0);
    array->big_endian = TIFFIsBigEndian(tiff.file);
    bool plain = compression == COMPRESSION_NONE && !TIFFIsTiled(tiff.file) && !list->form.as_rgb &&
                 list->form.bits % 8 == 0 && list->notes.counts[VW_TIFF_C] == 1;
    vw_tiff_close(&tiff);
    if (!plain)
        return vw_fail(VW_UNSUPPORTED, "it has one page but describes many; save it as OME-TIFF");
    VW_TRY(describe(list, &array->source));
    return vw_array_check(array);
}

// A file's name, split round its last number.
typedef struct counter {
    size_t before; // the length of what precedes the number
    double number; // -1 where there is none
    const char *after;
} counter;

static counter split_name(const char *name) {
    const char *base = vw_base_name(name);
    const char *end = base + strlen(base);
    while (end > base && !isdigit((unsigned char)end[-1]))
        end--;
    const char *start = end;
    while (start > base && isdigit((unsigned char)start[-1]))
        start--;
    return (counter){(size_t)(start - name), start < end ? (double)strtoull(start, NULL, 10) : -1,
                     end};
}

// 0 for names that differ only in their last number.
static int compare_patterns(const char *a, const char *b) {
    counter left = split_name(a);
    counter right = split_name(b);
    int order = strncmp(a, b, VW_MIN(left.before, right.before));
    order = order ? order : (left.before > right.before) - (left.before < right.before);
    return order ? order : strcmp(left.after, right.after);
}

static int by_number(const void *left, const void *right) {
    const char *a = (*(vw_entry *const *)left)->name;
    const char *b = (*(vw_entry *const *)right)->name;
    double gap = split_name(a).number - split_name(b).number;
    int order = compare_patterns(a, b);
    return order ? order : (gap > 0) - (gap < 0);
}

static bool has_gaps(const pages *list) {
    for (size_t i = 2; i < list->count; i++)
        if (split_name(list->at[i].entry->name).number -
                split_name(list->at[i - 1].entry->name).number !=
            split_name(list->at[1].entry->name).number - split_name(list->at[0].entry->name).number)
            return true;
    return false;
}

static vw_status add_stack(vw_scan *scan, pages list) {
    static const vw_original_methods methods = {.read_slice = read_slice,
                                                .each_header = each_header};
    const vw_entry *first = list.at[0].entry;
    double *counts = list.notes.counts;
    if (!(list.notes.pages > 1)) {
        counts[VW_TIFF_C] = counts[VW_TIFF_T] = 1;
        list.notes.pages = counts[VW_TIFF_Z] = (double)list.count;
    }
    if (list.count == 1 && list.notes.pages > 1 && list.notes.is_imagej) {
        vw_array *array = vw_array_new("tiff", first->path, first->name);
        return array ? add_source(scan, &array->source, locate_contiguous(&list, array))
                     : vw_no_memory();
    }
    stack *self =
        vw_original_new(sizeof *self + list.count * sizeof(page), &methods, "tiff", first->name);
    if (!self)
        return vw_no_memory();
    self->form = list.form;
    memcpy(self->pages, list.at, list.count * sizeof(page));
    vw_status status =
        list.notes.pages == (double)list.count
            ? describe(&list, &self->source)
            : vw_fail(VW_DAMAGED, "it has %zu pages, but describes one image of %.0f", list.count,
                      list.notes.pages);
    for (size_t i = 0, stride = 1; i < VW_TIFF_AXES && !VW_FAILED(status); i++) {
        self->strides[list.notes.order[i]] = stride;
        stride *= (size_t)counts[list.notes.order[i]];
    }
    if (has_gaps(&list))
        vw_original_warn(&self->source, "its files' numbers have gaps, so slices may be missing");
    return add_source(scan, &self->source, status);
}

static vw_status list_pages(vw_tiff *tiff, const vw_entry *entry, pages *list) {
    do {
        uint32_t kind = 0;
        vw_tiff_form form;
        TIFFGetField(tiff->file, TIFFTAG_SUBFILETYPE, &kind);
        if (kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK))
            continue;
        VW_TRY(vw_tiff_read_form(tiff, &form));
        if (list->count == 0) {
            list->form = form;
            list->notes = vw_tiff_read_notes(tiff, &form);
        }
        if (!same_form(&form, &list->form))
            return vw_fail(VW_INVALID, "page %zu differs from the first in size or type",
                           list->count + 1);
        if (!vw_grow(&list->at, list->count, sizeof(page)))
            return vw_no_memory();
        list->form.lossy |= form.lossy;
        list->at[list->count++] = (page){entry, TIFFCurrentDirOffset(tiff->file)};
        tiff->error[0] = '\0';
    } while (TIFFReadDirectory(tiff->file));
    if (list->count == 0 || *tiff->error)
        return vw_fail(VW_DAMAGED, "the file is cut short or damaged after page %zu", list->count);
    return vw_ok();
}

static vw_status flush(vw_scan *scan, pages *run) {
    vw_status status = run->count ? add_stack(scan, *run) : vw_ok();
    free(run->at);
    *run = (pages){0};
    return status;
}

// A file of one page joins the run of those before it, if it is their like.
static vw_status add_file(vw_scan *scan, const vw_entry *entry, pages *run) {
    pages own = {0};
    vw_tiff tiff;
    vw_status status = vw_tiff_open(entry->path, &tiff);
    if (!VW_FAILED(status))
        status = list_pages(&tiff, entry, &own);
    vw_tiff_close(&tiff);
    if (VW_FAILED(status) || !own.at) {
        vw_scan_problem(scan, entry->name, status);
        free(own.at);
        return vw_ok();
    }
    if (own.count > 1 || (own.notes.is_imagej && own.notes.pages > 1))
        return flush(scan, &own);
    if (run->count == 0 || !same_form(&own.form, &run->form) ||
        compare_patterns(run->at[0].entry->name, entry->name) != 0) {
        status = flush(scan, run);
        *run = own;
        return status;
    }
    bool grown = vw_grow(&run->at, run->count, sizeof(page));
    if (grown)
        run->at[run->count++] = own.at[0];
    free(own.at);
    return grown ? vw_ok() : vw_no_memory();
}

static vw_status gather(vw_scan *scan, vw_entry **entries, size_t count) {
    pages run = {0};
    vw_status status = vw_ok();
    qsort(entries, count, sizeof(vw_entry *), by_number);
    for (size_t i = 0; i < count && !VW_FAILED(status); i++) {
        vw_scan_progress(scan, "sorting", i, count);
        status = add_file(scan, entries[i], &run);
    }
    vw_status last = flush(scan, &run);
    return VW_FAILED(status) ? status : last;
}

const vw_importer vw_tiff_importer = {.recognises = recognises, .gather = gather};
