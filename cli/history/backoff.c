/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard backoff: the sources whose pilots keep failing, and a way to clear one. */

#include <inttypes.h>
#include <strings.h>

#include "cli/commands.h"
#include "cli/history/history.h"
#include "cli/table.h"
#include "core/tag.h"
#include "os/clock.h"
#include "slurm/client/controller.h"
#include "slurm/client/pending_job.h"
#include "store/status.h"

#define LONGEST_WAIT_MS (10 * PG_SECOND)

static const struct pg_reason status_old = {
    .name = "status-old",
    .remedy = "See that slurmctld runs with the plugin, and that DataDir has room."};

/* Leaves in status->table.sources only those that are failing now. */
static bool load(struct pg_cli *cli, const char *data_dir, struct pg_status *status)
{
    struct pg_counters counters = {0};
    struct pg_error error;
    *status = (struct pg_status){.counters = &counters};
    bool loaded = pg_status_load(cli->pool, data_dir, status, &error);
    pg_pool_clear(&counters.pool);
    status->counters = NULL;

    size_t kept = 0;
    PG_EACH (source, status->table.sources) {
        if (source->failures && source->forget_at > time(NULL))
            status->table.sources.items[kept++] = *source;
    }
    status->table.sources.count = kept;
    return loaded || pg_cli_fail(cli, "%s", pg_history_advice(cli->pool, &error));
}

static const char *short_id(struct pg_pool *pool, uint64_t id)
{
    return pg_format(pool, "%08" PRIx32, (uint32_t)id);
}

static json_t *source_json(const struct pg_cli *cli, const struct pg_backoff_source *source)
{
    return json_pack(
        "{ss so so so ss sI sI so so sI sI}", "id", short_id(cli->pool, source->id), "profile",
        pg_cli_string(cli, source->profile), "user",
        pg_cli_string(cli, pg_history_user(cli->pool, source->user_id)), "captures",
        pg_cli_string(cli, source->captures), "mode", source->observe ? "observe" : "enforce",
        "failures", (json_int_t)source->failures, "delay", (json_int_t)source->delay_s, "reason",
        pg_cli_string(cli, source->reason), "node", pg_cli_string(cli, source->node), "last_job",
        (json_int_t)source->failed_job, "last_time", (json_int_t)source->failed_at);
}

static void add_row(struct pg_table *table, const struct pg_backoff_source *source)
{
    struct pg_pool *pool = table->pool;
    pg_table_add(table, PG_PLAIN, "%s", short_id(pool, source->id));
    pg_table_add(table, PG_PLAIN, "%s",
                 pg_history_source(pool, source->profile, source->user_id, source->captures));
    pg_table_add(table, PG_PLAIN, "%" PRIu32, source->failures);
    if (source->delay_s)
        pg_table_add(table, source->observe ? PG_YELLOW : PG_RED, "%s%s",
                     pg_format_duration(pool, source->delay_s * PG_SECOND),
                     source->observe ? " if enforced" : "");
    else
        pg_table_add(table, PG_PLAIN, "none yet");
    pg_table_add(table, PG_PLAIN, "%s, job %" PRIu32 " on %s", source->reason, source->failed_job,
                 source->node);
}

static void list(struct pg_cli *cli, const struct pg_status *status)
{
    struct pg_table table = {.pool = cli->pool, .alignment = "<<><<"};
    json_t *sources = json_array();
    const char *staleness = pg_history_staleness(cli->pool, status->saved_at);
    if (staleness)
        pg_cli_report(cli, &(struct pg_finding){
                               .reason = &status_old,
                               .severity = PG_WARNING,
                               .message = pg_concat(cli->pool, "this table is old: ", staleness),
                               .remedy = status_old.remedy});
    json_object_set_new(cli->result, "saved_at", json_integer(status->saved_at));
    pg_table_titles(&table, "ID,SOURCE,FAILURES,DELAY,LAST");
    PG_EACH (source, status->table.sources) {
        add_row(&table, source);
        json_array_append_new(sources, source_json(cli, source));
    }
    json_object_set_new(cli->result, "sources", sources);
    pg_cli_print(cli, "%s",
                 status->table.sources.count ? pg_table_text(&table) : "No source is failing.\n");
}

