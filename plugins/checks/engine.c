/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/engine.h"

#include <string.h>

#include "base/pairs_codec.h"
#include "checks/blame.h"
#include "checks/engine_run.h"
#include "checks/expand.h"
#include "core/config_keys.h"
#include "core/verdict.h"

static bool has_tokens(const struct pg_launch *launch)
{
    return launch->tokens.count || launch->job_tokens.count;
}

static bool judges_site_tokens(const struct pg_launch *launch)
{
    return launch->tokens.count && !launch->is_admitted;
}

static bool judges_job_tokens(const struct pg_launch *launch)
{
    return launch->job_tokens.count && !launch->is_admitted;
}

static bool has_bearer_token(const struct pg_launch *launch)
{
    return launch->bearer_token;
}

static bool has_proxy(const struct pg_launch *launch)
{
    return launch->proxy;
}

static pg_strings binds(const struct pg_launch *launch)
{
    return launch->binds;
}

static pg_strings spaces(const struct pg_launch *launch)
{
    return launch->spaces;
}

static pg_strings mounts(const struct pg_launch *launch)
{
    return launch->mounts;
}

static pg_strings addresses(const struct pg_launch *launch)
{
    return launch->addresses;
}

static pg_strings site_programs(const struct pg_launch *launch)
{
    return launch->site_programs;
}

static bool always(const struct pg_launch *launch)
{
    (void)launch;
    return true;
}

static bool checks_work_dir(const struct pg_launch *launch)
{
    return launch->checks_work_dir && !pg_empty(launch->job->work_dir);
}

static bool has_node_commands(const struct pg_launch *launch)
{
    return !launch->image && launch->commands.count;
}

static bool has_image(const struct pg_launch *launch)
{
    return launch->image || launch->tries_image;
}

static bool has_script(const struct pg_launch *launch)
{
    return launch->job->script;
}

/* Does it matter to the script which token was chosen? */
static bool uses_token_path(const struct pg_launch *launch)
{
    return launch->tokens.count + launch->job_tokens.count > 1 ||
           (launch->job->script && strstr(launch->job->script, PG_ENV_TOKEN_PATH));
}

static bool tries_with_token_path(const struct pg_launch *launch)
{
    return launch->tries_image && uses_token_path(launch);
}

static bool has_own_state(const struct pg_launch *launch)
{
    return launch->state_key && launch->profile->state != PG_STATE_ARVADOS;
}

static bool has_arvados(const struct pg_launch *launch)
{
    return launch->state_key && launch->profile->state == PG_STATE_ARVADOS;
}

static bool has_claim(const struct pg_launch *launch)
{
    return launch->state_key && launch->config->claim_dir && !launch->dry_run;
}

static bool has_start_claim(const struct pg_launch *launch)
{
    return launch->start_key && launch->config->claim_dir && !launch->dry_run &&
           launch->profile->requeue == PG_REQUEUE_NEVER;
}

static bool has_state_command(const struct pg_launch *launch)
{
    return launch->profile->state == PG_STATE_COMMAND;
}

static bool starts_container(const struct pg_launch *launch)
{
    return launch->tries_image || launch->commands.count;
}

static bool has_chore(const struct pg_launch *launch)
{
    return launch->chore;
}

static void do_chore(struct pg_check *check)
{
    check->launch->chore(check);
}

/* One good token is enough, so a start elsewhere says nothing unless the site chose them all. */
static bool declares_tokens(const struct pg_launch *launch)
{
    PG_EACH (token, launch->tokens)
        if (!pg_blame_is_declared(launch, *token))
            return false;
    return launch->tokens.count == launch->profile->token.count;
}

static bool declares_bearer_token(const struct pg_launch *launch)
{
    return pg_blame_is_declared(launch, launch->bearer_token);
}

static bool declares_proxy(const struct pg_launch *launch)
{
    return pg_blame_is_declared(launch, launch->proxy);
}

static bool declares_commands(const struct pg_launch *launch)
{
    PG_EACH (command, launch->commands)
        if (!pg_blame_is_declared(launch, *command))
            return false;
    return true;
}

/* A relative image lies in the job's own folder. */
static bool declares_image(const struct pg_launch *launch)
{
    return pg_after(launch->image, "/") && pg_blame_is_declared(launch, launch->image) &&
           declares_commands(launch);
}

