/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard list: the pilots in the queue, and whether each is really alive. */

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/history/history.h"
#include "cli/history/pilots.h"
#include "core/profile.h"
#include "os/accounts.h"
#include "slurm/client/controller.h"

static const struct pg_option options[] = {
    {"profile", "NAME", "Only the pilots of this profile"},
    {"capture", "KEY=VALUE", "Only those with this capture, such as site=STFC; may be repeated"},
    {"user", "USER", "Only this user's"},
    {"alive", NULL, "Only the live ones, and exit 1 if there is none"},
    {"ended", NULL, "Those that have just ended, and how, in place of the others"},
    {0},
};

static const struct pg_reason no_live_pilot = {
    .name = "no-live-pilot", .remedy = "Submit one; without --alive the dead ones are listed."};

struct filter {
    const struct pg_config *config;
    const char *profile;
    pg_pairs captures;
    const struct pg_user *user;
    bool alive, ended;
};

static bool read_filter(struct pg_cli *cli, struct filter *filter)
{
    *filter = (struct filter){.profile = pg_cli_option(cli, "profile"),
                              .alive = pg_cli_option(cli, "alive"),
                              .ended = pg_cli_option(cli, "ended")};
    if (filter->alive && filter->ended)
        return pg_cli_fail(cli, "no pilot is both --alive and --ended");
    pg_strings captures = pg_pairs_get_all(cli->pool, cli->options, "capture");
    PG_EACH (capture, captures) {
        const char *value = strchr(*capture, '=');
        if (!value)
            return pg_cli_fail(cli, "--capture takes KEY=VALUE, not \"%s\"", *capture);
        pg_pairs_add(cli->pool, &filter->captures,
                     pg_copy_bytes(cli->pool, *capture, (size_t)(value - *capture)), value + 1);
    }
    const char *name = pg_cli_option(cli, "user");
    struct pg_user *user = PG_NEW(cli->pool, struct pg_user);
    struct pg_error error;
    filter->user = name ? user : NULL;
    return !name || pg_user_find(cli->pool, name, user, &error) ||
           pg_cli_fail(cli, "%s", error.message);
}

static bool load(struct pg_pool *pool, const struct filter *filter, struct pg_snapshot *snapshot,
                 pg_queue *jobs, struct pg_error *error)
{
    if (!pg_controller_connect(pool, error) ||
        !pg_cluster_settings_load(pool, &snapshot->settings, error))
        return false;
    if (snapshot->settings.hides_jobs && !(filter->user && filter->user->uid == geteuid()))
        return pg_fail(pool, error,
                       "PrivateData hides other users' jobs; name yourself with "
                       "--user, or run this as root or SlurmUser");
    return pg_queue_load(pool, jobs, error) && pg_nodes_load(pool, &snapshot->nodes, error);
}

static bool passes(struct pg_pool *pool, const struct filter *filter, const struct pg_pilot *pilot)
{
    PG_EACH (capture, filter->captures) {
        const struct pg_profile *profile =
            pg_config_profile_or_opt_in(filter->config, pilot->tag.profile);
        const char *value = pg_pairs_get(pilot->tag.captures, capture->key);
        if (!pg_equal(value, capture->value) &&
            !pg_equal(value, pg_profile_capture_value(pool, profile, capture->key, capture->value)))
            return false;
    }
    return (!filter->profile || strcasecmp(filter->profile, pilot->tag.profile) == 0) &&
           (!filter->user || filter->user->uid == pilot->job->user_id) &&
           (!filter->alive || pilot->health->alive);
}

static int by_id(const void *one, const void *other)
{
    return strverscmp(((const struct pg_pilot *)one)->job->label,
                      ((const struct pg_pilot *)other)->job->label);
}

static pg_pilots select_pilots(struct pg_pool *pool, const struct filter *filter, pg_pilots all)
{
    pg_pilots found = {0};
    PG_EACH (pilot, all)
        if (pilot->tag.profile && passes(pool, filter, pilot))
            PG_PUSH(pool, &found, *pilot);
    if (found.count)
        qsort(found.items, found.count, sizeof *found.items, by_id);
    return found;
}

/* A live job of the dispatcher's that may be the pilot that it asks about, or NULL. */
static const struct pg_queued_job *find_doubt(const struct filter *filter, pg_pilots all)
{
    PG_EACH (pilot, all)
        if (!pilot->tag.profile && pilot->health->alive &&
            pilot->job->user_id == (filter->user ? filter->user->uid : geteuid()))
            return pilot->job;
    return NULL;
}

