/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the doctor remembers between looks, since Slurm does not say how long a state has lasted. */
#ifndef PG_CLI_DOCTOR_MEMORY_H
#define PG_CLI_DOCTOR_MEMORY_H

#include <stdint.h>

#include "base/list.h"

/* One diagnosis watching one node. Times are seconds since the epoch. */
struct pg_sighting {
    const char *reason, *node;
    const char *key; /* tells this occurrence from an earlier one */
    int64_t since;
    bool tried; /* its repair has been made */

    /* For diagnoses that gather signs. */
    uint32_t looks, signs;
    int64_t last_sign;
    const char *address;
};

/* A node, a reservation or the controller, and when the doctor last did something to it. */
struct pg_treatment {
    const char *subject;
    int64_t time;
};

/* Starts as {0}. */
struct pg_memory {
    const char *cluster;
    PG_LIST(struct pg_sighting) sightings; /* sorted */
    PG_LIST(struct pg_treatment) treatments;
};

void pg_memory_sort(struct pg_memory *memory);

/* NULL if there is none. */
struct pg_sighting *pg_memory_sighting(const struct pg_memory *memory, const char *reason,
                                       const char *node);

#endif
