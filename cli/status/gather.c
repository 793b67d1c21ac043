/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading what this user, on this host, can: the queue, the controller's files, or else tags. */
#include "cli/status/overview.h"

#include <errno.h>
#include <unistd.h>

#include "cli/history/history.h"
#include "cli/history/journal_read.h"
#include "cli/sources/exchange.h"
#include "cli/sources/pause_view.h"
#include "cli/this_host.h"
#include "slurm/client/accounting.h"
#include "slurm/client/controller.h"
#include "store/user_journal.h"

static bool load_queue(struct pg_overview *overview, struct pg_snapshot *snapshot, pg_queue *jobs,
                       struct pg_error *error)
{
    struct pg_pool *pool = overview->pool;
    if (!pg_controller_connect(pool, error) ||
        !pg_cluster_settings_load(pool, &snapshot->settings, error))
        return false;
    overview->is_own =
        overview->is_own && !snapshot->settings.trusts_us && !pg_history_is_operator(pool);
    struct pg_error hidden; /* as by PrivateData; every node then counts as alive */
    pg_nodes_load(pool, &snapshot->nodes, &hidden);
    if (!overview->is_own)
        return pg_queue_load(pool, jobs, error);
    return pg_queue_load_user(pool, overview->user_id == PG_ANY_USER ? getuid() : overview->user_id,
                              jobs, error);
}

static int by_time(const void *first, const void *second)
{
    const struct pg_journal_entry *one = first;
    const struct pg_journal_entry *other = second;
    if (one->time != other->time)
        return one->time < other->time ? -1 : 1;
    return one->job_id != other->job_id
               ? (one->job_id > other->job_id) - (one->job_id < other->job_id)
               : (int)one->event - (int)other->event;
}

static bool has_job(pg_journal_entries entries, uint32_t job_id)
{
    PG_EACH (entry, entries)
        if (entry->job_id == job_id)
            return true;
    return false;
}

/*
 * A job leaves the queue minutes after its end, so those are looked up in accounting too. The
 * controller knows more of a refusal than its tag, and a rejection has none. But a plugin ahead of
 * ours would take that question for a job, and might log it or count it against the user.
 */
static void add_tags(struct pg_overview *overview, struct pg_overview_evidence *evidence,
                     pg_queue jobs, time_t since)
{
    struct pg_pool *pool = overview->pool;
    struct pg_error error;
    pg_journal_entries told = {0};
    pg_journal_entries entries = {0};
    if (evidence->cluster->our_plugin_is_first && pg_overview_covers(overview, geteuid()))
        told = pg_overview_ask_refusals(pool);
    if (!pg_accounting_load_user(pool, overview->user_id, since, &jobs, &error))
        evidence->accounting_error = error;
    PG_EACH (job, jobs) {
        struct pg_tag tag;
        if (!pg_tag_read(pool, job->admin_comment, &tag) ||
            (tag.launch == PG_LAUNCH_REFUSED && has_job(told, job->id)))
            continue;
        pg_tag_entries_of_launch(pool, job, &tag, &entries);
        pg_tag_entries_of_idleness(pool, job, &tag, &entries);
    }
    PG_SORT(entries, by_time);
    /* The controller forgets the oldest first, so within one second what it told is later. */
    for (size_t own = 0, next = 0; own < entries.count || next < told.count;) {
        bool is_told = next < told.count &&
                       (own == entries.count || told.items[next].time < entries.items[own].time);
        const struct pg_journal_entry *entry =
            is_told ? &told.items[next++] : &entries.items[own++];
        if (entry->time >= since && (is_told || own == 1 || by_time(entry - 1, entry)))
            pg_overview_add_entry(entry, overview);
    }
}

/* A backup that has never had control has saved nothing. */
static bool is_on_primary_controller(struct pg_pool *pool)
{
    const char *path = pg_slurm_conf_path();
    pg_slurm_conf conf = {0};
    struct pg_error ignored;
    return pg_slurm_conf_read(pool, path, &conf, &ignored) &&
           !pg_slurm_conf_is_cached(pool, path) &&
           pg_this_host_role(pool, conf) == PG_HOST_PRIMARY_CONTROLLER;
}

/* Without the configuration DataDir is only a guess, and an operator may not read it. */
static bool should_have_status(const struct pg_overview *overview,
                               const struct pg_overview_evidence *evidence, int number)
{
    if (number == ENOENT)
        return access(evidence->config_path, R_OK) == 0 && is_on_primary_controller(overview->pool);
    return number != EACCES || !evidence->cluster || evidence->cluster->trusts_us;
}

