/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The subcommands, each defined in the file of its name. */
#ifndef PG_CLI_COMMANDS_H
#define PG_CLI_COMMANDS_H

#include "cli/cli.h"

extern const struct pg_command pg_command_discover;
extern const struct pg_command pg_command_check;
extern const struct pg_command pg_command_explain;
extern const struct pg_command pg_command_token;
extern const struct pg_command pg_command_policy_lint;
extern const struct pg_command pg_command_policy_test;
extern const struct pg_command pg_command_policy_diff;
extern const struct pg_command pg_command_status;
extern const struct pg_command pg_command_list;
extern const struct pg_command pg_command_why;
extern const struct pg_command pg_command_report;
extern const struct pg_command pg_command_metrics;
extern const struct pg_command pg_command_backoff;
extern const struct pg_command pg_command_pause;
extern const struct pg_command pg_command_resume;
extern const struct pg_command pg_command_claims;
extern const struct pg_command pg_command_doctor;
extern const struct pg_command pg_command_restart;
extern const struct pg_command pg_command_wait;

#endif
