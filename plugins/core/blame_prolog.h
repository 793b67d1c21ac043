/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Pausing a source whose Prolog fails. Each failure costs a node, so there is no probing. */
#ifndef PG_CORE_BLAME_PROLOG_H
#define PG_CORE_BLAME_PROLOG_H

#include "core/backoff_table.h"

void pg_blame_prolog(struct pg_backoff *table, struct pg_backoff_source *source,
                     const struct pg_journal_entry *entry, const struct pg_backoff_pilot *pilot);

/* A start shows that the Prolog works elsewhere, even if it was under way as the pause began. */
void pg_acquit_prolog(struct pg_backoff *table, struct pg_backoff_source *source,
                      const struct pg_backoff_pilot *pilot, time_t now);

#endif
