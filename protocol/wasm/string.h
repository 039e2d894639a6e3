// All of the C library that xxhash.h asks for.
#pragma once

#include <stddef.h>

#define memcpy __builtin_memcpy
#define memset __builtin_memset
#define memcmp __builtin_memcmp
