/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A site's own job_submit.lua, run with no cluster through the Slurm plugin that is installed. */
#ifndef PG_CLI_POLICY_SITE_SCRIPT_H
#define PG_CLI_POLICY_SITE_SCRIPT_H

#include "core/job.h"
#include "core/reason.h"
#include "site_lua/client.h"

/* Is it such a script, and no pilot policy? */
bool pg_site_script_recognise(struct pg_pool *pool, const struct pg_config *config,
                              const char *path);

/* Says on standard error, once, that a script is not run in a sandbox. */
void pg_site_script_warn(void);

struct pg_site_script {
    struct pg_site_settings settings;
    const char *cases; /* the file of cases, or NULL */
    bool is_quiet;     /* what it logs is not shown */
    struct pg_site_client client;
};

/* Starts a worker, and gives it the cases. Their names and places are the reply. */
struct pg_site_reply pg_site_script_start(struct pg_pool *pool, struct pg_site_script *script);

/* Does that, and loads the script. */
struct pg_site_reply pg_site_script_load(struct pg_pool *pool, struct pg_site_script *script);

struct pg_site_reply pg_site_script_ask(struct pg_pool *pool, struct pg_site_script *script,
                                        pg_pairs order);

/* Each of the three needs this afterwards, also if it has failed. */
void pg_site_script_stop(struct pg_site_script *script, enum pg_site_fault fault);

/* Loads it, and finds its mistakes. The reply's fault says why that could not be done. */
struct pg_site_reply pg_site_script_lint(struct pg_pool *pool, struct pg_site_script *script,
                                         pg_findings *mistakes);

/* What a loaded script makes of a job, as lines for `policy diff`. After a fault it loads again. */
pg_strings pg_site_script_describe(struct pg_pool *pool, struct pg_site_script *script,
                                   const struct pg_job *job);

#endif
