/* SPDX-License-Identifier: GPL-2.0-or-later */
/* stale-node: the record of a dynamic node whose slurmd has gone. */

#include "cli/doctor/diagnosis.h"

void pg_diagnose_stale_node(const struct pg_exam *exam, struct pg_case *found)
{
    const struct pg_patient *patient = found->patient;
    const char *sign = pg_patient_sign_of_death(exam->snapshot, patient);
    if (!sign || !pg_node_has(patient->node, NODE_STATE_DYNAMIC_NORM) ||
        pg_node_has(patient->node, NODE_STATE_CLOUD | NODE_STATE_COMPLETING) ||
        pg_guard_jobs(patient))
        return;

    pg_case_watch(exam, found, pg_key_of_slurmd(exam->pool, patient->node));
    found->evidence = pg_format(exam->pool, "it is a dynamic node with no jobs, and %s", sign);
    found->repair[PG_ACTION_DELETE] = true;
    pg_case_hold(found, pg_guard_reason(exam->pool, patient));
    pg_case_hold(found, pg_guard_delete(exam->pool, patient));
}