/* All of these run, so that the policy and the reader see all that is wrong. */
static const struct pg_check_row file_checks[] = {
    {"the chore", do_chore, has_chore, .is_declared = always, .is_advice = true, .is_chore = true},
    {"the token check", pg_check_site_tokens, judges_site_tokens, .is_declared = declares_tokens,
     .finds_token = true, .as_user = true},
    {"the check of the job's token", pg_check_job_tokens, judges_job_tokens, .needs_token = always,
     .finds_token = true, .as_user = true},
    {"the bearer token check", pg_check_bearer_token, has_bearer_token,
     .is_declared = declares_bearer_token, .as_user = true},
    {"the proxy check", pg_check_proxy, has_proxy, .is_declared = declares_proxy, .as_user = true},
    {"the bind check", pg_check_bind, .parts = binds, .as_user = true},
    {"the mount check", pg_check_mount, .parts = mounts, .as_user = true},
    {"the space check", pg_check_space, .parts = spaces, .as_user = true},
    {"the address check", pg_check_reach, .parts = addresses, .as_user = true},
    {"the command check", pg_check_node_commands, has_node_commands,
     .is_declared = declares_commands, .as_user = true},
    {"the image check", pg_check_image, has_image, .is_declared = declares_image,
     .needs_token = tries_with_token_path, .runs_program = starts_container, .as_user = true},
    {"the site's test", pg_check_site_test, .parts = site_programs, .runs_program = always,
     .as_user = true},
    {"the working folder", pg_check_work_dir, checks_work_dir, .as_user = true, .is_advice = true},
    {"the script scan", pg_check_script, has_script, .needs_token = uses_token_path,
     .as_user = true, .is_advice = true},
};

/*
 * Each of these runs only while nothing has refused, so that a refusal takes no claim. State= needs
 * MatchUser and the node's own file, so all that they check is the site's choice.
 */
static const struct pg_check_row state_checks[] = {
    {"the state check", pg_check_state, has_own_state, .is_declared = always,
     .runs_program = has_state_command, .as_user = true},
    {"the Arvados server", pg_check_arvados, has_arvados, .is_declared = always},
    {"the claim", pg_check_claim, has_claim, .is_declared = always},
    {"the claim of the start", pg_check_start_claim, has_start_claim, .is_advice = true},
};

static bool is_refused(const struct pg_launch *launch, struct pg_launch_result *outcome)
{
    pg_verdict_soften(launch->config, launch->profile, &outcome->findings);
    return pg_findings_error(outcome->findings);
}

static void check_start_mark(struct pg_pool *pool, const struct pg_launch *launch,
                             const struct pg_tag *tag, pg_findings *findings)
{
    if (launch->is_step || launch->profile->requeue == PG_REQUEUE_ALLOW)
        return;
    if (pg_tag_has_start_mark(tag))
        pg_verdict_find_started(pool, findings, launch->job->job_id, pg_tag_start_node(tag),
                                launch->node);
    else if (launch->tag_is_copy && launch->restart_count)
        pg_verdict_find_mark_unknown(pool, findings, launch->job->job_id, launch->node);
}

/* A step normally inherits the token's path. If it has not, the token is looked for, not judged. */
static void find_token_path(struct pg_pool *pool, struct pg_launch launch,
                            struct pg_launch_result *outcome)
{
    static const struct pg_check_row row = {"the token", pg_check_token, has_tokens,
                                            .as_user = true, .is_advice = true};
    if (!has_tokens(&launch) || pg_env_get(launch.job->environment, PG_ENV_TOKEN_PATH))
        return;
    struct pg_profile profile = *launch.profile;
    struct pg_launch_result found = {0};
    profile.token_min_life = 0;
    launch.profile = &profile;
    pg_engine_run_checks(pool, &row, 1, &launch, &found);
    outcome->facts = found.facts;
}

/* Nor does it matter to an admitted pilot that a path cannot be filled in where it is not checked.
 */
static void drop_unchecked(const struct pg_launch *launch, pg_findings *findings)
{
    size_t kept = 0;
    PG_EACH (finding, *findings)
        if (!launch->node_is_checked && finding->reason != &pg_reasons[PG_TOKEN_MISSING])
            findings->items[kept++] = *finding;
    findings->count = kept;
}

