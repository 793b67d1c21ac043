/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the checks that run a program have in common. */
#ifndef PG_CHECKS_PROGRAM_H
#define PG_CHECKS_PROGRAM_H

#include "checks/check.h"

/* For a program that the site names: nothing of the job's own, with which its owner could steer. */
pg_strings pg_program_site_environment(struct pg_pool *pool, const struct pg_launch *launch);

/* "exited with status 1", from a wait status. */
const char *pg_program_describe_end(struct pg_pool *pool, int status);

/* A program and its arguments for a message, without any credential among them. */
const char *pg_program_describe_command(struct pg_pool *pool, pg_strings argv);

/* The first few lines of some output that are not blank: printable, short, and up to any token. */
pg_strings pg_program_first_lines(struct pg_pool *pool, const char *output);

#endif
