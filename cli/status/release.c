/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Is the Slurm that is installed here still of the series that pilotguard was built for? */
#include "cli/status/overview.h"

#include <unistd.h>

#include "slurm/client/installed.h"
#include "slurm/client/slurm_conf.h"

#define LONGEST_ANSWER_MS (5 * PG_SECOND)

void pg_overview_judge_release(struct pg_overview *overview)
{
    struct pg_pool *pool = overview->pool;
    struct pg_error ignored;
    /* Without that file, Slurm's programs would look for a controller to fetch it from. */
    if (access(pg_slurm_conf_path(), R_OK) < 0)
        return;
    uint32_t installed =
        pg_installed_release(pool, "slurmctld", pg_deadline_in(LONGEST_ANSWER_MS), &ignored);
    if (!installed || PG_SAME_SERIES(installed, pg_release_parse(PG_SLURM_RELEASE)))
        return;
    const char *text = pg_format(pool, "%s is installed; build pilotguard for it, not for %s",
                                 pg_release_text(pool, installed), PG_SLURM_RELEASE);
    PG_PUSH(pool, &overview->parts, (struct pg_part){"slurm", PG_ERROR, text});
}
