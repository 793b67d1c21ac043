/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/doctor/analysis.h"

#include "base/text.h"
#include "cli/doctor/diagnosis.h"
#include "cli/doctor/network.h"

#define SLURMD_TIMEOUT_IF_OFF_S 300
#define EPILOG_TIME_IF_UNLIMITED_S 600
#define USUAL_COOLDOWN_S 600
#define PAST_REPAIRS_KEPT_S 86400 /* at least, since the next run may ask for a longer cooldown */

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

/* Longer than Slurm takes to notice a dead node. */
static pg_seconds noticing_time(const struct pg_cluster_settings *settings)
{
    return 2 * (int64_t)(settings->slurmd_timeout_s ? settings->slurmd_timeout_s
                                                    : SLURMD_TIMEOUT_IF_OFF_S);
}

/* That, and longer than a live node takes to end a job. */
static pg_seconds usual_grace(const struct pg_cluster_settings *settings)
{
    pg_seconds noticing = noticing_time(settings);
    pg_seconds ending = (int64_t)settings->kill_wait_s + settings->unkillable_timeout_s;
    if (settings->has_epilog)
        ending +=
            settings->epilog_timeout_s ? settings->epilog_timeout_s : EPILOG_TIME_IF_UNLIMITED_S;
    return noticing > ending ? noticing : ending;
}

static void settle_limits(struct pg_analysis *analysis)
{
    int64_t awake = 0;
    PG_EACH (view, analysis->views)
        awake += pg_node_is_awake(view->node);
    struct pg_doctor_limits *limits = &analysis->limits;
    if (limits->grace == PG_USUAL)
        limits->grace = usual_grace(&analysis->snapshot->settings);
    if (limits->most_dead == PG_USUAL)
        limits->most_dead = awake / FEW_NODES_IN > FEW_NODES ? awake / FEW_NODES_IN : FEW_NODES;
    if (limits->cooldown == PG_USUAL)
        limits->cooldown = USUAL_COOLDOWN_S;
}

bool pg_analysis_suspects_network(const struct pg_analysis *analysis)
{
    return analysis->dead > analysis->limits.most_dead;
}

/* The guards that every repair has. */
static void guard(const struct pg_analysis *analysis, struct pg_case *found)
{
    if (pg_analysis_suspects_network(analysis))
        pg_case_hold(found, "so many nodes look dead that the network may be at fault");
    const char *subject = pg_case_subject(analysis->pool, found);
    PG_EACH (past_repair, analysis->memory.past_repairs)
        if (pg_equal(past_repair->subject, subject) &&
            analysis->snapshot->now - past_repair->time < analysis->limits.cooldown)
            pg_case_hold(found, "the last repair has not cooled down yet");
}

static void examine_one(struct pg_analysis *analysis, const struct pg_memory *memory,
                        const struct pg_diagnosis *diagnosis, const struct pg_node_view *view)
{
    struct pg_case found = {.diagnosis = diagnosis, .view = view};
    const struct pg_occurrence *earlier =
        pg_memory_occurrence(memory, diagnosis->reason, view->node->name);
    if (earlier && earlier->since <= analysis->snapshot->now) /* else the clock was set back */
        found.occurrence = *earlier;

    diagnosis->examine(analysis, &found);
    if (found.remember)
        PG_PUSH(analysis->pool, &analysis->memory.occurrences, found.occurrence);
    if (found.evidence && pg_case_has_repair(&found))
        guard(analysis, &found);
    if (found.evidence)
        PG_PUSH(analysis->pool, &analysis->cases, found);
}

static void keep_past_repairs(struct pg_analysis *analysis, const struct pg_memory *memory)
{
    PG_EACH (past_repair, memory->past_repairs) {
        pg_seconds age = analysis->snapshot->now - past_repair->time;
        if (age >= 0 && (age < PAST_REPAIRS_KEPT_S || age < analysis->limits.cooldown))
            PG_PUSH(analysis->pool, &analysis->memory.past_repairs, *past_repair);
    }
}

struct pg_analysis *pg_analyse(struct pg_pool *pool, const struct pg_snapshot *snapshot,
                               const struct pg_memory *memory, struct pg_doctor_limits limits)
{
    static const struct pg_memory blank;
    if (!pg_equal(memory->cluster, snapshot->settings.cluster))
        memory = &blank;
    struct pg_analysis *analysis = PG_NEW(pool, struct pg_analysis);
    *analysis = (struct pg_analysis){.pool = pool,
                                     .snapshot = snapshot,
                                     .limits = limits,
                                     .views = pg_node_views_of(pool, snapshot),
                                     .memory.cluster = snapshot->settings.cluster};
    settle_limits(analysis);
    pg_network_count_dead(analysis, memory, noticing_time(&snapshot->settings));

    keep_past_repairs(analysis, memory);
    for (const struct pg_diagnosis *diagnosis = pg_diagnoses; diagnosis->reason; diagnosis++)
        PG_EACH (view, analysis->views)
            if (!pg_node_has(view->node, PG_NODE_EXTERNAL))
                examine_one(analysis, memory, diagnosis, view);
    pg_memory_sort(&analysis->memory);
    return analysis;
}

struct pg_case *pg_analysis_case(const struct pg_analysis *analysis, const char *reason,
                                 const char *node)
{
    PG_EACH (found, analysis->cases)
        if (pg_equal(found->view->node->name, node) && pg_equal(found->diagnosis->reason, reason))
            return found;
    return NULL;
}
