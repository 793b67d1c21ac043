/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A node's use of its outbox. A disk that is full or hung is logged, and never stops a launch. */
#ifndef PG_LAUNCH_NODE_OUTBOX_H
#define PG_LAUNCH_NODE_OUTBOX_H

#include <stdatomic.h>

#include "launch/node/io.h"

bool pg_outbox_store(struct pg_io *io, const struct pg_report *report);
void pg_outbox_drop(struct pg_io *io, const struct pg_report *report);
/* False only if the report is certainly gone. */
bool pg_outbox_may_hold(struct pg_io *io, const struct pg_report *report);

/* With `sync`, waits for the disk. */
void pg_outbox_remember_start(struct pg_io *io, const struct pg_report *report, bool sync);
bool pg_outbox_knows_start(struct pg_io *io, const struct pg_report *report);

/* Leaves an empty file of that name. */
void pg_outbox_note(struct pg_io *io, const char *name);

void pg_outbox_tidy(struct pg_io *io);

/* slurmd's sending of what the launches have left. Starts with its io. */
struct pg_outbox_sender {
    struct pg_io *io;
    atomic_bool stopping; /* no further request is begun */
    unsigned failed_rounds;
    pg_deadline prune_at;
};
/* Pauses, and then sends each report once. */
void pg_outbox_send_round(struct pg_outbox_sender *sender);

#endif
