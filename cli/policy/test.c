/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard policy test: runs a site's cases against its policy, and prints TAP. */
#include <string.h>
#include <unistd.h>

#include "base/pairs_codec.h"
#include "cli/commands.h"
#include "cli/policy/job_submit_lua.h"
#include "cli/policy/load.h"
#include "cli/policy/profiles.h"

static const struct pg_reason case_failed = {
    .name = "policy-test", .remedy = "Correct the policy, or what the case expects."};

struct test_case {
    const char *name, *policy;
    pg_pairs values; /* as lua/tools/test_cases.h describes them */
    struct pg_job job;
    struct pg_policy_call call;
    /* For a job_submit.lua, whose worker reads the case itself: the file, and the number in it. */
    const char *script_cases;
    size_t script_case;
};
typedef PG_LIST(struct test_case) test_cases;

static const char *value_or(const struct test_case *test, const char *key, const char *otherwise)
{
    const char *value = pg_pairs_get(test->values, key);
    return value ? value : otherwise;
}

static void read_job(struct pg_pool *pool, struct test_case *test)
{
    pg_pairs given = pg_pairs_nested(pool, test->values, "job.");
    test->job = pg_job_unset();
    pg_job_decode(pool, given, &test->job);
    pg_pairs variables = pg_pairs_nested(pool, given, PG_EDIT_ENV);
    PG_EACH (variable, variables)
        if (variable->value)
            PG_PUSH(pool, &test->job.environment,
                    pg_format(pool, "%s=%s", variable->key, variable->value));
}

static bool read_findings(struct pg_pool *pool, struct test_case *test)
{
    pg_findings *findings = &test->call.findings;
    PG_EACH (pair, test->values) {
        if (pg_equal(pair->key, PG_WIRE_CASE_FINDING))
            PG_PUSH(pool, findings, (struct pg_finding){.severity = PG_ERROR, .message = ""});
        if (findings->count == 0)
            continue;
        struct pg_finding *last = &findings->items[findings->count - 1];
        if (pg_equal(pair->key, "findings.reason") && pair->value)
            last->reason = pg_reason_named(pair->value);
        else if (pg_equal(pair->key, "findings.message"))
            last->message = pair->value;
        else if (pg_equal(pair->key, "findings.severity"))
            last->severity = pg_severity_named(pair->value);
    }
    PG_EACH (finding, *findings) {
        if (!finding->reason)
            return false;
        finding->remedy = finding->reason->remedy;
    }
    return true;
}

static bool read_case(struct pg_cli *cli, const struct pg_config *config, struct test_case *test)
{
    const char *place = value_or(test, PG_WIRE_CASE_PLACE, "");
    const char *verdict = value_or(test, "expect.verdict", "accept");
    enum pg_hook hook = 0;
    while (hook < PG_HOOK_COUNT &&
           !pg_equal(pg_hook_names[hook], value_or(test, "hook", "pilot_submit")))
        hook++;
    if (hook == PG_HOOK_COUNT)
        return pg_cli_fail(
            cli, "%shook takes pilot_classify, pilot_submit, pilot_modify or pilot_launch", place);
    if (!pg_equal(verdict, "accept") && !pg_equal(verdict, "refuse") && !pg_equal(verdict, "error"))
        return pg_cli_fail(cli, "%sexpect.verdict takes accept, refuse or error", place);

    read_job(cli->pool, test);
    test->call = (struct pg_policy_call){
        .hook = hook,
        .now = pg_pairs_get_number(test->values, "now", time(NULL)),
        .job = &test->job,
        .profile =
            hook == PG_HOOK_CLASSIFY ? NULL : value_or(test, "job.profile", PG_OPT_IN_PROFILE),
        .captures = pg_pairs_nested(cli->pool, test->values, "job.captures."),
        .user_name = value_or(test, "job.user_name", NULL),
        .node = value_or(test, "node", "node1"),
        .end_time = pg_pairs_get_number(test->values, "job.end_time", 0),
        .claims = pg_pairs_nested(cli->pool, test->values, "job.claims."),
    };
    pg_policy_match_case(cli->pool, config, test->values, &test->call);
    return read_findings(cli->pool, test) ||
           pg_cli_fail(cli, "%seach of findings needs a reason, such as token-missing", place);
}

