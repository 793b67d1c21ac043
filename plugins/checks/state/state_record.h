/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A dispatcher's record, wherever it was read: only Locked may start. */
#ifndef PG_CHECKS_STATE_STATE_RECORD_H
#define PG_CHECKS_STATE_STATE_RECORD_H

#include "checks/check.h"

/*
 * Judges a record: a state word, or JSON with `state` and perhaps `lock_count`. `origin` names it
 * in findings. Adds the facts PG_FACT_STATE, spelt "Locked" if it is that, and PG_FACT_LOCK_COUNT.
 */
void pg_state_judge(struct pg_check *check, const char *origin, const char *record);

/* Adds state-unknown. `fault` completes a sentence that starts with `origin`. */
void pg_state_report_unknown(struct pg_check *check, const char *origin, const char *fault);

#endif
