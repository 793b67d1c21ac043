/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Calls a policy's hooks with plain jobs, to find those that fail on anything. */
#ifndef PG_CLI_POLICY_TRIAL_H
#define PG_CLI_POLICY_TRIAL_H

#include "policy/client.h"

/*
 * Tries each hook with a made-up pilot of each profile. A hook that fails for all of them has that
 * severity. Any other failure is a warning, since real pilots may bring what those lack.
 */
void pg_policy_try(struct pg_pool *pool, const struct pg_config *config, const struct pg_load *load,
                   enum pg_severity severity, pg_findings *findings);

/* Of a hook that fails, be it a policy's or a job_submit.lua's. */
extern const struct pg_reason pg_policy_fails;

#endif
