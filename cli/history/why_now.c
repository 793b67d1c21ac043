/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/history/why_now.h"

#include "cli/history/blocked.h"
#include "cli/history/history.h"
#include "cli/history/pilots.h"
#include "cli/sources/exchange.h"
#include "cli/sources/pause_view.h"
#include "cli/sources/resubmit.h"
#include "slurm/client/hostlist.h"

static bool load_table(struct pg_pool *pool, const char *data_dir, struct pg_backoff_lists *table)
{
    struct pg_status status;
    struct pg_error ignored;
    if (!pg_exchange_load(pool, data_dir, &status, &ignored) ||
        pg_history_staleness(pool, status.saved_at))
        return false;
    *table = status.table;
    return true;
}

/* A pilot that could run nowhere else is not kept off them. */
static pg_strings excluded_among(struct pg_pool *pool, const struct pg_queued_job *job,
                                 pg_strings nodes)
{
    pg_strings excluded = {0};
    PG_EACH (node, nodes)
        if (job->excluded_nodes && pg_hostlist_has(job->excluded_nodes, *node))
            PG_PUSH(pool, &excluded, *node);
    return excluded;
}

static void show_probing(struct pg_cli *cli, const struct pg_queued_job *job, time_t next_probe,
                         time_t now)
{
    if (job->eligible <= now)
        pg_cli_print(cli, "Its source is probing after its failures, and it is free to start.\n");
    else
        pg_cli_print(cli,
                     "It waits because its source is probing after its failures: one pilot is "
                     "tried %s%s, and a success lets all go.\n",
                     next_probe > now ? "at " : "now",
                     next_probe > now ? pg_history_time(cli->pool, next_probe) : "");
}

static void show_waiting(struct pg_cli *cli, const struct pg_queued_job *job,
                         struct pg_source_state state, time_t now)
{
    struct pg_pool *pool = cli->pool;
    state.avoided = excluded_among(pool, job, state.avoided);
    if (state.pause)
        pg_cli_print(cli, "It waits because its source is %s\n",
                     pg_pause_clause(pool, state.pause));
    else if (state.next_probe && !state.observe)
        show_probing(cli, job, state.next_probe, now);
    if (state.avoided.count)
        pg_cli_print(cli, "It keeps off %s, where its source has just failed.\n",
                     pg_printable(pool, pg_hostlist_format(pool, state.avoided)));
    if (!pg_source_state_name(&state))
        return;
    json_t *object = json_object();
    pg_source_state_add_json(cli, &state, object);
    json_object_set_new(cli->result, "source", object);
}

static void show_health(struct pg_cli *cli, const struct pg_pilot *pilot, time_t now)
{
    struct pg_pool *pool = cli->pool;
    const struct pg_queued_job *job = pilot->job;
    const char *remedy = pg_blocked_remedy(job);
    time_t idle_since = pg_pilot_idle_since(pool, pilot);
    if (job->reason && !pg_equal(job->reason, "None"))
        pg_cli_print(cli, "Slurm's reason is %s.\n",
                     pg_printable(pool, job->reason_detail ? job->reason_detail : job->reason));
    if (remedy)
        pg_cli_print(cli, "It is %s: it cannot start as things stand.\n  %s\n",
                     pg_healths[job->held ? PG_HEALTH_HELD : PG_HEALTH_BLOCKED].word, remedy);
    if (idle_since)
        pg_cli_print(cli, "It is idle: it has used next to no processor since %s.\n",
                     pg_history_time(pool, idle_since));
    if (pg_pilot_has_expired(pilot, now))
        pg_cli_print(cli, "A credential that it started with expired at %s.\n",
                     pg_history_time(pool, (time_t)pilot->tag.credential_until));
    pg_pilot_add_json(cli, pilot, now, cli->result);
}

/* A refused step or update, and what observe mode let pass, did not end it. */
static const char *reason_of_end(const struct pg_job_history *history)
{
    const char *reason = NULL;
    PG_EACH (entry, history->entries)
        if (entry->event == PG_EVENT_LAUNCH)
            reason = entry->outcome == PG_OUTCOME_REFUSED ? entry->reason : NULL;
        else if (entry->reason && (entry->event == PG_EVENT_END || entry->event == PG_EVENT_LEFT))
            reason = entry->reason;
    return reason;
}

static json_t *resubmit_json(const struct pg_cli *cli, const struct pg_job_history *history,
                             const struct pg_source_state *state, time_t now)
{
    const struct pg_queued_job *job = history->job;
    const struct pg_reason *reason = pg_reason_named(reason_of_end(history));
    if (job && (job->pending || job->active)) {
        enum pg_health_id health = job->active ? PG_HEALTH_RUNNING : PG_HEALTH_WAITING;
        if (job->held || pg_blocked_remedy(job))
            health = job->held ? PG_HEALTH_HELD : PG_HEALTH_BLOCKED;
        return pg_resubmit_json(cli, "no", 0, pg_healths[health].word, NULL);
    }
    /* Slurm started the same job twice, which says nothing against a new one. */
    if (reason && reason->exit_code == PG_EXIT_FORBIDDEN &&
        reason != &pg_reasons[PG_ALREADY_STARTED])
        return pg_resubmit_json(cli, "no", 0, reason->name, "job");
    return pg_resubmit_after(cli, state, reason ? reason->name : NULL, now);
}

void pg_why_show_now(struct pg_cli *cli, const char *data_dir, const struct pg_job_history *history)
{
    struct pg_pool *pool = cli->pool;
    struct pg_pilot pilot = {.job = history->job};
    const struct pg_journal_entry *source = history->entries.items;
    time_t now = time(NULL);
    if (pilot.job) {
        pg_tag_read(pool, pilot.job->admin_comment, &pilot.tag);
        show_health(cli, &pilot, now);
    }
    struct pg_backoff_lists table = {0};
    bool has_table = load_table(pool, data_dir, &table);
    if (!has_table && pilot.tag.profile)
        pg_pause_add_from_tag(pool, pilot.job, &pilot.tag, now, &table);
    struct pg_source_state state = pg_source_state_of(pool, &table, source, now);
    state.is_unknown = !has_table;
    if (pilot.job && pilot.job->pending && !source->observe)
        show_waiting(cli, pilot.job, state, now);
    /* Without slurmctld or accounting, one that has not been seen to end may still run. */
    const struct pg_journal_entry *last = &history->entries.items[history->entries.count - 1];
    bool is_known = pilot.job || last->event == PG_EVENT_LEFT || reason_of_end(history);
    json_object_set_new(cli->result, "resubmit",
                        is_known ? resubmit_json(cli, history, &state, now) : json_null());
}
