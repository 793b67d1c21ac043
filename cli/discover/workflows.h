/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Workflow engines. A program submits their tasks, but each is work of its own, and no pilot. */
#ifndef PG_CLI_DISCOVER_WORKFLOWS_H
#define PG_CLI_DISCOVER_WORKFLOWS_H

#include "base/pool.h"

/* Does any of these show an engine's task? `comment` and `script` may be NULL. */
bool pg_workflow_has_task(struct pg_pool *pool, const char *name, const char *comment,
                          const char *script);

/* Snakemake gives all the tasks of one run that run's UUID as their name, after any prefix. */
bool pg_workflow_could_name_a_run(const char *name);

#endif
