/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/history/waiting.h"

#include "cli/history/history.h"
#include "cli/sources/exchange.h"
#include "cli/sources/pause_view.h"
#include "cli/sources/state.h"
#include "slurm/client/hostlist.h"

static struct pg_backoff_lists load_table(struct pg_pool *pool, const char *data_dir,
                                          const struct pg_queued_job *job, time_t now)
{
    struct pg_status status;
    struct pg_error ignored;
    struct pg_backoff_lists table = {0};
    struct pg_tag tag;
    if (pg_exchange_load(pool, data_dir, &status, &ignored) &&
        !pg_history_staleness(pool, status.saved_at))
        return status.table;
    if (pg_tag_read(pool, job->admin_comment, &tag))
        pg_pause_add_from_tag(pool, job, &tag, now, &table);
    return table;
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

void pg_waiting_show(struct pg_cli *cli, const char *data_dir, const struct pg_job_history *history)
{
    struct pg_pool *pool = cli->pool;
    const struct pg_queued_job *job = history->job;
    const struct pg_journal_entry *source = history->entries.items;
    if (!job->pending || source->observe)
        return;
    time_t now = time(NULL);
    struct pg_backoff_lists table = load_table(pool, data_dir, job, now);
    struct pg_source_state state = pg_source_state_of(pool, &table, source, now);
    state.avoided = excluded_among(pool, job, state.avoided);
    if (state.pause)
        pg_cli_print(cli, "It waits because its source is %s\n",
                     pg_pause_clause(pool, state.pause));
    else if (state.next_probe && !state.observe)
        show_probing(cli, job, state.next_probe, now);
    if (state.avoided.count)
        pg_cli_print(cli, "It keeps off %s, where its source has just failed.\n",
                     pg_printable(pool, pg_hostlist_format(pool, state.avoided)));
    /* With neither the table nor a pause in the tag, the state is not known. */
    if (!table.version && !state.pause)
        return;
    json_t *object = json_object();
    pg_source_state_add_json(cli, &state, object);
    json_object_set_new(cli->result, "source", object);
}
