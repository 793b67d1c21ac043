/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The subcommands, each defined in the file of its name. */
#ifndef PG_CLI_COMMANDS_H
#define PG_CLI_COMMANDS_H

#include "cli/cli.h"

#define LATER __attribute__((weak))
extern const struct pg_command pg_command_check LATER;
extern const struct pg_command pg_command_explain LATER;
extern const struct pg_command pg_command_token LATER;
extern const struct pg_command pg_command_policy_lint LATER;
extern const struct pg_command pg_command_policy_test LATER;
extern const struct pg_command pg_command_policy_diff LATER;
extern const struct pg_command pg_command_list LATER;
extern const struct pg_command pg_command_why LATER;
extern const struct pg_command pg_command_report LATER;
extern const struct pg_command pg_command_metrics LATER;
extern const struct pg_command pg_command_backoff LATER;
extern const struct pg_command pg_command_claims LATER;
extern const struct pg_command pg_command_doctor LATER;
extern const struct pg_command pg_command_restart LATER;
extern const struct pg_command pg_command_wait LATER;

#endif
