/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that exists during one schedule, and what each part of the model offers the others. */
#ifndef PG_TESTS_SIMULATION_WORLD_H
#define PG_TESTS_SIMULATION_WORLD_H

#include "base/text.h"
#include "launch/report.h"
#include "tests/simulation/simulation.h"

#define SIM_LAUNCH_TIMEOUT_MS (10 * PG_SECOND)
#define SIM_REQUEST_TIMEOUT_MS (SIM_LAUNCH_TIMEOUT_MS / 4)
#define SIM_SEND_TIMEOUT_MS (15 * PG_SECOND)

typedef PG_LIST(struct sim_launch *) sim_launches;

/* What Slurm knows of a job. */
struct sim_job_record {
    enum {
        SIM_PENDING,
        SIM_RUNNING,
        SIM_ENDED,
    } state;
    uint32_t restarts;
    const char *comment;
    struct pg_tag tag;
    struct sim_launch *launch, *marked_by;
};

struct sim_lock {
    uint64_t key;
    bool is_counted;
    struct sim_launch *claim; /* in ClaimDir */
    sim_launches launches;
    bool grant_was_forgotten;
};

struct sim_job {
    uint32_t id;
    uint64_t key;
    struct sim_lock *lock; /* or NULL */
    unsigned steps;        /* of an salloc pilot; 0 for a batch job */
    unsigned requeues;     /* how often its exit code is in RequeueExit */
    bool may_repeat;
    struct sim_node *node; /* NULL for any */

    struct sim_job_record record, saved;
    struct sim_launch *start_claim; /* in ClaimDir */
    sim_launches launches;
    bool launch_was_forgotten, mark_was_forgotten;
    pg_millis first_left_at, last_left_at; /* the queue; 0 if it has not */
};

struct sim_report {
    struct sim_launch *launch;
    struct pg_launch_message message;
    struct pg_tag tag;
    pg_millis stored_at;
};

struct sim_response {
    enum {
        SIM_SILENT,
        SIM_SERVED,
        SIM_JOB_FINISHED,
        SIM_WAITS_FOR_DBD,
    } status;
    struct sim_job_record record;
    struct pg_launch_reply reply;
};

/* A process on a node, which makes one request at a time. */
struct sim_caller {
    struct sim_node *node;
    void *owner;
    unsigned finished; /* requests; a response to one of those is dropped */
    void (*on_response)(struct sim_caller *caller);
    struct sim_response response;
    bool went_unanswered; /* ever */

    /* For sim_send. `sent` is spank/report_send.h's pg_sent. */
    struct sim_report report;
    pg_millis deadline;
    void (*on_sent)(void *owner);
    struct sim_sent {
        struct pg_launch_reply reply;
        bool controller_is_up, job_has_ended, tag_is_owed;
    } sent;
};

struct sim_node {
    const char *name;
    unsigned boots;
    pg_millis stopped_until;
    time_t clock_error_s;
    sim_launches launches;

    PG_LIST(struct sim_report) outbox;
    struct sim_caller sender; /* slurmd's thread */
    bool sender_is_due, round_failed;
    unsigned failed_rounds;
    size_t next_report;
};

enum sim_verdict {
    SIM_NO_VERDICT,
    SIM_STARTS,
    SIM_REFUSES,
    SIM_ENDS_EARLY,
    SIM_VERDICTS
};

struct sim_launch {
    struct sim_job *job;
    struct sim_node *node;
    uint64_t id;
    bool is_good;           /* its files pass their checks */
    uint32_t restart_count; /* in its environment */

    struct sim_caller caller;
    struct pg_admission admission;
    struct sim_job_record record;
    struct pg_tag tag;
    bool has_record, record_is_fresh, job_has_ended, is_unanswered, report_is_owed;
    enum pg_obstacle found_by_checks;
    pg_millis deadline;
    unsigned failures;
    bool is_short, is_noted, note_is_synced;

