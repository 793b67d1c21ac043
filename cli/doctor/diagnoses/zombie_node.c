/* SPDX-License-Identifier: GPL-2.0-or-later */
/* zombie-node: a job stays COMPLETING because its node is gone and Slurm never gives up on it. */

#include "cli/doctor/diagnosis.h"

/* Seconds after which an open port is no excuse: a stranger's slurmd may have the address. */
#define LONGEST_PAUSE_S 3600

/* NOT_RESPONDING can come and go on a dead node, so one look in this many must show a sign. */
#define LOOKS_PER_SIGN 3

static void prescribe(const struct pg_exam *exam, struct pg_case *found)
{
    const struct pg_patient *patient = found->patient;
    found->repair[PG_ACTION_DOWN] = true;
    pg_case_hold(found, pg_guard_jobs(patient));
    pg_case_hold(found, pg_guard_reason(exam->pool, patient));
    if (pg_case_age(exam, found) < LONGEST_PAUSE_S)
        pg_case_hold(found, pg_guard_paused(patient));

    /* No slurmd would bring a CLOUD node back. */
    if (!pg_node_has(patient->node, NODE_STATE_DYNAMIC_NORM) ||
        pg_node_has(patient->node, NODE_STATE_CLOUD)) {
        found->note = "Once DOWN, it needs State=RESUME when its slurmd is back.";
        return;
    }
    const char *objection = pg_guard_delete(exam->pool, patient);
    found->repair[PG_ACTION_DELETE] = !objection;
    if (objection && !found->hold)
        found->note = pg_format(exam->pool, "The node is not deleted: %s.", objection);
}

void pg_diagnose_zombie_node(const struct pg_exam *exam, struct pg_case *found)
{
    const struct pg_patient *patient = found->patient;
    if (!patient->completing.count || pg_power_down_awaits_epilog(patient->node))
        return;

    struct pg_sighting *sighting = &found->sighting;
    int64_t now = exam->snapshot->now;
    const char *sign = pg_patient_sign_of_death(exam->snapshot, patient);
    const char *key = pg_key_of_completing_job(exam->pool, found);
    if (!sign && (!pg_equal(key, sighting->key) || now - sighting->last_sign > exam->limits.grace))
        return;

    pg_case_watch(exam, found, key);
    sighting->looks++;
    if (sign) {
        sighting->signs++;
        sighting->last_sign = now;
    }
    found->due = found->due && sign && sighting->signs >= sighting->looks / LOOKS_PER_SIGN;
    found->evidence = pg_format(exam->pool, "it has a job stuck in COMPLETING, and %s",
                                sign ? sign : "it responds only at times");
    prescribe(exam, found);
}
