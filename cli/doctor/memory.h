/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the doctor remembers between looks, since Slurm does not say how long a state has lasted. */
#ifndef PG_CLI_DOCTOR_MEMORY_H
#define PG_CLI_DOCTOR_MEMORY_H

#include <stdint.h>

#include "base/list.h"
#include "base/units.h"

/* One diagnosis watching one node. */
struct pg_occurrence {
    const char *reason, *node;
    const char *key; /* tells this occurrence from an earlier one */
    pg_unix_time since;
    bool tried; /* its repair has been made */

    /* For diagnoses that gather signs. */
    uint32_t looks, signs;
    pg_unix_time last_sign;
    const char *address;
};

/* A node, a reservation or the controller, and when the doctor last did something to it. */
struct pg_past_repair {
    const char *subject;
    pg_unix_time time;
};

/* Starts as {0}. */
struct pg_memory {
    const char *cluster;
    PG_LIST(struct pg_occurrence) occurrences; /* sorted */
    PG_LIST(struct pg_past_repair) past_repairs;
};

void pg_memory_sort(struct pg_memory *memory);

/* NULL if there is none. */
struct pg_occurrence *pg_memory_occurrence(const struct pg_memory *memory, const char *reason,
                                           const char *node);

#endif
