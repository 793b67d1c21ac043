/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether, and when, a dispatcher should send a source's next pilot. */
#ifndef PG_CLI_SOURCES_RESUBMIT_H
#define PG_CLI_SOURCES_RESUBMIT_H

#include "cli/sources/state.h"

/* The member `resubmit`. `action` is "now", "later", "mend" or "no"; the rest may be NULL or 0. */
json_t *pg_resubmit_json(const struct pg_cli *cli, const char *action, time_t at,
                         const char *reason, const char *fault);

/* After a pilot has ended. `reason` is that of the failure, or NULL if it ended well. */
json_t *pg_resubmit_after(const struct pg_cli *cli, const struct pg_source_state *state,
                          const char *reason, time_t now);

#endif
