/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/policy/load.h"

#include <stdlib.h>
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

const char *pg_policy_configured(struct pg_cli *cli, const struct pg_config *config)
{
    if (!config->policy)
        pg_cli_fail(cli, "%s has no Policy=; name the policy's file", pg_cli_config_path(cli));
    return config->policy && pg_cli_path_answers(cli, config->policy) ? config->policy : NULL;
}

static int compare(const void *one, const void *other)
{
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

pg_strings pg_policy_lines_not_in(struct pg_pool *pool, pg_strings lines, pg_strings others)
{
    pg_strings lacking = {0};
    PG_EACH (line, lines)
        if (!pg_strings_have(others, *line))
            PG_PUSH(pool, &lacking, *line);
    if (lacking.items)
        qsort(lacking.items, lacking.count, sizeof *lacking.items, compare);
    return lacking;
}
