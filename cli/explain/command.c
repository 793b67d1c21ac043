/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard explain: one job's way through both plugins' engines, with no cluster. */

#include <limits.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/pairs_codec.h"
#include "checks/engine.h"
#include "cli/commands.h"
#include "cli/explain/existing_job.h"
#include "cli/explain/no_pilot.h"
#include "cli/explain/sbatch.h"
#include "cli/explain/unchecked.h"
#include "cli/table.h"
#include "core/decide.h"
#include "core/verdict.h"
#include "policy/supervisor.h"
#include "slurm/client/slurm_conf.h"
#include "slurm/compat.h"

static const struct pg_reason site_script_not_run = {.name = "job-submit-lua-not-run"};

struct explanation {
    struct pg_cli *cli;
    const struct pg_config *config;
    struct pg_policy *policy;
    struct pg_submission submission;
    const struct pg_existing_job *existing; /* with --job; else NULL */
    pg_strings unchecked;                   /* the keys that cannot be checked for that job */
    pg_strings needing_id;                  /* the checks left out because the job has no id */
    struct pg_job job;                      /* as edited */
    struct pg_decision decision;
    pg_findings of_output;
    bool needs_other_folder; /* to be submitted from, than the one in which it is explained */
    struct pg_launch_result outcome;
};

static struct pg_launch launch_here(const struct explanation *explanation,
                                    const struct pg_profile *profile)
{
    struct pg_pool *pool = explanation->cli->pool;
    const struct pg_job *job = &explanation->job;
    const char *script_path = explanation->submission.script_path;
    struct utsname host;
    uname(&host);
    struct pg_launch launch = {
        .config = explanation->config,
        .profile = profile,
        .job = job,
        .script_path = script_path ? script_path : "the --wrap command",
        .user = {.uid = (uid_t)job->user_id, .gid = (gid_t)job->group_id},
        .cluster = "",
        .node = pg_copy_bytes(pool, host.nodename, strcspn(host.nodename, ".")),
        .now = time(NULL),
        .deadline = pg_deadline_in(explanation->config->launch_timeout),
        .dry_run = true,
        .slurm_release = PG_SLURM_YYMM,
    };
    struct pg_error ignored;
    pg_user_find(pool, pg_format(pool, "%u", launch.user.uid), &launch.user, &ignored);
    if (job->time_limit < PG_NO_VAL)
        launch.end_time = launch.now + (time_t)job->time_limit * 60;
    return launch;
}

static const char *default_partition(struct pg_pool *pool)
{
    pg_slurm_conf conf = {0};
    struct pg_error ignored;
    const char *name = NULL;
    pg_slurm_conf_read(pool, pg_slurm_conf_path(), &conf, &ignored);
    PG_EACH (line, conf) {
        const char *is_default = pg_pairs_get(*line, "default");
        if (is_default && strcasecmp(is_default, "yes") == 0)
            name = pg_pairs_get(*line, "partitionname");
    }
    return name;
}

/* Its output then goes to wherever it is submitted from, which need not be here. */
static bool names_no_place(const struct pg_job *job)
{
    char here[PATH_MAX];
    return !job->std_out && !job->std_err && (!job->std_in || pg_equal(job->std_in, "/dev/null")) &&
           pg_equal(job->work_dir, getcwd(here, sizeof here));
}

