/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard policy diff: the jobs that two policies would decide differently. */
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/explain/sbatch.h"
#include "cli/history/journal_read.h"
#include "cli/policy/job_submit_lua.h"
#include "cli/policy/load.h"
#include "cli/table.h"
#include "core/decide.h"
#include "policy/service.h"

static const struct pg_reason differs = {.name = "policy-differs",
                                         .remedy = "Make sure that the change is meant."};
static const struct pg_reason blind = {.name = "policy-unrecorded",
                                       .remedy = "Compare the policies over job scripts too."};

struct side {
    struct pg_config config;
    struct pg_policy_service *service; /* NULL for a job_submit.lua */
    struct pg_job_submit_lua_script script;
};

struct comparison {
    struct pg_cli *cli;
    struct side old, new;
    size_t jobs, differing;
};

/* Only errors: what a policy logs for each job would be far more output than the differences. */
static void log_errors(enum pg_log_level level, const char *line)
{
    if (level == PG_LOG_ERROR)
        pg_cli_log(level, line);
}

/* The cluster that both sides see is the one in the new script's cases, or else the old one's. */
static const char *find_cases(const struct pg_cli *cli)
{
    for (size_t i = 2; i-- > 0;) {
        const char *cases = pg_policy_cases_of(cli->pool, cli->arguments.items[i]);
        if (access(cases, F_OK) == 0)
            return cases;
    }
    return NULL;
}

static bool open_job_submit_lua(struct pg_cli *cli, struct side *side, const char *path)
{
    side->script = (struct pg_job_submit_lua_script){side->config.job_submit_lua, find_cases(cli),
                                                     .is_quiet = true};
    side->script.settings.script = path;
    pg_job_submit_lua_script_warn();
    struct pg_job_submit_lua_reply reply = pg_job_submit_lua_script_load(cli->pool, &side->script);
    if (reply.fault)
        pg_job_submit_lua_client_end(&side->script.client);
    return !reply.fault || pg_cli_fail(cli, "%s", reply.text);
}

static bool open_side(struct pg_cli *cli, struct side *side, const struct pg_config *config,
                      const char *path)
{
    side->config = *config;
    if (pg_job_submit_lua_script_recognise(cli->pool, config, cli->arguments.items[0]) ||
        pg_job_submit_lua_script_recognise(cli->pool, config, cli->arguments.items[1]))
        return open_job_submit_lua(cli, side, path);
    side->config.policy = path;
    side->service = pg_policy_service_create(
        &(struct pg_keeper_setup){.trust.anyone = true, .log = log_errors});
    if (!side->service)
        return pg_cli_fail(cli, "out of memory");
    pg_policy_service_load(side->service, &side->config);
    const char *error = pg_dispatch_error(&side->service->supervisor.dispatch, cli->pool);
    return !error || pg_cli_fail(cli, "%s", error);
}

static struct pg_decision decide(struct pg_pool *pool, struct side *side, struct pg_request request)
{
    request.config = &side->config;
    request.policy = &side->service->policy;
    uint64_t unanswered = side->service->unanswered;
    struct pg_decision decision = pg_decide_submit(pool, &request);
    if (side->service->unanswered != unanswered)
        pg_supervisor_replace_workers(&side->service->supervisor);
    return decision;
}

/* A line is compared whole, but shown only up to a tab: the value after it may be a secret. */
static void add_edits(struct pg_pool *pool, pg_strings *lines, pg_pairs edits,
                      const struct pg_job *job)
{
    PG_EACH (edit, edits) {
        const struct pg_field *field = pg_field_named(edit->key);
        const char *key = pg_printable(pool, edit->key);
        const char *value = edit->value;
        if (pg_equal(key, "admin_comment"))
            value = pg_tag_write(pool, value, NULL);
        const char *before = field ? pg_job_get(pool, job, field)
                                   : pg_env_get(job->environment, pg_after(edit->key, PG_EDIT_ENV));
        if (pg_equal(value, before) || (field && pg_empty(value) && pg_empty(before)))
            continue;
        if (value && (!field || pg_equal(key, "script")))
            PG_PUSH(pool, lines, pg_format(pool, "%s = (not shown)\t%s", key, value));
        else
            PG_PUSH(pool, lines,
                    pg_format(pool, "%s = %s", key, value ? pg_printable(pool, value) : "nil"));
    }
}

