/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a node writes down before it acts, in a folder of its own. Any of these may hang.
 *
 *   outbox/LAUNCH.MOMENT-VERDICT   a report that the controller has yet to take
 *   started/JOB.UID.NODE           empty: this job has started, and has passed its checks here
 *   watched/...                    empty: a step to measure; see spank/idle_watch.h
 */
#ifndef PG_LAUNCH_NODE_OUTBOX_FILES_H
#define PG_LAUNCH_NODE_OUTBOX_FILES_H

#include <time.h>

#include "base/error.h"
#include "launch/report.h"

#define PG_OUTBOX_WATCHED "watched"
#define PG_OUTBOX_MAX_REPORTS 1000
#define PG_OUTBOX_MAX_STARTS 20000 /* for each user */

/* The two kinds of name, below the folder. A report's stands for either verdict. */
const char *pg_outbox_report_name(struct pg_pool *pool, const struct pg_launch_message *message);
const char *pg_outbox_start_name(struct pg_pool *pool, const struct pg_report *report);

/* Stores or replaces an encoded report, and waits for the disk. Fails if the outbox is full. */
bool pg_outbox_put(struct pg_pool *pool, const char *folder, const char *name, pg_pairs report,
                   struct pg_error *error);
/* Takes a listed name. error->number is 0 for damage, and ENOTSUP for a later release's file. */
bool pg_outbox_read(struct pg_pool *pool, const char *folder, const char *name,
                    struct pg_report *report, struct pg_error *error);
/* The reports that were stored before that time, oldest first. Each name is of one verdict. */
pg_strings pg_outbox_list(struct pg_pool *pool, const char *folder, time_t before);

/* Notes a start, or a step to watch. With `sync`, waits for the disk. */
bool pg_outbox_note_start(struct pg_pool *pool, const char *folder, const char *name, bool sync,
                          struct pg_error *error);

/* For either kind. */
bool pg_outbox_has(struct pg_pool *pool, const char *folder, const char *name);
void pg_outbox_remove(struct pg_pool *pool, const char *folder, const char *name);

/* Removes reports after a week, and starts after 30 days or beyond their limit. */
void pg_outbox_prune(struct pg_pool *pool, const char *folder, time_t now);

/* Those calls as requests, which a fork or a simulation can serve. */
struct pg_disk_request {
    enum pg_disk_operation {
        PG_DISK_PUT,
        PG_DISK_READ,
        PG_DISK_LIST,
        PG_DISK_NOTE,
        PG_DISK_NOTE_AND_SYNC,
        PG_DISK_HAS,
        PG_DISK_REMOVE,
        PG_DISK_PRUNE,
    } operation;
    const char *name;
    pg_pairs report;
    time_t now, least_age_s;
};

struct pg_disk_reply {
    bool is_done; /* or, for PG_DISK_HAS, the file is there */
    struct pg_error error;
    pg_strings names;
    struct pg_report report;
};

struct pg_disk_reply pg_outbox_serve(struct pg_pool *pool, const char *folder,
                                     const struct pg_disk_request *request);

#endif