static json_t *pilot_json(const struct pg_cli *cli, const struct pg_pilot *pilot)
{
    const struct pg_queued_job *job = pilot->job;
    json_t *captures = json_object();
    PG_EACH (capture, pilot->tag.captures)
        json_object_set_new(captures, pg_printable(cli->pool, capture->key),
                            pg_cli_string(cli, capture->value));
    return json_pack("{sI so so sI so so so so ss sb sb so}", "job_id", (json_int_t)job->id, "job",
                     pg_cli_string(cli, job->label), "name", pg_cli_string(cli, job->name), "uid",
                     (json_int_t)job->user_id, "profile", pg_cli_string(cli, pilot->tag.profile),
                     "captures", captures, "state", pg_cli_string(cli, job->state), "node",
                     pg_cli_string(cli, pg_empty(job->nodes) ? NULL : job->nodes), "health",
                     pilot->health->word, "alive", pilot->health->alive, "tag_lost",
                     pilot->tag_is_lost, "end_state", pg_cli_string(cli, job->end_state));
}

static void add_row(struct pg_table *table, const struct pg_pilot *pilot)
{
    const struct pg_queued_job *job = pilot->job;
    pg_strings captures = {0};
    PG_EACH (capture, pilot->tag.captures)
        PG_PUSH(table->pool, &captures,
                pg_format(table->pool, "%s=%s", capture->key, capture->value));
    pg_table_add(table, PG_PLAIN, "%s", job->label);
    pg_table_add(table, PG_PLAIN, "%s", pilot->tag.profile);
    pg_table_add(table, PG_PLAIN, "%s", captures.count ? pg_join(table->pool, captures, ",") : "-");
    pg_table_add(table, PG_PLAIN, "%s", job->state);
    pg_table_add(table, PG_PLAIN, "%s", pg_empty(job->nodes) ? "-" : job->nodes);
    pg_table_add(table, pilot->health->colour, "%s (%s%s)", pilot->health->alive ? "yes" : "no",
                 pilot->health->word, pilot->tag_is_lost ? ", tag lost" : "");
}

static void show(struct pg_cli *cli, pg_pilots found)
{
    struct pg_table table = {.pool = cli->pool, .alignment = "<<<<<<"};
    pg_table_titles(&table, "JOB,PROFILE,CAPTURES,STATE,NODE,ALIVE");
    json_t *array = json_array();
    json_object_set_new(cli->result, "pilots", array);
    PG_EACH (pilot, found) {
        if (cli->json)
            json_array_append_new(array, pilot_json(cli, pilot));
        else
            add_row(&table, pilot);
    }
    if (found.count)
        pg_cli_print(cli, "%s", pg_table_text(&table));
}

static void run(struct pg_cli *cli)
{
    struct filter filter;
    struct pg_snapshot snapshot = {.now = time(NULL)};
    pg_queue jobs = {0};
    struct pg_error error;
    pg_strings errors = {0};
    struct pg_config *config = read_filter(cli, &filter) ? pg_history_config(cli, &errors) : NULL;
    if (!config)
        return;
    filter.config = config;
    if (!load(cli->pool, &filter, &snapshot, &jobs, &error)) {
        pg_cli_fail(cli, "%s", error.message);
        return;
    }
    pg_pilots all = filter.ended ? pg_pilots_find_ended(cli->pool, config, &snapshot, jobs)
                                 : pg_pilots_find(cli->pool, config, &snapshot, jobs);
    pg_pilots found = select_pilots(cli->pool, &filter, all);
    const struct pg_queued_job *doubt = find_doubt(&filter, all);
    show(cli, found);
    if (!found.count && filter.alive && doubt)
        pg_cli_fail(cli,
                    "cannot tell if job %s is such a pilot: its AdminComment was set without a tag",
                    doubt->label);
    else if (!found.count && filter.alive)
        pg_cli_report(cli, &(struct pg_finding){.reason = &no_live_pilot,
                                                .severity = PG_ERROR,
                                                .message = "no such pilot is alive",
                                                .remedy = no_live_pilot.remedy});
    else if (!found.count)
        pg_cli_print(cli, "No pilots.\n");
}

const struct pg_command pg_command_list = {
    .name = "list",
    .summary = "Show the pilots in the queue, and whether they are alive",
    .options = options,
    .run = run,
};
