/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An exam: every diagnosis, tried on every node. A pure function of a snapshot and a memory. */
#ifndef PG_CLI_DOCTOR_EXAM_H
#define PG_CLI_DOCTOR_EXAM_H

#include "cli/doctor/case.h"

/* Ends with {0}. */
extern const struct pg_diagnosis pg_diagnoses[];

struct pg_exam *pg_examine(struct pg_pool *pool, const struct pg_snapshot *snapshot,
                           const struct pg_memory *memory, struct pg_doctor_limits limits);

/* NULL if the diagnosis has no evidence on that node. */
struct pg_case *pg_exam_case(const struct pg_exam *exam, const char *reason, const char *node);

bool pg_exam_suspects_network(const struct pg_exam *exam);

#endif
