/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What explain has found out about a job, and how that is shown. */
#ifndef PG_CLI_EXPLAIN_EXPLANATION_H
#define PG_CLI_EXPLAIN_EXPLANATION_H

#include "checks/engine.h"
#include "cli/commands.h"
#include "cli/explain/existing_job.h"
#include "cli/explain/sbatch.h"
#include "core/decide.h"

struct pg_explanation {
    struct pg_cli *cli;
    const struct pg_config *config;
    struct pg_policy *policy;
    struct pg_submission submission;
    const struct pg_existing_job *existing; /* with --job; else NULL */
    pg_strings unchecked;                   /* the keys that cannot be checked for that job */
    pg_strings needing_id;                  /* the checks left out because the job has no id */
    struct pg_job job;                      /* as edited */
    const char *default_partition;
    const char *earlier_plugin; /* of JobSubmitPlugins, the first that comes before ours; or NULL */
    struct pg_decision decision;
    pg_findings of_output;
    bool needs_other_folder; /* to be submitted from, than the one in which it is explained */
    struct pg_launch_result outcome;
};

void pg_explanation_show(const struct pg_explanation *explanation);

#endif