static pg_strings describe(struct pg_pool *pool, const struct pg_decision *decision,
                           const struct pg_job *job)
{
    pg_strings lines = {0};
    PG_PUSH(pool, &lines,
            decision->profile ? pg_format(pool, "profile %s", decision->profile->name)
                              : "no pilot");
    PG_EACH (finding, decision->findings) {
        /* The text of a failure names its file, which differs anyway. */
        bool failed = finding->reason == &pg_reasons[PG_POLICY_ERROR];
        PG_PUSH(pool, &lines,
                pg_format(pool, "%s: %s", finding->reason->name,
                          failed ? "the policy fails" : finding->message));
    }
    if (pg_findings_error(decision->findings))
        return lines;
    PG_PUSH(pool, &lines, "accepted");
    add_edits(pool, &lines, decision->edits, job);
    add_edits(pool, &lines, decision->withheld, job);
    PG_EACH (path, decision->tag.tokens)
        PG_PUSH(pool, &lines, pg_format(pool, "token %s", pg_printable(pool, *path)));
    PG_EACH (path, decision->tag.binds)
        PG_PUSH(pool, &lines, pg_format(pool, "bind %s", pg_printable(pool, *path)));
    PG_EACH (address, decision->tag.addresses)
        PG_PUSH(pool, &lines, pg_format(pool, "address %s", pg_printable(pool, *address)));
    return lines;
}

static pg_strings outcome(struct pg_pool *pool, struct side *side, struct pg_request request)
{
    if (!side->service)
        return pg_job_submit_lua_script_describe(pool, &side->script, request.job);
    struct pg_decision decision = decide(pool, side, request);
    return describe(pool, &decision, request.job);
}

static json_t *show(struct pg_cli *cli, struct pg_pool *pool, pg_strings lines, bool is_new)
{
    json_t *array = json_array();
    PG_EACH (line, lines) {
        const char *shown = pg_copy_bytes(pool, *line, strcspn(*line, "\t"));
        json_array_append_new(array, pg_cli_string(cli, shown));
        pg_cli_print(cli, "  %s\n",
                     pg_paint(pool, is_new ? PG_GREEN : PG_RED,
                              pg_format(pool, "%c %s", is_new ? '+' : '-', shown)));
    }
    return array;
}

static void compare(struct pg_pool *pool, struct comparison *comparison, struct pg_request request,
                    const char *name)
{
    struct pg_cli *cli = comparison->cli;
    pg_strings was = outcome(pool, &comparison->old, request);
    pg_strings will = outcome(pool, &comparison->new, request);
    pg_strings lost = pg_policy_lines_not_in(pool, was, will);
    pg_strings gained = pg_policy_lines_not_in(pool, will, was);
    comparison->jobs++;
    if (lost.count + gained.count == 0)
        return;

    comparison->differing++;
    cli->status = cli->status == PG_CLI_FINE ? PG_CLI_FOUND : cli->status;
    name = pg_printable(pool, name);
    pg_cli_print(cli, "%s\n", name);
    json_t *old_lines = show(cli, pool, lost, false);
    json_t *change = json_pack("{ss so so}", "job", name, "old", old_lines, "new",
                               show(cli, pool, gained, true));
    if (cli->json)
        json_object_update(
            pg_cli_report(
                cli, &(struct pg_finding){&differs, PG_ERROR,
                                          pg_format(pool, "%s would be decided differently", name),
                                          .remedy = differs.remedy}),
            change);
    json_decref(change);
}

static void compare_script(struct comparison *comparison, const char *path)
{
    struct pg_cli *cli = comparison->cli;
    struct pg_pool pool = {0};
    pg_strings words = {0};
    PG_PUSH(&pool, &words, *path == '-' && path[1] ? pg_format(&pool, "./%s", path) : path);
    struct pg_submission submission;
    struct pg_error error;
    if (pg_sbatch_submission(&pool, words, &submission, &error))
        compare(&pool, comparison, (struct pg_request){.job = &submission.job, .now = time(NULL)},
                path);
    else
        pg_cli_fail(cli, "%s", error.message);
    pg_pool_clear(&pool);
}

/* Could its profile have come from a script, a variable or an option, which the journal lacks? */
static bool cannot_match_again(struct pg_pool *pool, const struct comparison *comparison,
                               const struct pg_journal_entry *entry, const struct pg_job *job)
{
    struct pg_request request = {.config = &comparison->old.config, .job = job, .now = entry->time};
    const struct pg_profile *matched = pg_decide_submit(pool, &request).profile;
    const struct pg_profile *recorded = pg_config_profile(request.config, entry->profile);
    return recorded && (!matched || recorded->match_script.count || recorded->match_env.count);
}