static bool read_script_cases(struct pg_cli *cli, const struct pg_config *config,
                              const char *policy, const char *path, test_cases *tests)
{
    struct pg_pool *pool = cli->pool;
    struct pg_job_submit_lua_script script = {config->job_submit_lua, .cases = path};
    script.settings.script = path;
    pg_job_submit_lua_script_warn();
    struct pg_job_submit_lua_reply reply = pg_job_submit_lua_script_start(pool, &script);
    pg_strings names = pg_pairs_get_all(pool, reply.pairs, "case");
    pg_strings places = pg_pairs_get_all(pool, reply.pairs, "place");
    for (size_t i = 0; i < names.count && i < places.count; i++) {
        struct test_case test = {pg_copy(pool, pg_printable(pool, names.items[i])), policy,
                                 .script_cases = path, .script_case = i + 1};
        pg_pairs_add(pool, &test.values, PG_WIRE_CASE_PLACE,
                     pg_concat(pool, places.items[i], ": "));
        PG_PUSH(pool, tests, test);
    }
    pg_job_submit_lua_client_end(&script.client);
    if (reply.fault)
        return pg_cli_fail(cli, "%s", reply.text);
    return names.count || pg_cli_fail(cli, "%s holds no test(NAME, CASE)", path);
}

static bool read_cases(struct pg_cli *cli, const struct pg_config *config, const char *policy,
                       const char *path, test_cases *tests)
{
    if (pg_job_submit_lua_script_recognise(cli->pool, config, policy))
        return read_script_cases(cli, config, policy, path, tests);
    struct pg_load load = pg_policy_load(cli->pool, config, PG_PURPOSE_CASES, path,
                                         (struct pg_trust){.anyone = true});
    pg_pairs reply;
    struct pg_error error;
    if (!pg_policy_run_file(cli->pool, &load, &reply, &error))
        return pg_cli_fail(cli, "%s", error.message);
    size_t before = tests->count;
    PG_EACH (pair, reply) {
        if (pg_equal(pair->key, PG_WIRE_CASE) && pair->value)
            PG_PUSH(cli->pool, tests,
                    (struct test_case){.name = pg_policy_wire_line(cli->pool, pair->value),
                                       .policy = policy});
        else if (tests->count > before)
            PG_PUSH(cli->pool, &tests->items[tests->count - 1].values, *pair);
    }
    return tests->count > before || pg_cli_fail(cli, "%s holds no test(NAME, CASE)", path);
}

static void add_line(struct pg_pool *pool, pg_strings *lines, const char *key, const char *value)
{
    PG_PUSH(pool, lines,
            pg_printable(pool, pg_format(pool, "%s = %s", key, value ? value : "nil")));
}

/* An outcome is a list of "key = value". These two put the case's and the policy's that way. */

static pg_strings expected_lines(struct pg_pool *pool, const struct test_case *test)
{
    pg_strings lines = {0};
    if (!pg_pairs_get(test->values, "expect.verdict"))
        add_line(pool, &lines, "verdict", "accept");
    pg_pairs expected = pg_pairs_nested(pool, test->values, "expect.");
    PG_EACH (pair, expected)
        add_line(pool, &lines, pair->key, pair->value);
    return lines;
}

/* A text need only contain what the case expects, and counts only if the case names one. */
static void add_text(struct pg_pool *pool, pg_strings *lines, const struct test_case *test,
                     const char *key, const char *text)
{
    const char *part = pg_pairs_get(test->values, pg_format(pool, "expect.%s", key));
    if (part)
        add_line(pool, lines, key, text && strstr(text, part) ? part : text);
}

static pg_strings actual_lines(struct pg_pool *pool, const struct test_case *test,
                               const struct pg_policy_answer *answer)
{
    static const char *const verdicts[] = {[PG_POLICY_ACCEPTS] = "accept",
                                           [PG_POLICY_REFUSES] = "refuse",
                                           [PG_POLICY_FAILS] = "error"};
    pg_strings lines = {0};
    add_line(pool, &lines, "verdict", verdicts[answer->verdict]);
    add_text(pool, &lines, test, "text", answer->text);
    add_text(pool, &lines, test, "notice",
             answer->notices.count ? pg_join(pool, answer->notices, " ") : NULL);
    if (answer->verdict != PG_POLICY_ACCEPTS)
        return lines;
    if (answer->profile)
        add_line(pool, &lines, "profile", answer->profile);
    PG_EACH (edit, answer->edits)
        add_line(pool, &lines, pg_format(pool, "edits.%s", edit->key), edit->value);
    PG_EACH (path, answer->tokens)
        add_line(pool, &lines, "tokens", *path);
    PG_EACH (path, answer->binds)
        add_line(pool, &lines, "binds", *path);
    if (pg_pairs_get(test->values, "expect.addresses"))
        PG_EACH (address, answer->addresses)
            add_line(pool, &lines, "addresses", *address);
    PG_EACH (index, answer->waived)
        add_line(pool, &lines, "waived", test->call.findings.items[*index].reason->name);
    return lines;
}

