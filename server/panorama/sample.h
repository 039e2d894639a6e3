// A generated sphere that says which way one looks: a grid, its angles, and the six directions.
#pragma once

#include "protocol/status.h"

// Writes a PNG of 3072 x 1536. The file must not exist yet.
vw_status vw_write_labelled_sphere(const char *path);
