/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "launch/node/follow.h"

#include "core/verdict.h"
#include "launch/node/identify.h"
#include "launch/node/send.h"

/* The tag has the verdict as a rule, and reading it costs the controller less. */
#define LOOKS_BEFORE_ASKING 3

/* A question that is late from the start, so that no release of the controller grants anything. */
static enum pg_answer ask_ledger(const struct pg_guarded_step *guarded)
{
    struct pg_report question = guarded->report;
    question.findings = (pg_findings){0};
    question.message.asks = question.message.starts = question.message.follows = true;
    question.message.answer_by = 1;
    return pg_send_trial(guarded->io, &question, pg_guarded_rpc_deadline(guarded)).answer;
}

/* The ledger knows what an update could not write, and if a refusal was another step's. */
static enum pg_answer look(const struct pg_guarded_step *guarded, unsigned looks)
{
    const struct pg_tag *tag = &guarded->info.tag;
    if (pg_tag_has_start_mark(tag))
        return tag->observe ? PG_ANSWER_OBSERVE : PG_ANSWER_STARTED;
    return tag->launch == PG_LAUNCH_NONE && looks < LOOKS_BEFORE_ASKING ? PG_ANSWER_NONE
                                                                        : ask_ledger(guarded);
}

static bool is_open(enum pg_answer answer)
{
    return answer == PG_ANSWER_NONE || answer == PG_ANSWER_AGAIN || answer == PG_ANSWER_LATE;
}

/* Without a state, this node has checked all that the first one does. */
static bool needs_verdict(const struct pg_guarded_step *guarded)
{
    return !guarded->checks.doubt_allows &&
           (guarded->checks.may_need_state || pg_pairs_get(guarded->carried, "State"));
}

void pg_follow_leader(struct pg_guarded_step *guarded)
{
    struct pg_io *io = guarded->io;
    const struct pg_checks *checks = &guarded->checks;
    struct pg_retry retry = {
        pg_io_deadline_in(io, pg_io_left_ms(io, checks->deadline) + checks->timeout / 2), 0};
    enum pg_answer answer = look(guarded, 0);
    while (is_open(answer) && pg_io_retry(io, &retry))
        if (pg_identify_reload(guarded, pg_guarded_rpc_deadline(guarded)))
            answer = look(guarded, retry.failures);

    pg_findings *findings = &guarded->report.findings;
    guarded->tag.observe = answer == PG_ANSWER_OBSERVE || answer == PG_ANSWER_OFF;
    if (guarded->tag.observe || answer == PG_ANSWER_STARTED || pg_findings_error(*findings))
        return;
    const struct pg_tag *tag = &guarded->info.tag;
    if (answer == PG_ANSWER_REFUSED && tag->launch != PG_LAUNCH_REFUSED)
        pg_identify_reload(guarded, pg_guarded_rpc_deadline(guarded));
    const struct pg_reason *reason = pg_reason_named(tag->reason);
    if (answer == PG_ANSWER_REFUSED || (reason && answer != PG_ANSWER_NONE))
        pg_add_finding(guarded->pool, findings,
                       reason ? (enum pg_reason_id)(reason - pg_reasons) : PG_CHECK_FAILED,
                       "the pilot was refused on its first node%s%s", tag->node ? ", " : "",
                       tag->node ? tag->node : "");
    else if (needs_verdict(guarded))
        pg_add_finding(guarded->pool, findings, PG_CHECK_TIMEOUT,
                       "the verdict of the pilot's first node did not reach %s",
                       guarded->step->node);
}

void pg_follow_release(struct pg_guarded_step *guarded)
{
    const struct pg_job_info *info = &guarded->info;
    struct pg_tag tag = guarded->tag;
    pg_verdict_mark(guarded->pool, &tag, (pg_findings){0}, guarded->step->node);
    struct pg_rpc rpc = {PG_RPC_UPDATE, guarded->step->job.job_id, info->tasks_to_say,
                         .admin_comment = pg_tag_write(guarded->pool, info->admin_comment, &tag)};
    if (info->exists)
        pg_io_ask(guarded->io, &rpc, pg_guarded_rpc_deadline(guarded));
}
