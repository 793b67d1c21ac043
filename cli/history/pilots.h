/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The pilots in the queue, and whether each is really alive. */
#ifndef PG_CLI_HISTORY_PILOTS_H
#define PG_CLI_HISTORY_PILOTS_H

#include "cli/cli.h"
#include "cli/doctor/snapshot.h"
#include "cli/table.h"
#include "core/config.h"
#include "core/tag.h"

struct pg_pilot_health {
    const char *word;
    bool alive;
    enum pg_colour colour;
};

enum pg_health_id {
    PG_HEALTH_RUNNING,
    PG_HEALTH_EXPIRED, /* and not idle */
    PG_HEALTH_IDLE,
    PG_HEALTH_WAITING,
    PG_HEALTH_BLOCKED,
    PG_HEALTH_HELD,
    PG_HEALTH_ENDING,
    PG_HEALTH_UNREACHABLE,
    PG_HEALTH_ZOMBIE,
    PG_HEALTH_ENDED,
    PG_HEALTH_COUNT
};
extern const struct pg_pilot_health pg_healths[PG_HEALTH_COUNT];

struct pg_pilot {
    const struct pg_queued_job *job;
    struct pg_tag tag; /* with no profile, it may be any pilot that has lost its tag */
    bool tag_is_lost;  /* so only the profile and the captures are known */
    const struct pg_pilot_health *health;
};
typedef PG_LIST(struct pg_pilot) pg_pilots;

/*
 * Those that wait, run or complete. An administrator may overwrite AdminComment, so a job without a
 * tag is looked for in the journal, and then matched against the profiles.
 */
pg_pilots pg_pilots_find(struct pg_pool *pool, struct pg_config *config,
                         const struct pg_snapshot *snapshot, pg_queue jobs);

/* Likewise those that have ended, for as long as Slurm lists them. */
pg_pilots pg_pilots_find_ended(struct pg_pool *pool, struct pg_config *config,
                               const struct pg_snapshot *snapshot, pg_queue jobs);

/* What those make of one job that has no tag; NULL if it is no pilot. */
const struct pg_pilot *pg_pilots_guess(struct pg_pool *pool, struct pg_config *config,
                                       const struct pg_queued_job *job);

/* 0 unless it runs, and all its nodes have found it idle. */
time_t pg_pilot_idle_since(struct pg_pool *pool, const struct pg_pilot *pilot);
/* Does it run, although a credential that it started with has expired? */
bool pg_pilot_has_expired(const struct pg_pilot *pilot, time_t now);

/* Adds slurm_reason, remedy, idle_since, credential_until and credential_expired. */
void pg_pilot_add_json(const struct pg_cli *cli, const struct pg_pilot *pilot, time_t now,
                       json_t *object);

/* Which of the job's nodes looks dead, and why, as a clause; or NULL. */
const char *pg_pilots_dead_node(struct pg_pool *pool, const struct pg_snapshot *snapshot,
                                pg_node_views views, const struct pg_queued_job *job);

#endif
