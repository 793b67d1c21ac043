/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that exists during one schedule, and what each part of the model offers the others. */
#ifndef PG_TESTS_SIMULATION_WORLD_H
#define PG_TESTS_SIMULATION_WORLD_H

#include <ucontext.h>

#include "base/text.h"
#include "launch/controller/receive.h"
#include "launch/node/outbox.h"
#include "launch/node/step.h"
#include "tests/simulation/simulation.h"

#define SIM_LAUNCH_TIMEOUT_MS (10 * PG_SECOND)
#define SIM_NS_PER_MS 1000000
/* The low bits of each random number that a launch draws are its index, so its reports name it. */
#define SIM_INDEX_MASK 0xffffU

typedef PG_LIST(struct sim_launch *) sim_launches;

/* What Slurm knows of a job. */
struct sim_job_state {
    enum sim_phase {
        SIM_UNKNOWN, /* not yet submitted, or forgotten */
        SIM_PENDING,
        SIM_RUNNING,
        SIM_ENDED,
    } phase;
    uint32_t restarts;
    time_t submit_time;
    const char *comment;
    struct pg_tag tag;
    struct sim_launch *launch, *marked_by;
};

struct sim_lock {
    uint64_t key;
    bool is_counted;
    struct sim_launch *claim; /* in ClaimDir */
    const char *claim_owner;
    sim_launches launches;
    bool grant_was_forgotten;
};

struct sim_job {
    uint32_t id, user_id;
    const char *site;      /* its one capture; NULL for an ordinary job, which only waits */
    struct sim_lock *lock; /* or NULL */
    unsigned steps;        /* of an salloc pilot; 0 for a batch job */
    unsigned requeues;     /* how often its exit code is in RequeueExit */
    pg_millis min_run_time;
    bool may_repeat, observe;
    bool has_old_tag;      /* with no submit-id */
    struct sim_node *node; /* NULL for any */

    const char *submission, *first_comment;
    pg_millis submitted_at;
    struct sim_job_state state, saved;
    struct sim_launch *start_claim; /* in ClaimDir */
    sim_launches launches;
    bool launch_was_forgotten, mark_was_forgotten;
    struct sim_job *heir;                  /* the next job with its id */
    pg_millis first_left_at, last_left_at; /* the queue; 0 if it has not */
};

/* A coroutine on a node, with the table of io through which the real code blocks. */
struct sim_process {
    struct pg_io io;
    struct sim_node *node;
    struct sim_launch *launch; /* NULL for slurmd's sender */
    void (*body)(struct sim_process *process);
    ucontext_t context;
    void *stack;    /* NULL once it has ended */
    unsigned waits; /* that are over; a late wake-up for one of those is dropped */
    struct pg_rpc_reply reply;

    enum {
        SIM_NO_WORKER,
        SIM_OWES_HELLO,
        SIM_OWES_TERMS,
        SIM_OWES_VERDICT,
    } worker;
    pg_pairs request;
    enum pg_queued holder_is_queued;
    const struct sim_launch *asked_of; /* the holder that this is about */
};

struct sim_file {
    const char *name; /* with the verdict, for a report */
    pg_pairs report;
    time_t time;
    struct sim_launch *launch;
    bool is_synced;
};

struct sim_node {
    const char *name;
    unsigned boots;
    pg_millis stopped_until, full_until, hung_until;
    time_t clock_error_s;
    sim_launches launches;
    PG_LIST(struct sim_file) files;
    struct sim_process sender;
};

enum sim_verdict {
    SIM_NO_VERDICT,
    SIM_STARTS,
    SIM_REFUSES,
    SIM_ENDS_EARLY,
    SIM_STEP_REFUSED,
    SIM_VERDICTS
};

/* One step of a job on one node. */
struct sim_launch {
    struct sim_job *job;
    struct sim_node *node;
    uint16_t index;
    bool is_good;           /* its files pass their checks */
    uint32_t restart_count; /* in its environment */
    uint32_t step_id, node_count;
    struct sim_launch *leader; /* on the step's first node, unless this is it */
    struct sim_process process;

    /* What really happened, for the judge alone. */
    enum sim_verdict verdict;
    const char *refusal; /* the text, if it was refused */
    unsigned counted[SIM_VERDICTS];
    pg_millis began_at, ran_at;
    uint64_t granted_in, heard_in; /* the numbers of those messages; 0 for none */
    bool is_over, was_cut_short, ended_early;
    bool has_read_job, is_answered, went_unanswered, was_blocked, was_not_stored;
    bool is_observed, is_off;
    bool has_reserved; /* the job or the lock: by a grant, a claim or a note */
    bool note_was_lost, entry_was_lost, was_heard_unloaded;
    bool left_untagged; /* its last update was refused */
};