static void compare_entry(const struct pg_journal_entry *entry, void *context)
{
    if (entry->event != PG_EVENT_SUBMIT)
        return;
    struct pg_pool pool = {0};
    struct pg_job job = pg_journal_entry_job(&pool, entry);
    struct pg_tag tag = {.profile = entry->profile, .captures = entry->captures};
    struct pg_request request = {.job = &job, .now = entry->time};
    if (cannot_match_again(&pool, context, entry, &job))
        request.tag = &tag;

    char moment[64] = "";
    struct tm parts;
    if (gmtime_r(&entry->time, &parts))
        strftime(moment, sizeof moment, "%FT%TZ", &parts);
    compare(&pool, context, request,
            pg_format(&pool, "%s, submitted %s", job.name ? job.name : "a job", moment));
    pg_pool_clear(&pool);
}

static void warn_of_unrecorded(struct pg_cli *cli, const struct side *side)
{
    unsigned read = side->service->private_facts;
    for (size_t i = 0; i < PG_COUNT(pg_private_facts); i++)
        if (read & 1U << i)
            pg_cli_find(cli, &blind, PG_WARNING, "%s reads job.%s, which a recorded job lacks",
                        side->config.policy, pg_private_facts[i]);
}

static void compare_journal(struct comparison *comparison, const char *data_dir)
{
    struct pg_cli *cli = comparison->cli;
    pg_millis span = 0;
    if (!pg_cli_duration(cli, "since", &span))
        return;
    struct pg_journal_query query = {.since = span ? time(NULL) - span / PG_SECOND : 0,
                                     .visit = compare_entry,
                                     .context = comparison};
    struct pg_error error;
    if (!pg_journal_read(cli->pool, data_dir, &query, &error))
        pg_cli_fail(cli, "%s; name job scripts to compare over those instead", error.message);
    if (!comparison->old.service) {
        pg_cli_find(
            cli, &blind, PG_WARNING,
            "the journal has only pilots, as the script left them, without scripts or variables");
        return;
    }
    warn_of_unrecorded(cli, &comparison->old);
    warn_of_unrecorded(cli, &comparison->new);
}

static void compare_all(struct comparison *comparison, const struct pg_config *config)
{
    struct pg_cli *cli = comparison->cli;
    if (cli->arguments.count == 2)
        compare_journal(comparison, config->data_dir);
    for (size_t i = 2; i < cli->arguments.count; i++)
        compare_script(comparison, cli->arguments.items[i]);
    json_object_set_new(cli->result, "jobs", json_integer((json_int_t)comparison->jobs));
    json_object_set_new(cli->result, "differing", json_integer((json_int_t)comparison->differing));
    if (cli->status != PG_CLI_FAILED)
        pg_cli_print(cli, "%zu of %zu jobs would be decided differently\n", comparison->differing,
                     comparison->jobs);
}

static void run(struct pg_cli *cli)
{
    if (cli->arguments.count > 2 && pg_cli_option(cli, "since")) {
        pg_cli_fail(cli, "--since chooses among recorded jobs; give either it or job scripts");
        return;
    }
    const struct pg_config *config = pg_cli_config(cli);
    struct comparison comparison = {.cli = cli};
    if (config && open_side(cli, &comparison.old, config, cli->arguments.items[0]) &&
        open_side(cli, &comparison.new, config, cli->arguments.items[1]))
        compare_all(&comparison, config);
    pg_job_submit_lua_client_end(&comparison.old.script.client);
    pg_job_submit_lua_client_end(&comparison.new.script.client);
    pg_policy_service_destroy(comparison.old.service);
    pg_policy_service_destroy(comparison.new.service);
}

const struct pg_command pg_command_policy_diff = {
    .name = "policy diff",
    .arguments = "OLD NEW [SCRIPT...]",
    .summary = "List the job scripts, or else recorded jobs, that two policies decide differently",
    .options =
        (const struct pg_option[]){
            {"since", "TIME", "Replay only this much of the journal, such as 7d"}, {0}},
    .least_arguments = 2,
    .most_arguments = SIZE_MAX,
    .run = run,
};
