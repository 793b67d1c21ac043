/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/history/tag_entries.h"

#include <sys/wait.h>

static struct pg_journal_entry from_tag(const struct pg_queued_job *job, const struct pg_tag *tag,
                                        enum pg_event event, pg_unix_time time)
{
    return (struct pg_journal_entry){
        .time = time,
        .event = event,
        .job_id = job->id,
        .node = event == PG_EVENT_SUBMIT ? NULL : tag->node,
        .profile = tag->profile,
        .user_id = job->user_id,
        .captures = tag->captures,
        .observe = tag->observe,
        .delay_s = event == PG_EVENT_SUBMIT ? (uint32_t)tag->wait.backoff_s : 0};
}

static void add_finding(struct pg_pool *pool, struct pg_journal_entry *entry, const char *name,
                        enum pg_severity severity)
{
    const struct pg_reason *reason = pg_reason_named(name);
    if (reason)
        PG_PUSH(pool, &entry->findings,
                (struct pg_finding){reason, severity, reason->meaning, .remedy = reason->remedy});
}

const char *pg_exit_code_text(struct pg_pool *pool, uint32_t code, bool is_cut)
{
    return is_cut ? pg_format(pool, "%u or %u", code, code + PG_EXIT_CODE_CUT)
                  : pg_format(pool, "%u", code);
}

static struct pg_journal_entry end_from_tag(struct pg_pool *pool, const struct pg_queued_job *job,
                                            const struct pg_tag *tag, enum pg_outcome outcome)
{
    struct pg_journal_entry end = from_tag(job, tag, PG_EVENT_END, job->ended);
    end.outcome = outcome;
    end.reason = tag->reason;
    add_finding(pool, &end, tag->reason, PG_WARNING);
    if (end.findings.count && WIFEXITED(job->wait_status) && WEXITSTATUS(job->wait_status)) {
        end.exit_code = (uint32_t)WEXITSTATUS(job->wait_status);
        end.exit_code_is_cut = job->exit_code_is_cut;
        end.run_time_s = (uint32_t)job->run_time_s;
        end.findings.items[0].message =
            pg_format(pool, "the pilot ended after %s with exit code %s",
                      pg_format_duration(pool, end.run_time_s * PG_SECOND),
                      pg_exit_code_text(pool, end.exit_code, end.exit_code_is_cut));
    }
    return end;
}

struct pg_journal_entry pg_tag_entry_of_submission(const struct pg_queued_job *job,
                                                   const struct pg_tag *tag)
{
    static const char *edit = "requeue";
    static struct pg_pair field = {"requeue", "1"};
    struct pg_journal_entry entry = from_tag(job, tag, PG_EVENT_SUBMIT, job->submitted);
    if (tag->asked_requeue) {
        entry.edits = (pg_strings){&edit, 1, 1};
        entry.job = (pg_pairs){&field, 1, 1};
    }
    return entry;
}

void pg_tag_entries_of_idleness(struct pg_pool *pool, const struct pg_queued_job *job,
                                const struct pg_tag *tag, pg_journal_entries *entries)
{
    const char *state = job->end_state ? job->end_state : job->state;
    if (!pg_equal(tag->reason, pg_reasons[PG_IDLE].name) || !pg_equal(state, "CANCELLED"))
        return;
    struct pg_journal_entry left = from_tag(job, tag, PG_EVENT_LEFT, job->ended);
    left.outcome = PG_OUTCOME_FAILED;
    left.reason = tag->reason;
    left.state = state;
    left.run_time_s = (uint32_t)job->run_time_s;
    add_finding(pool, &left, tag->reason, PG_WARNING);
    PG_PUSH(pool, entries, left);
}

void pg_tag_entries_of_launch(struct pg_pool *pool, const struct pg_queued_job *job,
                              const struct pg_tag *tag, pg_journal_entries *entries)
{
    if (tag->launch == PG_LAUNCH_NONE)
        return;
    bool ended_early = pg_equal(tag->reason, pg_reasons[PG_SHORT_RUN].name);
    bool failed = pg_equal(tag->reason, pg_reasons[PG_SCRIPT_FAILED].name);
    struct pg_journal_entry launch = from_tag(job, tag, PG_EVENT_LAUNCH, job->started);
    const struct pg_reason *reason = pg_reason_named(tag->reason);
    if (tag->launch == PG_LAUNCH_REFUSED ? tag->reason != NULL : reason && reason->exit_code) {
        launch.reason = tag->reason;
        launch.outcome =
            tag->launch == PG_LAUNCH_REFUSED ? PG_OUTCOME_REFUSED : PG_OUTCOME_WOULD_REFUSE;
        add_finding(pool, &launch, tag->reason, PG_ERROR);
    }
    PG_EACH (warning, tag->warnings)
        add_finding(pool, &launch, *warning, PG_WARNING);
    PG_PUSH(pool, entries, launch);

    if (ended_early || failed)
        PG_PUSH(pool, entries,
                end_from_tag(pool, job, tag, failed ? PG_OUTCOME_FAILED : PG_OUTCOME_ENDED_EARLY));
}
