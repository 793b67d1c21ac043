/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The pilots in the queue, and what the worker has done to each. That is saved before it is done,
 * so that all can be undone after a kill, and whatever becomes of the job's AdminComment.
 */
#ifndef PG_JOB_SUBMIT_WORKERS_PILOTS_H
#define PG_JOB_SUBMIT_WORKERS_PILOTS_H

#include <time.h>

#include "base/text.h"
#include "core/tag.h"
#include "slurm/client/queue.h"

/* A setting of a job that we may have replaced: a time, or the hash of a text. */
struct pg_steered_value {
    uint64_t ours; /* 0 while the job has its own */
    /* What it had before the last update, which may not have come about. */
    uint64_t earlier;
    bool is_changing, earlier_was_ours;
};

struct pg_watched_pilot {
    uint32_t id, array_id;
    time_t submitted_at;
    const char *tag; /* with only its source, its mode and its submission */
    bool is_array;   /* the tasks that have yet to get a record of their own */
    bool was_launched, has_left;

    struct pg_steered_value begin, excluded;
    time_t own_begin;         /* 0 unless that lay ahead */
    const char *own_excluded; /* or NULL */
    bool is_delayed;          /* our begin time is the one that back-off gave it at submit */
    bool is_let_go;           /* somebody has ended our wait */
    time_t probe_at;          /* when it was let go as a probe; or 0 */

    /* These are not saved, and last for one look. */
    struct pg_queued_job *job;
    struct pg_tag *read; /* `tag`, with the pause that the job's own shows */
    bool has_tag;
    uint64_t source;
    bool is_waiting;
};
typedef PG_LIST(struct pg_watched_pilot) pg_watched_pilots;

/* The pilots among these jobs, with what `earlier` knows of them. It sorts that. */
pg_watched_pilots pg_watched_pilots_find(struct pg_pool *pool, pg_queue jobs,
                                         pg_watched_pilots earlier, time_t now);

/* Notes that the setting is about to be changed. `next` is 0 for the job's own. */
void pg_steered_value_intend(struct pg_steered_value *setting, uint64_t present, uint64_t next);
uint64_t pg_steered_value_of_text(const char *text);

void pg_watched_pilots_encode(struct pg_text *bytes, pg_watched_pilots pilots);
/* In place. False if the bytes are damaged, or a later release's. */
bool pg_watched_pilots_decode(struct pg_pool *pool, char *bytes, size_t length,
                              pg_watched_pilots *pilots);

#endif
