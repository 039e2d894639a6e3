// Files that are compiled into the program. scripts/embed writes the tables.
#pragma once

#include <stddef.h>

typedef struct vw_embedded {
    const char *name; // without its folder; NULL ends a table
    const unsigned char *bytes;
    size_t size;
} vw_embedded;