static bool is_meant(struct pg_pool *pool, const char *which, const char *profile, uint64_t id)
{
    return pg_equal(which, "all") || strcasecmp(which, profile) == 0 ||
           strcasecmp(which, short_id(pool, id)) == 0;
}

static bool await_controller(struct pg_cli *cli, const char *data_dir)
{
    pg_deadline deadline = pg_deadline_in(LONGEST_WAIT_MS);
    while (pg_status_read_requests(cli->pool, data_dir).count)
        if (!pg_deadline_pause(deadline, 50))
            return pg_cli_fail(cli, "slurmctld has not taken the request; it will once it runs");
    return true;
}

/* A begin time that somebody has changed since is no longer ours. */
static bool waits_for_backoff(const struct pg_queued_job *job, const struct pg_tag *tag)
{
    return job->pending && job->eligible > time(NULL) &&
           (uint64_t)job->eligible == tag->wait.backoff_until;
}

/* Returns how many pilots it released. */
static size_t release(struct pg_cli *cli, const char *which)
{
    struct pg_pool *pool = cli->pool;
    struct pg_error error;
    pg_queue queue = {0};
    json_t *released = json_array();
    json_object_set_new(cli->result, "released", released);
    if (!pg_controller_connect(pool, &error) || !pg_queue_load(pool, &queue, &error))
        pg_cli_fail(cli, "no waiting pilot was released: %s", error.message);
    PG_EACH (job, queue) {
        struct pg_tag tag;
        if (!pg_tag_read(pool, job->admin_comment, &tag) || !waits_for_backoff(job, &tag))
            continue;
        struct pg_journal_entry source = {
            .profile = tag.profile, .user_id = job->user_id, .captures = tag.captures};
        if (!is_meant(pool, which, tag.profile, pg_backoff_id(&source)))
            continue;
        if (pg_pending_job_change(
                pool, job,
                &(struct pg_job_changes){true, .begin = (pg_unix_time)tag.wait.own_begin}, &error))
            json_array_append_new(released, pg_cli_string(cli, job->label));
        else
            pg_cli_fail(cli, "%s", error.message);
    }
    return json_array_size(released);
}

static void clear(struct pg_cli *cli, const char *data_dir, const struct pg_status *status,
                  const char *which)
{
    json_t *cleared = json_array();
    json_object_set_new(cli->result, "cleared", cleared);
    PG_EACH (source, status->table.sources) {
        struct pg_error error;
        if (!is_meant(cli->pool, which, source->profile, source->id))
            continue;
        if (!pg_status_ask(cli->pool, data_dir, &(struct pg_status_request){.clear = source->id},
                           &error)) {
            pg_cli_fail(cli, "%s", pg_history_advice(cli->pool, &error));
            return;
        }
        json_array_append_new(cleared, source_json(cli, source));
    }

    if (!await_controller(cli, data_dir))
        return;
    size_t sources = json_array_size(cleared);
    size_t pilots = release(cli, which);
    if (!sources && !pilots && !pg_equal(which, "all"))
        pg_cli_fail(cli, "no failing source has the id or profile \"%s\"; see `pilotguard backoff`",
                    which);
    else
        pg_cli_print(cli, "Cleared %zu source%s, and released %zu waiting pilot%s.\n", sources,
                     sources == 1 ? "" : "s", pilots, pilots == 1 ? "" : "s");
}

static void run(struct pg_cli *cli)
{
    const char *data_dir = pg_history_folder(cli);
    const char *which = pg_cli_option(cli, "clear");
    struct pg_status status;
    if (!data_dir || !load(cli, data_dir, &status))
        return;
    if (which)
        clear(cli, data_dir, &status, which);
    else
        list(cli, &status);
}

const struct pg_command pg_command_backoff = {
    .name = "backoff",
    .summary = "List the sources whose pilots keep failing, or clear one",
    .options =
        (const struct pg_option[]){
            {"clear", "ID|PROFILE|all", "Forget their failures, and release their waiting pilots"},
            {0},
        },
    .run = run,
};