static void load_status(struct pg_overview *overview, struct pg_overview_evidence *evidence)
{
    struct pg_counters counters = {0};
    struct pg_status *status = PG_NEW(overview->pool, struct pg_status);
    struct pg_error error = {0};
    status->counters = &counters;
    if (pg_status_load(overview->pool, evidence->config->data_dir, status, &error))
        evidence->status = status;
    else if (should_have_status(overview, evidence, error.number))
        evidence->status_error = error;
    overview->has_table =
        evidence->status && !pg_history_staleness(overview->pool, status->saved_at);
    pg_pool_clear(&counters.pool);
    status->counters = NULL;
    pg_exchange_drop_old_pauses(&status->table);
    overview->table = status->table;
    overview->table.pauses.count = 0;
    PG_EACH (pause, status->table.pauses)
        if (pause->user_id == PG_ANY_USER || pg_overview_covers(overview, pause->user_id))
            overview->table.pauses.items[overview->table.pauses.count++] = *pause;
}

static void add_pauses_of_tags(struct pg_overview *overview, pg_queue jobs)
{
    PG_EACH (job, jobs) {
        struct pg_tag tag;
        if (job->pending && pg_overview_covers(overview, job->user_id) &&
            pg_tag_read(overview->pool, job->admin_comment, &tag))
            pg_pause_add_from_tag(overview->pool, job, &tag, overview->now, &overview->table);
    }
}

static void add_pilots(struct pg_overview *overview, struct pg_overview_evidence *evidence,
                       const struct pg_snapshot *snapshot, pg_queue jobs)
{
    evidence->pilots = pg_pilots_find(overview->pool, evidence->config, snapshot, jobs);
    PG_EACH (pilot, evidence->pilots)
        if (pilot->tag.profile && pg_overview_covers(overview, pilot->job->user_id))
            pg_overview_add_pilot(overview, pilot);
    PG_EACH (job, jobs)
        evidence->jobs += job->waiting_tasks ? job->waiting_tasks : 1;
}

/* False, with no error, if there is none that the caller may read. */
static bool read_journal(struct pg_overview *overview, struct pg_overview_evidence *evidence,
                         const char *folder, time_t since)
{
    struct pg_journal_query query = {
        .since = since, .visit = pg_overview_add_entry, .context = overview};
    struct pg_error error;
    if (pg_journal_read(overview->pool, folder, &query, &error))
        return true;
    if (error.number != ENOENT && error.number != EACCES)
        evidence->journal_error = error;
    return false;
}

bool pg_overview_gather(struct pg_cli *cli, time_t since, uint32_t user_id,
                        struct pg_overview *overview)
{
    struct pg_pool *pool = cli->pool;
    struct pg_overview_evidence evidence = {.config_path = pg_cli_config_path(cli)};
    evidence.config = pg_history_config(cli, &evidence.config_errors);
    if (!evidence.config)
        return false;
    *overview = (struct pg_overview){.pool = pool, .now = time(NULL), .user_id = user_id};

    const char *data_dir = evidence.config->data_dir;
    overview->has_journal = read_journal(overview, &evidence, data_dir, since);
    overview->is_own = !overview->has_journal && geteuid() != 0;

    struct pg_snapshot snapshot = {.now = overview->now};
    pg_queue jobs = {0};
    overview->has_queue = load_queue(overview, &snapshot, &jobs, &evidence.cluster_error);
    overview->jobs = jobs;
    if (overview->has_queue)
        evidence.cluster = &snapshot.settings;
    if (overview->is_own && user_id == PG_ANY_USER)
        overview->user_id = getuid();
    if (overview->is_own && overview->user_id != getuid() && snapshot.settings.hides_jobs)
        return pg_cli_fail(cli,
                           "PrivateData hides other users' jobs; run this as root or an operator");
    if (!overview->has_journal && overview->user_id == getuid())
        overview->has_journal = read_journal(
            overview, &evidence, pg_user_journal_folder(pool, data_dir, getuid()), since);
    if (!overview->has_journal && evidence.cluster)
        add_tags(overview, &evidence, jobs, since);
    add_pilots(overview, &evidence, &snapshot, jobs);
    if (!overview->is_own)
        load_status(overview, &evidence);
    if (!evidence.status)
        add_pauses_of_tags(overview, jobs);
    pg_overview_add_states(overview, evidence.config);
    pg_overview_judge_release(overview);
    pg_overview_judge_parts(overview, &evidence);
    pg_overview_finish(overview);
    return true;
}