/* Another job gets the scan alone, as advice: an entrypoint script is explained this way. */
static void run_engines(struct explanation *explanation)
{
    struct pg_pool *pool = explanation->cli->pool;
    const struct pg_existing_job *existing = explanation->existing;
    explanation->job = explanation->submission.job;
    struct pg_request request = {
        explanation->config,
        explanation->policy,
        &explanation->submission.job,
        .now = time(NULL),
        .default_partition = default_partition(pool),
        .tag = existing ? pg_existing_job_binding(pool, explanation->config, existing) : NULL};
    struct pg_decision *decision = &explanation->decision;
    *decision = pg_decide_submit(pool, &request);

    struct pg_error ignored;
    pg_job_edit(pool, &explanation->job, decision->edits, &ignored);
    bool launches = decision->profile && !decision->rejected;
    const struct pg_profile *profile =
        launches ? decision->profile
                 : pg_config_profile(pg_config_default(pool), PG_OPT_IN_PROFILE);
    if (existing && launches) {
        profile = pg_existing_job_checks(pool, existing, profile, &explanation->unchecked);
        pg_existing_job_add_paths(pool, existing, &decision->tag);
    }
    explanation->job.job_id = existing ? existing->id : 0;
    if (launches && !explanation->job.job_id)
        profile =
            pg_unchecked_without_job_id(pool, &explanation->job, profile, &explanation->needing_id);
    struct pg_tag none = {0};
    struct pg_launch launch = launch_here(explanation, profile);
    if (launches && explanation->job.script)
        explanation->of_output = pg_launch_check_output(pool, &launch);
    launch.checks_work_dir = launches && !explanation->of_output.count;
    explanation->needs_other_folder =
        explanation->of_output.count && !existing && names_no_place(&explanation->job);
    if (explanation->needs_other_folder)
        explanation->of_output.count = 0;
    launch.deadline = pg_deadline_in(explanation->config->launch_timeout);
    explanation->outcome = pg_launch_run(pool, launch, launches ? &decision->tag : &none,
                                         launches ? explanation->policy : NULL);
}

static void show_config(const struct explanation *explanation)
{
    struct pg_cli *cli = explanation->cli;
    const char *path = pg_cli_config_path(cli);
    bool is_absent = explanation->config->is_default;
    json_object_set_new(cli->result, "config", pg_cli_string(cli, is_absent ? NULL : path));
    if (is_absent)
        pg_cli_print(cli,
                     "There is no configuration here: %s does not exist.\n"
                     "If the controller has one, name a copy of it with --config.\n\n",
                     pg_printable(cli->pool, path));
}

static void show_existing(const struct explanation *explanation)
{
    struct pg_cli *cli = explanation->cli;
    const char *id = pg_cli_option(cli, "job");
    const char *profile = explanation->existing->tag.profile;
    json_t *unchecked = json_array();
    PG_EACH (key, explanation->unchecked)
        json_array_append_new(unchecked, json_string(*key));
    json_object_set_new(cli->result, "job",
                        json_pack("{ss so so}", "id", id, "profile", pg_cli_string(cli, profile),
                                  "unchecked", unchecked));
    if (profile)
        pg_cli_print(cli, "Job %s is tagged as a pilot of profile \"%s\".\n", id,
                     pg_printable(cli->pool, profile));
    else
        pg_cli_print(cli, "Job %s has no pilot's tag.\n", id);
    pg_cli_print(cli, "Here it is as if submitted again, with the values that it has now.\n"
                      "Slurm does not give out its environment or its --pilot options.\n");
    if (explanation->unchecked.count)
        pg_cli_print(cli, "Not checked: %s.\n", pg_join(cli->pool, explanation->unchecked, ", "));
    pg_cli_print(cli, "\n");
}

static void show_profile(const struct explanation *explanation)
{
    struct pg_cli *cli = explanation->cli;
    const struct pg_decision *decision = &explanation->decision;
    const struct pg_profile *profile = decision->profile;
    struct pg_job job = explanation->submission.job;
    json_t *captures = json_object();
    json_object_set_new(cli->result, "profile", pg_cli_string(cli, profile ? profile->name : NULL));
    json_object_set_new(cli->result, "mode",
                        pg_cli_string(cli, profile ? pg_mode_name(profile->mode) : NULL));
    json_object_set_new(
        cli->result, "tag",
        pg_cli_string(cli, profile ? pg_tag_format(cli->pool, &decision->tag) : NULL));
    json_object_set_new(cli->result, "captures", captures);
    json_object_set_new(cli->result, "misses", json_array());
    if (!profile) {
        job.partition = job.partition ? job.partition : default_partition(cli->pool);
        pg_explain_no_pilot(cli, explanation->config, &job);
        return;
    }
    pg_cli_print(cli, "Job \"%s\" is a pilot of profile \"%s\" (%s), mode %s.\n",
                 pg_printable(cli->pool, job.name ? job.name : ""), profile->name,
                 pg_printable(cli->pool, profile->place), pg_mode_name(profile->mode));
    PG_EACH (capture, decision->tag.captures) {
        json_object_set_new(captures, capture->key, pg_cli_string(cli, capture->value));
        pg_cli_print(cli, "  {%s} is %s\n", capture->key, pg_printable(cli->pool, capture->value));
    }
}

