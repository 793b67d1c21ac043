/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The promises, and the exact conditions of each double start that remains. */
#include "tests/simulation/world.h"

static void find(enum sim_outcome outcome, const struct sim_launch *launch)
{
    sim.result.outcomes[outcome]++;
    if (outcome < SIM_STARTED)
        SIM_TRACE("%04x: %s", launch ? (uint16_t)launch->id : 0, sim_outcome_names[outcome]);
}

static bool was_enforced(const struct sim_launch *launch)
{
    return launch->admission.mode == PG_MODE_ENFORCE;
}

/* Its entry missed the file before a crash, or it was heard before a slow file had been read. */
static bool record_failed(const struct sim_launch *launch)
{
    return launch->entry_was_lost || launch->was_heard_unloaded;
}

static bool record_could_not_speak(const struct sim_launch *first, const struct sim_launch *second)
{
    if (second->is_unanswered)
        return !second->admission.restarted;
    return first->entry_was_lost || record_failed(second) ||
           (!first->granted_in && !first->heard_in) || first->heard_in > second->granted_in;
}

static enum sim_outcome explain_job(const struct sim_launch *first, const struct sim_launch *second)
{
    const struct sim_job *job = first->job;
    if ((sim.has_claim_dir && was_enforced(first)) ||
        (first->node == second->node && !first->note_was_lost) ||
        !record_could_not_speak(first, second))
        return SIM_JOB_STARTED_TWICE;
    if (job->launch_was_forgotten)
        return SIM_TWICE_AS_LAUNCH_FORGOTTEN;
    if ((job->mark_was_forgotten || first->left_untagged) &&
        (first->entry_was_lost || second->was_heard_unloaded))
        return SIM_TWICE_AS_MARK_FORGOTTEN;
    return SIM_JOB_STARTED_TWICE;
}

static void judge_job_starts(const struct sim_launch *first, const struct sim_launch *second)
{
    const struct sim_job *job = first->job;
    if (!job->steps && !job->may_repeat && first->admission.mode != PG_MODE_OFF &&
        was_enforced(second))
        find(explain_job(first, second), second);
}

/* Observe mode and off take no lock. The steps of a job that started so simply follow. */
static bool ignores_lock(const struct sim_launch *launch)
{
    if (launch->job->steps && !launch->has_record)
        return launch->job->record.tag.observe;
    PG_EACH (other, launch->job->launches)
        if ((launch->job->steps || *other == launch) && (*other)->admission.message.launch &&
            !was_enforced(*other))
            return true;
    return false;
}

static bool had_left(const struct sim_job *job, pg_millis by)
{
    return job->first_left_at && job->first_left_at <= by;
}

static void judge_lock_starts(const struct sim_launch *first, const struct sim_launch *second)
{
    const struct sim_lock *lock = first->job->lock;
    if ((first->job == second->job && (first->job->steps || first->job->may_repeat)) ||
        sim.claimed_warns || sim.unknown_warns || ignores_lock(first) || ignores_lock(second))
        return;
    if (!lock->is_counted &&
        (had_left(first->job, second->ran_at) || had_left(second->job, second->ran_at)))
        find(SIM_LOCK_PASSED_ON, second);
    else if (lock->grant_was_forgotten)
        find(SIM_TWICE_AS_GRANT_FORGOTTEN, second);
    else
        find(SIM_LOCK_STARTED_TWICE, second);
}

static void judge_pairs(sim_launches launches, const struct sim_launch *second,
                        void (*judge)(const struct sim_launch *, const struct sim_launch *))
{
    PG_EACH (each, launches) {
        const struct sim_launch *first = *each;
        if (first->ran_at && (first->ran_at < second->ran_at ||
                              (first->ran_at == second->ran_at && first->id < second->id)))
            judge(first, second);
    }
}

/* A rival that took the job or the lock, and then met a fault, may keep it without starting. */
static bool has_rival(sim_launches launches, const struct sim_launch *launch, bool while_queued)
{
    PG_EACH (each, launches) {
        const struct sim_launch *rival = *each;
        bool met_fault = rival->caller.went_unanswered || rival->was_cut_short;
        if (rival != launch && (rival->ran_at || (rival->has_reserved && met_fault)) &&
            (!while_queued || rival->job->last_left_at >= launch->began_at))
            return true;
    }
    return false;
}

