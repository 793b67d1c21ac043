/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/policy/load.h"

#include <string.h>

struct pg_load pg_policy_load(struct pg_pool *pool, const struct pg_config *config,
                              const char *purpose, const char *path, struct pg_trust trust)
{
    return (struct pg_load){.purpose = purpose,
                            .path = path,
                            .fileset = pg_fileset_create(pool, trust),
                            .memory = config->policy_memory,
                            .timeout = config->policy_timeout};
}

bool pg_policy_run_file(struct pg_pool *pool, const struct pg_load *load, pg_pairs *reply,
                        struct pg_error *error)
{
    struct pg_policy_client client = {0};
    bool loaded = pg_policy_client_load(pool, &client, load, reply, error);
    pg_worker_stop(&client.worker);
    return loaded;
}

pg_strings pg_policy_configured(struct pg_cli *cli, const struct pg_config *config)
{
    pg_strings paths = {0};
    if (config->policy)
        PG_PUSH(cli->pool, &paths, config->policy);
    if (config->job_submit_lua.script)
        PG_PUSH(cli->pool, &paths, config->job_submit_lua.script);
    if (!paths.count)
        pg_cli_fail(cli, "%s has no Policy=; name the policy's file", pg_cli_config_path(cli));
    PG_EACH (path, paths)
        if (!pg_cli_path_answers(cli, *path))
            return (pg_strings){0};
    return paths;
}

static const char *with_suffix(struct pg_pool *pool, const char *path, const char *old,
                               const char *new)
{
    size_t stem = strlen(path) - (pg_ends_with(path, old) ? strlen(old) : 0);
    return pg_format(pool, "%.*s%s", (int)stem, path, new);
}

const char *pg_policy_cases_of(struct pg_pool *pool, const char *policy)
{
    return with_suffix(pool, policy, ".lua", PG_CASES_SUFFIX);
}

const char *pg_policy_of_cases(struct pg_pool *pool, const char *cases)
{
    return with_suffix(pool, cases, PG_CASES_SUFFIX, ".lua");
}

pg_strings pg_policy_lines_not_in(struct pg_pool *pool, pg_strings lines, pg_strings others)
{
    pg_strings lacking = {0};
    PG_EACH (line, lines)
        if (!pg_strings_have(others, *line))
            PG_PUSH(pool, &lacking, *line);
    PG_SORT(lacking, pg_strings_order);
    return lacking;
}
