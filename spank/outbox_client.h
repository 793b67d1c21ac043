/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A launch's use of the node's outbox. A disk that is full or hung never stops the launch. */
#ifndef PG_SPANK_OUTBOX_CLIENT_H
#define PG_SPANK_OUTBOX_CLIENT_H

#include "launch/report.h"
#include "spank/forked_call.h"

struct pg_outbox_client {
    struct pg_forked_call *call; /* which may serve RPCs too */
    bool is_hung;                /* so it is not tried again */
};

/* As in launch/node/outbox_files.h. A failure is logged. */
bool pg_outbox_client_put(struct pg_outbox_client *outbox, const struct pg_report *report);
void pg_outbox_client_remove(struct pg_outbox_client *outbox,
                             const struct pg_launch_message *message);
/* False only if the report is certainly gone. */
bool pg_outbox_client_may_hold(struct pg_outbox_client *outbox,
                               const struct pg_launch_message *message);

void pg_outbox_client_note_start(struct pg_outbox_client *outbox, const struct pg_report *report,
                                 bool sync);
bool pg_outbox_client_knows_start(struct pg_outbox_client *outbox, const struct pg_report *report);

void pg_outbox_client_prune(struct pg_outbox_client *outbox);

#endif
