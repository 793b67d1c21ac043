/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finding a program on the node, as the job's shell would. */
#ifndef PG_CHECKS_COMMAND_LOOKUP_H
#define PG_CHECKS_COMMAND_LOOKUP_H

#include "checks/check.h"

/* What a shell searches when a job has no PATH. */
#define PG_DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

/* `folders` is a value of PATH, or NULL. Returns the program's path, or NULL. */
const char *pg_command_find(struct pg_check *check, const char *folders, const char *name);

/* The same, for each such program in turn: moves *folders on, to NULL at the end. */
const char *pg_command_find_next(struct pg_check *check, const char **folders, const char *name);

/* Adds the finding that a program lacks its interpreter or loader. `place` is as "on c1". */
struct pg_finding *pg_command_report_interpreter(struct pg_check *check, const char *program,
                                                 const char *interpreter, const char *place);

/* What the job's script does to its PATH. */
struct pg_script_search {
    pg_strings paths; /* each value that it gives PATH, less the folders that only a run can tell */
    bool may_differ;  /* from the job's */
};
struct pg_script_search pg_command_script_search(struct pg_check *check);
bool pg_command_search_may_differ_in_image(const struct pg_check *check);

/* For a command that was not found, where the search may differ. Tells the pilot's steps so. */
void pg_command_only_warn(struct pg_check *check, struct pg_finding *finding);

#endif
