/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the parts of the queue's simulation share. */
#ifndef PG_TESTS_QUEUE_SIMULATION_WORLD_H
#define PG_TESTS_QUEUE_SIMULATION_WORLD_H

#include "job_submit/workers/plan.h"
#include "queue_simulation.h"

#define EPOCH 1700000000
#define TICK_MS 250
#define BACKOFF_MAX_S 600
#define MIN_RUN_TIME_S 15
#define FIRST_USER 1000

struct trouble {
    enum ailment ailment;
    time_t from, until;
};

struct node {
    const char *name;
    unsigned used;
    struct trouble trouble;
    bool is_used_again; /* since its repair */
};

/* A hostlist, and which of one source's nodes it holds. */
struct exclusion {
    const char *text;
    bool *has;
    bool has_all;
};

enum phase {
    PENDING,
    CHECKING,
    RUNNING,
    LINGERING,
    ENDED
};

struct job {
    struct pg_queued_job shown;
    const struct exclusion *excluded, *own_excluded;
    time_t own_begin;
    uint64_t submission;
    enum phase phase;
    pg_millis phase_ends;
    unsigned place; /* of its node, among its source's */
    enum ailment ailment;
    bool is_probe; /* it started while its source was probing, and the queue had heeded that */
    bool is_known; /* to the worker's file */
};

/* Each source has a user of its own. */
struct source {
    struct pg_journal_entry entry;
    uint64_t id;
    struct node *nodes;
    struct trouble token;
    PG_LIST(struct job *) jobs;
    PG_LIST(struct exclusion *) exclusions;
    unsigned running;
    bool has_failed;
    unsigned *lost_on, lost_to_token, probes;

    /* The worker's. */
    struct pg_pool file_pool;
    struct pg_text file;
    pg_fits fits;
    uint64_t digest;
    time_t look_at;
};

struct world {
    struct pg_pool *pool;
    struct scenario scenario;
    struct outcome outcome;
    uint64_t chance;
    pg_millis clock;
    time_t now;
    struct node *nodes;
    struct source *sources;
    uint32_t next_id;

    struct pg_config *config;
    struct pg_profile *profile;
    struct pg_backoff *table;
    uint64_t next_submission;
    bool has_restarted;

    struct pg_pool told_pool;
    struct pg_backoff_lists told; /* the worker's copy of the table */
    bool is_told;
};

/* scenario.c */
unsigned chance_below(struct world *world, unsigned bound);
bool is_troubled(const struct world *world, struct trouble trouble);

/* slurm.c */
void slurm_pass_time(struct world *world, pg_millis time);
const struct exclusion *slurm_exclusion(struct world *world, struct source *source,
                                        const char *text);
struct job *slurm_add_job(struct world *world, struct source *source, struct job job);
struct job *slurm_split(struct world *world, struct source *source, struct job *array);

/* hooks.c */
void hooks_submit(struct world *world, struct source *source, unsigned tasks);
void hooks_report(struct world *world, struct source *source, const struct job *job,
                  enum pg_event event);
bool hooks_is_probing(struct world *world, const struct source *source);
struct pg_backoff_lists hooks_send_table(struct world *world, struct pg_pool *pool);
void hooks_restart(struct world *world);

/* worker.c */
void worker_step(struct world *world);

/* judge.c */
void judge_start(struct world *world, struct source *source, const struct job *job);
void judge_failure(struct world *world, struct source *source, const struct job *job);
void judge_update(struct world *world, const struct source *source, const struct job *job);
void judge_look(struct world *world, const struct source *source);
void judge_end(struct world *world);

#endif
