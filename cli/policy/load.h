/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the `policy` subcommands share with each other, and with `check`. */
#ifndef PG_CLI_POLICY_LOAD_H
#define PG_CLI_POLICY_LOAD_H

#include "cli/cli.h"
#include "policy/client.h"

/* How to load a file in the worker, under the configuration's limits. */
struct pg_load pg_policy_load(struct pg_pool *pool, const struct pg_config *config,
                              const char *purpose, const char *path, struct pg_trust trust);

/* Runs a file in a worker of its own, for the reply alone. */
bool pg_policy_run_file(struct pg_pool *pool, const struct pg_load *load, pg_pairs *reply,
                        struct pg_error *error);

/* The configuration's Policy and JobSubmitLua; or none, having said why. */
pg_strings pg_policy_configured(struct pg_cli *cli, const struct pg_config *config);

/* x.lua and x_test.lua belong together. Each of these gives the other. */
#define PG_CASES_SUFFIX "_test.lua"
const char *pg_policy_cases_of(struct pg_pool *pool, const char *policy);
const char *pg_policy_of_cases(struct pg_pool *pool, const char *cases);

/* A finding, with FILE:LINE, for each mistake in a policy and for a failure to load it. */
pg_findings pg_policy_lint(struct pg_pool *pool, const struct pg_config *config, const char *path,
                           struct pg_trust trust);

/* The lines of one list that the other lacks, sorted. */
pg_strings pg_policy_lines_not_in(struct pg_pool *pool, pg_strings lines, pg_strings others);

#endif