/* A script or a variable may hold a secret, so only the fact of the edit is shown. */
static json_t *edit_value(const struct pg_cli *cli, const struct pg_pair *edit)
{
    const struct pg_field *field = pg_field_named(edit->key);
    uint64_t number;
    if (edit->value && (!field || pg_equal(edit->key, "script")))
        return json_string("(not shown)");
    if (field && field->bits && pg_parse_number(edit->value, UINT64_MAX, &number))
        return json_integer((json_int_t)number);
    return pg_cli_string(cli, edit->value);
}

static void show_edits(struct pg_cli *cli, const char *member, const char *title, pg_pairs edits)
{
    json_t *object = json_object();
    json_object_set_new(cli->result, member, object);
    if (edits.count)
        pg_cli_print(cli, "\n%s\n", title);
    PG_EACH (edit, edits) {
        json_t *value = edit_value(cli, edit);
        const char *text = json_is_string(value) ? json_string_value(value) : edit->value;
        const char *key = pg_printable(cli->pool, edit->key);
        pg_cli_print(cli, "  %s = %s\n", key, text ? pg_printable(cli->pool, text) : "(unset)");
        json_object_set_new(object, key, value);
    }
}

static pg_pairs all_edits(const struct explanation *explanation, bool withheld)
{
    struct pg_pool *pool = explanation->cli->pool;
    const struct pg_decision *decision = &explanation->decision;
    pg_pairs edits = {0};
    if (decision->rejected)
        return edits;
    pg_pairs_nest(pool, &edits, "", withheld ? decision->withheld : decision->edits);
    if (withheld == decision->tag.observe)
        pg_pairs_nest(pool, &edits, PG_EDIT_ENV, explanation->outcome.environment);
    return edits;
}

static enum pg_colour colour_of(const char *status)
{
    if (pg_equal(status, "present"))
        return PG_GREEN;
    return pg_equal(status, "missing") ? PG_RED : PG_YELLOW;
}

static void show_binds(const struct explanation *explanation)
{
    struct pg_cli *cli = explanation->cli;
    json_t *binds = json_array();
    json_object_set_new(cli->result, "binds", binds);
    struct pg_table table = {.pool = cli->pool, .alignment = "><<<", .indent = "  "};
    pg_table_titles(&table, "LINE,STATUS,SOURCE,DESTINATION");

    pg_pairs facts = pg_pairs_nested(cli->pool, explanation->outcome.facts, PG_FACT_BIND);
    for (size_t i = 0; i + 4 <= facts.count; i += 4) {
        pg_pairs bind = {facts.items + i, 4, 0};
        const char *source = pg_pairs_get(bind, "source");
        const char *destination = pg_pairs_get(bind, "destination");
        const char *status = pg_pairs_get(bind, "status");
        long long line = pg_pairs_get_number(bind, "line", 0);
        json_array_append_new(binds,
                              json_pack("{so so sI ss}", "source", pg_cli_string(cli, source),
                                        "destination", pg_cli_string(cli, destination), "line",
                                        (json_int_t)line, "status", status));
        pg_table_add(&table, PG_PLAIN, "%lld", line);
        pg_table_add(&table, colour_of(status), "%s", status);
        pg_table_add(&table, PG_PLAIN, "%s", source ? source : "?");
        pg_table_add(&table, PG_PLAIN, "%s", destination ? destination : "?");
    }
    if (facts.count)
        pg_cli_print(cli, "\nBinds in the script:\n%s", pg_table_text(&table));
}

