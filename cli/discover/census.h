/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Jobs sorted into presets and families as they are read, in a few bytes for each. */
#ifndef PG_CLI_DISCOVER_CENSUS_H
#define PG_CLI_DISCOVER_CENSUS_H

#include "cli/discover/name_shape.h"
#include "cli/discover/presets.h"
#include "cli/history/cost.h"

#define PG_CENSUS_MOST_NAMES 50

/* One user's jobs whose names have one shape. */
struct pg_family {
    uint32_t user_id;
    struct pg_name_shape shape;
    bool has_tasks; /* of a workflow engine's */
    /* The census's own. */
    uint32_t scripts_asked;
    bool has_scripts, scripts_disagree;
    const struct pg_preset *preset_of_scripts;
    struct pg_family *wider; /* that has taken over its jobs, or NULL */
    struct pg_evidence *evidence;
    struct pg_family *next;
};

/* What was seen of one preset's jobs, or else of one family's. */
struct pg_evidence {
    const struct pg_preset *preset;
    const struct pg_family *family;
    pg_ids users;
    uint32_t jobs, requeued, ended_soon;
    uint32_t presumed;     /* jobs given to a preset without the script that it needs */
    uint32_t submissions;  /* an array is one */
    uint32_t current;      /* submissions that are pending, running or under an hour old */
    uint32_t hours;        /* in how many different ones it submitted */
    uint32_t hours_of_day; /* a bit for each */
    uint32_t last_hour;
    struct pg_cost cost;
    PG_LIST(uint16_t) names; /* hashes of the different ones, up to PG_CENSUS_MOST_NAMES */
};
typedef PG_LIST(const struct pg_evidence *) pg_evidence_list;

/* A job's script; "" if it has none, and NULL if it cannot be read. */
typedef const char *pg_script_reader(struct pg_pool *pool, uint32_t job_id);

/* The span ends now. */
struct pg_census *pg_census_create(struct pg_pool *pool, struct pg_span span);

/* Add the queue first: its scripts tell what the same family's jobs in accounting were. */
void pg_census_add_queued(struct pg_census *census, const struct pg_queued_job *job,
                          pg_script_reader *read_script);

/* One run of a job: a requeued job has several. Nothing of `run` is kept. */
void pg_census_add_accounted(struct pg_census *census, const struct pg_queued_job *run,
                             pg_millis used);

struct pg_census_result {
    pg_evidence_list presets; /* those that have jobs, in the configuration's order */
    pg_evidence_list families;
    uint32_t jobs;
    uint32_t unreadable_scripts;
    uint32_t unsorted_jobs; /* whose shapes of name were too many to keep */
};

/* Counts each job once, however often it was added. Call it once. */
struct pg_census_result pg_census_finish(struct pg_census *census);

#endif
