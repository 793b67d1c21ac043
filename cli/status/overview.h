/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that `pilotguard status` shows. */
#ifndef PG_CLI_STATUS_OVERVIEW_H
#define PG_CLI_STATUS_OVERVIEW_H

#include "cli/cli.h"
#include "cli/history/pilots.h"
#include "cli/history/tag_entries.h"
#include "cli/sources/state.h"
#include "store/status.h"

#define PG_OVERVIEW_EVENTS 4
#define PG_OVERVIEW_STARTS 16

/* One line about one part of pilotguard. */
struct pg_part {
    const char *name;
    enum pg_severity severity; /* PG_INFO: all is well, or nothing is known against it */
    const char *text;
};

struct pg_start {
    uint32_t job_id;
    time_t time;
    bool would_be_refused; /* but for observe mode */
};

struct pg_reason_count {
    const char *reason;
    uint32_t count;
};

struct pg_source {
    uint64_t id;
    const char *profile, *captures;
    uint32_t user_id;
    pg_pairs named; /* its captures, unless only the table knows it */
    uint32_t running, waiting;
    uint32_t healths[PG_HEALTH_COUNT];
    uint32_t expired;                              /* the idle ones among them too */
    time_t idle_since;                             /* the earliest */
    const struct pg_queued_job *blocked;           /* one of those, or NULL */
    PG_LIST(struct pg_reason_count) slurm_reasons; /* of those that wait, the commonest first */
    uint64_t queued;     /* as MaxPilots and MaxJobCount count them: each task of an array is one */
    uint64_t max_pilots; /* 0 for no limit */
    struct pg_source_state state;
    /* Its last starts that have not ended badly, the latest first. */
    struct pg_start starts[PG_OVERVIEW_STARTS];
    char reason[PG_BACKOFF_REASON_BYTES]; /* of its last trouble, or "" */
    time_t trouble_at;
    time_t next_begin; /* of the first pilot that waits for back-off, or 0 */
    uint32_t delay_s;  /* that a new pilot would get */
};

/* The last few entries of one kind, each in memory of its own. */
struct pg_latest {
    struct pg_journal_entry entries[PG_OVERVIEW_EVENTS];
    struct pg_pool pools[PG_OVERVIEW_EVENTS];
    size_t count; /* of all that were added */
};

struct pg_overview {
    struct pg_pool *pool;
    time_t now;
    uint32_t user_id; /* whose pilots; or PG_ANY_USER */
    bool is_own;      /* the caller is an ordinary user */
    bool has_table;   /* the controller's, and fresh; without it, no delay is known */
    bool has_journal;
    pg_queue jobs;
    bool has_queue; /* without it, nothing is known of running and waiting pilots */
    PG_LIST(struct pg_part) parts;
    PG_LIST(struct pg_source *) sources; /* those in trouble first */
    pg_journal_entries events;           /* the latest trouble, and starts where there is room */

    /* The controller's; where that cannot be read, only the pauses that tags tell of. */
    struct pg_backoff_lists table;

    /* While it is gathered. */
    void *source_tree;
    struct pg_latest troubles, starts;
};

/* What could be learnt. A pointer is NULL where that failed, and its error says why. */
struct pg_overview_evidence {
    struct pg_config *config;
    const char *config_path;
    pg_strings config_errors;
    const struct pg_cluster_settings *cluster;
    struct pg_error cluster_error;
    const struct pg_status *status; /* without its counters */
    struct pg_error status_error;   /* has no message if this host need not have the file */
    struct pg_error journal_error, accounting_error; /* have a message if entries may be missing */
    pg_pilots pilots;
    uint64_t jobs; /* all that count towards MaxJobCount, which those that have just ended do */
};

/* False, having said why, if there is nothing to show. */
bool pg_overview_gather(struct pg_cli *cli, time_t since, uint32_t user_id,
                        struct pg_overview *overview);

/* sources.c */
bool pg_overview_covers(const struct pg_overview *overview, uint32_t user_id);
void pg_overview_add_entry(const struct pg_journal_entry *entry, void *context);
void pg_overview_add_pilot(struct pg_overview *overview, const struct pg_pilot *pilot);
/* After those: what the table and the configuration say of each source. */
void pg_overview_add_states(struct pg_overview *overview, const struct pg_config *config);
bool pg_source_is_full(const struct pg_source *source);
/* Is it delayed or kept off a node, or was its last news bad? */
bool pg_source_is_failing(const struct pg_source *source);
/* Sorts the sources and the events, and frees what gathering needed. */
void pg_overview_finish(struct pg_overview *overview);

/* parts.c */
void pg_overview_judge_parts(struct pg_overview *overview,
                             const struct pg_overview_evidence *evidence);

/* refusals.c: oldest first. None if the controller does not answer. */
pg_journal_entries pg_overview_ask_refusals(struct pg_pool *pool);

/* release.c: adds a part only if the installed Slurm is of another series. */
void pg_overview_judge_release(struct pg_overview *overview);

/* screen.c */
void pg_overview_print(struct pg_cli *cli, const struct pg_overview *overview, size_t most_sources);
void pg_overview_add_json(struct pg_cli *cli, const struct pg_overview *overview);

#endif