static void show_findings(const struct explanation *explanation, pg_strings notices,
                          pg_findings findings)
{
    if (notices.count || findings.count)
        pg_cli_print(explanation->cli, "\n");
    PG_EACH (notice, notices) {
        json_array_append_new(json_object_get(explanation->cli->result, "notices"),
                              pg_cli_string(explanation->cli, *notice));
        pg_cli_print(explanation->cli, "The submitter is told: %s\n", *notice);
    }
    PG_EACH (finding, findings) {
        struct pg_finding shown = *finding;
        if (shown.severity == PG_ERROR &&
            (explanation->decision.tag.observe || !explanation->decision.profile))
            shown.severity = PG_WARNING;
        pg_cli_report(explanation->cli, &shown);
    }
}

/* It has no sandbox, and explain promises to have no side effect. */
static void warn_of_site_script(const struct explanation *explanation)
{
    struct pg_pool *pool = explanation->cli->pool;
    if (!explanation->config->site.script)
        return;
    const char *path = pg_printable(pool, explanation->config->site.script);
    struct pg_finding warning = {
        &site_script_not_run, PG_WARNING,
        pg_format(pool, "JobSubmitLua=%s was not run, and may change or reject the job first",
                  path),
        .remedy =
            pg_format(pool, "Write the job as a case, and run `pilotguard policy test %s`.", path)};
    show_findings(explanation, (pg_strings){0}, (pg_findings){&warning, 1, 0});
}

static void show_unchecked(const struct explanation *explanation)
{
    struct pg_cli *cli = explanation->cli;
    json_t *unchecked = json_array();
    PG_EACH (check, explanation->needing_id)
        json_array_append_new(unchecked, pg_cli_string(cli, *check));
    json_object_set_new(cli->result, "unchecked", unchecked);
    if (explanation->needing_id.count)
        pg_cli_print(cli, "\nNot checked, since the job has no id yet: %s.\n",
                     pg_printable(cli->pool, pg_join(cli->pool, explanation->needing_id, ", ")));
}

static void show_verdict(const struct explanation *explanation)
{
    struct pg_cli *cli = explanation->cli;
    const struct pg_decision *decision = &explanation->decision;
    const struct pg_finding *at_submit = pg_findings_error(decision->findings);
    const struct pg_finding *error =
        at_submit ? at_submit : pg_findings_error(explanation->outcome.findings);
    const struct pg_finding *of_output = pg_findings_error(explanation->of_output);
    const char *verdict = "start";
    if (!decision->profile) {
        verdict = "untouched";
        pg_cli_print(cli, "\nIt would be left alone.\n");
    } else if (of_output) {
        verdict = "refused";
        pg_cli_print(cli, "\nOn this host, now, Slurm would fail it before its script: %s.\n",
                     of_output->reason->name);
    } else if (!error) {
        pg_cli_print(cli, "\nOn this host, now, it would start.\n");
    } else if (decision->tag.observe) {
        pg_cli_print(cli, "\nIt would start, but Mode=enforce would refuse it: %s.\n",
                     error->reason->name);
    } else if (at_submit) {
        verdict = "rejected";
        pg_cli_print(cli, "\nsbatch would reject it: %s.\n", error->reason->name);
    } else {
        verdict = "refused";
        pg_cli_print(cli, "\nOn this host, now, it would be refused with exit code %d: %s.\n",
                     (int)error->reason->exit_code, error->reason->name);
    }
    json_object_set_new(cli->result, "verdict", json_string(verdict));
    if (explanation->needs_other_folder)
        pg_cli_print(cli, "But not if it is submitted from this folder, where its user cannot "
                          "write its output: output-unwritable.\n");
    if (explanation->submission.script_is_rejected)
        pg_cli_print(cli, "But first correct the script, which sbatch does not take as it is.\n");
    if (decision->profile && geteuid() != 0 && explanation->job.user_id != geteuid())
        pg_cli_print(cli,
                     "The checks ran with your rights. Only root can take the job's user's.\n");
}

