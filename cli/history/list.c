/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard list: the pilots in the queue, and whether each is really alive. */

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/history/blocked.h"
#include "cli/history/history.h"
#include "cli/history/pilots.h"
#include "core/profile.h"
#include "slurm/client/controller.h"
#include "slurm/client/hostlist.h"

static const struct pg_option options[] = {
    {"profile", "NAME", "Only the pilots of this profile"},
    {"capture", "KEY=VALUE", "Only those with this capture; may be repeated"},
    {"user", "USER", "Only this user's"},
    {"health", "HEALTH,...", "Only those that are so, such as idle or blocked"},
    {"node", "NODES", "Only those that run on one of these nodes"},
    {"ids", NULL, "Print only their ids, for scancel"},
    {"alive", NULL, "Only the live ones, and exit 1 if there is none"},
    {"ended", NULL, "Show those that have just ended instead, and how"},
    {0},
};

static const struct pg_reason no_live_pilot = {
    .name = "no-live-pilot", .remedy = "Submit one; without --alive the dead ones are listed."};

struct filter {
    const struct pg_config *config;
    const char *profile;
    pg_pairs captures;
    uint32_t user_id;
    pg_strings healths, nodes;
    bool alive, ended;
};

static bool read_healths(struct pg_cli *cli, struct filter *filter)
{
    const char *given = pg_cli_option(cli, "health");
    pg_strings words = {0};
    for (size_t i = 0; i < PG_HEALTH_COUNT; i++)
        PG_PUSH(cli->pool, &words, pg_healths[i].word);
    filter->healths = pg_split(cli->pool, given, ',');
    bool are_known = !given || filter->healths.count;
    PG_EACH (word, filter->healths)
        are_known &= pg_strings_have(words, *word);
    filter->ended |= filter->healths.count == 1 &&
                     pg_equal(filter->healths.items[0], pg_healths[PG_HEALTH_ENDED].word);
    return are_known || pg_cli_fail(cli, "--health takes %s; not \"%s\"",
                                    pg_join(cli->pool, words, ", "), given);
}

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
    const char *nodes = pg_cli_option(cli, "node");
    filter->nodes = pg_hostlist_expand(cli->pool, nodes);
    if (nodes && !filter->nodes.count)
        return pg_cli_fail(cli, "--node takes names such as c1 or c[1-4], not \"%s\"", nodes);
    return read_healths(cli, filter) && pg_history_user_option(cli, &filter->user_id);
}

static bool load(struct pg_pool *pool, const struct filter *filter, struct pg_snapshot *snapshot,
                 pg_queue *jobs, struct pg_error *error)
{
    if (!pg_controller_connect(pool, error) ||
        !pg_cluster_settings_load(pool, &snapshot->settings, error))
        return false;
    if (snapshot->settings.hides_jobs && filter->user_id != geteuid() &&
        !pg_history_is_operator(pool))
        return pg_fail(pool, error,
                       "PrivateData hides other users' jobs; name yourself with "
                       "--user, or run this as root or an operator");
    if (!pg_queue_load(pool, jobs, error) || !pg_nodes_load(pool, &snapshot->nodes, error))
        return false;
    PG_EACH (node, filter->nodes)
        if (!pg_nodes_find(snapshot->nodes, *node))
            return pg_fail(pool, error, "Slurm shows no node \"%s\"", *node);
    return true;
}

static bool is_on_one_of(pg_strings nodes, const struct pg_queued_job *job)
{
    struct pg_pool scratch = {0};
    pg_strings own = pg_hostlist_expand(&scratch, job->nodes);
    bool is_on = false;
    PG_EACH (node, own)
        is_on |= pg_strings_have(nodes, *node);
    pg_pool_clear(&scratch);
    return is_on;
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
           (filter->user_id == PG_ANY_USER || filter->user_id == pilot->job->user_id) &&
           (!filter->healths.count || pg_strings_have(filter->healths, pilot->health->word)) &&
           (!filter->nodes.count || is_on_one_of(filter->nodes, pilot->job)) &&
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
    PG_SORT(found, by_id);
    return found;
}

/* A live job of the dispatcher's that may be the pilot that it asks about, or NULL. */
static const struct pg_queued_job *find_doubt(const struct filter *filter, pg_pilots all)
{
    PG_EACH (pilot, all)
        if (!pilot->tag.profile && pilot->health->alive &&
            pilot->job->user_id == (filter->user_id == PG_ANY_USER ? geteuid() : filter->user_id))
            return pilot->job;
    return NULL;
}

static json_t *pilot_json(const struct pg_cli *cli, const struct pg_pilot *pilot, time_t now)
{
    const struct pg_queued_job *job = pilot->job;
    json_t *captures = json_object();
    PG_EACH (capture, pilot->tag.captures)
        json_object_set_new(captures, pg_printable(cli->pool, capture->key),
                            pg_cli_string(cli, capture->value));
    json_t *object =
        json_pack("{sI so so sI so so so so ss sb sb so}", "job_id", (json_int_t)job->id, "job",
                  pg_cli_string(cli, job->label), "name", pg_cli_string(cli, job->name), "uid",
                  (json_int_t)job->user_id, "profile", pg_cli_string(cli, pilot->tag.profile),
                  "captures", captures, "state", pg_cli_string(cli, job->state), "node",
                  pg_cli_string(cli, pg_empty(job->nodes) ? NULL : job->nodes), "health",
                  pilot->health->word, "alive", pilot->health->alive, "tag_lost",
                  pilot->tag_is_lost, "end_state", pg_cli_string(cli, job->end_state));
    pg_pilot_add_json(cli, pilot, now, object);
    return object;
}

