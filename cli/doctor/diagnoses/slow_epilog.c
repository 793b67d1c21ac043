/* SPDX-License-Identifier: GPL-2.0-or-later */
/* slow-epilog: a node that is alive takes long to complete a job. Only a person can tell why. */

#include "cli/doctor/diagnosis.h"

void pg_diagnose_slow_epilog(const struct pg_exam *exam, struct pg_case *found)
{
    const struct pg_patient *patient = found->patient;
    if (!patient->completing.count || pg_power_down_awaits_epilog(patient->node))
        return;
    pg_case_watch(exam, found, pg_key_of_completing_job(exam->pool, found));
    if (!pg_patient_sign_of_death(exam->snapshot, patient))
        found->evidence = "it has a job in COMPLETING, and shows no sign of being gone";
}
