/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a diagnosis is given, and the case that it makes for one node. */
#ifndef PG_CLI_DOCTOR_CASE_H
#define PG_CLI_DOCTOR_CASE_H

#include "base/units.h"
#include "cli/doctor/memory.h"
#include "cli/doctor/snapshot.h"
#include "core/reason.h"
#include "slurm/client/actions.h"

/* In struct pg_doctor_limits: follow the cluster. */
#define PG_USUAL (-1)

struct pg_doctor_limits {
    pg_seconds grace;    /* how long a state must last to be a finding */
    int64_t most_dead;   /* if more nodes fall silent together, nothing is repaired */
    pg_seconds cooldown; /* between repairs of one thing */
};

/* What one diagnosis makes of one node. */
struct pg_case {
    const struct pg_diagnosis *diagnosis;
    const struct pg_node_view *view;
    struct pg_occurrence occurrence; /* starts as remembered; its key is NULL if it was not */
    bool remember;

    const char *evidence; /* a clause that like nodes share; NULL if there is nothing to report */
    bool due;             /* a finding; until then it is only watched */

    bool repair[PG_ACTION_COUNT];
    pg_strings reservations; /* for PG_ACTION_DROP_MAINT */
    const char *hold;        /* why the repair must not be made, as a clause */
    const char *guests_hold; /* the one that follows from `reservations` alone, or NULL */
    const char *note;        /* a sentence on what the repair leaves undone */

    bool fixed;
    const char *failure; /* of a repair that was made */
};
typedef PG_LIST(struct pg_case) pg_cases;

struct pg_analysis {
    struct pg_pool *pool;
    const struct pg_snapshot *snapshot;
    struct pg_doctor_limits limits; /* none is PG_USUAL */
    pg_node_views views;
    int64_t dead;             /* the most nodes that lately fell silent together, unexplained */
    pg_strings may_have_left; /* silent nodes that a refused connection would explain */
    pg_cases cases;           /* those with evidence, diagnosis by diagnosis */
    struct pg_memory memory;  /* for the next analysis */
};

enum pg_repair_rule {
    PG_NO_REPAIR,
    PG_ON_FIX,
    PG_WHEN_NAMED,
};

struct pg_diagnosis {
    const char *reason;
    enum pg_severity severity;
    enum pg_repair_rule repair_rule;
    void (*examine)(const struct pg_analysis *analysis, struct pg_case *found);
    const char *advice; /* a sentence for the person who reads the finding, or NULL */
};

/* How long ago it was first seen. */
pg_seconds pg_case_age(const struct pg_analysis *analysis, const struct pg_case *found);

bool pg_case_has_repair(const struct pg_case *found);

/* What its repair is done to, for the cap and the cooldown: one thing may serve many nodes. */
const char *pg_case_subject(struct pg_pool *pool, const struct pg_case *found);

/* The target of its repair, made on `nodes`. */
struct pg_target pg_case_target(struct pg_pool *pool, const struct pg_case *found,
                                const char *nodes);

#endif
