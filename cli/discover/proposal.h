/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which of a census's groups of jobs are pilots, and the profile for each. */
#ifndef PG_CLI_DISCOVER_PROPOSAL_H
#define PG_CLI_DISCOVER_PROPOSAL_H

#include "cli/discover/census.h"

struct pg_proposal {
    const char *name;
    const char *pattern; /* a family's; NULL for a preset */
    pg_strings users;    /* safe to write in a configuration; none if they are too many to list */
    bool is_burst;       /* a family that has not lasted, and so may be a person's loop */
    const struct pg_evidence *evidence;
};

struct pg_proposals {
    PG_LIST(struct pg_proposal) profiles; /* in the order that they must have */
    size_t families_left_out;             /* the smallest, when there are too many */
    uint32_t tasks_left_out;              /* jobs in the families of workflow engines */
};

struct pg_proposals pg_propose(struct pg_pool *pool, const struct pg_census_result *census);

/* As lines of comment. */
const char *pg_proposal_comment(struct pg_pool *pool, const char *sentences);

/* The proposal as pilotguard.conf has it, with its evidence in comments. */
const char *pg_proposal_text(struct pg_pool *pool, const struct pg_proposal *proposal);

#endif
