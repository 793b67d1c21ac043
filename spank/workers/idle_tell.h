/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What pilotguard-idle says to slurmctld of one pilot on one node. */
#ifndef PG_SPANK_WORKERS_IDLE_TELL_H
#define PG_SPANK_WORKERS_IDLE_TELL_H

#include <sys/types.h>

#include "base/list.h"
#include "os/clock.h"

struct pg_watch {
    /* From the names of its files. */
    uint32_t job_id, user_id;
    const char *node;
    pg_millis period, idle_after, max_idle;
    pg_strings ended_files; /* of steps that are over */
    pid_t stepd;            /* 0 once it has no step here */
    const char *label;      /* for its end: the id of an array's last task stands for them all */

    /* Kept from one run to the next. */
    pg_millis time;
    uint64_t steps;
    pg_deadline measured_at, quiet_since;
    pg_deadline noted_since; /* the quiet_since that its tag tells of, or 0 */
    pg_deadline ask_at;      /* not before this, unless a note must be taken back */
    bool is_left_alone;      /* it is too wide, or heterogeneous */
};

/* Does its tag need a change, or may it have to be ended? */
bool pg_watch_has_news(const struct pg_watch *watch);

enum pg_told {
    PG_TOLD,
    PG_TOLD_NOBODY, /* slurmctld is silent */
    PG_TOLD_END,    /* slurmctld agrees to its end, and its tag has the reason */
};
enum pg_told pg_watch_tell(struct pg_pool *pool, struct pg_watch *watch);

#endif