struct sim_event {
    pg_millis at;
    uint64_t order;
    void (*run)(void *subject);
    void *subject;
    struct sim_node *node;
    unsigned boots;
};

struct sim_entry {
    struct pg_ledger_entry entry;
    struct sim_launch *launch;
};

struct sim_world {
    struct sim_options options;
    struct sim_result result;
    struct pg_pool pool;
    uint64_t chance, events_made, messages_heard;
    pg_millis now;
    PG_LIST(struct sim_event) events; /* a heap */
    struct sim_process *running;

    PG_LIST(struct sim_node *) nodes;
    PG_LIST(struct sim_job *) jobs;
    sim_launches launches;
    struct sim_lock *lock; /* the one that jobs may race for */
    unsigned racing_percent, old_tag_percent;
    bool has_claim_dir, claimed_warns, unknown_warns;
    enum pg_mode mode; /* the controller's */

    pg_millis faults_end_at;
    unsigned lost_percent, late_percent, doubled_percent, bad_percent;
    pg_millis paused_until, dbd_frozen_until, disk_hung_until, blocked_until, inactive_until;

    bool is_up, save_is_due;
    unsigned crashes;
    PG_LIST(struct sim_job *) by_id; /* the latest job with each, from 1 */
    uint32_t last_id, saved_last_id;
    pg_millis up_since, loaded_at, second;
    unsigned served_in_second;

    struct pg_ledger *ledger;
    bool is_loaded;
    PG_LIST(struct sim_entry) entries;
    size_t filed, inherited; /* how many of them are in the file; and were at the start */
};
extern struct sim_world sim;

/* events.c */
uint64_t sim_random(void);
pg_millis sim_between(pg_millis least, pg_millis most);
bool sim_percent(unsigned percent);
/* An event of a node waits while that is stopped, and is dropped if it crashes. NULL for none. */
void sim_after(pg_millis delay, struct sim_node *node, void (*run)(void *subject), void *subject);
/* False if events are still left at that time. */
bool sim_run_until(pg_millis end);
#define SIM_TRACE(...) (sim.options.traces ? sim_print(__VA_ARGS__) : (void)0)
void sim_print(const char *format, ...) PG_PRINTF(1);

/* process.c */
void sim_process_start(struct sim_process *process, pg_millis delay);
void sim_process_kill(struct sim_process *process);
/* In a process: until the time is up, or sim_process_wake is called with the present `waits`. */
void sim_process_wait(pg_millis longest);
void sim_process_wake(struct sim_process *process, unsigned waits);

/* network.c, disk.c and worker.c have the rest of a process's table. */
struct pg_rpc_reply sim_ask(struct pg_io *io, const struct pg_rpc *rpc, pg_deadline deadline);
bool sim_use_disk(struct pg_io *io, const struct pg_disk_request *request, pg_deadline deadline,
                  struct pg_disk_reply *reply);
bool sim_disk_has_reports(const struct sim_node *node);
void sim_disk_reboot(struct sim_node *node);
bool sim_tell_worker(struct pg_io *io, pg_pairs message, pg_deadline deadline,
                     struct pg_error *error);
bool sim_hear_worker(struct pg_io *io, pg_pairs *message, pg_deadline deadline,
                     struct pg_error *error);

/* launch.c */
void sim_launch_live(struct sim_process *process);
struct sim_launch *sim_launch_of(const struct pg_report *report);

/* slurm.c */
void sim_slurm_submit(struct sim_job *job, pg_millis delay);
bool sim_slurm_answers(void);
struct pg_rpc_reply sim_slurm_serve(const struct pg_rpc *rpc);
/* Tells Slurm that a launch is over, as often as that takes. */
void sim_slurm_complete(struct sim_launch *launch);
void sim_slurm_save(void);
void sim_slurm_stop(bool crashes);
/* While it is down: it will start with no job, and with ids from 1. */
void sim_slurm_wipe(void);
void sim_slurm_start(pg_millis load_time);

/* controller.c */
void sim_controller_start(pg_millis load_time);
void sim_controller_stop(bool crashes);
/* `job` is NULL for a trial submission. */
struct pg_received sim_controller_receive(pg_strings list, const struct sim_job *job);

/* schedule.c */
void sim_submit_some_job(pg_millis delay);

/* faults.c */
void sim_plan_faults(void);

/* judge.c. `writer` is NULL if the update has no report. */
void sim_judge_comment(const struct sim_job *job, const struct sim_launch *writer,
                       const struct pg_tag *next);
void sim_judge(bool is_at_rest);

#endif
