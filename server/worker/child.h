// Starts this program again, for work that may crash or hang.
#pragma once

#include "protocol/status.h"

#include <sys/types.h>

enum { VW_MAX_CHILD_DESCRIPTORS = 32 };

// `words` is the whole command line, and ends with NULL. The child's descriptor i is a copy of
// descriptors[i], or with -1 the parent's own. The caller reaps the child.
vw_status vw_start_child(const char *const *words, const int *descriptors, int count, pid_t *child);

// Small requests must not wait for a core behind rendering and imports. So children are nice, and
// this makes the caller and its later threads prompt.
void vw_go_before_children(void);

// Makes a connected pair of sockets. Reading or writing the first gives up after `timeout_s`.
vw_status vw_socket_pair(int type, double timeout_s, int pair[2]);
