/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Making repairs: choose within the cap, look again, act, and see that it worked. */

#include <time.h>

#include "cli/doctor/diagnosis.h"
#include "cli/doctor/doctor.h"
#include "os/clock.h"

/* For Slurm to show an action's effect. Its power saving may run only every ten seconds. */
#define SETTLING_TIME_MS (25 * PG_SECOND)
#define SETTLING_PAUSE_MS 250

typedef PG_LIST(struct pg_case *) case_refs;

static pg_strings names_of(struct pg_pool *pool, case_refs cases)
{
    pg_strings names = {0};
    PG_EACH (found, cases)
        PG_PUSH(pool, &names, (*found)->view->node->name);
    return names;
}

static case_refs choose(const struct pg_doctor *doctor, const struct pg_analysis *analysis,
                        const struct pg_diagnosis *diagnosis)
{
    case_refs chosen = {0};
    pg_strings subjects = {0};
    PG_EACH (found, analysis->cases) {
        if (found->diagnosis != diagnosis || !found->due || found->hold)
            continue;
        const char *subject = pg_case_subject(doctor->pool, found);
        if (!pg_strings_have(subjects, subject) &&
            (int64_t)(doctor->repairs_made + subjects.count) < doctor->request->most_repairs)
            PG_PUSH(doctor->pool, &subjects, subject);
        if (pg_strings_have(subjects, subject))
            PG_PUSH(doctor->pool, &chosen, found);
        else
            found->hold = "this run has made as many repairs as --max-repairs allows";
    }
    return chosen;
}

/* A look takes a while, so the node is read once more at its end. */
static bool is_unchanged(const struct pg_node *node, pg_nodes latest)
{
    const struct pg_node *now = pg_nodes_find(latest, node->name);
    return now && now->state == node->state && now->slurmd_started == node->slurmd_started &&
           pg_equal(now->reason, node->reason);
}

/* Keeps those of the chosen for which a new look still calls for a repair, with that repair. */
static bool confirm(struct pg_doctor *doctor, case_refs *chosen, struct pg_error *error)
{
    struct pg_analysis *again = pg_doctor_look(doctor, names_of(doctor->pool, *chosen), error);
    pg_nodes latest;
    if (!again || !pg_nodes_load(doctor->pool, &latest, error))
        return false;

    case_refs confirmed = {0};
    PG_EACH (each, *chosen) {
        struct pg_case *found = *each;
        const struct pg_case *now =
            pg_analysis_case(again, found->diagnosis->reason, found->view->node->name);
        if (now && now->due && is_unchanged(now->view->node, latest))
            *found = *now;
        else
            found->hold = "it changed while the doctor looked again";
        if (!found->hold)
            PG_PUSH(doctor->pool, &confirmed, found);
    }
    *chosen = confirmed;
    return true;
}

/* Before acting, so that a doctor that dies in the middle does not do it all again. */
static bool commit(struct pg_doctor *doctor, case_refs cases, struct pg_error *error)
{
    pg_strings subjects = {0};
    PG_EACH (found, cases) {
        const struct pg_occurrence *occurrence = &(*found)->occurrence;
        pg_memory_occurrence(&doctor->memory, occurrence->reason, occurrence->node)->tried = true;
        const char *subject = pg_case_subject(doctor->pool, *found);
        if (!pg_strings_have(subjects, subject))
            PG_PUSH(doctor->pool, &subjects, subject);
    }
    PG_EACH (subject, subjects)
        PG_PUSH(doctor->pool, &doctor->memory.past_repairs,
                (struct pg_past_repair){*subject, time(NULL)});
    doctor->repairs_made += subjects.count;
    return pg_doctor_save_memory(doctor, error);
}

static bool any_is_still_maint(pg_reservations reservations, pg_strings names)
{
    PG_EACH (reservation, reservations)
        if (reservation->maint && pg_strings_have(names, reservation->name))
            return true;
    return false;
}

static bool has_worked(struct pg_pool *pool, enum pg_action action, const struct pg_case *found,
                       const struct pg_snapshot *after)
{
    struct pg_node *node = pg_nodes_find(after->nodes, found->view->node->name);
    if (action == PG_ACTION_DELETE || !node)
        return !node;
    if (action == PG_ACTION_DROP_MAINT) /* the node does not show one that has yet to start */
        return !pg_node_has(node, NODE_STATE_MAINT) &&
               !any_is_still_maint(after->reservations, found->reservations);
    if (action == PG_ACTION_RECONFIGURE)
        return pg_node_is_usable(node) &&
               pg_node_probe(pool, node, after->partitions, &(struct pg_error){0}) && node->placed;
    if (action == PG_ACTION_DRAIN)
        return pg_node_has(node, NODE_STATE_DRAIN);
    if (action == PG_ACTION_POWER_DOWN)
        return !pg_node_has(node, NODE_STATE_NO_RESPOND);
    return !pg_node_has(node, NODE_STATE_COMPLETING);
}

/* Returns those on which the action shows no effect yet, and sets the failure of any that never
 * will. */
