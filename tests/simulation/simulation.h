/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Seeded schedules of launches and faults, run through the real code of plugins/launch on both
 * ends. Slurm, the network, the disks and the worker of the checks are models. They assume that a
 * job whose node lost power is not requeued, that Slurm never forgets an allocation whose steps are
 * under way, and that the ledger forgets nothing through age.
 */
#ifndef PG_TESTS_SIMULATION_SIMULATION_H
#define PG_TESTS_SIMULATION_SIMULATION_H

#include <stdbool.h>
#include <stdint.h>

enum sim_safeguard {
    SIM_NO_SAFEGUARD,
    SIM_SAVED_LEDGER,
    SIM_NOTE_OF_START,
    SIM_DELIVERY_BEFORE_END,
    SIM_START_CLAIM,
    SIM_LAUNCH_ID,
    SIM_RANDOM_PAUSES,
    SIM_SUBMIT_ID,
    SIM_CLOCK_LEAD,
    SIM_CONTROL_SINCE,
    SIM_RIVAL,
    SIM_OUTBOX,
    SIM_ASKING_LEDGER,
    SIM_SAFEGUARDS
};

/* Broken promises come first. The rest must happen now and then, or the schedules prove little. */
enum sim_outcome {
    SIM_JOB_STARTED_TWICE,
    SIM_LOCK_STARTED_TWICE,
    SIM_GOOD_PILOT_REFUSED,
    SIM_VERDICT_LOST,
    SIM_VERDICT_COUNTED_TWICE,
    SIM_MARK_ERASED,
    SIM_MARK_MISSING,
    SIM_OTHER_JOB_TAGGED,
    SIM_LEFT_HELD,
    SIM_BROKEN_PROMISES,

    /* The faults that remain. judge.c has their exact conditions. */
    SIM_TWICE_AS_LAUNCH_FORGOTTEN = SIM_BROKEN_PROMISES,
    SIM_TWICE_AS_MARK_FORGOTTEN,
    SIM_TWICE_AS_GRANT_FORGOTTEN,
    SIM_TAGGED_AS_TWIN,

    SIM_STARTED,
    SIM_STARTED_UNANSWERED,
    SIM_RAN_AS_STEP,
    SIM_REFUSED_AS_STARTED,
    SIM_REFUSED_AS_CLAIMED,
    SIM_REFUSED_AS_UNKNOWN,
    SIM_REFUSED_AFTER_GRANT,
    SIM_LOCK_PASSED_ON,
    SIM_FOLLOWED,
    SIM_LOST_ITS_ID,
    SIM_WAS_BLOCKED,
    SIM_WAS_NOT_STORED,
    SIM_OUTCOMES
};

extern const char *const sim_safeguard_names[SIM_SAFEGUARDS];
extern const char *const sim_outcome_names[SIM_OUTCOMES];

struct sim_options {
    uint64_t seed;
    enum sim_safeguard without;
    bool traces; /* prints each event */
};

struct sim_result {
    unsigned outcomes[SIM_OUTCOMES];
    unsigned busiest_second; /* the most requests that the controller served in one */
};

/* A few jobs on a few nodes. The seed chooses them, the configuration and the faults. */
struct sim_result sim_run_schedule(struct sim_options options);

/* Each node launches a short pilot in the same millisecond, and the controller is then gone. */
struct sim_result sim_run_outage(struct sim_options options, unsigned nodes);

bool sim_promises_hold(const struct sim_result *result);

#endif
