// Brings files into a store, and reports on each. It parses what users send, so a server runs it in
// a child process. Any number of processes may do so at once.
#pragma once

#include "server/import/scan.h"

typedef struct vw_intake vw_intake;

// `options` gives labels, raw, hold and progress.
vw_status vw_intake_open(const char *folder, const vw_scan_options *options, vw_intake **opened);
void vw_intake_close(vw_intake *intake);

// From now on, objects of other studies get the outcome "refused". The text must last.
void vw_intake_expect_study(vw_intake *intake, const char *study_uid);

// These fail if nothing could be stored, or the store could not be written.
vw_status vw_intake_paths(vw_intake *intake, char *const *paths, size_t count);
vw_status vw_intake_source(vw_intake *intake, vw_original *source);
// Stores another kind of source, as vw_shelve_kept does.
vw_status vw_intake_kept(vw_intake *intake, json_t *entry, const char *original);
// Makes volumes of the images that wait on a shelf.
vw_status vw_intake_settle(vw_intake *intake, const char *key);

// {volumes, objects, problems, ignored}, as docs/import.md has it. It belongs to the intake.
json_t *vw_intake_report(const vw_intake *intake);
