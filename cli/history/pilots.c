/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/history/pilots.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/history/blocked.h"
#include "cli/history/history.h"
#include "cli/history/journal_read.h"
#include "core/idle.h"
#include "core/profile.h"
#include "slurm/client/hostlist.h"
#include "store/config_load.h"
#include "store/user_journal.h"

const struct pg_pilot_health pg_healths[] = {
    [PG_HEALTH_RUNNING] = {"running", true, PG_GREEN},
    [PG_HEALTH_EXPIRED] = {"expired", true, PG_YELLOW},
    [PG_HEALTH_IDLE] = {"idle", true, PG_YELLOW},
    [PG_HEALTH_WAITING] = {"waiting", true, PG_PLAIN},
    /* Another like it would only wait too. */
    [PG_HEALTH_BLOCKED] = {"blocked", true, PG_RED},
    [PG_HEALTH_HELD] = {"held", false, PG_YELLOW},
    [PG_HEALTH_ENDING] = {"ending", false, PG_PLAIN},
    [PG_HEALTH_UNREACHABLE] = {"unreachable", false, PG_RED},
    [PG_HEALTH_ZOMBIE] = {"zombie", false, PG_RED},
    [PG_HEALTH_ENDED] = {"ended", false, PG_PLAIN},
};

time_t pg_pilot_idle_since(struct pg_pool *pool, const struct pg_pilot *pilot)
{
    const struct pg_queued_job *job = pilot->job;
    if (!job->active || job->is_suspended)
        return 0;
    return pg_idle_of_pilot(pool, &pilot->tag, job->node_count,
                            job->suspended > job->started ? job->suspended : job->started)
        .since;
}

bool pg_pilot_has_expired(const struct pg_pilot *pilot, time_t now)
{
    time_t until = (time_t)pilot->tag.credential_until;
    return pilot->job->active && until > pilot->job->started && until <= now;
}

void pg_pilot_add_json(const struct pg_cli *cli, const struct pg_pilot *pilot, time_t now,
                       json_t *object)
{
    json_object_set_new(object, "slurm_reason", pg_cli_string(cli, pilot->job->reason));
    json_object_set_new(object, "remedy", pg_cli_string(cli, pg_blocked_remedy(pilot->job)));
    json_object_set_new(object, "idle_since",
                        pg_history_time_json(pg_pilot_idle_since(cli->pool, pilot)));
    json_object_set_new(object, "credential_until",
                        pg_history_time_json((time_t)pilot->tag.credential_until));
    json_object_set_new(object, "credential_expired",
                        json_boolean(pg_pilot_has_expired(pilot, now)));
}

const char *pg_pilots_dead_node(struct pg_pool *pool, const struct pg_snapshot *snapshot,
                                pg_node_views views, const struct pg_queued_job *job)
{
    pg_strings names = pg_hostlist_expand(pool, job->nodes);
    PG_EACH (name, names) {
        const struct pg_node_view *view = pg_node_view_named(snapshot, views, *name);
        const char *sign = view ? pg_node_view_sign_of_death(snapshot, view) : NULL;
        if (sign)
            return pg_format(pool, "%s looks dead: %s", *name, sign);
    }
    return NULL;
}

static bool has_ended(const struct pg_queued_job *job)
{
    return !(job->pending || job->active || job->completing);
}

static enum pg_health_id health_of(struct pg_pool *pool, const struct pg_snapshot *snapshot,
                                   pg_node_views views, const struct pg_pilot *pilot)
{
    const struct pg_queued_job *job = pilot->job;
    if (has_ended(job))
        return PG_HEALTH_ENDED;
    if (job->pending && !job->completing) {
        if (job->held)
            return PG_HEALTH_HELD;
        return pg_blocked_remedy(job) ? PG_HEALTH_BLOCKED : PG_HEALTH_WAITING;
    }
    if (pg_pilots_dead_node(pool, snapshot, views, job))
        return job->completing ? PG_HEALTH_ZOMBIE : PG_HEALTH_UNREACHABLE;
    if (job->completing)
        return PG_HEALTH_ENDING;
    if (pg_pilot_idle_since(pool, pilot))
        return PG_HEALTH_IDLE;
    return pg_pilot_has_expired(pilot, snapshot->now) ? PG_HEALTH_EXPIRED : PG_HEALTH_RUNNING;
}

/* Does any profile leave its pilots requeueable? */
static bool leaves_requeue(const struct pg_config *config)
{
    PG_EACH (profile, config->profiles)
        if (profile->mode == PG_MODE_OBSERVE || profile->requeue == PG_REQUEUE_ALLOW)
            return true;
    return false;
}

static void match(struct pg_pool *pool, const struct pg_config *config, struct pg_pilot *pilot)
{
    const struct pg_queued_job *queued = pilot->job;
    struct pg_job job = pg_job_unset();
    job.name = queued->name;
    job.user_id = queued->user_id;
    job.group_id = queued->group_id;
    job.account = queued->account;
    job.partition = queued->partition;
    job.comment = queued->comment;
    job.qos = queued->qos;
    const struct pg_profile *profile = pg_profile_find(pool, config, &job, &pilot->tag.captures);
    if (profile && profile->mode != PG_MODE_OFF)
        pilot->tag.profile = profile->name;
}

