/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard explain: one job's way through both plugins' engines, with no cluster. */

#include <limits.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/path.h"
#include "cli/commands.h"
#include "cli/explain/explanation.h"
#include "cli/explain/unchecked.h"
#include "policy/service.h"
#include "slurm/client/slurm_conf.h"
#include "slurm/compat.h"

static struct pg_launch launch_here(const struct pg_explanation *explanation,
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
    pg_slurm_conf conf = {0};
    pg_slurm_conf_read(pool, pg_slurm_conf_path(), &conf, &ignored);
    launch.later_setup = pg_empty(pg_slurm_conf_get(conf, "taskprolog")) ? NULL : "TaskProlog";
    pg_user_find(pool, pg_format(pool, "%u", launch.user.uid), &launch.user, &ignored);
    if (job->time_limit < PG_NO_VAL)
        launch.end_time = launch.now + (time_t)job->time_limit * 60;
    return launch;
}

static void read_slurm_conf(struct pg_explanation *explanation)
{
    struct pg_pool *pool = explanation->cli->pool;
    pg_slurm_conf conf = {0};
    struct pg_error ignored;
    pg_slurm_conf_read(pool, pg_slurm_conf_path(), &conf, &ignored);
    PG_EACH (line, conf) {
        const char *is_default = pg_pairs_get(*line, "default");
        if (is_default && strcasecmp(is_default, "yes") == 0)
            explanation->default_partition = pg_pairs_get(*line, "partitionname");
    }
    pg_strings plugins = pg_split(pool, pg_slurm_conf_get(conf, "jobsubmitplugins"), ',');
    if (plugins.count && !pg_equal(pg_path_name(plugins.items[0]), "pilotguard"))
        explanation->earlier_plugin = pg_path_name(plugins.items[0]);
}

/* Its output then goes to wherever it is submitted from, which need not be here. */
static bool names_no_place(const struct pg_job *job)
{
    char here[PATH_MAX];
    return !job->std_out && !job->std_err && (!job->std_in || pg_equal(job->std_in, "/dev/null")) &&
           pg_equal(job->work_dir, getcwd(here, sizeof here));
}

/* Another job gets the scan alone, as advice: an entrypoint script is explained this way. */
static void run_engines(struct pg_explanation *explanation)
{
    struct pg_pool *pool = explanation->cli->pool;
    const struct pg_existing_job *existing = explanation->existing;
    explanation->job = explanation->submission.job;
    read_slurm_conf(explanation);
    struct pg_request request = {
        explanation->config,
        explanation->policy,
        &explanation->submission.job,
        .now = time(NULL),
        .default_partition = explanation->default_partition,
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

static bool read_submission(struct pg_explanation *explanation, struct pg_error *error)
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

static bool read_existing(struct pg_explanation *explanation, const char *id,
                          struct pg_error *error)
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
    struct pg_explanation explanation = {cli, .config = pg_cli_config(cli)};
    struct pg_error error;
    if (!explanation.config ||
        (explanation.config->policy && !pg_cli_path_answers(cli, explanation.config->policy)))
        return;
    const char *id = pg_cli_option(cli, "job");
    if (!(id ? read_existing(&explanation, id, &error) : read_submission(&explanation, &error))) {
        pg_cli_fail(cli, "%s", error.message);
        return;
    }
    struct pg_policy_service *service = pg_policy_service_create(
        &(struct pg_keeper_setup){.trust.anyone = true, .log = pg_cli_log});
    if (!service) {
        pg_cli_fail(cli, "out of memory");
        return;
    }
    pg_policy_service_load(service, explanation.config);
    explanation.policy = &service->policy;
    run_engines(&explanation);
    pg_policy_service_destroy(service);
    pg_explanation_show(&explanation);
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