static const char *listed(struct pg_pool *pool, pg_strings lines)
{
    return lines.count ? pg_join(pool, lines, ", ") : "nothing of the kind";
}

/* What is wrong with an outcome, line by line. `because` may be NULL. */
static pg_strings compare(struct pg_pool *pool, pg_strings expected, pg_strings actual,
                          const char *because)
{
    pg_strings missing = pg_policy_lines_not_in(pool, expected, actual);
    pg_strings surplus = pg_policy_lines_not_in(pool, actual, expected);
    pg_strings faults = {0};
    if (missing.count + surplus.count == 0)
        return faults;
    PG_PUSH(pool, &faults, pg_format(pool, "expected: %s", listed(pool, missing)));
    PG_PUSH(pool, &faults, pg_format(pool, "actual:   %s", listed(pool, surplus)));
    if (because)
        PG_PUSH(pool, &faults, pg_format(pool, "because:  %s", because));
    return faults;
}

static pg_strings judge(struct pg_pool *pool, const struct test_case *test,
                        const struct pg_policy_client_result *result)
{
    pg_strings faults = compare(pool, expected_lines(pool, test),
                                actual_lines(pool, test, &result->answer), result->answer.text);
    if (!faults.count)
        return faults;
    PG_EACH (line, result->traceback)
        PG_PUSH(pool, &faults, pg_format(pool, "called at %s", *line));
    return faults;
}

/* Each case gets a worker of its own, so that none sees another's globals. */
static pg_strings try_in_worker(struct pg_pool *pool, const struct pg_config *config,
                                const struct test_case *test, bool *was_held_up)
{
    struct pg_load load = pg_policy_load(pool, config, PG_PURPOSE_SERVE, test->policy,
                                         (struct pg_trust){.anyone = true});
    struct pg_policy_client client = {0};
    struct pg_policy_client_result result = {0};
    struct pg_error error;
    pg_pairs reply;
    pg_strings faults = {0};
    if (!pg_policy_client_load(pool, &client, &load, &reply, &error)) {
        PG_PUSH(pool, &faults, error.message);
    } else if (!(client.hooks & 1U << test->call.hook)) {
        PG_PUSH(pool, &faults,
                pg_format(pool, "the policy defines no %s", pg_hook_names[test->call.hook]));
    } else {
        pg_policy_client_call(pool, &client, &test->call, pg_deadline_in(config->policy_timeout),
                              pg_cli_log, &result);
        faults = judge(pool, test, &result);
    }
    pg_worker_stop(&client.worker);
    *was_held_up = result.was_held_up;
    return faults;
}

static pg_strings try_case(struct pg_pool *pool, const struct pg_config *config,
                           const struct test_case *test)
{
    pg_strings faults = {0};
    bool was_held_up = true;
    for (int tries = 0; tries < PG_POLICY_TRIES && was_held_up; tries++)
        faults = try_in_worker(pool, config, test, &was_held_up);
    return faults;
}

static pg_strings try_script_case(struct pg_pool *pool, const struct pg_config *config,
                                  const struct test_case *test)
{
    struct pg_job_submit_lua_script script = {config->job_submit_lua, .cases = test->script_cases};
    script.settings.script = test->policy;
    pg_pairs order = pg_job_submit_lua_client_order(pool, PG_JOB_SUBMIT_LUA_TEST);
    pg_pairs_add_number(pool, &order, PG_JOB_SUBMIT_LUA_CASE, (long long)test->script_case);
    struct pg_job_submit_lua_reply reply = pg_job_submit_lua_script_load(pool, &script);
    if (!reply.fault)
        reply = pg_job_submit_lua_script_ask(pool, &script, order);
    pg_strings faults = compare(pool, pg_pairs_get_all(pool, reply.pairs, "expected"),
                                pg_pairs_get_all(pool, reply.pairs, "actual"),
                                pg_pairs_get(reply.pairs, "because"));
    PG_EACH (line, faults)
        *line = pg_printable(pool, *line);
    if (reply.fault)
        PG_PUSH(pool, &faults, reply.text);
    pg_job_submit_lua_client_end(&script.client);
    return faults;
}

