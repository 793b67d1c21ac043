/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard discover: prints a configuration for the pilots in the queue and in accounting. */
#include <time.h>

#include "cli/commands.h"
#include "cli/discover/proposal.h"
#include "slurm/client/accounting.h"
#include "slurm/client/cluster.h"
#include "slurm/client/controller.h"

#define GUESSES                                                                                    \
    "The rest are guesses, so each has a Mode=observe of its own. Take that out only if a "        \
    "dispatcher replaces those jobs: an enforced pilot is never requeued, not even after a "       \
    "preemption."

struct survey {
    struct pg_census *census;
    struct pg_cluster_settings cluster;
    pg_millis span;
    bool has_accounting, measures_use;
    struct pg_error accounting_error; /* has a message if it could not all be read */
};

static const char *read_script(struct pg_pool *pool, uint32_t job_id)
{
    struct pg_error error = {0};
    const char *script = pg_queue_load_script(pool, job_id, &error);
    return error.number == ESLURM_JOB_SCRIPT_MISSING ? "" : script;
}

/* A long queue's memory is given back before accounting is read. */
static bool count_queue(struct pg_cli *cli, struct pg_census *census)
{
    struct pg_pool pool = {0};
    struct pg_error error;
    pg_queue queue = {0};
    bool loaded = pg_queue_load(&pool, &queue, &error) || pg_cli_fail(cli, "%s", error.message);
    PG_EACH (job, queue)
        pg_census_add_queued(census, job, read_script);
    pg_pool_clear(&pool);
    return loaded;
}

static void count_run(void *census, const struct pg_queued_job *run, pg_millis used)
{
    pg_census_add_accounted(census, run, used);
}

static bool wants_use(void *census, const struct pg_queued_job *run)
{
    (void)census;
    return pg_cost_needs_use(run, NULL);
}

/* What was not seen, as sentences. */
static pg_strings gaps(struct pg_pool *pool, const struct survey *survey,
                       const struct pg_census_result *census, const struct pg_proposals *proposals)
{
    pg_strings notes = {0};
    if (survey->accounting_error.message)
        PG_PUSH(pool, &notes, "Accounting could not be read, so jobs are missing.");
    else if (!survey->has_accounting)
        PG_PUSH(pool, &notes, "There is no accounting, so run this again when the queue is busy.");
    else if (!survey->measures_use)
        PG_PUSH(pool, &notes,
                "Accounting shows idleness only with JobAcctGatherType=jobacct_gather/cgroup.");
    if (survey->cluster.hides_jobs)
        PG_PUSH(pool, &notes, "PrivateData may hide other users' jobs; run this as root.");
    if (census->unreadable_scripts)
        PG_PUSH(pool, &notes,
                survey->cluster.trusts_us
                    ? "Some scripts could not be read, and some presets go by the script."
                    : "Some presets go by the script; run this as root to read other users'.");
    if (census->unsorted_jobs)
        PG_PUSH(pool, &notes,
                pg_format(pool, "%u jobs had too many shapes of name to sort into families.",
                          census->unsorted_jobs));
    if (proposals->tasks_left_out)
        PG_PUSH(pool, &notes,
                pg_format(pool, "Left out as workflow engines' tasks, which are no pilots: %u.",
                          proposals->tasks_left_out));
    if (proposals->families_left_out)
        PG_PUSH(pool, &notes,
                pg_format(pool, "The %zu smallest families are left out.",
                          proposals->families_left_out));
    return notes;
}

