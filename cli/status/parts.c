/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Are the plugins, the configuration and the policy well, and what has the doctor found? */
#include "cli/status/overview.h"

#include <inttypes.h>
#include <unistd.h>

#include "cli/doctor/summary.h"
#include "cli/history/history.h"

/* Longer than a Prolog and a launch's checks take on a sound node. */
#define VERDICT_OVERDUE_S 120
#define MANY_FAILURES 3
#define CROWDED_PERCENT 80 /* of MaxJobCount */
#define FILLER_PERCENT 10  /* of the queue; a source with less is not what fills it */

static void say(struct pg_overview *overview, const char *name, enum pg_severity severity,
                const char *format, ...) PG_PRINTF(4);

static void say(struct pg_overview *overview, const char *name, enum pg_severity severity,
                const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = pg_printable(overview->pool, pg_vformat(overview->pool, format, arguments));
    va_end(arguments);
    PG_PUSH(overview->pool, &overview->parts, (struct pg_part){name, severity, text});
}

static const char *age(const struct pg_overview *overview, time_t time)
{
    return pg_format_duration(overview->pool,
                              (overview->now > time ? overview->now - time : 0) * PG_SECOND);
}

static void judge_controller(struct pg_overview *overview,
                             const struct pg_overview_evidence *evidence)
{
    const char *staleness =
        evidence->status ? pg_history_staleness(overview->pool, evidence->status->saved_at) : NULL;
    if (!evidence->cluster)
        say(overview, "controller", PG_ERROR, "%s", evidence->cluster_error.message);
    else if (!evidence->cluster->has_our_plugin)
        say(overview, "controller", PG_ERROR, "JobSubmitPlugins lacks pilotguard");
    else if (evidence->status_error.message)
        say(overview, "controller", PG_ERROR, "no figures; run `pilotguard check`: %s",
            evidence->status_error.message);
    else if (staleness)
        say(overview, "controller", PG_ERROR, "%s; is DataDir full?", staleness);
    else
        say(overview, "controller", PG_INFO, "the plugin is loaded%s",
            evidence->status || overview->is_own ? "" : "; run this on the controller for more");
}

static void judge_entries(struct pg_overview *overview, const struct pg_overview_evidence *evidence)
{
    if (evidence->journal_error.message)
        say(overview, "journal", PG_WARNING, "events may be missing: %s",
            evidence->journal_error.message);
    if (evidence->accounting_error.message)
        say(overview, "accounting", PG_WARNING, "ended pilots may be missing: %s",
            evidence->accounting_error.message);
}

static void judge_nodes(struct pg_overview *overview, const struct pg_overview_evidence *evidence)
{
    const struct pg_queued_job *unjudged = NULL;
    size_t count = 0;
    PG_EACH (pilot, evidence->pilots) {
        const struct pg_queued_job *job = pilot->job;
        if (job->active && job->is_batch && !pilot->tag_is_lost &&
            pilot->tag.launch == PG_LAUNCH_NONE &&
            overview->now - job->started > VERDICT_OVERDUE_S) {
            unjudged = job;
            count++;
        }
    }
    if (unjudged)
        say(overview, "nodes", PG_WARNING,
            "running pilots with no verdict: %zu; has %s the plugin?", count, unjudged->nodes);
    else if (evidence->cluster)
        say(overview, "nodes", PG_INFO, "no running pilot lacks its verdict");
}

/* At MaxJobCount, Slurm rejects everybody's submissions. */
static void judge_queue(struct pg_overview *overview, const struct pg_overview_evidence *evidence)
{
    struct pg_pool *pool = overview->pool;
    uint64_t most = evidence->cluster ? evidence->cluster->max_job_count : 0;
    if (!most || evidence->jobs * 100 < most * CROWDED_PERCENT)
        return;
    const struct pg_source *largest = NULL;
    PG_EACH (source, overview->sources)
        if (!largest || (*source)->queued > largest->queued)
            largest = *source;
    const char *filler = "";
    if (largest && largest->queued * 100 >= evidence->jobs * FILLER_PERCENT)
        filler = pg_format(
            pool, ", %" PRIu64 " from %s; MaxPilots= limits that", largest->queued,
            pg_history_source(pool, largest->profile, largest->user_id, largest->captures));
    say(overview, "queue", PG_WARNING, "%" PRIu64 " jobs of MaxJobCount=%" PRIu64 "%s",
        evidence->jobs, most, filler);
}