static void judge_refusal(const struct sim_launch *launch)
{
    const struct sim_job *job = launch->job;
    enum pg_obstacle obstacle =
        launch->found_by_checks ? launch->found_by_checks : launch->admission.obstacle;
    bool has_cause = obstacle && launch->caller.went_unanswered;
    enum sim_outcome outcome = SIM_REFUSED_AS_UNKNOWN;
    if (obstacle == PG_OBSTACLE_STARTED) {
        has_cause = !job->may_repeat && !job->steps &&
                    has_rival(job->lock ? job->lock->launches : job->launches, launch, false);
        outcome = SIM_REFUSED_AS_STARTED;
    } else if (obstacle == PG_OBSTACLE_CLAIMED) {
        has_cause = has_rival(job->lock->launches, launch, !job->lock->is_counted);
        outcome = SIM_REFUSED_AS_CLAIMED;
    }
    find(has_cause && was_enforced(launch) ? outcome : SIM_GOOD_PILOT_REFUSED, launch);
    if (launch->granted_in)
        find(SIM_REFUSED_AFTER_GRANT, launch);
}

static void judge_counts(const struct sim_launch *launch)
{
    if ((launch->verdict && !launch->counted[launch->verdict]) ||
        (launch->ended_early && !launch->counted[SIM_ENDS_EARLY]))
        find(SIM_VERDICT_LOST, launch);
    for (size_t verdict = 0; verdict < SIM_VERDICTS; verdict++)
        if (launch->counted[verdict] > 1 && !record_failed(launch))
            find(SIM_VERDICT_COUNTED_TWICE, launch);
}

/* Slurm takes no update once a job has ended, so only a batch job that waits is sure of its mark.
 */
static void judge_mark(const struct sim_launch *launch)
{
    const struct sim_job *job = launch->job;
    if (launch->verdict == SIM_STARTS && !job->steps && !launch->was_cut_short &&
        !launch->left_untagged && !sim.crashes && !pg_tag_has_start_mark(&job->record.tag))
        find(SIM_MARK_MISSING, launch);
}

static void judge_launch(const struct sim_launch *launch)
{
    const struct sim_job *job = launch->job;
    judge_counts(launch);
    judge_mark(launch);
    if (!launch->is_over)
        find(SIM_LEFT_HELD, launch);
    if (launch->verdict == SIM_REFUSES && launch->is_good)
        judge_refusal(launch);
    if (!launch->ran_at)
        return;
    find(job->steps && !launch->verdict ? SIM_RAN_AS_STEP : SIM_STARTED, launch);
    if (launch->is_unanswered)
        find(SIM_STARTED_UNANSWERED, launch);
    judge_pairs(job->launches, launch, judge_job_starts);
    if (job->lock)
        judge_pairs(job->lock->launches, launch, judge_lock_starts);
}

/* A report brings the comment that its node read, so only the record can restore a later mark. */
void sim_judge_comment(const struct sim_job *job, const struct pg_tag *next)
{
    const struct sim_launch *marker = job->record.marked_by;
    if (marker && marker->verdict == SIM_STARTS && !pg_tag_has_start_mark(next) && sim.is_loaded &&
        !marker->entry_was_lost)
        find(SIM_MARK_ERASED, marker);
}

void sim_judge(bool is_at_rest)
{
    PG_EACH (node, sim.nodes)
        is_at_rest &= !(*node)->outbox.count;
    PG_EACH (job, sim.jobs) {
        is_at_rest &= (*job)->record.state == SIM_ENDED;
        PG_EACH (launch, (*job)->launches)
            judge_launch(*launch);
    }
    if (!is_at_rest)
        find(SIM_LEFT_HELD, NULL);
}

bool sim_promises_hold(const struct sim_result *result)
{
    for (size_t outcome = 0; outcome < SIM_BROKEN_PROMISES; outcome++)
        if (result->outcomes[outcome])
            return false;
    return true;
}