static const char *configuration(struct pg_pool *pool, const struct survey *survey, uint32_t jobs,
                                 pg_strings notes, const struct pg_proposals *proposals)
{
    struct pg_text text = {.pool = pool};
    pg_text_format(&text, "# `pilotguard discover` saw %u job%s in the queue", jobs,
                   jobs == 1 ? "" : "s");
    if (survey->has_accounting)
        pg_text_format(&text, " and %s of accounting", pg_format_duration(pool, survey->span));
    pg_text_add(&text, ".\n");
    PG_EACH (note, notes)
        pg_text_add(&text, pg_proposal_comment(pool, *note));
    pg_text_add(&text, "\n# Pilots are tagged and recorded, and none is refused or changed.\n"
                       "Mode=observe\n");
    PG_EACH (profile, proposals->profiles) {
        if (profile->pattern && (profile == proposals->profiles.items || !profile[-1].pattern))
            pg_text_format(&text, "\n%s", pg_proposal_comment(pool, GUESSES));
        pg_text_format(&text, "\n%s", pg_proposal_text(pool, profile));
    }
    if (!proposals->profiles.count)
        pg_text_add(&text, "\n# No pilots were found. Describe yours with a line like this:\n"
                           "# Profile=mine MatchName=pilot-* MatchUser=dispatcher\n");
    return pg_text_string(&text);
}

static json_t *profiles_json(const struct pg_cli *cli, const struct pg_proposals *proposals)
{
    json_t *array = json_array();
    PG_EACH (profile, proposals->profiles) {
        const struct pg_evidence *evidence = profile->evidence;
        json_t *object =
            json_pack("{ss ss? ss? so sI sI sI}", "name", profile->name, "preset",
                      evidence->preset ? evidence->preset->name : NULL, "pattern", profile->pattern,
                      "users", pg_cli_strings(cli, profile->users), "jobs",
                      (json_int_t)evidence->jobs, "requeued", (json_int_t)evidence->requeued,
                      "ended_within_a_minute", (json_int_t)evidence->ended_soon);
        json_array_append_new(array, pg_cost_add_json(&evidence->cost, object));
    }
    return array;
}

static void print_result(struct pg_cli *cli, const struct survey *survey)
{
    struct pg_census_result census = pg_census_finish(survey->census);
    struct pg_proposals proposals = pg_propose(cli->pool, &census);
    pg_strings notes = gaps(cli->pool, survey, &census, &proposals);
    const char *text = configuration(cli->pool, survey, census.jobs, notes, &proposals);
    pg_cli_print(cli, "%s", text);
    json_object_set_new(cli->result, "jobs", json_integer(census.jobs));
    json_object_set_new(cli->result, "notes", pg_cli_strings(cli, notes));
    json_object_set_new(cli->result, "profiles", profiles_json(cli, &proposals));
    json_object_set_new(cli->result, "configuration", pg_cli_string(cli, text));
}

static void run(struct pg_cli *cli)
{
    struct pg_pool *pool = cli->pool;
    struct survey survey = {.span = 7 * PG_DAY};
    struct pg_error error;
    if (!pg_cli_duration(cli, "since", &survey.span))
        return;
    if (!pg_controller_connect(pool, &error) ||
        !pg_cluster_settings_load(pool, &survey.cluster, &error)) {
        pg_cli_fail(cli, "%s", error.message);
        return;
    }
    time_t now = time(NULL);
    const struct pg_span span = {now - survey.span / PG_SECOND, now};
    survey.census = pg_census_create(pool, span);
    survey.measures_use = pg_cost_can_measure_use(pool);
    if (!count_queue(cli, survey.census))
        return;

    struct pg_accounting_reader reader = {count_run, survey.measures_use ? wants_use : NULL,
                                          .context = survey.census};
    if (pg_accounting_read(pool, span.since, span.until, &reader, &error))
        survey.has_accounting = !reader.is_disabled;
    else
        survey.accounting_error = error;
    print_result(cli, &survey);
    if (survey.accounting_error.message)
        pg_cli_fail(cli, "%s", survey.accounting_error.message);
}

const struct pg_command pg_command_discover = {
    .name = "discover",
    .summary = "Find this cluster's pilots, and print a pilotguard.conf that observes them",
    .options =
        (const struct pg_option[]){
            {"since", "TIME", "How far back to read accounting (7d)"},
            {0},
        },
    .run = run,
};
