/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/policy/trial.h"

#include <string.h>

#include "base/text.h"
#include "core/glob.h"
#include "core/profile.h"

#define PLAIN_USER 1000

const struct pg_reason pg_policy_fails = {
    .name = "policy-fails",
    .remedy = "Correct it. A field that the job does not give is nil, so test it before its use."};

static const char *example(struct pg_pool *pool, pg_strings patterns, const char *otherwise)
{
    return patterns.count ? pg_glob_example(pool, patterns.items[0]) : otherwise;
}

/* It asks for nothing but what makes it match the profile. */
static struct pg_job plain_job(struct pg_pool *pool, const struct pg_profile *profile)
{
    struct pg_job job = pg_job_unset();
    job.user_id = job.group_id = PLAIN_USER;
    job.name = example(pool, profile->match_name, "job.sh");
    job.account = example(pool, profile->match_account, NULL);
    job.partition = example(pool, profile->match_partition, NULL);
    job.qos = example(pool, profile->match_qos, NULL);
    job.comment = example(pool, profile->match_comment, NULL);
    job.script = pg_format(pool, "#!/bin/sh\n%s\n", pg_join(pool, profile->match_script, "\n"));
    job.work_dir = "/";
    job.alloc_node = "login";
    job.argv = pg_split(pool, "job.sh", ' ');
    job.environment = pg_split(pool, "HOME=/ PATH=/usr/bin USER=user", ' ');
    const char *variable = example(pool, profile->match_env, NULL);
    if (variable)
        PG_PUSH(pool, &job.environment,
                pg_concat(pool, variable, strchr(variable, '=') ? "" : "=1"));
    return job;
}

static struct pg_policy_call plain_call(struct pg_pool *pool, const struct pg_profile *profile,
                                        enum pg_hook hook)
{
    static const struct pg_pair claims[] = {{"sub", "pilot@pool"}, {"iss", "pool"},
                                            {"kid", "POOL"},       {"jti", "1"},
                                            {"iat", "1"},          {"path", "/idtoken"}};
    struct pg_job *job = PG_NEW(pool, struct pg_job);
    *job = plain_job(pool, profile);
    struct pg_policy_call call = {hook, time(NULL), job,
                                  hook == PG_HOOK_CLASSIFY ? NULL : profile->name,
                                  .user_name = example(pool, profile->match_user, "user")};
    if (call.profile)
        pg_profile_describes(pool, profile, job, &call.captures);
    if (hook == PG_HOOK_MODIFY) {
        *job = pg_job_unset();
        job->user_id = PLAIN_USER;
        job->time_limit = 60;
    }
    if (hook == PG_HOOK_MODIFY || hook == PG_HOOK_LAUNCH)
        job->job_id = 1;
    if (hook != PG_HOOK_LAUNCH)
        return call;
    call.node = "node1";
    job->partition = job->partition ? job->partition : "main";
    for (size_t i = 0; profile->token.count && i < PG_COUNT(claims); i++)
        PG_PUSH(pool, &call.claims, claims[i]);
    return call;
}

/* Gives the first failure. A worker that a limit has ended would fail the others too. */
static void try_hook(struct pg_pool *pool, const struct pg_config *config,
                     struct pg_policy_client *client, enum pg_hook hook, enum pg_severity severity,
                     pg_findings *findings)
{
    /* This host may be busier than the controller, and only a hook that hangs is of interest. */
    pg_millis timeout = config->policy_timeout > PG_SECOND ? config->policy_timeout : PG_SECOND;
    const char *failure = NULL;
    PG_EACH (profile, config->profiles) {
        if ((profile->mode == PG_MODE_OFF && config->mode != PG_MODE_OFF) ||
            !client->worker.running)
            continue;
        struct pg_policy_call call = plain_call(pool, profile, hook);
        struct pg_policy_client_result result;
        pg_policy_client_call(pool, client, &call, pg_deadline_in(timeout), NULL, &result);
        if (result.answer.verdict != PG_POLICY_FAILS)
            severity = PG_WARNING;
        if (result.answer.verdict == PG_POLICY_FAILS && !failure)
            failure = pg_format(pool, "%s, in %s for a plain job of profile \"%s\"",
                                result.answer.text, pg_hook_names[hook], profile->name);
    }
    if (failure)
        PG_PUSH(pool, findings,
                (struct pg_finding){&pg_policy_fails, severity, failure,
                                    .remedy = pg_policy_fails.remedy});
}

void pg_policy_try(struct pg_pool *pool, const struct pg_config *config, const struct pg_load *load,
                   enum pg_severity severity, pg_findings *findings)
{
    struct pg_policy_client client = {0};
    pg_pairs reply;
    struct pg_error ignored;
    if (pg_policy_client_load(pool, &client, load, &reply, &ignored))
        for (enum pg_hook hook = 0; hook < PG_HOOK_COUNT; hook++)
            if (client.hooks & 1U << hook)
                try_hook(pool, config, &client, hook, severity, findings);
    pg_worker_stop(&client.worker);
}
