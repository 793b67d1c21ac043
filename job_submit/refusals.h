/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Each user's latest rejected submissions and refused launches, for `status` on a host that has no
 * journal. They are in memory alone, and a hook may ask for them.
 */
#ifndef PG_JOB_SUBMIT_REFUSALS_H
#define PG_JOB_SUBMIT_REFUSALS_H

#include "core/journal_entry.h"

/* Ignores any other kind of entry. */
void pg_refusals_keep(struct pg_pool *pool, const struct pg_journal_entry *entry);

/* As lines of the journal, the oldest first; or "". */
const char *pg_refusals_of(struct pg_pool *pool, uint32_t user_id);

#endif