static const char *health_text(struct pg_pool *pool, const struct pg_pilot *pilot, time_t now)
{
    bool is_idle = pilot->health == &pg_healths[PG_HEALTH_IDLE];
    return pg_format(pool, "%s (%s%s%s%s%s)", pilot->health->alive ? "yes" : "no",
                     pilot->health->word, is_idle ? " " : "",
                     is_idle ? pg_history_roughly(pool, now - pg_pilot_idle_since(pool, pilot))
                             : "",
                     is_idle && pg_pilot_has_expired(pilot, now) ? ", expired" : "",
                     pilot->tag_is_lost ? ", tag lost" : "");
}

static void add_row(struct pg_table *table, const struct pg_pilot *pilot, time_t now)
{
    struct pg_pool *pool = table->pool;
    const struct pg_queued_job *job = pilot->job;
    const char *captures = pg_journal_entry_captures(
        pool, &(struct pg_journal_entry){.captures = pilot->tag.captures});
    const char *place = job->reason ? pg_format(pool, "(%s)", job->reason) : "-";
    if (table->width) {
        pg_table_add(table, PG_PLAIN, "%s %s%s%s", job->label, pilot->tag.profile,
                     *captures ? " " : "", captures);
    } else {
        pg_table_add(table, PG_PLAIN, "%s", job->label);
        pg_table_add(table, PG_PLAIN, "%s", pilot->tag.profile);
        pg_table_add(table, PG_PLAIN, "%s", *captures ? captures : "-");
    }
    pg_table_add(table, PG_PLAIN, "%s", job->state);
    pg_table_add(
        table, PG_PLAIN, "%s",
        pg_cut_to_width(pool, pg_empty(job->nodes) ? place : job->nodes, table->width * 3 / 8));
    pg_table_add(table, pilot->health->colour, "%s", health_text(pool, pilot, now));
}

/* With a width, the first three columns are one, which can have a line of its own. */
static struct pg_table table_of(struct pg_pool *pool, pg_pilots found, int width, time_t now)
{
    struct pg_table table = {.pool = pool, .alignment = width ? "<<<<" : "<<<<<<", .width = width};
    pg_table_titles(&table,
                    width ? "PILOT,STATE,NODE,ALIVE" : "JOB,PROFILE,CAPTURES,STATE,NODE,ALIVE");
    PG_EACH (pilot, found)
        add_row(&table, pilot, now);
    return table;
}

static void print_table(struct pg_cli *cli, pg_pilots found, time_t now)
{
    struct pg_table table = table_of(cli->pool, found, 0, now);
    int width = pg_terminal_width();
    if (width && pg_table_width(&table) > width)
        table = table_of(cli->pool, found, width, now);
    pg_cli_print(cli, "%s", pg_table_text(&table));

    pg_strings told = {0};
    PG_EACH (pilot, found) {
        const char *remedy = pg_blocked_remedy(pilot->job);
        if (!remedy || pg_strings_have(told, pilot->job->reason))
            continue;
        PG_PUSH(cli->pool, &told, pilot->job->reason);
        pg_cli_print(cli, "\n%s\n  %s\n", pilot->job->reason, remedy);
    }
}

/*
 * An array's own id would stand for its running tasks too. scancel takes neither the throttle nor
 * the step of "7_[3-99:2%4]".
 */
static void print_id(const struct pg_cli *cli, const struct pg_queued_job *job)
{
    int length = (int)strcspn(job->label, "%");
    char *at = (char *)strchr(job->label, '['); /* for strtoul, which writes nothing there */
    if (!at || !strchr(at, ':')) {
        pg_cli_print(cli, "%.*s%s\n", length, job->label, job->label[length] ? "]" : "");
        return;
    }
    unsigned long task = strtoul(at + 1, &at, 10);
    unsigned long last = strtoul(at + 1, &at, 10);
    for (unsigned long step = strtoul(at + 1, NULL, 10); step && task <= last; task += step)
        pg_cli_print(cli, "%u_%lu\n", job->array_id, task);
}

static void show(struct pg_cli *cli, pg_pilots found, time_t now)
{
    json_t *array = json_array();
    json_object_set_new(cli->result, "pilots", array);
    PG_EACH (pilot, found) {
        if (cli->json)
            json_array_append_new(array, pilot_json(cli, pilot, now));
        else if (pg_cli_option(cli, "ids"))
            print_id(cli, pilot->job);
    }
    if (found.count && !cli->json && !pg_cli_option(cli, "ids"))
        print_table(cli, found, now);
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
    if (pg_cli_option(cli, "ids"))
        setenv("SLURM_BITSTR_LEN", "0", 1); /* or a long list of an array's tasks is cut */
    if (!load(cli->pool, &filter, &snapshot, &jobs, &error)) {
        pg_cli_fail(cli, "%s", error.message);
        return;
    }
    pg_pilots all = filter.ended ? pg_pilots_find_ended(cli->pool, config, &snapshot, jobs)
                                 : pg_pilots_find(cli->pool, config, &snapshot, jobs);
    pg_pilots found = select_pilots(cli->pool, &filter, all);
    const struct pg_queued_job *doubt = find_doubt(&filter, all);
    show(cli, found, snapshot.now);
    if (!found.count && filter.alive && doubt)
        pg_cli_fail(cli,
                    "cannot tell if job %s is such a pilot: its AdminComment was set without a tag",
                    doubt->label);
    else if (pg_cli_option(cli, "ids") && !cli->json)
        cli->status = !found.count && filter.alive ? PG_CLI_FOUND : cli->status;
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
