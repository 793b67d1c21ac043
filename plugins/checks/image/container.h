/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One start of a container, which also looks for the commands that the launch needs inside it. */
#ifndef PG_CHECKS_IMAGE_CONTAINER_H
#define PG_CHECKS_IMAGE_CONTAINER_H

#include "checks/check.h"

struct pg_container {
    const char *image;
    const char *runtime; /* a name or a path; NULL for apptainer, or else singularity */
    pg_strings options;
    pg_pairs variables; /* to change in the job's environment; a NULL value unsets */
    pg_strings commands;
};

struct pg_container_result {
    enum {
        PG_CONTAINER_RAN,      /* and the commands that it lacks have been reported */
        PG_CONTAINER_NO_SHELL, /* it started, but nothing could be looked for */
        PG_CONTAINER_NO_RUNTIME,
        PG_CONTAINER_BAD_IMAGE,
        PG_CONTAINER_NO_NAMESPACE,
        PG_CONTAINER_OTHER_FAULT, /* for any other cause */
        PG_CONTAINER_UNKNOWN,     /* which has been reported */
    } outcome;
    const char *cause; /* a printable line, of the runtime's if there is one; or NULL */
};

/* The job's variables that bind are left out: the script may change them. */
struct pg_container_result pg_container_start(struct pg_check *check,
                                              const struct pg_container *container);

#endif
