/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The promises, and the exact conditions of each fault that remains. */
#include "tests/simulation/world.h"

static void find(enum sim_outcome outcome, const struct sim_launch *launch)
{
    /* A job that has another's start mark is refused for it, and so on. */
    if (outcome < SIM_OTHER_JOB_TAGGED && sim.result.outcomes[SIM_TAGGED_AS_TWIN])
        return;
    sim.result.outcomes[outcome]++;
    if (outcome < SIM_STARTED)
        SIM_TRACE("%d: %s", launch ? launch->index : -1, sim_outcome_names[outcome]);
}

static bool was_enforced(const struct sim_launch *launch)
{
    return !launch->is_observed && !launch->is_off && !launch->job->observe;
}

/* Its entry missed the file before a crash, or it was heard before a slow file had been read. */
static bool ledger_failed(const struct sim_launch *launch)
{
    return launch->entry_was_lost || launch->was_heard_unloaded;
}

static bool ledger_could_not_speak(const struct sim_launch *first, const struct sim_launch *second)
{
    if (!second->is_answered)
        return !second->restart_count;
    return first->entry_was_lost || ledger_failed(second) ||
           (!first->granted_in && !first->heard_in) || first->heard_in > second->granted_in;
}

static enum sim_outcome explain_job(const struct sim_launch *first, const struct sim_launch *second)
{
    const struct sim_job *job = first->job;
    if ((sim.has_claim_dir && was_enforced(first)) ||
        (first->node == second->node && !first->note_was_lost && !second->note_was_lost) ||
        !ledger_could_not_speak(first, second))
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
    if (!job->steps && !job->may_repeat && !first->is_off && was_enforced(second))
        find(explain_job(first, second), second);
}

/* Observe mode and off take no lock. The steps of a job that started so simply follow. */
static bool ignores_lock(const struct sim_launch *launch)
{
    PG_EACH (other, launch->job->launches)
        if ((launch->job->steps || *other == launch) && !was_enforced(*other))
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
                              (first->ran_at == second->ran_at && first->index < second->index)))
            judge(first, second);
    }
}

/* A rival that took the job or the lock, and then met a fault, may keep it without starting. */
static bool has_rival(sim_launches launches, const struct sim_launch *launch, bool while_queued)
{
    PG_EACH (each, launches) {
        const struct sim_launch *rival = *each;
        bool met_fault = rival->went_unanswered || rival->was_cut_short;
        if (rival != launch && (rival->ran_at || (rival->has_reserved && met_fault)) &&
            (!while_queued || rival->job->last_left_at >= launch->began_at))
            return true;
    }
    return false;
}

static bool is_for(const struct sim_launch *launch, enum pg_reason_id reason)
{
    return pg_after(pg_after(launch->refusal, "pilotguard: "), pg_reasons[reason].name);
}

/* Nothing tells a batch job without a submit-id from another of its user's. */
static bool is_twin(const struct sim_job *job, const struct sim_job *heir)
{
    return job->user_id == heir->user_id && (job->has_old_tag || heir->has_old_tag || !heir->site);
}

static bool holder_has_twin(const struct sim_launch *launch)
{
    PG_EACH (rival, launch->job->lock->launches)
        for (const struct sim_job *heir = (*rival)->job->heir; heir; heir = heir->heir)
            if ((*rival)->has_reserved && is_twin((*rival)->job, heir))
                return true;
    return false;
}

/* Its first node refused, or did not get its verdict through in time. */
static bool follows_with_cause(const struct sim_launch *launch)
{
    const struct sim_launch *leader = launch->leader;
    return !leader->ran_at || leader->went_unanswered || launch->went_unanswered ||
           leader->ran_at - launch->began_at > SIM_LAUNCH_TIMEOUT_MS;
}

static void judge_refusal(const struct sim_launch *launch)
{
    const struct sim_job *job = launch->job;
    bool has_cause = launch->went_unanswered;
    enum sim_outcome outcome = SIM_REFUSED_AS_UNKNOWN;
    if (launch->leader) {
        has_cause = follows_with_cause(launch);
    } else if (is_for(launch, PG_ALREADY_STARTED)) {
        has_cause = !job->may_repeat && !job->steps &&
                    has_rival(job->lock ? job->lock->launches : job->launches, launch, false);
        outcome = SIM_REFUSED_AS_STARTED;
    } else if (is_for(launch, PG_ALREADY_CLAIMED)) {
        has_cause = has_rival(job->lock->launches, launch, !job->lock->is_counted) ||
                    holder_has_twin(launch);
        outcome = SIM_REFUSED_AS_CLAIMED;
    }
    find(has_cause && was_enforced(launch) ? outcome : SIM_GOOD_PILOT_REFUSED, launch);
    if (launch->granted_in)
        find(SIM_REFUSED_AFTER_GRANT, launch);
}

