/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A row of the tables in engine.c: when a check runs, as whom, and what its failure means. */
#ifndef PG_CHECKS_CHECK_ROW_H
#define PG_CHECKS_CHECK_ROW_H

#include "checks/check.h"

struct pg_check_row {
    const char *what; /* for "... gave no answer" */
    void (*run)(struct pg_check *check);
    /* It has one of these two. With `parts`, it is run once for each item of that list. */
    bool (*applies)(const struct pg_launch *launch);
    pg_strings (*parts)(const struct pg_launch *launch);
    /* Without parts: is all that it checks the site's choice? See blame.h. NULL for never. */
    bool (*is_declared)(const struct pg_launch *launch);
    /* If this is true, it starts once the earlier rows that find a token have, with their facts. */
    bool (*needs_token)(const struct pg_launch *launch);
    /* If this is true, it may chdir or enter the job's cgroups, so its runner takes no other. */
    bool (*runs_program)(const struct pg_launch *launch);
    bool finds_token;
    bool as_user;
    bool is_advice; /* gets a share of the time, and its failure to answer only warns */
    bool is_chore;  /* gets a smaller one, and its failure to answer is only a fact */
};

#endif
