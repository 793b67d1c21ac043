/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/other_series.h"

#include "base/text.h"
#include "core/verdict.h"
#include "launch/node/checks.h"
#include "launch/node/identify.h"
#include "slurm/daemon.h"
#include "slurm/release.h"

#define REMEDY "Install a pilotguard that was built for this Slurm."

void pg_other_series_warn(struct pg_pool *pool)
{
    pg_daemon_log(PG_LOG_ERROR, pg_format(pool, "PILOTS ARE REFUSED HERE: this plugin %s. " REMEDY,
                                          pg_release_mismatch(pool)));
}

static bool is_enforced_launch(struct pg_guarded_step *guarded)
{
    const struct pg_step *step = guarded->step;
    const struct pg_checks *checks = &guarded->checks;
    bool has_tag = pg_identify_pilot(guarded);
    /* Only a batch job has a copy of its tag, so a step with one is of a script that has started.
     */
    if (step->is_batch ? !has_tag || guarded->tag.observe : has_tag)
        return false;
    pg_checks_open(guarded, !step->is_batch);
    /* Only a step that may be an ordinary job's is spared the wait for a slow worker. */
    if (step->is_batch || step->has_pilot_option)
        pg_checks_await_config(guarded);
    if (step->is_batch)
        return checks->expected_mode != PG_MODE_OFF;
    return checks->has_hello && checks->expected_mode == PG_MODE_ENFORCE &&
           (step->has_pilot_option ||
            (checks->seems_pilot && pg_identify_trigger(step) == PG_TRIGGER_GUESS));
}

struct pg_step_result pg_other_series_judge(struct pg_io *io, const struct pg_step *step)
{
    struct pg_guarded_step guarded = {io->pool, io, step, .began_at = io->date()};
    pg_findings findings = {0};
    guarded.checks.timeout = PG_DEFAULT_LAUNCH_TIMEOUT_MS;
    if (!is_enforced_launch(&guarded))
        return (struct pg_step_result){0};
    const char *why =
        pg_format(io->pool, "the plugin on %s %s", step->node, pg_release_mismatch(io->pool));
    pg_add_finding(io->pool, &findings, PG_CHECK_FAILED, "%s", why)->remedy = REMEDY;
    io->log(PG_LOG_INFO, pg_format(io->pool, "refused job %u: %s", step->job.job_id, why));
    return (struct pg_step_result){PG_EXIT_UNKNOWN,
                                   .text = pg_verdict_text(io->pool, &guarded.tag, findings)};
}
