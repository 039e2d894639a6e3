// The Hungarian method, for up to VW_MAX_ASSIGNED rows and columns.
#pragma once

enum { VW_MAX_ASSIGNED = 2048 };

// Gives rows their columns so that the sum of `gains`, at [row * columns + column], is greatest.
// A row gets -1 where it has none with a gain above 0.
void vw_assign(const float *gains, int rows, int columns, int *column_of);
