// Header values that have structure: media types with their parameters, and byte ranges.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { VW_MAX_WISHES = 24, VW_MEDIA_SIZE = 72 };

// One entry of an Accept header. What it does not give is empty.
typedef struct vw_wish {
    char type[VW_MEDIA_SIZE];
    char part_type[VW_MEDIA_SIZE]; // the parameter "type"
    char syntax[VW_MEDIA_SIZE];    // the parameter "transfer-syntax"
    double quality;
} vw_wish;

typedef struct vw_wishes {
    int count;
    vw_wish at[VW_MAX_WISHES]; // the most wanted first
} vw_wishes;

// No header, or an empty one, wishes for anything.
void vw_parse_accept(const char *header, vw_wishes *wishes);

// Whether a range such as "image/*" holds a type. An empty range holds all.
bool vw_range_holds(const char *range, const char *type);

// Copies the value of `; name=value` or `; name="value"` from a header, or nothing.
void vw_header_parameter(const char *header, const char *name, char *value, size_t room);

// Whether a Range header asks for one range. Others are ignored, as RFC 9110 allows. The range is
// empty if it lies outside the file.
bool vw_parse_range(const char *text, uint64_t size, uint64_t *start, uint64_t *end);
