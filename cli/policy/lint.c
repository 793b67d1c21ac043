/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard policy lint: a policy's mistakes, before a job meets them. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/policy/job_submit_lua.h"
#include "cli/policy/load.h"
#include "cli/policy/profiles.h"
#include "cli/policy/trial.h"

/* The first two are found here, and the others by the worker. */
static const struct pg_reason reasons[] = {
    {.name = "policy-load", .remedy = "Correct it: the daemons keep the last version that loaded."},
    {.name = "policy-empty",
     .remedy = "Define pilot_classify, pilot_submit, pilot_modify or pilot_launch."},
    {.name = "policy-hook"},
    {.name = "policy-field"},
    {.name = "policy-global"},
    {.name = "policy-sandbox"},
    {.name = "policy-file"},
};
#define LOAD (&reasons[0])
#define EMPTY (&reasons[1])

static const struct pg_reason *reason_for(const char *kind)
{
    for (size_t i = 0; i < PG_COUNT(reasons); i++)
        if (pg_equal(pg_after(reasons[i].name, "policy-"), kind))
            return &reasons[i];
    return LOAD;
}

static pg_findings decode(struct pg_pool *pool, pg_pairs reply)
{
    pg_strings kinds = pg_pairs_get_all(pool, reply, PG_WIRE_LINT);
    pg_strings severities = pg_pairs_get_all(pool, reply, PG_WIRE_LINT_SEVERITY);
    pg_strings messages = pg_pairs_get_all(pool, reply, PG_WIRE_LINT_MESSAGE);
    pg_strings remedies = pg_pairs_get_all(pool, reply, PG_WIRE_LINT_REMEDY);
    pg_findings findings = {0};
    for (size_t i = 0;
         i < kinds.count && i < severities.count && i < messages.count && i < remedies.count; i++)
        PG_PUSH(pool, &findings,
                (struct pg_finding){.reason = reason_for(kinds.items[i]),
                                    .severity = pg_severity_named(severities.items[i]),
                                    .message = pg_policy_wire_line(pool, messages.items[i]),
                                    .remedy = pg_policy_wire_line(pool, remedies.items[i])});
    return findings;
}

/* Is there an error already at the FILE:LINE that this message starts with? */
static bool is_explained(struct pg_pool *pool, pg_findings findings, const char *message)
{
    const char *end = strstr(message, ": ");
    const char *place = end ? pg_copy_bytes(pool, message, (size_t)(end - message) + 1) : message;
    PG_EACH (finding, findings)
        if (finding->severity == PG_ERROR && pg_after(finding->message, place))
            return true;
    return false;
}

static pg_findings lint_policy(struct pg_pool *pool, const struct pg_config *config,
                               const char *path, struct pg_trust trust,
                               enum pg_severity of_failing_hook)
{
    struct pg_load load = pg_policy_load(pool, config, PG_PURPOSE_LINT, path, trust);
    pg_pairs reply;
    struct pg_error error;
    bool sound = pg_policy_run_file(pool, &load, &reply, &error);
    pg_findings findings = decode(pool, reply);
    pg_policy_lint_profiles(pool, config, reply, &findings);
    load.purpose = PG_PURPOSE_SERVE;
    sound = sound && pg_policy_run_file(pool, &load, &reply, &error);

    if (!sound && !is_explained(pool, findings, error.message))
        PG_PUSH(pool, &findings,
                (struct pg_finding){LOAD, PG_ERROR, error.message, .remedy = LOAD->remedy});
    if (findings.count == 0 && !pg_pairs_get(reply, PG_WIRE_DEFINES))
        PG_PUSH(pool, &findings,
                (struct pg_finding){EMPTY, PG_WARNING,
                                    pg_format(pool, "%s defines no hook", pg_printable(pool, path)),
                                    .remedy = EMPTY->remedy});
    if (!pg_findings_error(findings))
        pg_policy_try(pool, config, &load, of_failing_hook, &findings);
    return findings;
}

/* A made-up job is no proof against a policy that serves real ones, so it does not fail `check`. */
pg_findings pg_policy_lint(struct pg_pool *pool, const struct pg_config *config, const char *path,
                           struct pg_trust trust)
{
    return lint_policy(pool, config, path, trust, PG_WARNING);
}

static pg_findings lint_job_submit_lua(struct pg_cli *cli, const struct pg_config *config,
                                       const char *path)
{
    struct pg_job_submit_lua_script script = {config->job_submit_lua, .tries_hooks = true};
    pg_findings findings = {0};
    script.settings.script = path;
    pg_job_submit_lua_script_warn();
    struct pg_job_submit_lua_reply reply =
        pg_job_submit_lua_script_lint(cli->pool, &script, &findings);
    if (reply.fault == PG_JOB_SUBMIT_LUA_UNSUPPORTED || reply.fault == PG_JOB_SUBMIT_LUA_ABSENT)
        pg_cli_fail(cli, "%s", reply.text);
    else if (reply.fault)
        PG_PUSH(cli->pool, &findings,
                (struct pg_finding){LOAD, PG_ERROR, reply.text, .remedy = LOAD->remedy});
    return findings;
}

static void lint(struct pg_cli *cli, const struct pg_config *config, const char *path)
{
    if (access(path, R_OK) < 0) {
        pg_cli_fail(cli, "cannot read %s: %s", path, strerror(errno));
        return;
    }
    pg_findings findings =
        pg_job_submit_lua_script_recognise(cli->pool, config, path)
            ? lint_job_submit_lua(cli, config, path)
            : lint_policy(cli->pool, config, path, (struct pg_trust){.anyone = true}, PG_ERROR);
    PG_EACH (finding, findings)
        pg_cli_report(cli, finding);
    if (findings.count == 0 && cli->status != PG_CLI_FAILED)
        pg_cli_print(cli, "%s: no mistake found\n", pg_printable(cli->pool, path));
}

static void run(struct pg_cli *cli)
{
    const struct pg_config *config = pg_cli_config(cli);
    if (!config)
        return;
    pg_strings paths = cli->arguments.count ? cli->arguments : pg_policy_configured(cli, config);
    PG_EACH (path, paths)
        lint(cli, config, *path);
}

const struct pg_command pg_command_policy_lint = {
    .name = "policy lint",
    .arguments = "[POLICY...]",
    .summary = "Find mistakes in a Lua policy or a job_submit.lua",
    .most_arguments = SIZE_MAX,
    .run = run,
};