/* Where a hung path only warns, it must still leave time to learn the state. */
static void check_files(struct pg_pool *pool, struct pg_launch launch,
                        struct pg_launch_result *outcome)
{
    if (launch.state_key)
        launch.deadline = pg_deadline_in(pg_deadline_left_ms(launch.deadline) * 2 / 3);
    pg_engine_run_checks(pool, file_checks, PG_COUNT(file_checks), &launch, outcome);
}

/* A step belongs to a pilot that the policy has let start, so there it can only waive. */
static void ask_policy(struct pg_pool *pool, const struct pg_launch *launch,
                       const struct pg_tag *tag, struct pg_policy *policy,
                       struct pg_launch_result *outcome)
{
    bool refused = is_refused(launch, outcome);
    if (!policy || (launch->is_step && !refused) || !policy->defines(policy, PG_HOOK_LAUNCH))
        return;
    struct pg_policy_call call = {.hook = PG_HOOK_LAUNCH,
                                  .now = launch->now,
                                  .job = launch->job,
                                  .profile = launch->profile->name,
                                  .captures = tag->captures,
                                  .user_name = launch->user.name,
                                  .node = launch->node,
                                  .deadline = launch->deadline,
                                  .end_time = launch->end_time,
                                  .findings = outcome->findings,
                                  .claims = pg_pairs_nested(pool, outcome->facts, PG_FACT_TOKEN)};
    struct pg_policy_answer answer = policy->call(policy, pool, &call);
    if (answer.verdict == PG_POLICY_ACCEPTS)
        pg_verdict_waive(&answer, &outcome->findings);
    else if (!launch->is_step)
        pg_verdict_hear_policy(pool, &answer, &outcome->findings);
    outcome->notices = answer.notices;
}

bool pg_launch_needs_account(struct pg_pool *pool, const struct pg_launch *launch)
{
    const struct pg_profile *profile = launch->profile;
    for (const struct pg_key *key = pg_keys; key < pg_keys + pg_key_count; key++) {
        pg_strings values = key->is_template ? pg_key_values(pool, key, profile) : (pg_strings){0};
        PG_EACH (value, values)
            if (strstr(*value, "{user}") || strstr(*value, "{home}"))
                return true;
    }
    /* The policy is told the name, and the site's programs get USER and HOME. */
    return launch->config->policy || profile->check.count || has_state_command(launch);
}

pg_findings pg_launch_check_output(struct pg_pool *pool, const struct pg_launch *launch)
{
    static const struct pg_check_row row = {"the job's output", pg_check_output, always,
                                            .as_user = true};
    struct pg_launch_result outcome = {0};
    pg_engine_run_checks(pool, &row, 1, launch, &outcome);
    return outcome.findings;
}

struct pg_launch_result pg_launch_run(struct pg_pool *pool, struct pg_launch launch,
                                      const struct pg_tag *tag, struct pg_policy *policy)
{
    struct pg_launch_result outcome = {0};
    check_start_mark(pool, &launch, tag, &outcome.findings);
    const struct pg_finding *mark = pg_findings_error(outcome.findings);
    if (mark && (mark->reason->exit_code == PG_EXIT_UNKNOWN || is_refused(&launch, &outcome)))
        return outcome;

    pg_launch_expand(pool, &launch, tag, &outcome);
    if (launch.is_admitted) {
        drop_unchecked(&launch, &outcome.findings);
        find_token_path(pool, launch, &outcome);
    }
    if (!launch.node_is_checked)
        check_files(pool, launch, &outcome);
    ask_policy(pool, &launch, tag, policy, &outcome);
    for (size_t i = 0; !is_refused(&launch, &outcome) && i < PG_COUNT(state_checks); i++)
        pg_engine_run_checks(pool, &state_checks[i], 1, &launch, &outcome);
    if (launch.state_key && !launch.config->claim_dir)
        outcome.lock = pg_check_lock(pool, &launch, outcome.facts);

    const char *token_path = pg_pairs_get(outcome.facts, PG_FACT_TOKEN "path");
    if (token_path)
        pg_pairs_add(pool, &outcome.environment, PG_ENV_TOKEN_PATH, token_path);
    if (pg_pairs_get(outcome.facts, PG_FACT_OWN_PATH))
        pg_pairs_add(pool, &outcome.environment, PG_ENV_OWN_PATH, "1");
    return outcome;
}
