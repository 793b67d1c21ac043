/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/policy/job_submit_lua.h"

#include <slurm/slurm_errno.h>
#include <string.h>

#include "base/path.h"
#include "cli/cli.h"
#include "cli/policy/trial.h"
#include "job_submit_lua/library.h"
#include "job_submit_lua/request.h"
#include "os/file.h"
#include "slurm/client/installed.h"
#include "slurm/client/slurm_conf.h"

bool pg_job_submit_lua_script_recognise(struct pg_pool *pool, const struct pg_config *config,
                                        const char *path)
{
    if (pg_file_is_same(path, config->policy))
        return false;
    if (pg_file_is_same(path, config->job_submit_lua.script) ||
        pg_equal(pg_path_name(path), PG_JOB_SUBMIT_LUA_SLURMS_SCRIPT))
        return true;
    const char *text = pg_file_text(pool, path, PG_JOB_SUBMIT_LUA_LARGEST_SCRIPT);
    return text && strstr(text, "slurm_job_submit") && strstr(text, "slurm_job_modify") &&
           !strstr(text, "function pilot_");
}

void pg_job_submit_lua_script_warn(void)
{
    static bool has_warned;
    if (!has_warned)
        pg_cli_log(PG_LOG_INFO, "a job_submit.lua has no sandbox: its commands and writes do run");
    has_warned = true;
}

static void show_line(int level, const char *line)
{
    struct pg_pool pool = {0};
    pg_cli_log(level <= PG_JOB_SUBMIT_LUA_LEVEL_ERROR ? PG_LOG_ERROR : PG_LOG_INFO,
               pg_printable(&pool, line));
    pg_pool_clear(&pool);
}

struct pg_job_submit_lua_reply pg_job_submit_lua_script_ask(struct pg_pool *pool,
                                                            struct pg_job_submit_lua_script *script,
                                                            pg_pairs order)
{
    bool is_quiet = script->is_quiet || pg_equal(order.items[0].value, PG_JOB_SUBMIT_LUA_CASES);
    struct pg_job_submit_lua_listener listener = {
        .log_level = is_quiet ? 0 : PG_JOB_SUBMIT_LUA_LEVEL_INFO, .log = show_line};
    return pg_job_submit_lua_client_ask(pool, &script->client, order, &script->settings, &listener);
}

/* slurm.conf is used if this host has one. */
static bool find_slurm(struct pg_pool *pool, struct pg_job_submit_lua_slurm *slurm,
                       struct pg_error *error)
{
    pg_slurm_conf conf = {0};
    pg_slurm_conf_read(pool, pg_slurm_conf_path(), &conf, error);
    const char *cluster = pg_slurm_conf_get(conf, "clustername");
    slurm->plugin_dir = pg_installed_plugin_dir(pool, conf);
    slurm->cluster = cluster ? cluster : "cluster";
    slurm->library = pg_job_submit_lua_library_find(pool, slurm->plugin_dir, error);
    return slurm->library;
}

struct pg_job_submit_lua_reply
pg_job_submit_lua_script_start(struct pg_pool *pool, struct pg_job_submit_lua_script *script)
{
    struct pg_job_submit_lua_slurm slurm = {.is_offline = true};
    struct pg_error error;
    if (!find_slurm(pool, &slurm, &error))
        return (struct pg_job_submit_lua_reply){PG_JOB_SUBMIT_LUA_ABSENT, error.message, {0}};
    struct pg_job_submit_lua_reply reply =
        pg_job_submit_lua_client_start(pool, &script->client, &slurm);
    if (reply.fault || !script->cases)
        return reply;
    pg_pairs order = pg_job_submit_lua_client_order(pool, PG_JOB_SUBMIT_LUA_CASES);
    pg_pairs_add(pool, &order, PG_JOB_SUBMIT_LUA_CASES_FILE, script->cases);
    return pg_job_submit_lua_script_ask(pool, script, order);
}

struct pg_job_submit_lua_reply
pg_job_submit_lua_script_load(struct pg_pool *pool, struct pg_job_submit_lua_script *script)
{
    struct pg_job_submit_lua_reply reply = pg_job_submit_lua_script_start(pool, script);
    if (reply.fault)
        return reply;
    return pg_job_submit_lua_script_ask(
        pool, script, pg_job_submit_lua_client_load_order(pool, &script->settings));
}

static void try_hooks(struct pg_pool *pool, struct pg_job_submit_lua_script *script,
                      pg_findings *mistakes)
{
    /* An update's job is made up too, and lacks most of what a real one has. */
    static const struct {
        const char *name;
        enum pg_severity severity;
    } hooks[] = {{"slurm_job_submit", PG_ERROR}, {"slurm_job_modify", PG_WARNING}};
    struct pg_job_submit_lua_reply reply = {0};
    for (size_t i = 0; i < PG_COUNT(hooks) && !reply.fault; i++) {
        pg_pairs order = pg_job_submit_lua_client_order(pool, PG_JOB_SUBMIT_LUA_TEST);
        pg_pairs_add(pool, &order, PG_JOB_SUBMIT_LUA_CASE, hooks[i].name);
        script->is_quiet = true;
        reply = pg_job_submit_lua_script_ask(pool, script, order);
        const char *failure = reply.fault ? reply.text : pg_pairs_get(reply.pairs, "raised");
        if (failure)
            PG_PUSH(pool, mistakes,
                    (struct pg_finding){&pg_policy_fails, hooks[i].severity,
                                        pg_format(pool, "%s, in %s for a plain job",
                                                  pg_printable(pool, failure), hooks[i].name),
                                        .remedy = pg_policy_fails.remedy});
    }
}