/* Can the queue's fields alone show which profile a job matches? */
static bool queue_decides(const struct pg_config *config)
{
    PG_EACH (profile, config->profiles)
        if (profile->match_script.count || profile->match_env.count ||
            (!pg_profile_has_match(profile) && !pg_equal(profile->name, PG_OPT_IN_PROFILE)))
            return false;
    return !config->policy && config->profiles.count > 1;
}

struct search {
    struct pg_pool *pool;
    pg_pilots untagged; /* sorted by job id */
};

static int by_job_id(const void *one, const void *other)
{
    uint32_t left = ((const struct pg_pilot *)one)->job->id;
    uint32_t right = ((const struct pg_pilot *)other)->job->id;
    return (left > right) - (left < right);
}

static void visit_entry(const struct pg_journal_entry *entry, void *context)
{
    struct search *search = context;
    struct pg_pilot key = {.job = &(struct pg_queued_job){.id = entry->job_id}};
    struct pg_pilot *pilot =
        bsearch(&key, search->untagged.items, search->untagged.count, sizeof key, by_job_id);
    if (!pilot || entry->user_id != pilot->job->user_id || entry->time < pilot->job->submitted)
        return;
    struct pg_journal_entry copy = pg_journal_entry_copy(search->pool, entry);
    pilot->tag = (struct pg_tag){.profile = copy.profile, .captures = copy.captures};
}

static void recall(struct pg_pool *pool, const char *data_dir, bool any_may_requeue,
                   pg_pilots untagged)
{
    struct search search = {pool, untagged};
    /* A pilot that has ended may never have been launched. */
    bool are_ended = has_ended(untagged.items->job);
    struct pg_journal_query query = {.containing =
                                         are_ended ? "\"event\":\"left\"" : "\"event\":\"launch\"",
                                     .visit = visit_entry,
                                     .context = &search};
    PG_EACH (pilot, untagged)
        if ((pilot->job->active || are_ended) && (any_may_requeue || !pilot->job->may_requeue) &&
            (!query.since || pilot->job->started < query.since))
            query.since = pilot->job->started;
    if (!query.since)
        return;
    struct pg_error error;
    PG_SORT(untagged, by_job_id);
    if (!pg_journal_read(pool, data_dir, &query, &error) && error.number == EACCES)
        pg_journal_read(pool, pg_user_journal_folder(pool, data_dir, getuid()), &query, &error);
}

static void add_untagged(struct pg_pool *pool, struct pg_config *config, pg_pilots untagged,
                         pg_pilots *found)
{
    pg_strings unknown = {0};
    PG_EACH (profile, config->profiles)
        pg_accounts_resolve(pool, profile, &unknown);
    bool is_decided = queue_decides(config);
    bool any_may_requeue = leaves_requeue(config);
    recall(pool, config->data_dir, any_may_requeue, untagged);
    PG_EACH (pilot, untagged) {
        struct pg_pilot unknown_pilot = {.job = pilot->job, .tag_is_lost = true};
        bool is_recalled = pilot->tag.profile;
        bool looks_overwritten =
            (any_may_requeue || !pilot->job->may_requeue) && !pg_empty(pilot->job->admin_comment);
        if (!is_recalled)
            match(pool, config, pilot);
        if (pilot->tag.profile)
            PG_PUSH(pool, found, *pilot);
        if (looks_overwritten && !is_recalled && !(pilot->tag.profile && is_decided))
            PG_PUSH(pool, found, unknown_pilot);
    }
}

static pg_pilots find(struct pg_pool *pool, struct pg_config *config,
                      const struct pg_snapshot *snapshot, pg_queue jobs, bool wants_ended)
{
    pg_pilots found = {0};
    pg_pilots untagged = {0};
    PG_EACH (job, jobs) {
        struct pg_pilot pilot = {.job = job};
        if (has_ended(job) != wants_ended)
            continue;
        if (pg_tag_read(pool, job->admin_comment, &pilot.tag))
            PG_PUSH(pool, &found, pilot);
        else
            PG_PUSH(pool, &untagged, (struct pg_pilot){.job = job, .tag_is_lost = true});
    }
    if (untagged.count)
        add_untagged(pool, config, untagged, &found);
    pg_node_views views = pg_node_views_of(pool, snapshot);
    PG_EACH (pilot, found)
        pilot->health = &pg_healths[health_of(pool, snapshot, views, pilot)];
    return found;
}

pg_pilots pg_pilots_find(struct pg_pool *pool, struct pg_config *config,
                         const struct pg_snapshot *snapshot, pg_queue jobs)
{
    return find(pool, config, snapshot, jobs, false);
}

pg_pilots pg_pilots_find_ended(struct pg_pool *pool, struct pg_config *config,
                               const struct pg_snapshot *snapshot, pg_queue jobs)
{
    return find(pool, config, snapshot, jobs, true);
}

const struct pg_pilot *pg_pilots_guess(struct pg_pool *pool, struct pg_config *config,
                                       const struct pg_queued_job *job)
{
    pg_pilots found = {0};
    struct pg_pilot pilot = {.job = job, .tag_is_lost = true};
    add_untagged(pool, config, (pg_pilots){&pilot, 1, 1}, &found);
    return found.items;
}