static void show(const struct explanation *explanation)
{
    json_object_set_new(explanation->cli->result, "notices", json_array());
    show_config(explanation);
    if (explanation->existing)
        show_existing(explanation);
    show_profile(explanation);
    show_edits(explanation->cli, "edits", "Edits:", all_edits(explanation, false));
    show_edits(explanation->cli, "withheld",
               "Edits that observe mode leaves out:", all_edits(explanation, true));
    show_binds(explanation);
    warn_of_site_script(explanation);
    show_findings(explanation, (pg_strings){0}, explanation->submission.doubts);
    show_findings(explanation, explanation->decision.notices, explanation->decision.findings);
    show_findings(explanation, (pg_strings){0}, explanation->of_output);
    show_findings(explanation, explanation->outcome.notices, explanation->outcome.findings);
    show_unchecked(explanation);
    show_verdict(explanation);
}

static bool read_submission(struct explanation *explanation, struct pg_error *error)
{
    struct pg_cli *cli = explanation->cli;
    pg_strings words = {0};
    if (pg_cli_option(cli, "uid"))
        PG_PUSH(cli->pool, &words, pg_concat(cli->pool, "--uid=", pg_cli_option(cli, "uid")));
    PG_EACH (word, cli->arguments)
        PG_PUSH(cli->pool, &words, *word);
    if (!cli->arguments.count)
        return pg_fail(cli->pool, error, "explain needs a script, --wrap COMMAND or --job ID");
    return pg_sbatch_submission(cli->pool, words, &explanation->submission, error);
}

static bool read_existing(struct explanation *explanation, const char *id, struct pg_error *error)
{
    struct pg_cli *cli = explanation->cli;
    if (cli->arguments.count || pg_cli_option(cli, "uid"))
        return pg_fail(
            cli->pool, error,
            "--job takes a job's id, and no script or sbatch option; a name goes after -J");
    struct pg_existing_job *existing = PG_NEW(cli->pool, struct pg_existing_job);
    if (!pg_existing_job_load(cli->pool, id, existing, error))
        return false;
    explanation->existing = existing;
    explanation->submission =
        (struct pg_submission){existing->job, .script_path = "the job script"};
    return true;
}

static void explain(struct pg_cli *cli)
{
    struct explanation explanation = {cli, .config = pg_cli_config(cli)};
    struct pg_error error;
    if (!explanation.config ||
        (explanation.config->policy && !pg_cli_path_answers(cli, explanation.config->policy)))
        return;
    const char *id = pg_cli_option(cli, "job");
    if (!(id ? read_existing(&explanation, id, &error) : read_submission(&explanation, &error))) {
        pg_cli_fail(cli, "%s", error.message);
        return;
    }
    struct pg_supervisor *supervisor = pg_supervisor_create(
        &(struct pg_supervisor_setup){.trust.anyone = true, .log = pg_cli_log});
    if (!supervisor) {
        pg_cli_fail(cli, "out of memory");
        return;
    }
    pg_supervisor_load(supervisor, explanation.config);
    explanation.policy = pg_supervisor_policy(supervisor);
    run_engines(&explanation);
    pg_supervisor_destroy(supervisor);
    show(&explanation);
}

static const struct pg_option options[] = {
    {"job", "ID", "Explain a job that Slurm has, in place of a script"},
    {"uid", "USER", "Explain it as this user's job; root also checks files as that user"},
    {0},
};

const struct pg_command pg_command_explain = {
    .name = "explain",
    .arguments = "[-J NAME] [SBATCH-OPTION...] SCRIPT",
    .summary = "Say what would happen to a job, here and now, with no side effect",
    .options = options,
    .most_arguments = SIZE_MAX,
    .takes_foreign_options = true,
    .run = explain,
};
