// Reads a text file of numbers, as programs, people and spreadsheets write one.
#pragma once

#include "protocol/status.h"

enum { VW_ROW_NUMBERS = 16 }; // further columns are ignored

typedef vw_status (*vw_row_visitor)(void *context, const double *numbers, int count);

// Commas, semicolons, tabs or spaces part the numbers. Headings, empty lines and what follows a #
// are left out. `names` are those of the columns, and end with NULL. A failure names the file and
// the line.
vw_status vw_each_row(const char *path, const char *const *names, vw_row_visitor visit,
                      void *context);
