/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The real table of sources and the real planner, against a model of Slurm and seeded faults. */
#ifndef PG_TESTS_QUEUE_SIMULATION_H
#define PG_TESTS_QUEUE_SIMULATION_H

#include "base/list.h"

/* How a pilot fails. */
enum ailment {
    SOUND,
    MOUNT_MISSING,
    TOKEN_MISSING,
    TOKEN_EXPIRED,
    SHORT_RUN,     /* under MinRunTime */
    SCRIPT_FAILED, /* under FailedExit=backoff */
};

enum safeguard {
    ALL_SAFEGUARDS,
    NO_LINGERING,
    NO_SAVING_FIRST, /* the worker saves what it has done, and not what it will do */
    NO_TRIAL,        /* an exclusion is taken to fit */
    NO_WORD_OF_STUCK,
    NO_AVOIDING,
    NO_GUARD, /* nothing is learnt, and nothing judged */
};

/* Times are in seconds. Each fault begins and is repaired at a time that the seed gives. */
struct scenario {
    uint64_t seed;
    enum safeguard without;
    unsigned nodes, slots, rack_size;
    unsigned sources, reach; /* each source may use so many nodes in a row */
    unsigned depth;          /* the waiting pilots that each dispatcher keeps */
    unsigned throttle;       /* if not 0, they are an array */
    unsigned run_time, duration;

    unsigned bad_racks, dead_tokens;
    enum ailment of_racks;
    enum ailment of_tokens; /* SOUND for both kinds in turn */
    enum ailment of_a_tenth;
    bool strikes_at_once; /* the faults are there before the first pilot */
    /* The worker is killed at one update in so many, slurmctld once, and comments overwritten. */
    unsigned upsets;
};

struct outcome {
    const char *fault; /* the first broken promise, or NULL */
    unsigned completed, lost_to_nodes, lost_to_tokens, probes, kills;
};

struct outcome simulate_queue(struct pg_pool *pool, struct scenario scenario);

#endif
