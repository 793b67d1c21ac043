/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/doctor/exam.h"

#include "base/text.h"
#include "cli/doctor/diagnosis.h"

/* In seconds. */
#define SLURMD_TIMEOUT_IF_OFF_S 300
#define EPILOG_TIME_IF_UNLIMITED_S 600
#define USUAL_COOLDOWN_S 600
#define TREATMENTS_KEPT_S 86400 /* at least, since the next run may ask for a longer cooldown */

/* As many dead nodes as this are never a sign of a network fault; nor is this share of them. */
#define FEW_NODES 3
#define FEW_NODES_IN 10

/* clang-format off */
const struct pg_diagnosis pg_diagnoses[] = {
    {"zombie-node", PG_ERROR, PG_ON_FIX, pg_diagnose_zombie_node, NULL},
    {"stuck-power-down", PG_ERROR, PG_ON_FIX, pg_diagnose_stuck_power_down,
     "Another node has probably been given its address."},
    {PG_TOPOLOGY_MISSING, PG_ERROR, PG_ON_FIX, pg_diagnose_topology_missing,
     "The topology must name the node, and slurmctld must read it after the node has registered."},
    {"replacement-loop", PG_ERROR, PG_WHEN_NAMED, pg_diagnose_replacement_loop,
     "Without MAINT the reservation still keeps jobs off the node."},
    {"maint-reservation", PG_WARNING, PG_WHEN_NAMED, pg_diagnose_maint_reservation,
     "ParallelCluster 3.8.0 to 3.15.1 would end each replacement of such a node before it boots."},
    {"stale-node", PG_WARNING, PG_WHEN_NAMED, pg_diagnose_stale_node,
     "It uses up one of MaxNodeCount's places."},
    {"unresponsive-powered-down", PG_ERROR, PG_WHEN_NAMED, pg_diagnose_unresponsive_powered_down,
     "A second power-down clears the flag, and runs SuspendProgram again."},
    {"black-hole-node", PG_ERROR, PG_WHEN_NAMED, pg_diagnose_black_hole_node,
     "`pilotguard why` on one of the jobs says what the node lacks."},
    {"shared-address", PG_WARNING, PG_NO_REPAIR, pg_diagnose_shared_address,
     "Correct NodeAddr, or remove the node that is gone: one slurmd answers for both."},
    {"slow-epilog", PG_WARNING, PG_NO_REPAIR, pg_diagnose_slow_epilog,
     "Look on the node for an Epilog that still runs, or a process that cannot be killed."},
    {0},
};
/* clang-format on */

/* Longer than Slurm takes to notice a dead node, and than a live one takes to end a job. */
static int64_t usual_grace(const struct pg_cluster_settings *settings)
{
    int64_t noticing = 2 * (int64_t)(settings->slurmd_timeout ? settings->slurmd_timeout
                                                              : SLURMD_TIMEOUT_IF_OFF_S);
    int64_t ending = (int64_t)settings->kill_wait + settings->unkillable_timeout;
    if (settings->has_epilog)
        ending += settings->epilog_timeout ? settings->epilog_timeout : EPILOG_TIME_IF_UNLIMITED_S;
    return noticing > ending ? noticing : ending;
}

static void settle_limits(struct pg_exam *exam)
{
    int64_t awake = 0;
    PG_EACH (patient, exam->patients) {
        awake += pg_node_is_awake(patient->node);
        exam->dead += pg_patient_sign_of_death(exam->snapshot, patient) &&
                      !pg_patient_has_foreign_reason(patient);
    }
    struct pg_doctor_limits *limits = &exam->limits;
    if (limits->grace == PG_USUAL)
        limits->grace = usual_grace(&exam->snapshot->settings);
    if (limits->most_dead == PG_USUAL)
        limits->most_dead = awake / FEW_NODES_IN > FEW_NODES ? awake / FEW_NODES_IN : FEW_NODES;
    if (limits->cooldown == PG_USUAL)
        limits->cooldown = USUAL_COOLDOWN_S;
}

bool pg_exam_suspects_network(const struct pg_exam *exam)
{
    return exam->dead > exam->limits.most_dead;
}

/* The guards that every repair has. */
static void guard(const struct pg_exam *exam, struct pg_case *found)
{
    if (pg_exam_suspects_network(exam))
        pg_case_hold(found, "so many nodes look dead that the network may be at fault");
    const char *subject = pg_case_subject(exam->pool, found);
    PG_EACH (treatment, exam->memory.treatments)
        if (pg_equal(treatment->subject, subject) &&
            exam->snapshot->now - treatment->time < exam->limits.cooldown)
            pg_case_hold(found, "the last repair has not cooled down yet");
}

static void examine_one(struct pg_exam *exam, const struct pg_memory *memory,
                        const struct pg_diagnosis *diagnosis, const struct pg_patient *patient)
{
    struct pg_case found = {.diagnosis = diagnosis, .patient = patient};
    const struct pg_sighting *earlier =
        pg_memory_sighting(memory, diagnosis->reason, patient->node->name);
    if (earlier && earlier->since <= exam->snapshot->now) /* else the clock was set back */
        found.sighting = *earlier;

    diagnosis->examine(exam, &found);
    if (found.remember)
        PG_PUSH(exam->pool, &exam->memory.sightings, found.sighting);
    if (found.evidence && pg_case_has_repair(&found))
        guard(exam, &found);
    if (found.evidence)
        PG_PUSH(exam->pool, &exam->cases, found);
}

static void keep_treatments(struct pg_exam *exam, const struct pg_memory *memory)
{
    PG_EACH (treatment, memory->treatments) {
        int64_t age = exam->snapshot->now - treatment->time;
        if (age >= 0 && (age < TREATMENTS_KEPT_S || age < exam->limits.cooldown))
            PG_PUSH(exam->pool, &exam->memory.treatments, *treatment);
    }
}

struct pg_exam *pg_examine(struct pg_pool *pool, const struct pg_snapshot *snapshot,
                           const struct pg_memory *memory, struct pg_doctor_limits limits)
{
    static const struct pg_memory blank;
    if (!pg_equal(memory->cluster, snapshot->settings.cluster))
        memory = &blank;
    struct pg_exam *exam = PG_NEW(pool, struct pg_exam);
    *exam = (struct pg_exam){.pool = pool,
                             .snapshot = snapshot,
                             .limits = limits,
                             .patients = pg_patients_of(pool, snapshot),
                             .memory.cluster = snapshot->settings.cluster};
    settle_limits(exam);

    keep_treatments(exam, memory);
    for (const struct pg_diagnosis *diagnosis = pg_diagnoses; diagnosis->reason; diagnosis++)
        PG_EACH (patient, exam->patients)
            examine_one(exam, memory, diagnosis, patient);
    pg_memory_sort(&exam->memory);
    return exam;
}

struct pg_case *pg_exam_case(const struct pg_exam *exam, const char *reason, const char *node)
{
    PG_EACH (found, exam->cases)
        if (pg_equal(found->patient->node->name, node) &&
            pg_equal(found->diagnosis->reason, reason))
            return found;
    return NULL;
}