static void judge_counts(const struct sim_launch *launch)
{
    /* Without its outbox, a verdict lasts only while slurmstepd does and its job may wait. */
    const struct sim_job *job = launch->job;
    bool may_be_lost = launch->was_not_stored &&
                       (launch->was_cut_short || job->steps || job->launch_was_forgotten);
    /* An end is stored last, and is dropped if Slurm has requeued the job since. */
    bool end_counts = launch->ended_early && !launch->was_cut_short && !job->state.restarts &&
                      !job->heir && !job->launch_was_forgotten;
    if (!may_be_lost && !(launch->was_cut_short && !launch->has_read_job && launch->refusal) &&
        ((launch->verdict && !launch->counted[launch->verdict]) ||
         (end_counts && !launch->counted[SIM_ENDS_EARLY])))
        find(SIM_VERDICT_LOST, launch);
    for (size_t verdict = 0; verdict < SIM_VERDICTS; verdict++)
        if (launch->counted[verdict] > 1 && !ledger_failed(launch))
            find(SIM_VERDICT_COUNTED_TWICE, launch);
}

/* Slurm takes no update once a job has ended, so only a batch job that waits is sure of its mark.
 */
static void judge_mark(const struct sim_launch *launch)
{
    const struct sim_job *job = launch->job;
    /* A late reply spoils the comparison of the clocks, which then errs on the safe side. */
    if (job->has_old_tag && !launch->has_read_job && sim.late_percent)
        return;
    if (launch->verdict == SIM_STARTS && !job->steps && !launch->was_cut_short &&
        !launch->left_untagged && !launch->was_blocked && !sim.crashes &&
        !pg_tag_has_start_mark(&job->state.tag))
        find(SIM_MARK_MISSING, launch);
}

static void judge_launch(const struct sim_launch *launch)
{
    const struct sim_job *job = launch->job;
    judge_counts(launch);
    judge_mark(launch);
    if (!launch->is_over)
        find(SIM_LEFT_HELD, launch);
    if (launch->was_blocked)
        find(SIM_WAS_BLOCKED, launch);
    if (launch->was_not_stored)
        find(SIM_WAS_NOT_STORED, launch);
    if (launch->refusal && launch->is_good)
        judge_refusal(launch);
    if (!launch->ran_at)
        return;
    find(job->steps && !launch->verdict ? SIM_RAN_AS_STEP : SIM_STARTED, launch);
    if (launch->verdict && !launch->is_answered)
        find(SIM_STARTED_UNANSWERED, launch);
    if (launch->leader)
        find(SIM_FOLLOWED, launch);
    if (job->heir && job->heir->submitted_at < launch->ran_at)
        find(SIM_LOST_ITS_ID, launch);
    judge_pairs(job->launches, launch, judge_job_starts);
    if (job->lock)
        judge_pairs(job->lock->launches, launch, judge_lock_starts);
}

/* Both clocks count whole seconds. */
static void judge_mistake(const struct sim_job *job, const struct sim_launch *writer)
{
    const struct sim_job *own = writer->job;
    bool is_alike = !job->site || (job->has_old_tag && own->site == job->site);
    bool is_soon = job->submitted_at < writer->began_at + 3 * PG_SECOND || job->state.restarts;
    find(job->user_id == own->user_id && is_alike && is_soon ? SIM_TAGGED_AS_TWIN
                                                             : SIM_OTHER_JOB_TAGGED,
         writer);
}

/* A report brings the comment that its node read, so only the ledger can restore a later mark. */
void sim_judge_comment(const struct sim_job *job, const struct sim_launch *writer,
                       const struct pg_tag *next)
{
    const struct sim_launch *marker = job->state.marked_by;
    if (writer && writer->job != job)
        judge_mistake(job, writer);
    if (marker && marker->verdict == SIM_STARTS && !pg_tag_has_start_mark(next) && sim.is_loaded &&
        !marker->entry_was_lost)
        find(SIM_MARK_ERASED, marker);
}

void sim_judge(bool is_at_rest)
{
    PG_EACH (node, sim.nodes)
        is_at_rest &= !sim_disk_has_reports(*node);
    PG_EACH (job, sim.jobs) {
        is_at_rest &=
            !(*job)->site || (*job)->state.phase == SIM_ENDED || (*job)->state.phase == SIM_UNKNOWN;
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