    /* What really happened, for the judge alone. */
    enum sim_verdict verdict;
    unsigned counted[SIM_VERDICTS];
    pg_millis began_at, ran_at;
    uint64_t granted_in, heard_in; /* the numbers of those messages; 0 for none */
    bool is_over, was_cut_short, ended_early;
    bool has_reserved; /* the job or the lock: by a grant, a claim or a note */
    bool note_was_lost, entry_was_lost, was_heard_unloaded;
    bool left_untagged; /* step_end.c let go at its limit */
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

    PG_LIST(struct sim_node *) nodes;
    PG_LIST(struct sim_job *) jobs;
    bool has_claim_dir, claimed_warns, unknown_warns;
    enum pg_mode mode; /* the controller's */

    pg_millis faults_end_at;
    unsigned lost_percent, late_percent, doubled_percent, bad_percent;
    pg_millis paused_until, dbd_frozen_until, disk_hung_until;

    bool is_up, save_is_due;
    unsigned crashes;
    pg_millis up_since, loaded_at, second;
    unsigned served_in_second;
    struct pg_ledger *record;
    bool is_loaded;
    PG_LIST(struct sim_entry) entries;
    size_t filed, inherited; /* how many of them are in the file; and were at the start */
};
extern struct sim_world sim;

/* events.c */
uint64_t sim_random(void);
pg_millis sim_between(pg_millis least, pg_millis most);
bool sim_percent(unsigned percent);
pg_millis sim_retry_pause(unsigned failures);
/* An event of a node waits while that is stopped, and is dropped if it crashes. NULL for none. */
void sim_after(pg_millis delay, struct sim_node *node, void (*run)(void *subject), void *subject);
/* False if events are still left at that time. */
bool sim_run_until(pg_millis end);
#define SIM_TRACE(...) (sim.options.traces ? sim_print(__VA_ARGS__) : (void)0)
void sim_print(const char *format, ...) PG_PRINTF(1);

/* network.c */
struct sim_request {
    enum {
        SIM_LOAD,
        SIM_UPDATE,
        SIM_TRIAL,
    } kind;
    struct sim_job *job;
    struct sim_report report;
    const char *comment;
};
void sim_request(struct sim_caller *caller, struct sim_request request, pg_millis deadline,
                 void (*on_response)(struct sim_caller *caller));
void sim_load(struct sim_caller *caller, struct sim_job *job, pg_millis deadline,
              void (*on_response)(struct sim_caller *caller));

/* slurm.c */
void sim_slurm_submit(struct sim_job *job, bool observe, pg_millis delay);
bool sim_slurm_answers(void);
struct sim_response sim_slurm_serve(const struct sim_request *request);
/* Tells Slurm that a launch is over, as often as that takes. */
void sim_slurm_complete(struct sim_launch *launch);
void sim_slurm_save(void);
void sim_slurm_stop(bool crashes);
void sim_slurm_start(pg_millis load_time);

/* controller.c */
void sim_controller_start(pg_millis load_time);
void sim_controller_stop(bool crashes);
struct pg_launch_heard sim_controller_hear(const struct sim_report *report);

/* report_send.c. `record` is NULL if it must be read first. */
void sim_send(struct sim_caller *caller, const struct sim_job_record *record, pg_millis deadline,
              void (*on_sent)(void *owner));
bool sim_is_settled(struct sim_sent sent);

/* outbox.c */
void sim_outbox_put(const struct sim_report *report);
bool sim_outbox_has(const struct sim_report *report);
void sim_outbox_remove(const struct sim_report *report);
bool sim_outbox_knows_start(const struct sim_launch *launch);
void sim_outbox_reboot(struct sim_node *node);

/* checks.c, admit.c and step_end.c, which a launch goes through in that order */
void sim_launch_begin(void *subject);
void sim_admit(struct sim_launch *launch);
void sim_run_as_step(struct sim_launch *launch);
void sim_run_task(struct sim_launch *launch);
/* Brings the caller's report and its tag into line with the admission. */
void sim_update_report(struct sim_launch *launch);

/* faults.c */
void sim_plan_faults(void);

/* judge.c */
void sim_judge_comment(const struct sim_job *job, const struct pg_tag *next);
void sim_judge(bool is_at_rest);

#endif
