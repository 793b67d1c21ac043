/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A thread in slurmd that sends what is left in the outbox, and prunes it. */
#ifndef PG_SPANK_OUTBOX_THREAD_H
#define PG_SPANK_OUTBOX_THREAD_H

void pg_outbox_thread_start(void);
/* Returns at once, since slurmd is about to exit: no further request is begun. */
void pg_outbox_thread_stop(void);

#endif
