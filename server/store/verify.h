// Checks stored files against their checksums, by reading every byte. Any thread may call.
#pragma once

#include "server/store/shelf.h"

vw_status vw_verify_volume(const char *path);
vw_status vw_verify_loose(const char *path, const vw_loose *loose);