struct pg_job_submit_lua_reply
pg_job_submit_lua_script_lint(struct pg_pool *pool, struct pg_job_submit_lua_script *script,
                              pg_findings *mistakes)
{
    static const struct pg_reason no_such_name = {.name = "policy-field"};
    struct pg_job_submit_lua_reply reply = pg_job_submit_lua_script_load(pool, script);
    if (!reply.fault)
        reply = pg_job_submit_lua_script_ask(
            pool, script, pg_job_submit_lua_client_order(pool, PG_JOB_SUBMIT_LUA_LINT));
    pg_strings messages = pg_pairs_get_all(pool, reply.pairs, PG_JOB_SUBMIT_LUA_MISTAKE);
    pg_strings remedies = pg_pairs_get_all(pool, reply.pairs, PG_JOB_SUBMIT_LUA_REMEDY);
    for (size_t i = 0; i < messages.count && i < remedies.count; i++)
        PG_PUSH(pool, mistakes,
                (struct pg_finding){
                    &no_such_name, PG_ERROR, pg_copy(pool, pg_printable(pool, messages.items[i])),
                    .remedy = pg_copy(pool, pg_printable(pool, remedies.items[i]))});
    if (script->tries_hooks && !reply.fault && !messages.count)
        try_hooks(pool, script, mistakes);
    pg_job_submit_lua_client_end(&script->client);
    return (struct pg_job_submit_lua_reply){reply.fault, reply.text, {0}};
}

static char **as_list(pg_strings strings, uint32_t *count)
{
    *count = (uint32_t)strings.count;
    return (char **)strings.items;
}

static pg_pairs submission(struct pg_pool *pool, const struct pg_job *job)
{
    static char *no_variables[1];
    job_desc_msg_t unset;
    slurm_init_job_desc_msg(&unset);
    job_desc_msg_t request = unset;
#define TEXT(name, access) request.name = (char *)job->name;
#define NUMBER(name, access, bits) request.name = (__typeof__(request.name))job->name;
#include "core/fields.def"
    request.argv = as_list(job->argv, &request.argc);
    request.spank_job_env = as_list(job->spank_job_env, &request.spank_job_env_size);
    request.environment = as_list(job->environment, &request.env_size);
    if (job->script && !request.environment)
        request.environment = no_variables;

    pg_pairs order = pg_job_submit_lua_client_order(pool, PG_JOB_SUBMIT_LUA_SUBMIT);
    pg_pairs_add_number(pool, &order, PG_JOB_SUBMIT_LUA_CALLER, request.user_id);
    pg_job_submit_lua_request_encode(pool, &order, &unset, &request);
    return order;
}

/* As for a policy, what follows a tab is compared but not shown: it may be a secret. */
static void add_edits(struct pg_pool *pool, pg_strings *lines, pg_pairs reply,
                      const struct pg_job *job)
{
    PG_EACH (pair, reply) {
        const char *value = pair->value;
        if (*pair->key == '@' || pg_equal(pair->key, "environment") ||
            (!*pair->key && (!value || pg_strings_have(job->environment, value))))
            continue;
        if (!*pair->key)
            PG_PUSH(pool, lines,
                    pg_format(pool, PG_EDIT_ENV "%s = (not shown)\t%s",
                              pg_printable(pool, pg_copy_bytes(pool, value, strcspn(value, "="))),
                              value));
        else if (value && pg_equal(pair->key, "script"))
            PG_PUSH(pool, lines, pg_format(pool, "script = (not shown)\t%s", value));
        else
            PG_PUSH(
                pool, lines,
                pg_format(pool, "%s = %s", pair->key, value ? pg_printable(pool, value) : "nil"));
    }
}

pg_strings pg_job_submit_lua_script_describe(struct pg_pool *pool,
                                             struct pg_job_submit_lua_script *script,
                                             const struct pg_job *job)
{
    pg_strings lines = {0};
    struct pg_job_submit_lua_reply reply = {0};
    if (!script->client.worker.running)
        reply = pg_job_submit_lua_script_load(pool, script);
    if (!reply.fault)
        reply = pg_job_submit_lua_script_ask(pool, script, submission(pool, job));
    /* The text of a failure names its file, which differs anyway. */
    if (reply.fault) {
        pg_job_submit_lua_client_end(&script->client);
        PG_PUSH(pool, &lines,
                pg_format(pool, "fails: %s", pg_job_submit_lua_fault_names[reply.fault]));
        return lines;
    }
    int code = (int)pg_pairs_get_number(reply.pairs, PG_JOB_SUBMIT_LUA_RESULT, SLURM_ERROR);
    const char *message = pg_pairs_get(reply.pairs, PG_JOB_SUBMIT_LUA_MESSAGE);
    if (pg_pairs_get(reply.pairs, PG_JOB_SUBMIT_LUA_RAISED))
        PG_PUSH(pool, &lines, "fails: Lua error");
    else if (message)
        PG_PUSH(pool, &lines, pg_format(pool, "message: %s", pg_printable(pool, message)));
    PG_PUSH(pool, &lines, code ? pg_format(pool, "refused: %s", slurm_strerror(code)) : "accepted");
    if (!code)
        add_edits(pool, &lines, reply.pairs, job);
    return lines;
}