static void judge_config(struct pg_overview *overview, const struct pg_overview_evidence *evidence)
{
    const struct pg_config *config = evidence->config;
    size_t counts[] = {[PG_MODE_OFF] = 0, [PG_MODE_OBSERVE] = 0, [PG_MODE_ENFORCE] = 0};
    PG_EACH (profile, config->profiles)
        counts[profile->mode] += !pg_equal(profile->name, PG_OPT_IN_PROFILE);
    if (evidence->status && evidence->status->health.config_broken)
        say(overview, "configuration", PG_ERROR, "slurmctld cannot use it; run `pilotguard check`");
    else if (access(evidence->config_path, R_OK) < 0)
        say(overview, "configuration", evidence->status ? PG_WARNING : PG_INFO,
            "none on this host");
    else if (evidence->config_errors.count)
        say(overview, "configuration", PG_ERROR, "%s", evidence->config_errors.items[0]);
    else if (config->mode == PG_MODE_OFF)
        say(overview, "configuration", PG_WARNING, "Mode is off");
    else
        say(overview, "configuration", PG_INFO, "profiles: %zu enforced, %zu observed, %zu off",
            counts[PG_MODE_ENFORCE], counts[PG_MODE_OBSERVE], counts[PG_MODE_OFF]);
}

/* False if no call has failed lately. */
static bool judge_calls(struct pg_overview *overview, const char *name,
                        const struct pg_lua_health *health)
{
    uint64_t count = health->recent_failures;
    if (health->skipped)
        say(overview, name, PG_ERROR, "it keeps running away, and is skipped for some jobs");
    else if (count && overview->now - health->failed_at < PG_FAILURES_RECENT_S)
        say(overview, name, count < MANY_FAILURES ? PG_WARNING : PG_ERROR,
            "failed calls: %" PRIu64 ", last %s ago; see slurmctld's log", count,
            age(overview, health->failed_at));
    else
        return false;
    return true;
}

static void judge_policy(struct pg_overview *overview, const struct pg_lua_health *health)
{
    if (health->broken)
        say(overview, "policy", PG_ERROR, "slurmctld cannot use it; run `pilotguard policy lint`");
    else if (judge_calls(overview, "policy", health))
        return;
    else if (health->hash)
        say(overview, "policy", PG_INFO, "loaded %s ago", age(overview, health->loaded_at));
    else
        say(overview, "policy", PG_INFO, "none");
}

static void judge_job_submit_lua(struct pg_overview *overview, const struct pg_health *health)
{
    const char *name = "job_submit.lua";
    if (health->script_in_daemon)
        say(overview, name, PG_ERROR, "it runs inside slurmctld; run `pilotguard check`");
    else if (health->script.broken)
        say(overview, name, PG_ERROR, "it does not load; run `pilotguard check`");
    else if (judge_calls(overview, name, &health->script))
        return;
    else if (health->script_unlisted)
        say(overview, name, PG_WARNING, "it runs, but its line is gone; run `pilotguard check`");
    else if (health->script_is_slurms)
        say(overview, name, PG_INFO, "left to Slurm's own plugin, while that is loaded");
    else if (health->script.hash)
        say(overview, name, PG_INFO, "runs in its worker");
}

static void judge_doctor(struct pg_overview *overview, const char *data_dir)
{
    struct pg_doctor_summary summary;
    pg_strings found = {0};
    if (!pg_doctor_summary_read(overview->pool, data_dir, &summary)) {
        say(overview, "doctor", PG_INFO, "has not run; try `pilotguard doctor`");
        return;
    }
    PG_EACH (count, summary.counts)
        if (count->nodes)
            PG_PUSH(overview->pool, &found,
                    pg_format(overview->pool, "%u %s", count->nodes, count->reason));
    say(overview, "doctor", found.count ? PG_WARNING : PG_INFO, "%s ago it found %s",
        age(overview, summary.time),
        found.count ? pg_join(overview->pool, found, ", ") : "nothing");
}

void pg_overview_judge_parts(struct pg_overview *overview,
                             const struct pg_overview_evidence *evidence)
{
    judge_controller(overview, evidence);
    judge_entries(overview, evidence);
    if (overview->is_own)
        return;
    judge_nodes(overview, evidence);
    judge_queue(overview, evidence);
    judge_config(overview, evidence);
    if (!evidence->status)
        return;
    judge_policy(overview, &evidence->status->health.policy);
    judge_job_submit_lua(overview, &evidence->status->health);
    judge_doctor(overview, evidence->config->data_dir);
}
