/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/doctor/snapshot.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "slurm/client/hostlist.h"

/* Seconds within which every live slurmd registers with a controller that has just started. */
#define REGISTRATION_TIME_S 60

typedef PG_LIST(struct pg_patient *) patient_refs;

struct pg_patient *pg_patient_named(const struct pg_snapshot *snapshot, pg_patients patients,
                                    const char *name)
{
    const struct pg_node *node = pg_nodes_find(snapshot->nodes, name);
    return node ? &patients.items[node - snapshot->nodes.items] : NULL;
}

static patient_refs patients_in(struct pg_pool *pool, const struct pg_snapshot *snapshot,
                                pg_patients patients, const char *hostlist)
{
    patient_refs found = {0};
    struct pg_pool scratch = {0};
    pg_strings names = pg_hostlist_expand(&scratch, hostlist);
    PG_EACH (name, names) {
        struct pg_patient *patient = pg_patient_named(snapshot, patients, *name);
        if (patient)
            PG_PUSH(pool, &found, patient);
    }
    pg_pool_clear(&scratch);
    return found;
}

static void link_job(struct pg_pool *pool, const struct pg_snapshot *snapshot, pg_patients patients,
                     const struct pg_queued_job *job)
{
    patient_refs hosts = patients_in(pool, snapshot, patients, job->nodes);
    PG_EACH (host, hosts) {
        if (job->completing)
            PG_PUSH(pool, &(*host)->completing, job);
        else if (job->active)
            PG_PUSH(pool, &(*host)->active, job);
    }
    patient_refs required =
        patients_in(pool, snapshot, patients, job->pending ? job->required_nodes : NULL);
    PG_EACH (patient, required)
        PG_PUSH(pool, &(*patient)->requiring, job);
}

static int compare_places(const struct pg_node *one, const struct pg_node *other)
{
    if (one->port != other->port)
        return one->port < other->port ? -1 : 1;
    return strcmp(one->address, other->address);
}

static int by_place_then_newest(const void *first, const void *second)
{
    const struct pg_node *one = (*(struct pg_patient *const *)first)->node;
    const struct pg_node *other = (*(struct pg_patient *const *)second)->node;
    int order = compare_places(one, other);
    if (order == 0 && one->slurmd_started != other->slurmd_started)
        order = one->slurmd_started > other->slurmd_started ? -1 : 1;
    return order ? order : strcmp(one->name, other->name);
}

/* Only one slurmd can listen at an address and port: the one that started last. */
static void find_owners(struct pg_pool *pool, pg_patients patients)
{
    patient_refs awake = {0};
    PG_EACH (patient, patients)
        if (patient->node->address && pg_node_is_awake(patient->node))
            PG_PUSH(pool, &awake, patient);
    if (awake.count)
        qsort((void *)awake.items, awake.count, sizeof(struct pg_patient *), by_place_then_newest);

    for (size_t i = 1, first = 0; i < awake.count; i++) {
        const struct pg_node *owner = awake.items[first]->node;
        if (compare_places(owner, awake.items[i]->node) == 0)
            awake.items[first]->owner = awake.items[i]->owner = owner;
        else
            first = i;
    }
}

pg_patients pg_patients_of(struct pg_pool *pool, const struct pg_snapshot *snapshot)
{
    size_t count = snapshot->nodes.count;
    pg_patients patients = {pg_alloc(pool, count, sizeof(struct pg_patient)), count, count};
    for (size_t i = 0; i < count; i++)
        patients.items[i].node = &snapshot->nodes.items[i];

    PG_EACH (job, snapshot->jobs)
        link_job(pool, snapshot, patients, job);
    PG_EACH (reservation, snapshot->reservations) {
        patient_refs held = patients_in(pool, snapshot, patients, reservation->nodes);
        PG_EACH (patient, held)
            if (reservation->end > snapshot->now)
                PG_PUSH(pool, &(*patient)->reservations, reservation);
    }
    PG_EACH (streak, snapshot->streaks) {
        struct pg_patient *patient = pg_patient_named(snapshot, patients, streak->node);
        if (patient && (!patient->streak || streak->interleaved > patient->streak->interleaved))
            patient->streak = streak;
    }
    find_owners(pool, patients);
    return patients;
}

bool pg_patient_is_displaced(const struct pg_patient *patient)
{
    const struct pg_node *owner = patient->owner;
    return owner && owner->slurmd_started > patient->node->slurmd_started &&
           !pg_node_has(owner, NODE_STATE_NO_RESPOND);
}

const char *pg_patient_sign_of_death(const struct pg_snapshot *snapshot,
                                     const struct pg_patient *patient)
{
    const struct pg_node *node = patient->node;
    if (!pg_node_is_awake(node) || pg_node_has(node, NODE_STATE_REBOOT_ISSUED))
        return NULL;
    if (pg_patient_is_displaced(patient))
        return "another node answers at its address";
    if (pg_node_has(node, NODE_STATE_NO_RESPOND))
        return "it does not respond";
    if (!node->slurmd_started && snapshot->now > snapshot->settings.started + REGISTRATION_TIME_S)
        return "it has not registered since slurmctld started";
    return NULL;
}

bool pg_patient_has_foreign_reason(const struct pg_patient *patient)
{
    const char *reason = patient->node->reason;
    return !pg_empty(reason) && !pg_equal(reason, "Not responding") &&
           !pg_after(reason, PG_OUR_REASON);
}