/* In TAP a bare # starts a directive, and "# SKIP" would hide a failure. */
static const char *description(struct pg_pool *pool, const char *name)
{
    struct pg_text text = {.pool = pool};
    for (; *name; name++) {
        if (*name == '#' || *name == '\\')
            pg_text_add_char(&text, '\\');
        pg_text_add_char(&text, *name);
    }
    return pg_text_string(&text);
}

/* A misspelt profile fails the case. Another unknown one is a TAP comment, or a JSON warning. */
static void check_profiles(struct pg_cli *cli, const struct pg_config *config,
                           const struct test_case *test, struct pg_pool *pool, pg_strings *faults)
{
    pg_findings findings = pg_policy_case_profiles(pool, config, test->values);
    PG_EACH (finding, findings) {
        if (finding->severity == PG_ERROR)
            PG_PUSH(pool, faults, pg_format(pool, "%s. %s", finding->message, finding->remedy));
        else if (cli->json)
            pg_cli_report(cli, finding);
        else
            pg_cli_print(cli, "# warning: %s\n", finding->message);
    }
}

static void run_case(struct pg_cli *cli, const struct pg_config *config,
                     const struct test_case *test, json_t *results)
{
    struct pg_pool pool = {0};
    pg_strings faults = (test->script_cases ? try_script_case : try_case)(&pool, config, test);
    if (!test->script_cases)
        check_profiles(cli, config, test, &pool, &faults);
    const char *place = pg_printable(&pool, value_or(test, PG_WIRE_CASE_PLACE, ""));
    json_array_append_new(results, json_pack("{so sb}", "name", pg_cli_string(cli, test->name),
                                             "ok", faults.count == 0));
    pg_cli_print(cli, "%sok %zu - %s\n", faults.count ? "not " : "", json_array_size(results),
                 description(&pool, test->name));
    if (faults.count) {
        cli->status = PG_CLI_FOUND;
        pg_cli_print(cli, "# %s\n#   %s\n", pg_trim(&pool, place),
                     pg_join(&pool, faults, "\n#   "));
    }
    if (faults.count && cli->json)
        pg_cli_report(cli, &(struct pg_finding){
                               &case_failed, PG_ERROR, pg_format(&pool, "%s%s", place, test->name),
                               pg_join(&pool, faults, "; "), .remedy = case_failed.remedy});
    pg_pool_clear(&pool);
}

/* With both a Policy and a JobSubmitLua, one of them may do without cases. */
static bool gather_configured(struct pg_cli *cli, const struct pg_config *config, test_cases *tests)
{
    pg_strings policies = pg_policy_configured(cli, config);
    for (size_t i = 0; i < policies.count; i++) {
        const char *cases = pg_policy_cases_of(cli->pool, policies.items[i]);
        bool is_last_hope = i + 1 == policies.count && !tests->count;
        if ((is_last_hope || access(cases, F_OK) == 0) &&
            !read_cases(cli, config, policies.items[i], cases, tests))
            return false;
    }
    return tests->count;
}

/* x.lua and x_test.lua belong together, where only one of them is named. */
static bool gather(struct pg_cli *cli, const struct pg_config *config, test_cases *tests)
{
    pg_strings files = cli->arguments;
    const char *policy = NULL;
    if (files.count == 0)
        return gather_configured(cli, config, tests);
    if (!pg_ends_with(files.items[0], PG_CASES_SUFFIX)) {
        policy = files.items[0];
        files = (pg_strings){.items = files.items + 1, .count = files.count - 1};
    }
    if (files.count == 0)
        return read_cases(cli, config, policy, pg_policy_cases_of(cli->pool, policy), tests);
    PG_EACH (file, files)
        if (!read_cases(cli, config, policy ? policy : pg_policy_of_cases(cli->pool, *file), *file,
                        tests))
            return false;
    return true;
}

static void run(struct pg_cli *cli)
{
    const struct pg_config *config = pg_cli_config(cli);
    test_cases tests = {0};
    if (!config || !gather(cli, config, &tests))
        return;
    PG_EACH (test, tests)
        if (!test->script_cases && !read_case(cli, config, test))
            return;
    json_t *results = json_array();
    json_object_set_new(cli->result, "cases", results);
    pg_cli_print(cli, "1..%zu\n", tests.count);
    PG_EACH (test, tests)
        run_case(cli, config, test, results);
}

const struct pg_command pg_command_policy_test = {
    .name = "policy test",
    .arguments = "[POLICY] [CASES...]",
    .summary = "Run a policy's test cases, by default those in POLICY_test.lua, and print TAP",
    .most_arguments = SIZE_MAX,
    .run = run,
};