static case_refs unsettled(struct pg_pool *pool, enum pg_action action, case_refs cases)
{
    struct pg_pool scratch = {0};
    struct pg_snapshot after = {0};
    struct pg_error error;
    case_refs left = {0};
    if (!pg_nodes_load(&scratch, &after.nodes, &error) ||
        !pg_reservations_load(&scratch, &after.reservations, &error) ||
        !pg_partitions_load(&scratch, &after.partitions, &error)) {
        pg_pool_clear(&scratch);
        return cases;
    }
    PG_EACH (found, cases) {
        if (has_worked(&scratch, action, *found, &after))
            continue;
        const struct pg_node *node = pg_nodes_find(after.nodes, (*found)->view->node->name);
        if (node && node->unplaced)
            (*found)->failure = "the topology still lacks it";
        else
            PG_PUSH(pool, &left, *found);
    }
    pg_pool_clear(&scratch);
    return left;
}

static void verify(struct pg_pool *pool, enum pg_action action, case_refs cases)
{
    pg_deadline deadline = pg_deadline_in(SETTLING_TIME_MS);
    while (cases.count) {
        cases = unsettled(pool, action, cases);
        if (cases.count && !pg_deadline_pause(deadline, SETTLING_PAUSE_MS))
            break;
    }
    PG_EACH (found, cases)
        (*found)->failure = "Slurm accepted it, but the node shows no change";
}

/* Takes one step of each case's repair. A command that serves several nodes is sent once. */
static bool take_step(struct pg_doctor *doctor, enum pg_action action, case_refs cases,
                      struct pg_error *error)
{
    struct pg_pool *pool = doctor->pool;
    pg_strings sent = {0};
    pg_pairs refusals = {0};
    case_refs accepted = {0};
    PG_EACH (each, cases) {
        struct pg_case *found = *each;
        if (!found->repair[action] || found->failure)
            continue;
        struct pg_target target = pg_case_target(pool, found, found->view->node->name);
        const char *command = pg_action_command(pool, action, &target);
        if (!pg_strings_have(sent, command)) {
            PG_PUSH(pool, &sent, command);
            if (!pg_doctor_journal(doctor, found, command, "sent", error))
                return false;
            if (!pg_action_take(pool, action, &target, error))
                pg_pairs_add(pool, &refusals, command, error->message);
        }
        found->failure = pg_pairs_get(refusals, command);
        if (!found->failure)
            PG_PUSH(pool, &accepted, found);
    }
    verify(pool, action, accepted);
    return true;
}

static bool repair(struct pg_doctor *doctor, case_refs cases, struct pg_error *error)
{
    for (enum pg_action action = 0; action < PG_ACTION_COUNT; action++)
        if (!take_step(doctor, action, cases, error))
            return false;
    PG_EACH (found, cases) {
        (*found)->fixed = !(*found)->failure;
        if (!pg_doctor_journal(doctor, *found, NULL, (*found)->fixed ? "fixed" : "failed", error))
            return false;
    }
    return true;
}

static bool awaits_repair(const struct pg_case *found)
{
    return pg_case_has_repair(found) && !found->fixed && !found->failure;
}

/* One repair can end another finding, or be the very one that it advises. */
static void revise(struct pg_analysis *analysis, const struct pg_analysis *after)
{
    size_t kept = 0;
    PG_EACH (found, analysis->cases) {
        if (awaits_repair(found)) {
            const struct pg_case *now =
                pg_analysis_case(after, found->diagnosis->reason, found->view->node->name);
            if (!now)
                continue;
            found->evidence = now->evidence;
            found->reservations = now->reservations;
            pg_case_hold(found, now->hold);
        }
        analysis->cases.items[kept++] = *found;
    }
    analysis->cases.count = kept;
}

/* A delete can cost other nodes their place in the topology, so after one all are probed anew. */
static bool look_at_result(struct pg_doctor *doctor, struct pg_analysis *analysis,
                           struct pg_error *error)
{
    pg_strings treated = {0};
    bool any_deleted = false;
    bool any_awaits = false;
    PG_EACH (found, analysis->cases) {
        if (found->fixed || found->failure)
            PG_PUSH(doctor->pool, &treated, found->view->node->name);
        any_deleted |= found->fixed && found->repair[PG_ACTION_DELETE];
        any_awaits |= awaits_repair(found);
    }
    bool probes_anew = any_deleted && doctor->settings.has_topology;
    if (!treated.count || !(probes_anew || any_awaits))
        return true;

    if (probes_anew)
        pg_topology_forget_places(&doctor->memory);
    const struct pg_analysis *after = pg_doctor_look(doctor, treated, error);
    if (!after)
        return false;
    revise(analysis, after);
    PG_EACH (found, after->cases)
        if (found->repair[PG_ACTION_RECONFIGURE] &&
            !pg_analysis_case(analysis, found->diagnosis->reason, found->view->node->name))
            PG_PUSH(doctor->pool, &analysis->cases, *found);
    return true;
}

bool pg_doctor_repair(struct pg_doctor *doctor, struct pg_analysis *analysis,
                      struct pg_error *error)
{
    for (const struct pg_diagnosis *diagnosis = pg_diagnoses; diagnosis->reason; diagnosis++) {
        if (!pg_strings_have(doctor->request->repairs, diagnosis->reason))
            continue;
        case_refs chosen = choose(doctor, analysis, diagnosis);
        if (chosen.count && !(confirm(doctor, &chosen, error) && commit(doctor, chosen, error) &&
                              repair(doctor, chosen, error)))
            return false;
    }
    return look_at_result(doctor, analysis, error);
}
