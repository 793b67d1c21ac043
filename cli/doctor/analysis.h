/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An analysis: every diagnosis, tried on every node. A pure function of a snapshot and a memory. */
#ifndef PG_CLI_DOCTOR_ANALYSIS_H
#define PG_CLI_DOCTOR_ANALYSIS_H

#include "cli/doctor/case.h"

/* Ends with {0}. */
extern const struct pg_diagnosis pg_diagnoses[];

struct pg_analysis *pg_analyse(struct pg_pool *pool, const struct pg_snapshot *snapshot,
                               const struct pg_memory *memory, struct pg_doctor_limits limits);

/* NULL if the diagnosis has no evidence on that node. */
struct pg_case *pg_analysis_case(const struct pg_analysis *analysis, const char *reason,
                                 const char *node);

bool pg_analysis_suspects_network(const struct pg_analysis *analysis);

#endif
